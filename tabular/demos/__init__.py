"""Worked examples on finite models, for `crl demo`."""
