"""Which rows belong together, and how to hold some out without parting them from the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from credenet._arrays import FloatArray, IntArray
from credenet._data.groups import number_labels
from credenet._data.rows import fingerprints, merge_repeats
from credenet._data.schema import Schema
from credenet._errors import CredenetError, argument
from credenet._evaluation.rows import FrameRows, as_numbers
from credenet._io.names import quote_all
from credenet._problem.related_rows import join_sets, related_sets

USUAL_FOLDS = 5
_MOST_CASES = 10_000


class Fold(NamedTuple):
    """Positions of rows."""

    training: IntArray
    held_out: IntArray


class Relations(NamedTuple):
    """Rows with the same number in ``sets`` are related.

    ``name`` says what the sets are, or is empty if every row stands alone. ``unused_keys`` are
    columns that relate rows too, but have too few values to hold out by.
    """

    sets: IntArray
    name: str
    unused_keys: tuple[str, ...] = ()


def order_by_contents(schema: Schema, rows: FrameRows) -> IntArray:
    """An order that looks random, and is the same however the rows were sorted."""
    # Twins differ, if at all, in what else is known of them.
    known = [rows.weights, *rows.extras.values(), *([] if rows.time is None else [rows.time])]
    contents = fingerprints(as_numbers(schema, rows).table, rows.y)
    return np.lexsort([*np.column_stack(known).T, contents])


def write_out_counts(schema: Schema, rows: FrameRows) -> tuple[IntArray, FrameRows]:
    """A table of counts with a row for each case, and where each came from. Others stay as given.

    Without one of its cells, a refit would conclude that the cell's outcome never happens there.
    Such a table lists each cell once, though its inputs and its targets both recur. A survey's
    respondents would coincide. Of very many cases, a row stands for several.
    """
    numbers, weights = as_numbers(schema, rows), rows.weights
    n_distinct = (len(np.unique(fingerprints(part))) for part in (numbers.table, rows.y))
    are_counts = weights.max() > 1 and not np.any(weights % 1) and max(n_distinct) < 0.8 * len(rows)
    if not are_counts or len(merge_repeats(numbers)) < len(rows):
        return np.arange(len(rows)), rows
    n_parts = np.ceil(weights / np.ceil(weights.sum() / _MOST_CASES)).astype(int)
    cells = np.arange(len(rows)).repeat(n_parts)
    ranks = np.arange(len(cells)) - np.searchsorted(cells, cells)
    return cells, replace(rows.take(cells), weights=(weights[cells] + ranks) // n_parts[cells])


def find_relations(schema: Schema, rows: FrameRows) -> Relations:
    """Join given groups, replicates and copies, and without groups the values of repeating keys."""
    numbers = as_numbers(schema, rows)
    sets = related_sets(schema, numbers)
    if rows.groups is not None:
        return Relations(sets, "groups")
    used, unused = [], []
    for key in schema.keys:
        by_key = number_labels(rows.table.get_column(key))[0]
        if by_key.max() + 1 == len(rows):
            continue
        if (joined := join_sets(sets, by_key)).max() + 1 >= USUAL_FOLDS:
            sets = joined
            used.append(key)
        else:
            unused.append(key)
    if used:
        name = f"values of {quote_all(used)}"
    elif sets.max() + 1 < len(rows):
        are_copies = sets.max() + 1 == len(np.unique(fingerprints(numbers.table, rows.y)))
        name = "sets of copies" if are_copies else "sets of replicates"
    else:
        name = ""
    return Relations(sets, name, tuple(unused))


def random_folds(sets: IntArray, classes: FloatArray | None, n_folds: int, seed: int) -> list[Fold]:
    """Deal the sets out like cards: class by class, and within a class from the largest down.

    Unlike scikit-learn's stratified splitters, this accepts any rare class. With fewer sets than
    folds, each set is a fold.
    """
    sizes = np.bincount(sets)
    if len(sizes) < 2:
        raise CredenetError(
            "All the rows are related, so none can be held out. Give rows of several groups."
        )
    mean_class = np.zeros(len(sizes)) if classes is None else np.bincount(sets, classes) / sizes
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.lexsort((-sizes[order], mean_class[order]))]
    fold_of_row = (np.argsort(order) % n_folds)[sets]
    return [
        Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(min(n_folds, len(sizes)))
    ]


def forward_folds(times: FloatArray, sets: IntArray, n_folds: int) -> list[Fold]:
    """Cut the later half of the rows into periods, and predict each from all that came before.

    Rows of one moment stay together, and rows without a time take no part. A set with rows on
    both sides of a cut is used on one side only, and changes sides from one fold to the next.
    """
    moments = np.sort(times[~np.isnan(times)])
    places = (len(moments) * (1 + np.arange(n_folds) / n_folds) / 2).astype(int)
    later = moments[moments > moments[0]]
    starts = np.unique(np.maximum(moments[places], later[0])) if len(later) else later
    folds = []
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], np.inf], strict=False)):
        is_before, is_within = times < start, (start <= times) & (times < end)
        on_both_sides = np.intersect1d(sets[is_before], sets[is_within])
        turn = number % 2
        is_before &= ~np.isin(sets, on_both_sides[turn::2])
        is_within &= ~np.isin(sets, on_both_sides[1 - turn :: 2])
        if is_before.sum() > 1 and is_within.any():
            folds.append(Fold(np.flatnonzero(is_before), np.flatnonzero(is_within)))
    return folds


def splitter_folds(splitter: Any, rows: FrameRows, scored: IntArray) -> Iterator[Fold]:
    """Follow a scikit-learn splitter. It sees all the given rows, in order of time if any.

    The folds hold positions within ``scored``.
    """
    if isinstance(splitter, str) or not (hasattr(splitter, "split") or np.iterable(splitter)):
        raise CredenetError(
            argument("cv", splitter),
            " is not understood. Give a whole number of folds, or a scikit-learn splitter.",
        )
    order = np.arange(len(rows)) if rows.time is None else np.argsort(rows.time, kind="stable")
    seen, is_scored = rows.take(order), rows.is_informative
    place = np.zeros(len(rows), int)
    place[scored] = np.arange(len(scored))
    y = np.nan_to_num(seen.y[:, 0], nan=-1)
    for parts in check_cv(splitter).split(seen.table, y, seen.groups):
        training, held_out = (place[order[part]][is_scored[order[part]]] for part in parts)
        if len(held_out):
            yield Fold(training, held_out)


def periods(times: FloatArray) -> IntArray:
    """Number about sqrt(n) stretches of time, as in the method of batch means.

    Errors at neighbouring times are alike, so standard errors count stretches and not rows.
    """
    n_periods = int(np.ceil(np.sqrt(len(times))))
    return np.searchsorted(np.quantile(times, np.arange(1, n_periods) / n_periods), times)
