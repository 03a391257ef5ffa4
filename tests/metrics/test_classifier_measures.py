import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import mutual_info_score, roc_curve

from credenet import metrics
from credenet._errors import CredenetError, CredenetWarning
from credenet.decision import decide


def two_columns(p):
    return np.column_stack([1 - np.asarray(p), p])


@pytest.fixture
def forecasts(rng):
    p = expit(rng.normal(-0.5, 1.5, 4000))
    return (rng.random(4000) < p).astype(int), two_columns(p)


@pytest.mark.parametrize(
    ("table", "percentages", "bits"),
    [
        pytest.param([[90, 0, 0], [10, 0, 0]], [0, 10, 0], 0, id="A"),
        pytest.param([[80, 0, 10], [0, 0, 10]], [10, 0, 0], 0.2690, id="B"),
        pytest.param([[78, 0, 12], [0, 0, 10]], [12, 0, 0], 0.2503, id="C"),
        pytest.param([[74, 10, 6], [0, 1, 9]], [6, 0, 11], 0.2750, id="D"),
        pytest.param([[78, 6, 6], [0, 5, 5]], [6, 0, 11], 0.2503, id="E"),
    ],
)
def test_mackays_five_classifiers(table, percentages, bits):
    y_true = np.repeat([0, 1], np.sum(table, axis=1))
    y_pred = np.repeat(np.array([0, "?", 1] * 2, dtype=object), np.ravel(table)).tolist()
    assert round(metrics.mutual_information(table), 4) == bits
    assert round(metrics.information_score(y_true, y_pred), 4) == bits
    rates = metrics.error_rates(y_true, y_pred, reject_label="?")
    assert_allclose(rates, np.divide(percentages, 100))


def test_information_agrees_with_scikit_learn_and_its_bias_is_removed(rng):
    tables = rng.multinomial(200, np.full(12, 1 / 12), 500).reshape(-1, 3, 4)
    expected = mutual_info_score(None, None, contingency=tables[0]) / np.log(2)
    assert_allclose(metrics.mutual_information(tables[0] / 200), expected)
    assert np.mean([metrics.mutual_information(table) for table in tables]) > 0.02
    corrected = [metrics.mutual_information(table, correct_bias=True) for table in tables]
    assert abs(np.mean(corrected)) < 0.003


def test_one_error_reject_curve_can_hide_different_information():
    y = np.repeat([0, 1], 50)
    even = np.repeat([0.1, 0.9, 0.1, 0.9], [40, 10, 10, 40])
    one_sided = np.repeat([0.1, 0.9], [30, 70])
    for p, bits in [(even, 0.2781), (one_sided, 0.3958)]:
        assert_allclose(
            np.hstack(metrics.error_reject_curve(y, two_columns(p))), [0.9, 0, 0.2, 0.2]
        )
        assert round(metrics.information_score(y, p > 0.5), 4) == bits
    assert_allclose(metrics.information_score(y, 1 - y), 1)


def test_error_reject_curve_is_what_decide_gives(forecasts):
    y, proba = forecasts
    rounded = two_columns(proba[:, 1].round(1))
    curve = metrics.error_reject_curve(y, rounded)
    for threshold, reject_rate, error_rate in zip(*curve[:3], strict=True):
        result = decide(rounded, reject_below=threshold)
        assert_allclose(result.rejected.mean(), reject_rate)
        assert_allclose(np.mean((result.choice != y)[~result.rejected]), error_rate)
    area = metrics.error_reject_curve([1, 0, 1], two_columns([0.9, 0.8, 0.7])).area
    assert_allclose(area, (0 + 1 / 2 + 1 / 3) / 3)


def test_error_tradeoff_is_a_rescaled_roc_curve(forecasts):
    y, proba = forecasts
    false_rate, true_rate, thresholds = roc_curve(y, proba[:, 1], drop_intermediate=False)
    expected = [thresholds, false_rate * (1 - y.mean()), (1 - true_rate) * y.mean()]
    assert_allclose(metrics.error_tradeoff(y, proba), np.fliplr(expected), atol=1e-12)
    swapped = metrics.error_tradeoff(y, proba[:, ::-1], classes=["1", "0"])
    assert_allclose(swapped, np.fliplr(expected), atol=1e-12)


def test_prior_check_knows_its_sampling_error(rng):
    p = rng.random(200)
    checks = [metrics.prior_check(rng.random(200) < p, two_columns(p)) for _ in range(800)]
    spread = np.std([check.class_fraction[1] for check in checks])
    assert_allclose(checks[0].standard_error, spread, rtol=0.1)
    assert 0.06 < np.mean([check.p_value < 0.1 for check in checks]) < 0.14


def test_reliability_curve_and_its_bands(forecasts):
    y, proba = forecasts
    curve = metrics.reliability_curve(y, proba, n_bins=50, level=0.8)
    expected = calibration_curve(y, proba[:, 1], n_bins=50, strategy="quantile")
    assert_allclose([curve.observed, curve.predicted], expected)
    assert 0.65 < np.mean((curve.lower < curve.predicted) & (curve.predicted < curve.upper)) < 0.95
    top = metrics.reliability_curve([0, 1, 2, 0], [[0.6, 0.2, 0.2]] * 4)
    assert_allclose([top.predicted, top.observed, top.n_rows], [[0.6], [0.5], [4]])


def test_calibration_line_finds_a_planted_distortion(rng):
    # Systematic sampling: each run of forecasts has the events that it promises, to within one.
    log_odds = np.sort(rng.normal(-0.5, 1.5, 4000))
    y = np.diff(expit(log_odds).cumsum().round(), prepend=0).astype(int)
    assert_allclose(
        metrics.calibration_line(y, two_columns(expit(2 * log_odds)))[0], 0.5, atol=0.01
    )
    shifted = two_columns(expit(log_odds + 1))
    assert_allclose(metrics.calibration_line(y, shifted), [1, -1], atol=0.02)
    with pytest.warns(CredenetWarning, match="undefined"):
        assert np.isnan(metrics.calibration_line([0, 1], two_columns([0.2, 0.8])).slope)


def test_net_benefit_by_hand():
    benefit = metrics.net_benefit([0, 0, 1, 1], two_columns([0.1, 0.5, 0.2, 0.9]), [0.2, 0.75])
    assert_allclose(benefit.model, [2 / 4 - 1 / 4 * 0.25, 1 / 4])
    assert_allclose(benefit.treat_all, [0.5 - 0.5 * 0.25, 0.5 - 0.5 * 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.mutual_information([1, 2]), "shape"),
        (lambda: metrics.mutual_information([[1, -1]]), "negative"),
        (lambda: metrics.mutual_information([[0.5, 0.5]], correct_bias=True), "whole counts"),
        (lambda: metrics.information_score([0, 1], [0]), "2 rows"),
        (lambda: metrics.information_score([0, np.nan], [0, 1]), "row 1"),
        (lambda: metrics.error_rates([0, 1], [0, 2]), "unknown label 2"),
        (lambda: metrics.error_rates([0, 1, 2], [0, 1, 2]), "positive="),
        (lambda: metrics.prior_check([0, 2], np.eye(3)[:2]), "classes="),
        (lambda: metrics.prior_check([0, 2], np.eye(2), classes=[0, 1]), "Unknown class 2"),
        (lambda: metrics.reliability_curve([0, 1], np.eye(2), level=90), "level"),
        (lambda: metrics.net_benefit([0, 1], np.eye(2), [1.0]), "below 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(CredenetError, match=message):
        call()
