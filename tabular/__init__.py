"""Finite constrained MDPs, solved exactly."""
