"""Why a row got its prediction, and what a model relies on, each with its uncertainty."""
