import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

from credenet._auto.stacking import HeldOut, cross_fitted, stack
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._problem.folds import deal_folds


def held_out(log_densities, misses=None):
    log_densities = np.array(log_densities)[:, None]
    misses = 0 * log_densities if misses is None else np.array(misses)[:, None]
    return HeldOut(log_densities, misses, np.ones(log_densities.shape[1:]))


def test_stacking_recovers_the_share_of_a_mixture(rng):
    values = rng.normal(np.where(rng.random(4000) < 0.3, 3.0, 0.0))
    first, second = -(values**2) / 2, -((values - 3) ** 2) / 2
    assert_allclose(stack(held_out([first, second]), np.ones(2)), [0.7, 0.3], atol=0.03)
    assert_allclose(stack(held_out([first, first]), np.array([3.0, 1.0])), [0.75, 0.25], atol=1e-3)


def test_among_equal_densities_the_means_are_weighed_by_their_precision(rng):
    misses = rng.normal(size=(2, 8000)) * [[1.0], [2.0]]
    assert_allclose(stack(held_out(0 * misses, misses), np.ones(2)), [0.8, 0.2], atol=0.03)


@pytest.mark.parametrize("exact", [0.0, 1e-8])
def test_a_target_that_one_member_knows_exactly_does_not_choose_for_the_others(rng, exact):
    stds = np.array([[0.1, 0.01], [0.9, exact]])[..., None]  # a network's, and a linear model's
    normals = rng.normal(size=(2, 2, 200))
    scores = HeldOut(-(normals**2) / 2 - np.log(stds + 1e-9), stds * normals, np.ones((2, 200)))
    assert stack(scores, np.ones(2))[0] < 0.6
    assert stack(scores.balanced(), np.ones(2))[0] > 0.9
    alone = HeldOut(*(array[..., 1:, :] for array in scores))
    assert_allclose(alone.balanced().weights, 1)


def test_the_slope_of_the_score_matches_finite_differences(rng):
    scores, logs = held_out(*rng.normal(size=(2, 3, 20))), np.log([0.2, 0.3, 0.5])
    differences = optimize.approx_fprime(logs, lambda at: scores.score(np.exp(at))[0])
    assert_allclose(scores.score(np.exp(logs))[1], differences, atol=1e-4)


def test_choosing_among_equal_members_does_not_flatter_the_score(rng):
    prior, honest, flattered, even = np.full(12, 0.1), [], [], []
    for _ in range(20):
        folds = [held_out(0.5 * rng.normal(size=(12, 4))) for _ in range(3)]
        joined = HeldOut.joined(folds)
        honest.append(cross_fitted(folds, prior).mean())
        flattered.append(joined.blended(stack(joined, prior)).mean())
        even.append(joined.blended(prior / prior.sum()).mean())
    assert np.mean(honest) < np.mean(even) < np.mean(flattered)


def folds_of(X, weights=None, groups=None, y=None):
    schema = Schema.learn(X, None)
    table, n_rows = schema.read(X), len(X)
    y = np.arange(n_rows) % 2 if y is None else y
    rows = Rows(table, 1.0 * y[:, None], np.ones(n_rows) if weights is None else weights, groups)
    return np.array(deal_folds(schema, rows, 4, seed=0))


@given(n_rows=st.integers(8, 300), n_groups=st.integers(2, 30))
def test_no_row_is_held_out_twice_and_no_group_is_parted(n_rows, n_groups):
    X, groups = np.random.default_rng(0).normal(size=(n_rows, 2)), np.arange(n_rows) % n_groups
    assert_allclose(folds_of(X).sum(axis=0), 1)
    folds = folds_of(X, groups=groups)
    assert_allclose(folds.sum(axis=0), 1)
    assert_allclose(folds, folds[:, groups])


def test_counts_are_dealt_case_by_case_and_copies_stay_together(rng):
    counts = np.full(8, 42.0)
    cells = folds_of(np.arange(8.0)[:, None] // 2, counts) * counts
    assert set(cells.round(9).ravel()) == {10, 11}
    copies = folds_of(rng.normal(size=(40, 2)), np.full(40, 4.0), y=rng.normal(size=40))
    assert set(copies.ravel()) == {0, 1}


def test_a_dated_table_is_cut_into_periods(rng):
    days = rng.permutation(80)
    X = pl.DataFrame({"day": np.datetime64("2024-01-01") + days, "x": rng.normal(size=80)})
    for fold in folds_of(X):
        assert np.ptp(days[fold > 0]) == pytest.approx(19)
