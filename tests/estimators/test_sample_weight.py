from dataclasses import replace

import numpy as np
import pytest
from estimators.cheap import LINEAR, SAMPLER, make_curve
from numpy.testing import assert_allclose, assert_array_equal

from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetWarning
from credenet._data.encoding import Encoding
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._model.likelihoods import NOISE_MODELS
from credenet._model.model import Model
from credenet._problem.measurement import set_up_noise
from credenet._problem.options import Options
from credenet._problem.problem import Problem

X, y = make_curve(50)
COUNTS = np.random.default_rng(1).integers(0, 4, 50)


def objective(noise, X, y, weights):
    """The error and its gradient at fixed network weights, with all scalings learned anew."""
    rows = Rows(X, y, weights.astype(float))
    if noise == "binomial":
        rows = replace(rows, trials=np.full(len(y), 60.0))
    problem = Problem(Schema.learn(X), rows, *set_up_noise(noise, rows, Options()))
    encoding = Encoding.learn(problem.schema, X, rows.weights, soften=True)
    model = Model.build(problem.likelihood, encoding.n_inputs, y.shape[1], (3,), "tanh")
    point = np.random.default_rng(2).normal(scale=0.3, size=model.network.n_weights)
    return np.hstack(model.error_and_gradient(point, problem.encode(encoding)))


@pytest.mark.parametrize("noise", NOISE_MODELS)
def test_a_weight_gives_the_objective_of_repeated_rows_in_any_order(noise, rng):
    Y = 1.0 + rng.poisson(20, (50, 2))
    Y[::4, 1] = np.nan
    repeats = rng.permutation(np.repeat(np.arange(50), COUNTS))
    weighted = objective(noise, X, Y, COUNTS)
    assert_allclose(weighted, objective(noise, X[repeats], Y[repeats], np.ones(len(repeats))))
    assert not np.allclose(weighted, objective(noise, X, Y, COUNTS > 0), rtol=0.01)


def test_in_the_same_order_even_the_chains_are_the_same():
    model = BayesianMLPRegressor(noise="constant", **SAMPLER)
    weighted = model.fit(X, y, COUNTS).predict(X, return_std=True)
    model.fit(X.repeat(COUNTS, axis=0), y.repeat(COUNTS))
    assert_array_equal(model.predict(X, return_std=True), weighted)


def test_weights_set_the_class_prior_and_a_weightless_class_is_absent():
    labels = np.where(COUNTS == 0, "ghost", np.where(y > 0, "up", "down"))
    model = BayesianMLPClassifier(**LINEAR).fit(X, labels, COUNTS)
    assert list(model.classes_) == ["down", "up"]
    assert_allclose(model.class_prior_[1], np.average(y > 0, weights=COUNTS))


def test_weights_that_add_up_to_one_draw_a_warning():
    with pytest.warns(CredenetWarning, match="50 rows count as only 1 .* divide them by their"):
        model = BayesianMLPRegressor(**LINEAR).fit(X, y, np.full(50, 1 / 50))
    assert not model.diagnostics_.ok
    assert model.fit(X, y, np.linspace(0.1, 1, 50)).diagnostics_.ok


@pytest.mark.parametrize("is_rounded", [False, True])
def test_a_surveys_weights_are_not_taken_for_repeats_in_silence(rng, is_rounded):
    X, y = rng.integers(2, size=(400, 1)), rng.random(400) < 0.3
    weights = rng.uniform(5e3, 3e4, 400).round(0 if is_rounded else 2)
    model = BayesianMLPClassifier(method="evidence", hidden_layer_sizes=())
    with pytest.warns(CredenetWarning, match="divide the weights" if is_rounded else "a survey's"):
        model.fit(X, y, weights)
    assert not model.diagnostics_.ok
    if not is_rounded:
        lower, upper = model.predict_distribution([[0]]).interval(0.9)
        size = weights.sum() ** 2 / np.sum(weights**2) / 2
        assert size**-0.5 * 0.7 < (upper - lower)[0, 1] < 3.29 * np.sqrt(0.25 / size) * 1.1


@pytest.mark.parametrize("kind", ["whole", "inverse probabilities"])
def test_a_surveys_weights_on_a_few_cells_and_a_measured_target_draw_a_warning(rng, kind):
    X, y = rng.integers(2, size=(400, 2)), rng.normal(size=400).round(4)
    weights = rng.integers(5000, 30_000, 400) if kind == "whole" else 1 / rng.uniform(0.2, 0.8, 400)
    with pytest.warns(CredenetWarning, match="divide the weights"):
        model = BayesianMLPRegressor(noise="constant", effort=0.05).fit(X, y, weights)
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("total", [500, 10**10])
def test_a_table_of_counts_sorted_by_its_counts_draws_no_doubt_about_its_rows(rng, total):
    x, y = (each.ravel() for each in np.meshgrid(np.arange(6), np.arange(9)))
    chances = np.exp(-((y - 2 - 0.8 * x) ** 2) / 2)
    counts = rng.multinomial(total, chances / chances.sum())
    order = np.argsort(-counts)
    model = BayesianMLPRegressor(noise="constant", effort=0.1)
    model.fit(x[order, None], y[order], counts[order])
    assert not any("shift" in text or "weight" in text for text in model.diagnostics_.warnings)
    assert model.predict([[2]]) == pytest.approx(3.6, abs=0.3)


def test_an_update_takes_a_surveys_weights_as_a_fit_does(rng):
    X = rng.normal(size=(140, 1))
    y, weights = X[:, 0] + rng.normal(size=140), rng.uniform(5e3, 6e3, 40)
    model = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=()).fit(X[40:], y[40:])
    with pytest.warns(CredenetWarning, match="a survey's"):
        weighted = model.update(X[:40], y[:40] + 2, weights)
    doubts = [
        one.predict_distribution([[0.0]]).model_std[0]
        for one in (weighted, model.update(X[:40], y[:40] + 2))
    ]
    assert doubts[0] == pytest.approx(doubts[1], rel=0.4)


@pytest.mark.parametrize("layers", ["auto", ()])
def test_counts_get_the_leave_one_out_score_of_the_rows_written_out(rng, layers):
    dose = np.linspace(-2, 2, 8)
    risk = 1 / (1 + np.exp(-1.5 * dose))
    ill = rng.binomial(60, risk)
    X, y, counts = np.tile(dose, 2)[:, None], np.repeat([1, 0], 8), np.r_[ill, 60 - ill]
    model = BayesianMLPClassifier(hidden_layer_sizes=layers, effort=0.1)
    short = model.fit(X, y, counts).diagnostics_.leave_one_out
    assert model.diagnostics_.ok
    long = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).diagnostics_.leave_one_out
    assert_allclose([short.nll, short.standard_error], [long.nll, long.standard_error], rtol=1e-3)
    truth = -np.average(np.log(np.r_[risk, 1 - risk]), weights=counts)
    assert short.nll == pytest.approx(truth, abs=0.03)
