"""A fitted model, which predicts by itself."""
