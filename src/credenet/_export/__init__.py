"""Prediction as a graph of operations, and one emitter for each format."""
