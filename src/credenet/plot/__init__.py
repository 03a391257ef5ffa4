"""Pictures of a fitted model, of its predictions and of its prior.

Each function draws on the matplotlib ``ax`` that it is given, or else on a new figure, and returns
the axes. Bands and bars hold 90%. None of matplotlib's settings is changed.
"""

from credenet.plot._classes import calibration, confusion, error_reject
from credenet.plot._curves import density, fit, survival
from credenet.plot._fitting import evidence, prior_curves, prior_surface, traces
from credenet.plot._inputs import effect, explanation, interaction, relevance
from credenet.plot._numbers import coverage, predictions

__all__ = [
    "calibration",
    "confusion",
    "coverage",
    "density",
    "effect",
    "error_reject",
    "evidence",
    "explanation",
    "fit",
    "interaction",
    "predictions",
    "prior_curves",
    "prior_surface",
    "relevance",
    "survival",
    "traces",
]
