"""What every engine hands back."""

from typing import NamedTuple

from credenet._data.encoding import Encoding
from credenet._errors import Notice
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.posteriors.interface import Posterior


class ChainRecord(NamedTuple):
    """How the sampling went after warm-up. Langevin dynamics has no acceptance rate."""

    n_chains: int
    acceptance: float | None
    n_divergences: int
    n_trajectories: int


class Outcome(NamedTuple):
    """A posterior and what its engine knows about it. Evidence is for standardised targets."""

    encoding: Encoding
    posterior: Posterior
    hidden_layer_sizes: tuple[int, ...]
    chains: ChainRecord | None = None
    evidence: Evidence | None = None
    notices: tuple[Notice, ...] = ()
