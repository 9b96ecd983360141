"""Figures and worked examples."""
