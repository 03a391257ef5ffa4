"""What a model remembers of the file and the command that it came from, and of its updates."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from credenet._io.options import Conventions
from credenet._records import record
from credenet._wording import count

Model = TypeVar("Model")


@record("origin")
@dataclass(frozen=True)
class Origin(Generic[Model]):
    """What `credenet fit` adds to a fitted model.

    Attributes
    ----------
    conventions
        The habits of the training file.
    command
        The words of the command, for display, with files named without their folders.
    linear_baseline, naive_baseline
        Simpler models of the same rows. The second is kept only where the targets' mean and
        spread will not do, as with censoring.
    table_name
        The training file's name.
    role_columns
        The items of `roles`.
    """

    conventions: Conventions
    command: tuple[str, ...]
    linear_baseline: Model | None
    naive_baseline: Model | None = None
    table_name: str = ""
    role_columns: tuple[tuple[str, str], ...] = ()

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that were named for sample_weight, groups, time, censored and so on."""
        pairs = self.role_columns
        return {role: tuple(name for own, name in pairs if own == role) for role, _ in pairs}

    @property
    def baselines(self) -> dict[str, Model]:
        kept = {"linear": self.linear_baseline, "naive": self.naive_baseline}
        return {name: model for name, model in kept.items() if model is not None}


@record("update")
@dataclass(frozen=True)
class Update:
    """How many rows of the process `update` has seen, and sentences on what has moved."""

    n_rows: int
    findings: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([f"It has seen {count(self.n_rows, 'row')} since the fit.", *self.findings])
