"""The decision flags: reading priors and costs, and the columns that they add."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli.messages import note
from credenet._cli.options import DecisionFlags
from credenet._data.reading import read_file
from credenet._errors import CredenetError
from credenet._io.names import quote, quote_all
from credenet._io.options import ReadOptions
from credenet.decision import Decision
from credenet.decision._checks import read_priors
from credenet.decision._loss import read_loss
from credenet.decision._shift import PriorShift

# A label may itself hold commas and equals signs, as "<=50K" does. A number ends the pair.
_PAIR = re.compile(r"(.+?)=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?\s*%?)\s*(?:[,;]|$)")


class Decider:
    """The flags, checked against the classes before any long work is done, and a tally."""

    def __init__(
        self, flags: DecisionFlags, classes: Sequence[Any], priors: Any, loss: pl.DataFrame | None
    ) -> None:
        self.flags, self.classes, self.priors, self.loss = flags, list(classes), priors, loss
        self._tally: Counter[str] = Counter()

    @classmethod
    def read(cls, flags: DecisionFlags, classes: Sequence[Any]) -> Self:
        priors: Any = "estimate" if flags.priors == ("estimate",) else None
        if flags.priors and priors is None:
            priors = parse_priors(flags.priors, classes, "--priors")
        loss = None if flags.loss is None else _read_loss_file(flags.loss, classes)
        return cls(flags, classes, priors, loss)

    @property
    def must_estimate(self) -> bool:
        return isinstance(self.priors, str)

    @property
    def rules(self) -> tuple[Any, Any, float | None, float | None]:
        """The priors, the loss and the two kinds of rejection, as Python takes them."""
        return self.priors, self.loss, self.flags.reject_below, self.flags.reject_loss

    def adopt(self, shift: PriorShift) -> None:
        note(str(shift))
        self.priors = shift.priors

    def columns(self, decision: Decision) -> list[pl.Series]:
        labels = [*map(str, decision.actions), "reject"]
        while labels[-1] in labels[:-1]:
            labels[-1] = f"({labels[-1]})"
        self._tally.update(dict(zip(labels, np.bincount(decision.choice).tolist(), strict=False)))
        return [
            pl.Series("decision", labels).gather(decision.choice),
            pl.Series("expected_loss", decision.expected_loss),
        ]

    def sum_up(self) -> None:
        if made := [f"{quote(label)} {n:,}" for label, n in self._tally.most_common(10) if n]:
            note(f"Decisions: {', '.join(made)}.")


def parse_priors(texts: Sequence[str], classes: Sequence[Any], flag: str) -> FloatArray:
    """Read ``label=value`` pairs into the order of ``classes``."""
    text = ",".join(texts)
    pairs = [(label.strip(), value) for label, value in _PAIR.findall(text)]
    if not pairs or _PAIR.sub("", text).strip() or len(dict(pairs)) < len(pairs):
        raise CredenetError(
            f"{flag} is {quote(text)}. Give each class once, as LABEL=SHARE with commas between. "
            f"The classes are {quote_all(classes)}."
        )
    return read_priors(dict(pairs), classes, flag)


def _read_loss_file(path: str, classes: Sequence[Any]) -> pl.DataFrame:
    try:
        # Labels may be numbers, and then nothing in the file marks the first row as a header.
        frame = read_file(path, ReadOptions(header=True, categorical=(0,))).frame
        read_loss(frame, classes)
    except CredenetError as error:
        raise CredenetError(
            f"In the loss table {path}: {error} The table has a header of actions, and the true "
            "classes in its first column."
        ) from error
    return frame
