"""Sweeps, statistics, figures, the report and worked examples."""
