"""What a fit records about how it went."""

from dataclasses import dataclass, field

from credenet._arrays import FloatArray
from credenet._errors import Notice
from credenet._records import record

_TOLERATED_SHARE = 0.1


@record("evidence")
@dataclass(frozen=True)
class Evidence:
    """MacKay's summary of a fit, in nats."""

    log_evidence: float
    log_occam_factor: float
    effective_parameters: float


@record("leave_one_out")
@dataclass(frozen=True)
class LeaveOneOut:
    """The mean negative log density of a left-out value, in the target's own units.

    ``unreliable_share`` is the share of values for which the estimate cannot be trusted. It errs
    on the hopeful side for those.
    """

    nll: float
    standard_error: float
    unreliable_share: float

    @property
    def is_reliable(self) -> bool:
        return self.unreliable_share <= _TOLERATED_SHARE


@record("diagnostics")
@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How the fit went. A figure that does not apply to the engine is None.

    Attributes
    ----------
    warnings : tuple of str
        What needs attention, each with its remedy. Empty if the fit can be trusted.
    acceptance : float
        The mean acceptance probability of the trajectories after warm-up.
    divergences, n_trajectories : int
        How many of them blew up and were rejected, and how many there were.
    r_hat, effective_sample_size : float
        Medians over training rows, of the predictions. Those of the weights would mean nothing,
        since many different weights give the same function.
    leave_one_out : object with ``nll``, ``standard_error``, ``unreliable_share``, ``is_reliable``
        An estimate of the negative log likelihood on new rows.
    error_traces : array of shape (chains, kept networks)
        The negative log likelihood per training value, along each chain.
    """

    _notices: tuple[Notice, ...] = field(default=(), repr=False)
    acceptance: float | None = None
    divergences: int | None = None
    n_trajectories: int | None = None
    r_hat: float | None = None
    effective_sample_size: float | None = None
    leave_one_out: LeaveOneOut | None = None
    error_traces: FloatArray | None = field(default=None, repr=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self._notices))

    @property
    def ok(self) -> bool:
        return not self.warnings
