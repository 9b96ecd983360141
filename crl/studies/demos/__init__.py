"""Worked examples. Each `demo(out, seed)` leaves its figures in the folder, and returns a summary."""
