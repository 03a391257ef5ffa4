"""A table in a model's terms: its schema, encoding, rows and targets."""
