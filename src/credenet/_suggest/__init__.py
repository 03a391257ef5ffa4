"""Choosing the next experiments: where they may lie, what they are worth, and the search."""
