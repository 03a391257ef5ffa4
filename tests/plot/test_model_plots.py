import io

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge

from credenet import (
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    CredenetError,
    compare_models,
    plot,
    sample_prior,
)
from credenet.datasets import make_gap_curve, make_two_classes

QUICK = {"method": "evidence", "effort": 0.1, "n_jobs": 1}


def ends_of(band):
    points = pl.DataFrame(band.get_paths()[0].vertices, schema=["x", "y"], orient="row")
    ends = points.group_by("x").agg(lower=pl.min("y"), upper=pl.max("y")).sort("x")
    return ends["lower"].to_numpy(), ends["upper"].to_numpy()


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.fixture(scope="module")
def curve():
    X, y = make_gap_curve(40, random_state=0)
    return BayesianMLPRegressor(hidden_layer_sizes=(6,), **QUICK).fit(X, y), X, y


def test_the_fit_shows_the_predictive_distribution(curve, ax):
    model, X, y = curve
    assert plot.fit(model, X, y, ax=ax) is ax
    grid, mean = ax.lines[0].get_data()
    belief = model.predict_distribution(grid[:, None])
    outer, inner, points = ax.collections
    assert_allclose(mean, belief.mean)
    assert_allclose(ends_of(outer), belief.interval(0.9))
    lower, upper = ends_of(inner)
    assert_allclose(np.median((upper - lower) / belief.model_std), 2 * 1.645, rtol=0.05)
    assert_allclose(points.get_offsets(), np.c_[X, y])


def test_the_density_is_that_of_the_model(curve, ax):
    model, X, _ = curve
    image = plot.density(model, X, ax=ax).images[0]
    left, _, bottom, top = image.get_extent()
    edges = np.linspace(bottom, top, len(image.get_array()) + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    heights = np.exp(model.predict_distribution(np.full((len(centres), 1), left)).logpdf(centres))
    assert_allclose(image.get_array()[:, 0], heights / heights.max(), atol=0.01)


def test_the_fit_of_a_class_goes_by_label(ax):
    X, y = make_two_classes(80, random_state=0)
    labels = np.array(["no", "yes"])[y]
    model = BayesianMLPClassifier(hidden_layer_sizes=(3,), **QUICK).fit(X, labels)
    grid, chance = plot.fit(model, X, labels, target="no", ax=ax).lines[0].get_data()
    assert_allclose(chance, model.predict_proba(grid[:, None])[:, 0])
    assert_allclose(ax.collections[-1].get_offsets()[:, 1], labels == "no")
    assert ax.get_ylabel() == "Probability of no"


def test_an_effect_is_the_partial_dependence(rng, ax):
    X = rng.normal(size=(300, 2))
    y = X[:, 0] * X[:, 1] ** 2 + 2 * X[:, 1] + rng.normal(0, 0.1, 300)
    model = BayesianMLPRegressor(hidden_layer_sizes=(6,), **QUICK).fit(X, y)
    grid, mean = plot.effect(model, X, 0, ax=ax).lines[0].get_data()
    expected = partial_dependence(model, X, [0], custom_values={0: grid})["average"][0]
    assert_allclose(mean, expected, atol=0.02 * np.ptp(expected))


def test_an_effect_and_its_band_agree_with_least_squares(plane, ax):
    model, X, y = plane
    grid, mean = plot.effect(model, X, "$x_{$", target="$\\down{$", ax=ax).lines[0].get_data()
    x, line = X["$x_{$"].to_numpy(), stats.linregress(X["$x_{$"], y["$\\down{$"])
    assert_allclose(mean, line.intercept + line.slope * grid, atol=0.05)
    error = line.stderr * np.sqrt(x.var() + (grid - x.mean()) ** 2)
    assert_allclose(np.diff(ends_of(ax.collections[0]), axis=0)[0], 2 * 1.645 * error, rtol=0.2)
    ax.figure.savefig(io.BytesIO(), dpi=20)


def test_categories_and_relevance_are_named_as_given(plane, ax):
    model, X, _ = plane
    means, _ = plot.effect(model, X, "site", target="up", ax=ax).lines[0].get_data()
    assert texts(ax.get_yticklabels()) == ["$a^$", "_b"]
    assert_allclose(means[1] - means[0], 3, atol=0.4)
    other = plot.relevance(model, n_columns=1, ax=ax.figure.add_subplot())
    assert texts(other.get_yticklabels()) == ["$x_{$", "2 others"]
    share = model.relevance_["$x_{$"]
    assert_allclose([bar.get_width() for bar in other.patches], [share, 1 - share])
    ax.figure.savefig(io.BytesIO(), dpi=20)


def test_predictions_and_coverage_count_the_same_misses(plane, ax):
    model, X, y = plane
    lower, upper = model.predict_distribution(X).interval(0.9)
    is_inside = y["up"].is_between(lower[:, 0], upper[:, 0]).to_numpy()
    swapped = y[y.columns[::-1]]
    misses = plot.predictions(model, X, swapped, target="up", ax=ax).collections[-1].get_offsets()
    assert_allclose(misses, np.c_[model.predict(X)[:, 0], y["up"]][~is_inside])
    line = plot.coverage(model, X, y, target=0, ax=ax.figure.add_subplot()).lines[0]
    assert_allclose(np.interp(0.9, *line.get_data()), is_inside.mean())


def test_the_evidence_runs_from_simple_to_complex(curve, ax):
    comparison = compare_models(*curve[1:], [(4,), (), (1,)], effort=0.1, n_jobs=1)
    by_size = sorted(comparison, key=lambda one: one.hidden_layer_sizes)
    fits, evidences, _ = plot.evidence(comparison, ax=ax).lines
    assert texts(ax.get_xticklabels()) == ["linear", "1", "4"]
    assert_allclose(evidences.get_ydata(), [one.log_evidence for one in by_size])
    assert np.all(fits.get_ydata() > evidences.get_ydata())


def test_sampled_models_show_traces_and_leave_one_out_scores(curve, ax):
    comparison = compare_models(
        *curve[1:], [()], method="hmc", noise="constant", effort=0.2, n_jobs=1
    )
    best = comparison.best
    plot.traces(best.model, ax=ax)
    assert_allclose([line.get_ydata() for line in ax.lines], best.model.diagnostics_.error_traces)
    other = plot.evidence(comparison, ax=ax.figure.add_subplot())
    assert_allclose(other.lines[0].get_ydata().astype(float), [best.leave_one_out.nll])


def test_priors_on_new_figures_change_no_setting():
    pyplot.switch_backend("agg")
    before, prior = dict(mpl.rcParams), {"n_hidden": 20, "random_state": 0}
    curves, surface = plot.prior_curves(2, **prior), plot.prior_surface(**prior)
    expected = sample_prior(curves.lines[0].get_xdata(), 2, **prior)
    assert_allclose([line.get_ydata() for line in curves.lines], expected)
    assert surface.name == "3d"
    assert dict(mpl.rcParams) == before
    pyplot.close("all")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, X, y: plot.fit(model, X, target="up"), "plot.effect"),
        (lambda model, X, y: plot.effect(model, X, "site"), "Name one with target="),
        (lambda model, X, y: plot.effect(model, X, "sight", target=0), "no column 'sight'"),
        (lambda model, X, y: plot.coverage(model, X, y["up"], target=0), "Give one for each"),
        (lambda model, X, y: plot.predictions(model, X, y[:5], target=0), "300 rows"),
        (lambda model, X, y: plot.traces(model), "no chains"),
        (lambda model, X, y: plot.evidence(model), "compare_models"),
        (lambda model, X, y: plot.relevance(model, n_columns=0), "from 1 up"),
        (lambda model, X, y: plot.relevance(Ridge()), "not a Ridge"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_figure(plane, draw, message):
    figures = pyplot.get_fignums()
    with pytest.raises(CredenetError, match=message):
        draw(*plane)
    assert pyplot.get_fignums() == figures


def test_each_plot_picks_its_own_of_several_targets(rng, ax):
    X = rng.uniform(0, 1, (40, 1))
    y = np.c_[X, 100 + 5 * X] + rng.normal(0, 0.1, (40, 2))
    model = BayesianMLPRegressor(hidden_layer_sizes=(), **QUICK).fit(X, y)
    grid, mean = plot.fit(model, X, y, target=1, ax=ax).lines[0].get_data()
    assert_allclose(mean, model.predict(grid[:, None])[:, 1])
    image = plot.density(model, X, target=1, ax=ax.figure.add_subplot()).images[0]
    assert_allclose(image.get_extent()[2:], [100, 105], atol=1)
    line = plot.survival(model, X[:1], target=1, ax=ax.figure.add_subplot()).lines[0]
    belief = model.predict_distribution(X[:1])
    assert_allclose(line.get_ydata(), [belief.survival(at)[0, 1] for at in line.get_xdata()])
    why = model.explain(X[:2], X)
    bar = plot.explanation(why, 1, target=1, ax=ax.figure.add_subplot()).patches[0]
    assert_allclose(bar.get_width(), why.values[1, 0, 1])
