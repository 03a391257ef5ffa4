"""The average effect of a column on the target, allowing for the other columns."""
