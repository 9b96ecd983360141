"""Ways to propose an optimum. Each maps a `Program` to a `Proposal`, or to None if it finds none."""
