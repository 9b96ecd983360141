"""Batched environments and the tasks made of them."""
