"""How unlike the training rows a row is."""
