"""Policies and the algorithms that improve them."""
