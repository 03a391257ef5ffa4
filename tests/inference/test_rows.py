from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credenet._data.rows import Rows, fingerprints, merge_repeats
from credenet._problem.related_rows import discount_copies

cells = st.sampled_from([0.0, -0.0, 1.0, np.nan, -np.nan])


@given(st.lists(st.tuples(cells, cells, cells, st.sampled_from([0, 0.5, 2])), min_size=1))
def test_merging_agrees_with_a_tally_by_hand(listed):
    def spelled(row):
        return tuple(str(float(cell) + 0.0) for cell in row)

    tally = Counter()
    for *row, weight in listed:
        if weight > 0 and not np.isnan(row[2]):
            tally[spelled(row)] += weight
    array = np.array(listed)
    merged = merge_repeats(Rows(array[:, :2], array[:, 2:3], array[:, 3]))
    rows = map(spelled, np.hstack([merged.table, merged.y]))
    assert list(zip(rows, merged.weights, strict=True)) == list(tally.items())


def test_a_row_with_any_measured_target_is_kept():
    y = np.array([[1, np.nan], [np.nan, np.nan], [np.nan, 2]])
    assert_array_equal(merge_repeats(Rows(np.zeros((3, 1)), y, np.ones(3))).y, y[[0, 2]])


def test_rows_of_few_values_and_both_signs_get_distinct_fingerprints():
    grid = np.indices([5] * 7).reshape(7, -1).T - 2.0
    assert len(np.unique(fingerprints(grid))) == len(grid)


def test_copies_of_measurements_are_discounted_but_keep_their_proportions(rng):
    counts = rng.integers(1, 9, 100).astype(float)
    rows = Rows(rng.normal(size=(100, 2)), rng.normal(size=(100, 1)), counts)
    assert_allclose(discount_copies(rows).weights, counts / counts.mean())


def test_rows_that_agree_by_chance_are_new_cases(rng):
    table = rng.integers(2, size=(500, 3)).astype(float)
    rows = merge_repeats(Rows(table, table.sum(axis=1, keepdims=True), np.ones(500)))
    assert discount_copies(rows).weights.sum() == 500


def test_replicates_that_often_disagree_are_new_cases(rng):
    table = rng.normal(size=(100, 3)).repeat(4, axis=0)
    rows = merge_repeats(Rows(table, rng.integers(2, size=(400, 1)).astype(float), np.ones(400)))
    assert discount_copies(rows).weights.sum() == 400
