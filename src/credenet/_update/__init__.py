"""Learning from new rows without the old ones."""
