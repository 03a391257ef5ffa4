"""The decision flags: reading priors and costs, and the columns that they add."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli.messages import note
from credenet._cli.options import DecisionFlags
from credenet._data.reading import read_file
from credenet._errors import CredenetError
from credenet._io.names import quote, quote_all
from credenet._io.options import Options
from credenet._report.subject import Policy
from credenet._wording import count
from credenet.decision import adjust_priors, decide, estimate_priors
from credenet.decision._checks import read_priors
from credenet.decision._loss import read_loss

# A label may itself hold commas and equals signs, as "<=50K" does. A number ends the pair.
_PAIR = re.compile(r"(.+?)=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?\s*%?)\s*(?:[,;]|$)")


class Decider(NamedTuple):
    """The flags, checked against the classes before any long work is done."""

    classes: list[Any]
    flags: DecisionFlags
    priors: FloatArray | None
    loss: pl.DataFrame | None

    @classmethod
    def read(cls, flags: DecisionFlags, classes: Sequence[Any]) -> Self:
        is_stated = flags.priors not in ((), ("estimate",))
        priors = parse_priors(flags.priors, classes, "--priors") if is_stated else None
        loss = None if flags.loss is None else _read_loss_file(flags.loss, classes)
        return cls(list(classes), flags, priors, loss)

    def adjust(self, proba: FloatArray, train_priors: FloatArray) -> FloatArray:
        """Move the probabilities to the priors that were asked for, if any were."""
        if not self.flags.priors:
            return proba
        priors = self._estimate(proba, train_priors) if self.priors is None else self.priors
        return adjust_priors(proba, train_priors, priors)

    def policy(self, model: Any, X: pl.DataFrame | None) -> Policy:
        """The same rules, for a report."""
        flags, priors = self.flags, self.priors
        if is_estimated := flags.priors == ("estimate",):
            priors = self._estimate(model.predict_proba(X), model.class_prior_)
        return Policy(priors, is_estimated, self.loss, flags.reject_below, flags.reject_loss)

    def _estimate(self, proba: FloatArray, train_priors: FloatArray) -> FloatArray:
        priors = estimate_priors(proba, train_priors)
        shares = [f"{quote(c)} {p:.1%}" for c, p in zip(self.classes, priors, strict=True)]
        note(f"Estimated priors, from {count(len(proba), 'row')}: {', '.join(shares)}.")
        return priors

    def columns(self, proba: FloatArray) -> list[pl.Series]:
        flags = self.flags
        decision = decide(
            proba, self.loss, flags.reject_below, flags.reject_loss, classes=self.classes
        )
        labels = [str(action) for action in decision.actions]
        labels.append("reject")
        while labels[-1] in labels[:-1]:
            labels[-1] = f"({labels[-1]})"
        tally = np.bincount(decision.choice, minlength=len(labels))
        made = [f"{quote(labels[i])} {tally[i]:,}" for i in np.argsort(-tally)[:10] if tally[i]]
        note(f"Decisions: {', '.join(made)}.")
        return [
            pl.Series("decision", labels).gather(decision.choice),
            pl.Series("expected_loss", decision.expected_loss),
        ]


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
        frame = read_file(path, Options(header=True, categorical=(0,))).frame
        read_loss(frame, classes)
    except CredenetError as error:
        raise CredenetError(
            f"In the loss table {path}: {error} The table has a header of actions, and the true "
            "classes in its first column."
        ) from error
    return frame
