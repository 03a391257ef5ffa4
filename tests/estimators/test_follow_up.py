"""Survival curves, and what is said of predictions that rest on the tail beyond the follow-up."""

import warnings

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import integrate, stats

from credenet import BayesianMLPRegressor, CredenetError, CredenetWarning, load, plot
from credenet._cli import main
from credenet.metrics import nll_scorer

END = 400.0
SHORT, LONG = [[-3.0]], [[1.0]]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1))
    days = np.exp(6 + X[:, 0] + 0.5 * rng.normal(size=300))
    model = BayesianMLPRegressor(noise="positive", hidden_layer_sizes=(), effort=0.2, n_jobs=1)
    return model.fit(X, np.minimum(days, END), censored=days > END)


@pytest.mark.parametrize(
    "show",
    [
        lambda model, X: model.predict(X),
        lambda model, X: model.predict_distribution(X).mean,
        lambda model, X: model.predict_distribution(X).std,
        lambda model, X: model.predict_distribution(X).noise_std,
        lambda model, X: model.predict_distribution(X).model_std,
        lambda model, X: model.input_gradients(X),
        lambda model, X: model.predict_distribution(X).interval(),
        lambda model, X: model.explain(X, [[0.0]]),
    ],
)
def test_what_rests_on_the_tail_says_so_and_nothing_else_does(model, show):
    with pytest.warns(CredenetWarning, match="1 of 2 rows.*above 400.0.*follow-up"):
        show(model, SHORT + LONG)
    with warnings.catch_warnings(action="error"):
        show(model, SHORT)
        model.predict_distribution(LONG).survival(END)
        nll_scorer(model, LONG, [END], censored=[1])


def test_a_limit_beyond_the_follow_up_says_so(model):
    belief = model.predict_distribution(SHORT + LONG)
    with pytest.warns(CredenetWarning, match="1 of 2 rows, the chance rests"):
        belief.probability(lower=[END / 2, 2 * END])
    with warnings.catch_warnings(action="error"):
        belief.probability(lower=END / 2)


def test_the_curves_are_the_survival_and_their_band_is_the_models_doubt(model):
    X, times = np.array([[-1.0], [0.0]]), np.array([-5, 0, 150, 300])
    belief = model.predict_distribution(X)
    curves = belief.survival_curves(times, 0.99)
    assert_allclose(curves.survival.T, [belief.survival(time) for time in times])
    assert_allclose(curves.lower[:, :2], 1)
    truth = stats.norm.sf(np.log(times[2:]), 6 + X, 0.5)
    assert np.all(abs(curves.survival[:, 2:] - truth) < (curves.upper - curves.lower)[:, 2:])
    # At the median, the slope of the curve turns the doubt about the location into the band.
    centre = model.predict_distribution([[-1.0]])
    _, _, lower, upper = centre.survival_curves(centre.quantile(0.5))
    doubt = centre.model_std / centre._as_values(centre._mean)
    assert_allclose(upper - lower, [2 * 1.645 * stats.norm.pdf(0) * doubt / 0.5], rtol=0.3)
    whole = belief.survival_curves(times, 0.99, average=True)
    assert_allclose(whole.survival, curves.survival.mean(axis=0, keepdims=True))
    assert np.all(whole.lower[0, 2:] >= curves.lower.mean(axis=0)[2:] - 0.01)
    with pytest.warns(CredenetWarning, match="the curve rests"):
        belief.survival_curves([100, 2 * END])
    with pytest.raises(CredenetError, match="flat list"):
        belief.survival_curves([1, np.nan])


def test_plots_stay_within_the_follow_up(model):
    first, second = Figure().subplots(2)
    X = np.array([[-1.0], [0.0], [1.0]])
    times, chance = plot.survival(model, X, labels=["a", "b", "b"], ax=first).lines[1].get_data()
    curves = model.predict_distribution(X).survival_curves(times).survival
    assert times[-1] == END
    assert_allclose(chance, curves[1:].mean(axis=0))
    # The restricted mean is the area under the curve.
    _, means = plot.effect(model, X, 0, ax=second).lines[0].get_data()
    assert_allclose(means, times[0] + integrate.trapezoid(curves, times), rtol=0.02)
    assert "up to 400" in second.get_ylabel()


def test_the_command_gives_the_curves_and_marks_the_rows(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.credenet")
    pl.DataFrame({"x0": [-3.0, 1.0]}).write_csv("new.csv")
    line = "predict m.credenet new.csv --survival 100,300 -o out.csv"
    assert "1 of 2 rows" in CliRunner().invoke(main, line, catch_exceptions=False).stderr
    out, belief = pl.read_csv("out.csv"), load("m.credenet").predict_distribution(SHORT + LONG)
    assert_allclose(out["y_beyond_follow_up"], belief.survival(END), atol=1e-6)
    assert_allclose(out["y_survival_300_lower"], belief.survival_curves(300).lower[:, 0], atol=1e-6)


def test_the_band_of_scattering_inputs_is_still_the_models_doubt(model):
    belief = model.predict_distribution([[-1.0]], x_std={0: 0.5})
    _, chance, lower, upper = belief.survival_curves([150.0], 0.99)
    assert_allclose(chance, stats.norm.sf(np.log(150), 5, np.hypot(0.5, 0.5)), atol=0.05)
    assert np.all(upper - lower < 0.2)
