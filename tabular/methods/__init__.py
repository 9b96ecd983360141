"""Ways to propose an optimum. Each module's `propose` yields `Proposal`s for a `Program`, or none."""
