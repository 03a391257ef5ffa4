"""What every engine hands back."""

from typing import NamedTuple

from credenet._arrays import FloatArray
from credenet._data.encoding import Encoding
from credenet._errors import Notice
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.posteriors.interface import Posterior
from credenet._members.member import Fit
from credenet._problem.problem import Problem


class Outcome(NamedTuple):
    """A posterior and what its engine knows about it. Evidence is for standardised targets."""

    encoding: Encoding
    posterior: Posterior
    hidden_layer_sizes: tuple[int, ...]
    chains: tuple[Fit, ...] = ()  # those that were kept, with all their networks
    evidence: Evidence | None = None
    notices: tuple[Notice, ...] = ()
    members: tuple[tuple[str, float], ...] = ()  # names and weights, the heaviest first
    # Cases that were held out of a stack, and its log densities of them, (targets, rows).
    held_out: tuple[Problem, FloatArray] | None = None
