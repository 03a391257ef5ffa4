"""``credenet decide``, and the decision flags and columns that other commands share with it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._cli import files
from credenet._cli.messages import note, warn
from credenet._cli.options import DecisionFlags
from credenet._cli.usage import DecideFlags
from credenet._data.reading import read_file
from credenet._errors import CredenetError
from credenet._io.conversion import convert
from credenet._io.formats import open_file
from credenet._io.names import quote, quote_all, resolve_columns
from credenet._io.options import ReadOptions
from credenet._report.subject import Policy
from credenet.decision import Decision, adjust_priors
from credenet.decision._checks import read_loss, read_priors, read_proba
from credenet.decision._priors import doubt_shift, prior_shift

_PREFIX = "p_"
# A label may itself hold commas and equals signs, as "<=50K" does. A number ends the pair.
_PAIR = re.compile(r"(.+?)=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?\s*%?)\s*(?:[,;]|$)")


def decide(flags: DecideFlags) -> None:
    if bool(flags.rules.priors) != bool(flags.train_priors):
        raise CredenetError(
            "--priors and --train-priors go together: the first replaces the second, which the "
            "model learned from its training rows. Give both, as LABEL=SHARE pairs."
        )
    files.check_table_output(flags.output, [flags.table, flags.rules.loss])
    cells, proba, labels = _read_probabilities(flags)
    policy, results = read_policy(flags.rules, labels), []
    if flags.train_priors:
        old, new = _parse_priors(flags.train_priors, labels, "--train-priors"), policy.priors
        if policy.must_estimate:
            note(str(shift := prior_shift(proba, old, classes=labels)))
            new = shift.priors
        else:
            warn(*doubt_shift(proba, old, labels))
        proba = adjust_priors(proba, old, new)
        results = [pl.Series(f"adjusted_p_{name}", proba[:, i]) for i, name in enumerate(labels)]
    results += decision_columns(policy.decide(proba))
    files.write_results([(cells, results)], flags.output, flags.defuse)
    sum_up(count_decisions(results))


def read_policy(flags: DecisionFlags, classes: Sequence[Any]) -> Policy:
    """Check the flags against the classes, before any long work is done."""
    priors: Any = "estimate" if flags.priors == ("estimate",) else None
    if flags.priors and not priors:
        priors = _parse_priors(flags.priors, classes, "--priors")
    loss = None if flags.loss is None else _read_loss_file(flags.loss, classes)
    return Policy(classes, priors, loss, flags.reject_below, flags.reject_loss)


def decision_columns(decision: Decision) -> list[pl.Series]:
    labels = [*map(str, decision.actions), "reject"]
    while labels[-1] in labels[:-1]:
        labels[-1] = f"({labels[-1]})"
    chosen = pl.Series("decision", labels).gather(decision.choice)
    return [chosen, pl.Series("expected_loss", decision.expected_loss)]


def count_decisions(results: list[pl.Series]) -> Counter[str]:
    counts = (one.value_counts().sort("decision") for one in results if one.name == "decision")
    return Counter(dict(row for frame in counts for row in frame.rows()))


def sum_up(decisions: Counter[str]) -> None:
    if made := [f"{quote(label)} {n:,}" for label, n in decisions.most_common(10)]:
        note(f"Decisions: {', '.join(made)}.")


def _parse_priors(texts: Sequence[str], classes: Sequence[Any], flag: str) -> FloatArray:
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


def _read_probabilities(flags: DecideFlags) -> tuple[pl.DataFrame, FloatArray, list[str]]:
    """Return the file's own cells, probabilities of shape (rows, classes), and the classes."""
    # The header 0,1 looks just like a row of probabilities, so its presence is never guessed.
    options = replace(flags.reading, header=flags.reading.header is not False)
    [layout] = open_file(flags.table, options)
    note(*layout.guesses)
    names = layout.cells.columns
    if any(name.replace(",", ".").startswith(("0.", "1.0")) for name in names):
        raise CredenetError(
            "The first row holds probabilities, not the names of classes. Add a header, or use "
            "--no-header."
        )

    def typed(wanted: Sequence[str], are_numbers: bool) -> pl.DataFrame:
        part = replace(layout, cells=pl.DataFrame(map(layout.cells.get_column, wanted)))
        contents: Any = dict.fromkeys(wanted if are_numbers else (), "numbers")
        return convert(part, options, contents)[0]

    chosen = resolve_columns(flags.columns, names) or [n for n in names if n.startswith(_PREFIX)]
    chosen = chosen or [c.name for c in typed(names, False) if _could_be_probability(c)]
    if not chosen:
        raise CredenetError(
            "No column holds probabilities, from 0 to 1. Name them p_CLASS, or give --columns."
        )
    values = typed(chosen, True).cast(pl.Float64).to_numpy()
    if len(chosen) == 1:
        if len(flags.classes or ()) != 2:
            raise CredenetError(
                f"Only {quote_all(chosen)} holds probabilities. If there are two classes, give "
                "--classes A,B, where it is the probability of B."
            )
        values = np.column_stack([1 - values, values])
    labels = [name.removeprefix(_PREFIX if layout.dialect.header else "x") for name in chosen]
    try:
        proba, labels = read_proba(values, flags.classes or labels, "the table")
    except CredenetError as error:
        raise CredenetError(
            f"Taking {quote_all(chosen)} as the probabilities (see --columns), with rows counted "
            f"from 0: {error}"
        ) from error
    note(f"Read the probabilities of {quote_all(labels)} from {quote_all(chosen)}.")
    return layout.cells, proba, labels


def _could_be_probability(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and column.count() > 0 and column.is_between(0, 1).all()
