"""Notice rows that are not independent cases: copies of a row, and replicates of a specimen."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from credenet._arrays import FloatArray, IntArray
from credenet._data.groups import GROUPS, with_levels
from credenet._data.rows import Rows, fingerprints, merge_repeats
from credenet._data.schema import Schema
from credenet._errors import CredenetError, Notice
from credenet._io.names import quote
from credenet._model.grid import grid_step

# Each group has some twenty weights in every sampled network.
MOST_GROUPS = 20_000

# With fewer different inputs than this, repeating them is a design, and they say where it was run.
_FEWEST_SPECIMENS = 15
_FEWEST_MEASURED_VALUES = 10
# Of the rows. A few repeated runs, such as a design's centre points, change nothing.
_LEAST_REPLICATED_SHARE = 0.2
_LEAST_EXCESS_OVER_CHANCE = 5.0
_RARE_COUNT = 5


def settle_groups(
    schema: Schema, rows: Rows[FloatArray]
) -> tuple[Rows[FloatArray], tuple[Notice, ...]]:
    """Number each level's groups from 0. If none were named, they are the sets of replicates."""
    notices: tuple[Notice, ...] = ()
    levels = rows.level_numbers
    if not levels:
        if (labels := find_replicates(schema, rows)) is None:
            return rows, notices
        levels = {"group": labels}
        notices = (
            Notice.of(
                f"The {len(rows):,} rows have only {labels.max() + 1:,} different sets of inputs, "
                "so they were treated as replicates, and predictions are for a new specimen. If "
                "rows are related in another way, name it with ",
                GROUPS,
                ".",
                kind="replicates",
            ),
        )
    if all(np.ptp(labels) == 0 for labels in levels.values()):
        raise CredenetError(
            "All the rows are in one group, which shows nothing of how groups differ. Leave out ",
            GROUPS,
            ", or add rows of other groups.",
        )
    kept: dict[str, IntArray] = {}
    weights = rows.weights
    for name, labels in levels.items():
        sizes = np.bincount(groups := join_sets(labels))
        # An effect for each row would be the noise over again, and one for all the intercept.
        if len(sizes) in (1, len(rows)) or any((groups == other).all() for other in kept.values()):
            words = f"The level {quote(name)} was left out, as it sorts the rows in no new way."
            notices += (Notice.of(words, kind="idle_level"),) * (len(levels) > 1)
        elif len(sizes) > MOST_GROUPS:
            words = (
                f"There are {len(sizes):,} groups, and effects are learned for up to "
                f"{MOST_GROUPS:,}. Each group counts as one row instead, which errs towards wide "
                "error bars."
            )
            notices += (Notice.of(words, kind="many_groups"),)
            weights = np.minimum(weights, rows.weights / sizes[groups])
        else:
            kept[name] = groups
    return with_levels(replace(rows, weights=weights), kept), notices


def find_replicates(schema: Schema, rows: Rows[FloatArray]) -> IntArray | None:
    """Number the sets of rows with the same inputs, if those are readings of one specimen each.

    They are when the inputs are measurements, and rows share them far more often than they would
    if the columns were independent. A grid or a table of a few categories repeats its inputs
    about as often as that, and each of its rows is a case of its own. ``rows`` holds no copies.
    """
    _, first, specimens, sizes = np.unique(
        fingerprints(rows.table), return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) < _FEWEST_SPECIMENS or np.mean(sizes[specimens] > 1) < _LEAST_REPLICATED_SHARE:
        return None
    numeric = [column.kind in ("numeric", "date") for column in schema.columns]
    distinct = [np.unique(column[~np.isnan(column)]) for column in rows.table[first].T[numeric]]
    measured = [values for values in distinct if len(values) >= _FEWEST_MEASURED_VALUES]
    if not measured:
        return None
    chance = np.prod([_chance_of_a_tie(column) for column in rows.table.T])
    # A lone column ties exactly as often as the rows do. Its resolution says how often it should.
    if schema.n_used == 1:
        (values,) = measured
        step = grid_step(values, np.ones(len(values)), finest=1e-9 * np.ptp(values))
        chance = step / np.median(np.diff(values)) / len(values)
    observed = np.sum(sizes * (sizes - 1)) / (len(rows) * (len(rows) - 1))
    return specimens if observed > _LEAST_EXCESS_OVER_CHANCE * chance else None


def are_copies(rows: Rows[FloatArray]) -> bool:
    """Whether the repeats that `merge_repeats` turned into weights are copies and not new cases.

    They are when two rows are very unlikely to agree by chance, and rows with the same inputs
    hardly ever differ in their targets.
    """
    if rows.weights.mean() <= 1:
        return False
    n_disagreeing = len(rows) - len(np.unique(fingerprints(rows.table)))
    return ties_are_no_chance(rows) and bool(n_disagreeing < 0.2 * np.sum(rows.weights > 1))


def discount_copies(rows: Rows[FloatArray]) -> Rows[FloatArray]:
    """Scale the weights down to an average of one, if the repeats are copies.

    A flexible model that sees one measurement five times concludes that there is no noise, and
    learns the noise as signal.
    """
    return replace(rows, weights=rows.weights / rows.weights.mean()) if are_copies(rows) else rows


def related_sets(schema: Schema, rows: Rows[FloatArray]) -> IntArray:
    """Number the rows so that those which must be held out together share a number.

    Those are the rows of one group, replicates of one specimen, and copies of one row.
    """
    links = [np.arange(len(rows)) if rows.groups is None else rows.groups]
    merged = merge_repeats(replace(rows, weights=np.ones(len(rows)), groups=None))
    if rows.groups is None and find_replicates(schema, merged) is not None:
        links.append(fingerprints(rows.table))
    elif ties_are_no_chance(merged):
        links.append(fingerprints(rows.table, rows.y))
    return join_sets(*links)


def join_sets(*numberings: IntArray) -> IntArray:
    """Number the sets of rows that any of the numberings links, in order of first appearance."""
    n_rows, firsts = len(numberings[0]), []
    for numbers in numberings:
        _, first, inverse = np.unique(numbers, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = np.tile(np.arange(n_rows), len(firsts)), np.concatenate(firsts)
    graph = sparse.coo_array((np.ones(len(links[0])), links), shape=(n_rows, n_rows))
    return np.asarray(connected_components(graph, directed=False)[1])


def ties_are_no_chance(rows: Rows[FloatArray]) -> bool:
    """Whether fewer than one row in twenty would have a twin, were the columns independent."""
    chance = np.prod([_chance_of_a_tie(column) for column in (*rows.table.T, *rows.y.T)])
    return bool(len(rows) * chance < 0.05)


def look_like_counts(rows: Rows[FloatArray]) -> bool:
    """Whether the weights of these distinct rows can be counts of cases that coincide by chance.

    A table of counts lists most pairs of inputs and target, or else trails off into rare ones.
    """
    n_pairs = len(np.unique(fingerprints(rows.table))) * len(np.unique(fingerprints(rows.y)))
    is_whole_table = 2 * len(rows) >= n_pairs or rows.weights.min() <= _RARE_COUNT
    return bool(is_whole_table and not ties_are_no_chance(rows))


def _chance_of_a_tie(column: FloatArray) -> float:
    _, counts = np.unique(column, return_counts=True)
    return float(np.sum((counts / len(column)) ** 2))
