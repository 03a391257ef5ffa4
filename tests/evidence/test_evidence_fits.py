import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    BayesianRBFRegressor,
    CredenetError,
    CredenetWarning,
    datasets,
    load,
)
from credenet._members import evidence as engine
from credenet._members.evidence_plan import MOST_WEIGHTS, plan_starts
from credenet._model.likelihoods import Logistic, Softmax
from credenet._model.model import Data
from credenet._problem.options import Options


def regressor(**arguments):
    return BayesianMLPRegressor(method="evidence", **{"effort": 0.1, **arguments})


def classifier(**arguments):
    return BayesianMLPClassifier(method="evidence", **{"effort": 0.1, **arguments})


@pytest.fixture(params=["network", "linear", "radial"])
def any_regressor(request):
    if request.param == "radial":
        return BayesianRBFRegressor()
    return regressor(hidden_layer_sizes="auto" if request.param == "network" else ())


def test_a_network_recovers_the_true_class_posterior():
    rows = datasets.make_two_classes(2000, random_state=0)
    X, _ = datasets.make_two_classes(1000, random_state=1)
    truth = datasets.two_classes_posterior(X)
    # A quartic can follow the true log odds closely, so its error shows what these rows allow.
    quartic = make_pipeline(PolynomialFeatures(4), LogisticRegression(C=1e3, max_iter=1000))
    ours, reference = (
        np.abs(model.fit(*rows).predict_proba(X)[:, 1] - truth).mean()
        for model in (classifier(), quartic)
    )
    assert ours < reference < 0.03


def test_mirror_symmetry_is_learned_for_strings_never_seen():
    X, y = datasets.make_mirror_symmetry(300, n_bits=8, random_state=0)
    X_new, y_new = datasets.make_mirror_symmetry(1000, n_bits=8, random_state=1)
    is_unseen = ~(X_new[:, None] == X).all(axis=2).any(axis=1)
    model = classifier(effort=0.5).fit(X, y)
    assert model.score(X, y) == 1
    assert model.score(X_new[is_unseen], y_new[is_unseen]) > 0.9


@pytest.mark.parametrize("model", [regressor(), BayesianRBFRegressor()], ids=["network", "radial"])
def test_bars_widen_in_the_gap_and_beyond_the_data(model):
    model.fit(*datasets.make_gap_curve(80, random_state=0))
    distribution = model.predict_distribution([[-2.0], [2.0], [0.0], [6.0], [1e9]])
    assert distribution.model_std[2:].min() > 2 * distribution.model_std[:2].max()
    assert_allclose(distribution.noise_std, 0.1, rtol=0.25)


@pytest.mark.parametrize("activation", ["tanh", "logistic", "silu", "relu"])
@pytest.mark.parametrize(("layers", "ard"), [((6,), True), ((4, 3), False)])
def test_every_architecture_fits_a_curve(rng, activation, layers, ard):
    X = rng.uniform(-2, 2, (200, 1))
    y = X[:, 0] ** 2 + rng.normal(0, 0.1, 200)
    model = regressor(hidden_layer_sizes=layers, activation=activation, ard=ard)
    assert model.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95


def test_each_output_gets_its_own_noise_and_useless_columns_rank_last(rng):
    X = rng.normal(size=(250, 4))
    y = np.sin(X[:, :2]) + rng.normal(size=(250, 2)) * [0.05, 0.4]
    y[::3, 0] = np.nan
    model = regressor().fit(X, y)
    assert_allclose(model.predict_distribution(X[:1]).noise_std[0], [0.05, 0.4], rtol=0.2)
    assert model.feature_importances_[2:].sum() < 0.01


def test_stronger_weight_decay_leaves_fewer_effective_parameters():
    X, y = datasets.make_gap_curve(random_state=0)
    counts = [
        regressor(hidden_layer_sizes=(6,), prior_precision=precision, noise_precision=50)
        .fit(X, y)
        .effective_parameters_
        for precision in (0.1, 30, 1e6)
    ]
    assert counts[0] > counts[1] > counts[2] == pytest.approx(1, abs=0.01)


def test_the_evidence_is_in_the_targets_own_units(rng, any_regressor):
    X, y = datasets.make_gap_curve(40, random_state=0)
    plain = any_regressor.fit(X, y).log_evidence_
    scaled = any_regressor.fit(X, 2.0**30 * y).log_evidence_
    assert plain - scaled == pytest.approx(40 * np.log(2.0**30), abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*target values are few")
@pytest.mark.parametrize("shape", [(2, 1), (3, 4), (5, 2), (12, 40)])
def test_few_rows_give_wide_bars(rng, any_regressor, shape):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    _, std = any_regressor.fit(X, y).predict(rng.normal(size=(20, shape[1])), return_std=True)
    assert 0.5 * y.std() < std.min() <= std.max() < 20 * y.std()


@pytest.mark.parametrize(
    ("n_rows", "arguments", "is_ok"),
    [
        (40, {}, False),
        (80, {}, True),
        (40, {"ard": False}, True),
        (40, {"prior_precision": 1}, True),
    ],
)
@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
def test_picking_columns_from_too_few_rows_is_pointed_out(rng, n_rows, arguments, is_ok):
    X, y = rng.normal(size=(n_rows, 20)), rng.normal(size=n_rows)
    diagnostics = regressor(hidden_layer_sizes=(), **arguments).fit(X, y).diagnostics_
    assert diagnostics.ok == is_ok
    assert is_ok or "few for picking out" in diagnostics.warnings[0]


def test_a_constant_target_is_predicted_with_finite_bars(rng, any_regressor):
    X = rng.normal(size=(20, 2))
    mean, std = any_regressor.fit(X, np.full(20, 7.0)).predict(X + 1, return_std=True)
    assert_allclose(mean, 7)
    assert np.all((std > 0) & (std < 1e-6))


def test_no_usable_column_gives_the_targets_mean_and_spread(rng, any_regressor):
    y = rng.normal(3, 2, 40)
    with pytest.warns(CredenetWarning):
        any_regressor.fit(np.ones((40, 2)), y)
    mean, std = any_regressor.predict(np.ones((1, 2)), return_std=True)
    assert_allclose([*mean, *std], [y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 40)], rtol=0.01)


def test_duplicate_columns_with_no_noise_are_fitted(rng, any_regressor):
    X = np.repeat(rng.uniform(-1, 1, (50, 1)), 4, axis=1)
    assert any_regressor.fit(X, 3 * X[:, 0]).score(X, 3 * X[:, 0]) > 0.9999
    assert np.isfinite(any_regressor.log_evidence_)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_precisions_that_overflow_are_refused_with_the_way_out(any_regressor):
    any_regressor.set_params(prior_precision=1e-308, noise_precision=1e308)
    with pytest.raises(CredenetError, match="noise_precision"):
        any_regressor.fit(*datasets.make_gap_curve(20, noise=9, random_state=0))


def test_a_wild_target_is_pointed_out(rng, any_regressor):
    X = rng.normal(size=(40, 2))
    with pytest.warns(CredenetWarning, match='noise="student"'):
        any_regressor.fit(X, np.append(X[1:, 0], 1e9))
    assert np.isfinite(any_regressor.predict(X, return_std=True)).all()


def test_a_saved_model_predicts_the_same(tmp_path, any_regressor):
    X, y = datasets.make_robot_arm(30, random_state=0)
    any_regressor.fit(X, y).save(tmp_path / "arm.credenet")
    loaded = load(tmp_path / "arm.credenet")
    assert_array_equal(loaded.predict(X, True), any_regressor.predict(X, True))
    assert loaded.log_evidence_ == any_regressor.log_evidence_


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("layers", [(), "auto"])
def test_separable_classes_stop_short_of_certainty_alone_or_in_a_batch(rng, n_classes, layers):
    y = np.arange(60) % n_classes
    X = np.eye(n_classes)[y] + rng.normal(0, 0.05, (60, n_classes))
    model = classifier(hidden_layer_sizes=layers).fit(X, y)
    proba = model.predict_proba(X)
    assert np.all((proba[np.arange(60), y] > 0.6) & (proba.max(axis=1) < 1 - 1e-6))
    assert_allclose(model.predict_proba(X[7:8]), proba[7:8], rtol=1e-8)


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(engine, "_LEAST_PARALLEL_WORK", 0)
    X, y = datasets.make_gap_curve(random_state=0)
    one, two = (regressor(n_jobs=n).fit(X, y).predict(X, return_std=True) for n in (1, 2))
    assert_array_equal(one, two)


def test_thinning_keeps_the_best_networks_and_joint_draws_ignore_chunking():
    X, y = datasets.make_gap_curve(random_state=0)
    posterior = regressor(effort=0.3).fit(X, y)._fitted.posterior
    assert len(posterior.members) > 1
    inputs = X[:6].T
    best = posterior.thinned(1).central_outputs(inputs)
    assert_array_equal(best, posterior.central_outputs(inputs)[:, :1])
    whole, part = (posterior.draw_outputs(rows, 20, seed=3) for rows in (inputs, inputs[:, 4:]))
    assert_allclose(part, whole[..., 4:])


@pytest.mark.parametrize("noise", ["varying", "student", "mixture", "positive", "count"])
def test_other_noise_models_are_refused_with_the_way_out(rng, noise):
    with pytest.raises(CredenetError, match='method="hmc"'):
        regressor(noise=noise).fit(rng.normal(size=(20, 2)), np.arange(1, 21))


def test_too_many_weights_are_refused_with_the_way_out(rng):
    with pytest.raises(CredenetError, match=r'2-100-100-1 network has 10,501\. Use method="hmc"'):
        regressor(hidden_layer_sizes=(100, 100)).fit(rng.normal(size=(20, 2)), np.arange(20))


@pytest.mark.parametrize(("n_inputs", "likelihood"), [(1000, Logistic()), (20, Softmax(200))])
def test_the_automatic_width_keeps_within_the_limit(n_inputs, likelihood):
    data = Data(np.zeros((n_inputs, 2000)), np.zeros((1, 2000)), np.ones((1, 2000)))
    starts = plan_starts(likelihood, data, Options())
    assert max(start.model.network.n_weights for start in starts) <= MOST_WEIGHTS
