import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2, multivariate_t, sem

from credenet._data.rows import Rows, merge_repeats
from credenet._data.schema import UNSEEN, Column, Schema
from credenet._fitted.novelty.marginals import Marginals
from credenet._fitted.novelty.mixture import GaussianMixture
from credenet._fitted.novelty.model import NoveltyModel
from credenet._problem.related_rows import discount_copies

pytestmark = pytest.mark.filterwarnings("error")

NUMBER = Column("number", "numeric")
COLOUR = Column("colour", "category", ("red", "green", "blue"))


def fit(table, columns=None, seed=0, row_weights=None):
    schema = Schema(columns or (NUMBER,) * table.shape[1], has_names=False)
    weights = np.ones(len(table)) if row_weights is None else row_weights
    rows = Rows(table, np.zeros((len(table), 1)), weights).take(weights > 0)
    if discount_copies(merged := merge_repeats(rows)) is not merged:
        rows = merged
    return NoveltyModel.fit(table, schema, seed, weights, Marginals.fit(rows, schema))


SOURCES = {
    "normal": lambda rng, n: rng.normal(size=(n, 4)),
    "heavy": lambda rng, n: rng.standard_cauchy((n, 4)),
    "discrete": lambda rng, n: rng.poisson(2, (n, 4)).astype(float),
    "gappy": lambda rng, n: np.where(rng.random((n, 4)) < 0.1, np.nan, rng.normal(size=(n, 4))),
    "wide": lambda rng, n: rng.normal(size=(n, 40)),
}


@pytest.mark.parametrize(("n_rows", "n_tables"), [(30, 100), (300, 12)])
@pytest.mark.parametrize(
    ("source", "n_copies"), [*((source, 1) for source in SOURCES), ("normal", 3), ("wide", 3)]
)
def test_about_one_fresh_row_in_a_hundred_is_flagged(rng, source, n_copies, n_rows, n_tables):
    draw = SOURCES[source]
    models = [fit(draw(rng, n_rows).repeat(n_copies, axis=0), seed=i) for i in range(n_tables)]
    scores = np.array([model.score(draw(rng, 500)) for model in models])
    # Tables differ greatly. With 30 rows, heavy ones flag 2.5% and wide ones score 0.38 on average.
    rates, means = np.mean(scores > 0.99, axis=1), scores.mean(axis=1)
    assert 0.001 < rates.mean() < 0.025 + 3 * sem(rates)
    assert 0.38 - 3 * sem(means) < means.mean() < 0.56


def test_on_normal_rows_novelty_is_the_chi_squared_rank(rng):
    fresh = rng.normal(size=(5000, 2))
    scores = fit(rng.normal(size=(20_000, 2))).score(fresh)
    assert np.mean(abs(scores - chi2.cdf((fresh**2).sum(axis=1), 2))) < 0.06
    assert 0.006 < np.mean(scores > 0.99) < 0.015


def test_the_mixture_is_a_sum_of_student_densities(rng):
    features = rng.normal(size=(3, 200))
    mixture = GaussianMixture.fit(features, np.ones(200), np.ones(200, dtype=bool), 4, 0.01, rng)
    density = 0
    for mean, whitener, peak in zip(*vars(mixture).values(), strict=True):
        student = multivariate_t(mean, np.linalg.inv(whitener.T @ whitener), df=10)
        density += np.exp(peak) * student.pdf(features.T) / student.pdf(mean)
    assert_allclose(mixture.log_density(features), np.log(density))


@pytest.mark.parametrize("n_unrelated", [0, 4])
@pytest.mark.parametrize(
    ("curve", "on", "off"),
    [
        (lambda t: (t, t), [1, 1], [1, -1]),
        (lambda t: (t, t**2), [1, 1], [0, 4]),
        (lambda t: (np.cos(t), np.sin(t)), [1, 0], [0, 0]),
        (lambda t: (t + np.sign(t), 500 * t % 2 - 1), [2, 0], [0, 0]),
    ],
    ids=["line", "parabola", "ring", "gap"],
)
def test_an_unusual_combination_of_ordinary_values(rng, curve, on, off, n_unrelated):
    # Where the density is even, a row's rank is down to chance, and passes 0.9 one time in ten.
    rows, scores = np.hstack([[on, off], np.zeros((2, n_unrelated))]), []
    for t in rng.uniform(-np.pi, np.pi, (5, 600)):
        points = np.transpose(curve(t)) + rng.normal(0, 0.04, (600, 2))
        scores.append(fit(np.hstack([points, rng.normal(size=(600, n_unrelated))])).score(rows))
    usual, unusual = np.median(scores, axis=0)
    assert usual < 0.9
    assert unusual > 0.99


@pytest.fixture
def mixed(rng):
    colour = rng.integers(3, size=300)
    return np.column_stack([rng.normal(5 * colour), rng.normal(size=300), colour])


def test_what_training_never_met(mixed):
    model = fit(mixed, (NUMBER, NUMBER, COLOUR))
    assert model.score(np.array([[5.0, 0, 1]])) < 0.5
    strange = [[5, 0, UNSEEN], [5, 0, np.nan], [5, np.nan, 1], [10, 0, 0], [5, 8, 1]]
    scores = model.score(np.array([*strange, [1e300, -1.7e308, 1]]))
    assert np.all((scores > 0.99) & (scores <= 1))


def test_new_categories_are_ordinary_where_they_are_common(rng):
    codes = np.r_[np.zeros(270), np.arange(1, 31)]
    names = Column("name", "category", tuple(map(str, range(31))))
    model = fit(np.column_stack([rng.normal(size=300), codes]), (NUMBER, names))
    unseen, far_out = model.score(np.array([[0, UNSEEN], [20, 0]]))
    assert 0.85 < unseen < 0.99 < far_out


def test_a_wild_training_value_hides_nothing(mixed):
    mixed[0, 1] = 1e300
    assert fit(mixed).score(np.array([[5.0, 12, 1]])) > 0.99


@pytest.mark.parametrize("source", ["normal", "discrete", "gappy"])
def test_units_batches_and_refits_change_nothing(rng, source):
    table, fresh = SOURCES[source](rng, 300), SOURCES[source](rng, 20)
    model = fit(table)
    scores = model.score(fresh)
    assert_array_equal(fit(table).score(fresh), scores)
    assert_allclose([model.score(row[None])[0] for row in fresh], scores, atol=1e-9)
    units, origins = np.array([1e9, 1e-9, 1, 1e200]), np.array([0, 0, 1e8, 0])
    assert_allclose(fit(table * units + origins).score(fresh * units + origins), scores, atol=1e-3)


def test_weights_say_which_rows_are_common(rng):
    table = rng.normal(np.repeat([0, 10, 20], 200))[:, None]
    model = fit(table, row_weights=np.repeat([19.0, 1.0, 0.0], 200))
    heavy, light, absent = model.score(np.array([[0.0], [10], [20]]))
    assert heavy < 0.6 < 0.85 < light < 0.99 < absent


def test_unused_columns_are_ignored(mixed):
    unused = Column("id", "identifier")
    model = fit(mixed, (NUMBER, unused, NUMBER))
    assert_array_equal(model.score(mixed * [1, np.nan, 1]), model.score(mixed))
    assert_array_equal(fit(mixed, (unused,) * 3).score(mixed), 0)


@given(st.integers(2, 5), st.integers(0, 10_000))
def test_a_handful_of_awkward_rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    table = rng.choice([0, 1, 2, np.nan], (n_rows + 5, 3))
    scores = fit(table[:n_rows], (NUMBER, NUMBER, COLOUR)).score(table)
    assert np.all((scores >= 0) & (scores <= 1))
    assert fit(rng.normal(size=(n_rows, 3))).score(np.full((1, 3), 1e6)) > 0.99


def test_one_strange_column_is_heard_among_thousands(rng):
    model = fit(rng.normal(size=(50, 2000)))
    fresh = rng.normal(size=(100, 2000))
    fresh[0, 1234] = 30
    scores = model.score(fresh)
    assert scores[0] > 0.99
    assert np.mean(scores[1:] > 0.99) < 0.05


def test_no_component_sits_on_a_lone_row(rng):
    table = np.vstack([rng.normal(size=(300, 2)), [[7, 7]] * 6, [[-7, 7]]])
    density = fit(table).density
    features, _ = density.numbers.describe(table[-2:].T)
    assert np.linalg.norm(density.mixtures[0].means[:, :, None] - features, axis=1).min() > 0.1


def test_scoring_needs_little_memory_beyond_its_result(rng):
    model, table = fit(rng.normal(size=(300, 8))), rng.normal(size=(300_000, 8))
    tracemalloc.start()
    scores = model.score(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - scores.nbytes < table.nbytes / 2
    assert_allclose(scores[-3:], model.score(table[-3:]), atol=1e-9)
