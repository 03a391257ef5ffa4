"""A fit says when its residuals shift along the rows or the dates, and otherwise does not."""

import numpy as np
import polars as pl
import pytest
from estimators.cheap import LINEAR
from scipy import signal

from credenet import BayesianMLPClassifier, BayesianMLPRegressor
from credenet._diagnosis.shifts import find_step

pytestmark = pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")

IS_NEW = np.arange(180) >= 150


def said(X, y, estimator=BayesianMLPRegressor):
    warnings = estimator(**LINEAR).fit(X, y).diagnostics_.warnings
    return " ".join(text for text in warnings if "residuals shift" in text)


def test_appended_rows_from_a_moved_process_are_pointed_out(rng):
    X = rng.normal(size=(180, 2))
    y = X[:, 0] + 0.5 * rng.normal(size=180)
    assert not said(X, y)
    text = said(X, y + 2 * IS_NEW)
    assert "order of the rows" in text
    assert "update" in text
    assert 1.6 < float(text.split("is higher, by ")[1].split(". ")[0]) < 2.4
    assert "scatters more" in said(X, y + 4 * IS_NEW * X[:, 1] * rng.choice([-1, 1], 180))
    assert "commoner" in said(X, y + 6 * IS_NEW > 1, BayesianMLPClassifier)


def test_a_shift_by_date_is_found_in_any_order_of_the_rows(rng):
    day, x = rng.permutation(1500), rng.normal(size=1500)
    X = pl.DataFrame({"x": x, "day": np.datetime64("2001-01-01") + 7 * day})
    assert "along 'day': from about 202" in said(X, x + rng.normal(size=1500) + 2 * (day > 1350))


def test_a_sorted_table_has_not_moved(rng):
    X, block = rng.normal(size=(180, 2)), rng.integers(3, size=180)
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=180)
    for order in (np.argsort(-y), np.argsort(X[:, 1]), np.lexsort([y, block])):
        assert not said(X[order], y[order])
    order = np.argsort(y > 1, kind="stable")
    assert not said(X[order], y[order] > 1, BayesianMLPClassifier)


@pytest.mark.parametrize("kind", ["plain", "rare", "alike"])
def test_chance_seldom_makes_a_step(rng, kind):
    scores = rng.normal(size=(500, 200))
    scores = {"rare": 1.0 * (scores > 1.9), "alike": signal.lfilter([1], [1, -0.6], scores)}.get(
        kind, scores
    )
    assert np.mean([find_step(one, np.ones(199, bool)) is not None for one in scores]) < 0.015
