"""Phrases that the report shares with the commands."""

import math
from collections.abc import Sequence
from typing import Any

from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors.radial_basis import RadialPosterior
from credenet._report.conclusions import is_linear
from credenet._wording import figure, shortened

# Unicode's isolates keep a right-to-left name from reordering the sentence around it.
NAME_START, NAME_END = "\u2068", "\u2069"

METHODS = {
    "hmc": "Hamiltonian Monte Carlo, which averages over many plausible networks",
    "minibatch": "Langevin sampling on batches of rows, which averages over many networks",
    "evidence": "the evidence framework, a quick Gaussian approximation",
}
NOISES = {
    "constant": "bell-shaped, and of one size for all rows",
    "varying": "bell-shaped, with a size that depends on the inputs",
    "student": "heavy-tailed, so that a few wild values do little harm",
    "mixture": "a mixture, which allows several different answers for one row",
    "positive": "skewed, and never below zero",
    "count": "that of whole numbers from zero up",
}
_SCORES = {
    "error_rate": ("Error rate", "how often the most probable class is wrong"),
    "rmse": ("RMSE", "the typical error, in the target's units"),
    "mae": ("MAE", "the mean size of an error"),
    "crps": ("CRPS", "like MAE, but it judges the error bars too"),
    "nll": ("NLL", "the surprise at the truth; lower is better"),
    "brier": ("Brier score", "the squared error of the probabilities"),
    "auc": ("AUC", "1 ranks the rows perfectly, 0.5 by chance"),
    "information_bits": ("Information", "bits that the chosen class tells of the true one"),
}
FORECASTERS = ("model", "linear", "naive")


def named(name: object, limit: int = 80) -> str:
    """Mark a user's name or label within a report's text."""
    return f"{NAME_START}{shortened(name, limit)}{NAME_END}"


def listed(phrases: Sequence[str], most: int = 4) -> str:
    if len(phrases) > most:
        phrases = [*phrases[: most - 1], f"{len(phrases) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def percent(share: float) -> str:
    """With the decimals that keep a rare thing from reading as none, or a usual one as all."""
    smaller = min(share, 1 - share)
    decimals = 0 if smaller <= 0 else min(max(math.ceil(-math.log10(smaller) - 1), 0), 4)
    return f"{share:.{decimals}%}"


def score_rows(scores: Sequence[dict[str, Any]]) -> list[list[str]]:
    """A row for each measure: its name, its value for each forecaster, and what it means."""
    spell = {"error_rate": "{:.1%}".format, "rmse": figure, "mae": figure, "crps": figure}
    rows = [
        [label, *(spell.get(key, "{:.3f}".format)(one[key]) for one in scores), meaning]
        for key, (label, meaning) in _SCORES.items()
        if key in scores[0]
    ]
    for level in scores[0].get("coverage", ()):
        cells = [f"{one['coverage'][level]:.1%}" for one in scores]
        share = f"{float(level):.0%}"
        rows.append([f"Inside the {share} interval", *cells, f"should be near {share}"])
    return rows


def describe_network(state: FittedModel) -> str:
    if isinstance(state.posterior, RadialPosterior):
        return "radial basis functions"
    if is_linear(state):
        return "no hidden layer (a linear model)"
    sizes = state.hidden_layer_sizes
    return f"hidden layer{'s' * (len(sizes) > 1)} of {' and '.join(map(str, sizes))} units"
