"""What every method shares. It needs only NumPy and pydantic."""
