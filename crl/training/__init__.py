"""The training loop, its settings, its folder and its evaluation."""
