"""What a fit records about how it went."""

from dataclasses import dataclass, field

from credenet._arrays import FloatArray
from credenet._errors import Notice, Phrase
from credenet._records import record
from credenet._wording import count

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
    """An estimate of the score on new rows, from leaving out each training row in turn.

    A stack with a member that is not sampled gives its score on its own folds instead.

    Attributes
    ----------
    nll, standard_error : float
        The mean negative log density of a left-out value, in the target's own units.
    unreliable_share : float
        The share of values that sway the fit too much to be left out without refitting, or
        all of them if a key repeats. The estimate is too hopeful for those.
    baseline_nll : float
        The score of the same values when the inputs are ignored. None in a file of format 1.
    """

    nll: float
    standard_error: float
    unreliable_share: float
    baseline_nll: float | None = None
    # The standard error of baseline_nll - nll, and the gloomy counterpart of nll.
    _gain_error: float | None = field(default=None, repr=False)
    _pooled_nll: float | None = field(default=None, repr=False)
    _is_from_folds: bool = field(default=False, repr=False)

    @property
    def is_reliable(self) -> bool:
        """Whether the shortcut's own error is smaller than ``standard_error``."""
        gap = 0.0 if self._pooled_nll is None else self._pooled_nll - self.nll
        return self.unreliable_share <= _TOLERATED_SHARE and gap <= self.standard_error

    @property
    def _beats_baseline(self) -> bool | None:
        if self.baseline_nll is None or self._gain_error is None:
            return None
        return self.baseline_nll - self.nll > 2 * self._gain_error

    @property
    def _title(self) -> str:
        return "Estimate from its own folds" if self._is_from_folds else "Leave-one-out estimate"

    @property
    def _notice(self) -> Notice:
        """The estimate in words, with how far to trust it."""
        way = "by the fit's own folds" if self._is_from_folds else "by leave-one-out"
        text = f"Expected on new rows, {way}: NLL {self.nll:.3f} +/- {self.standard_error:.3f}"
        if self.baseline_nll is not None:
            text += f", against {self.baseline_nll:.3f} for ignoring the inputs"
        text += ". NLL is minus the log probability of the truth, so lower is better. "
        if self._beats_baseline is False:
            text += "The inputs give no clear gain. "
        if self._is_from_folds:
            return Notice.of(text, "That errs on the gloomy side: the final fit saw more rows.")
        if self.is_reliable:
            return Notice.of(text, "That estimate is reliable.")
        return Notice.of(
            text,
            "That estimate is unreliable, and probably too hopeful, since single rows sway the "
            "fit or have relatives in it. ",
            Phrase("evaluate(model, X, y, cv=5)", "`credenet evaluate --cv 5`"),
            " measures it by refitting.",
        )


@record("diagnostics")
@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How the fit went. A figure that does not apply to the engine is None.

    Attributes
    ----------
    warnings : tuple of str
        What needs attention, each with its remedy. Empty if the fit can be trusted.
    summary : str
        The verdict, in one sentence.
    monte_carlo_error : float
        How far the finite sample of networks leaves a typical prediction from where another seed
        would on average put it, as a share of the prediction's stated spread. That spread is
        ``std`` for a number, and sqrt(p (1 - p)) for a probability.
    acceptance : float
        The mean acceptance probability of the trajectories after warm-up.
    divergences, n_trajectories : int
        How many of them blew up and were rejected, and how many there were.
    r_hat, effective_sample_size : float
        Medians over training rows, of the predictions. Those of the weights would mean nothing,
        since many different weights give the same function.
    leave_one_out : object with ``nll``, ``standard_error``, ``baseline_nll``, ``is_reliable``
        An estimate of the negative log likelihood on new rows. None if rows come in groups.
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
    monte_carlo_error: float | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self._notices))

    @property
    def ok(self) -> bool:
        return not self.warnings

    @property
    def summary(self) -> str:
        if not self.ok:
            return (
                f"The fit needs attention: its checks gave {count(len(self._notices), 'warning')}."
            )
        if self.monte_carlo_error is None:
            return "The fit's own checks found nothing wrong."
        return (
            "The fit's own checks found nothing wrong: the Monte Carlo error of a prediction is "
            f"about {max(self.monte_carlo_error, 0.01):.0%} of its stated spread."
        )
