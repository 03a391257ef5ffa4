"""The course of a fit, and every choice that "auto" makes on the way."""
