from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.preprocessing import PolynomialFeatures

from credenet import BayesianMLPRegressor, CredenetError, compare_models, datasets
from credenet._estimators import comparison as comparing
from credenet._fitted.diagnostics import LeaveOneOut


@pytest.fixture
def curve():
    return datasets.make_gap_curve(random_state=0)


def test_a_curve_needs_hidden_units(curve):
    result = compare_models(*curve, effort=0.1)
    evidences = np.array([candidate.log_evidence for candidate in result])
    assert (len(result), result.task, result[-1].name) == (6, "regression", "linear")
    assert np.all(np.diff(evidences) <= 0)
    odds = np.exp(evidences - evidences[0])
    assert_allclose([candidate.probability for candidate in result], odds / odds.sum())
    assert result.best.model.score(*curve) > 0.95
    header, first, *_ = str(result).splitlines()
    assert "Log Occam factor" in header
    assert first.strip().startswith(result.best.name)
    assert f"{evidences[0]:.1f}" in first


def test_a_line_needs_none_and_its_occam_factor_is_what_the_likelihood_leaves(rng):
    X = rng.normal(size=(100, 3))
    # The noise has no part that could pass for a curve by chance.
    curves, noise = PolynomialFeatures(3).fit_transform(X), rng.normal(size=100)
    y = X @ [1.0, -2.0, 0.5] + noise - curves @ np.linalg.lstsq(curves, noise)[0]
    best = compare_models(X, y, [(6,), (), (3, 3)], effort=0.1).best
    assert best.hidden_layer_sizes == ()
    fitted = best.model.predict_distribution(X)
    log_likelihood = stats.norm(fitted.mean, fitted.noise_std).logpdf(y).sum()
    assert best.log_evidence - best.log_occam_factor == pytest.approx(log_likelihood)


def test_copied_rows_count_once_for_every_candidate(curve):
    X, y = curve
    once = compare_models(X, y, [(), (4,)], effort=0.1)
    thrice = compare_models(np.tile(X, (3, 1)), np.tile(y, 3), [(), (4,)], effort=0.1)
    assert_allclose([c.log_evidence for c in thrice], [c.log_evidence for c in once], atol=0.1)
    assert "copies" in str(thrice)


@pytest.mark.parametrize(
    ("values", "task", "expected"),
    [
        (["a", "b", "c"], "auto", "classification"),
        ([True, False], "auto", "classification"),
        ([1, 2, 3], "auto", "classification"),
        ([1, 2, 3], "regression", "regression"),
        ([0.5, 1.5], "auto", "regression"),
        (range(15), "auto", "regression"),
    ],
)
def test_the_task_is_inferred_unless_given(rng, values, task, expected):
    result = compare_models(rng.normal(size=(30, 2)), np.resize(values, 30), [()], task=task)
    assert result.task == expected
    assert hasattr(result.best.model, "classes_") == (expected == "classification")


def test_only_a_usual_candidate_is_left_out_for_its_size(monkeypatch, curve):
    monkeypatch.setattr(comparing, "USUAL_CANDIDATES", ((), (2000,)))
    result = compare_models(*curve)
    assert [candidate.name for candidate in result] == ["linear"]
    assert "2000 hidden was left out" in str(result)
    with pytest.raises(CredenetError, match="weights"):
        compare_models(*curve, [(), (2000,)])


def test_sampled_models_are_ranked_by_leave_one_out_and_doubts_are_told(monkeypatch, curve):
    scores = {(): LeaveOneOut(0.8, 0.1, 0.0), (3,): LeaveOneOut(-0.5, 0.1, 0.4)}

    class Scored(BayesianMLPRegressor):
        """Spares the test a compilation: only the reading of the scores is at stake."""

        def _train(self, *_):
            quick = BayesianMLPRegressor(method="evidence", hidden_layer_sizes=()).fit(*curve)
            diagnostics = replace(quick.diagnostics_, leave_one_out=scores[self.hidden_layer_sizes])
            return replace(quick._fitted, diagnostics=diagnostics, evidence=None)

    monkeypatch.setattr(comparing, "BayesianMLPRegressor", Scored)
    result = compare_models(*curve, list(scores), method="hmc")
    assert [candidate.leave_one_out.nll for candidate in result] == [-0.5, 0.8]
    assert result.best.probability is None
    _, first, second, note = str(result).splitlines()
    assert (first.split()[-1], second.split()[-1]) == ("no", "yes")
    assert note.startswith("3 hidden: ")
    assert "unreliable" in note


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidates": []}, "candidates"),
        ({"candidates": [(0,)]}, "hidden_layer_sizes"),
        ({"candidates": ["auto"]}, "no one architecture"),
        ({"task": "ranking"}, "task"),
        ({"method": "auto"}, "method"),
        ({"hidden_layer_sizes": (3,)}, "as candidates"),
        ({"efort": 1}, "efort"),
    ],
)
def test_bad_arguments_are_named(curve, arguments, message):
    with pytest.raises(CredenetError, match=message):
        compare_models(*curve, **arguments)
