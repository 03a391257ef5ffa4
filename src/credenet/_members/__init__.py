"""The kinds of model that a fit may hold, each with its prior and its engine."""
