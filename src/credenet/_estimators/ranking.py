"""The result of comparing models."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from credenet._errors import Notice
from credenet._estimators.base import BayesianEstimator
from credenet._fitted.diagnostics import LeaveOneOut
from credenet._wording import text_table

Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Candidate:
    """One architecture, fitted and scored. A figure that its method does not give is None.

    Attributes
    ----------
    hidden_layer_sizes : tuple of int
    model : estimator
        The fitted model, ready to predict.
    log_evidence : float
        The log probability of the targets given the architecture, in their own units.
    log_occam_factor : float
        The part of it that pays for complexity. The rest is the best fit's log likelihood.
    effective_parameters : float
        How many weights the data pin down.
    probability : float
        The posterior probability, if all the candidates were equally probable beforehand.
    leave_one_out : object with ``nll``, ``standard_error``, ``unreliable_share``, ``is_reliable``
        For a sampled model, an estimate of the negative log likelihood on new rows.
    """

    hidden_layer_sizes: tuple[int, ...]
    model: BayesianEstimator = field(repr=False)
    log_evidence: float | None = None
    log_occam_factor: float | None = None
    effective_parameters: float | None = None
    probability: float | None = None
    leave_one_out: LeaveOneOut | None = None

    @property
    def name(self) -> str:
        return name_of(self.hidden_layer_sizes)


def name_of(hidden_layer_sizes: tuple[int, ...]) -> str:
    return "-".join(map(str, hidden_layer_sizes)) + " hidden" if hidden_layer_sizes else "linear"


@dataclass(frozen=True, repr=False)
class Comparison:
    """A sequence of candidates, the best first, that prints as a table.

    ``notes`` says what was assumed, what was left out, and which scores cannot be trusted.
    """

    candidates: tuple[Candidate, ...]
    task: Task
    _notices: tuple[Notice, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self._notices))

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    def __len__(self) -> int:
        return len(self.candidates)

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self.candidates)

    def __getitem__(self, rank: int) -> Candidate:
        return self.candidates[rank]

    def __repr__(self) -> str:
        rows = [[*_cells(self.best)], *([*_cells(one).values()] for one in self)]
        table = text_table(rows, "<".ljust(len(rows[0]), ">"))
        return "\n".join([*table, *self.notes])


def _cells(one: Candidate) -> dict[str, str]:
    if (score := one.leave_one_out) is not None:
        return {
            "Model": one.name,
            "Leave-one-out NLL": f"{score.nll:.3f}",
            "Standard error": f"{score.standard_error:.3f}",
            "Reliable": "yes" if score.is_reliable else "no",
        }
    return {
        "Model": one.name,
        "Log evidence": f"{one.log_evidence:.1f}",
        "Log Occam factor": f"{one.log_occam_factor:.1f}",
        "Effective parameters": f"{one.effective_parameters:.1f}",
        "Probability": f"{one.probability:.3f}",
    }
