"""Each verdict turns when its fault is planted, and seldom turns on clean forecasts."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from credenet._data.rows import Rows
from credenet._data.targets import Targets
from credenet._errors import Notice
from credenet._evaluation import judging
from credenet._evaluation.forecasts import ClassForecast, NaiveNormal, NumberForecast
from credenet._evaluation.scores import Validation
from credenet._evaluation.verdict import describe_outcome, judge_skill, judge_trust
from credenet._report.subject import Subject
from credenet._wording import in_quotes, percent


def validation_of(truth, forecasts, classes=(), units=None):
    every = np.arange(len(truth))
    rows = Rows(pl.DataFrame({"x": every}), truth[:, None] * 1.0, np.ones(len(truth)))
    targets, units = Targets(("y",), True, classes), every if units is None else units
    positive = 1 if len(classes) == 2 else None
    return Validation(targets, rows, every, forecasts, {}, "random", units, positive=positive)


def numbers(truth, units=None, **forecasters):
    def forecast(mean, std):
        mean, std = (np.broadcast_to(part, truth.shape)[:, None] for part in (mean, std))
        return NumberForecast.of(NaiveNormal(mean, std), truth[:, None])

    return validation_of(
        truth, {name: forecast(*one) for name, one in forecasters.items()}, (), units
    )


def risks(rng, log_odds, slope=1.0, shift=0.0):
    said = special.expit(slope * log_odds + shift)
    truth = rng.random(len(said)) < special.expit(log_odds)
    return validation_of(truth, {"model": ClassForecast(np.c_[1 - said, said])}, ("well", "ill"))


def is_alarm(finding):
    return finding.tone in ("bad", "caution")


def test_a_lead_is_a_paired_comparison(rng):
    signal = rng.normal(size=200)
    y = signal + rng.normal(size=200)
    validation = numbers(y, model=(signal, 1), naive=(0, 2**0.5))
    lead = judging.lead_over(validation, "naive", 0, "nll")
    own, other = stats.norm.logpdf(y, signal), stats.norm.logpdf(y, 0, 2**0.5)
    assert_allclose(lead.size, np.mean(own - other))
    ends = stats.ttest_rel(own, other).confidence_interval()
    assert_allclose([lead.lower, lead.upper], ends, atol=0.15 * np.ptp(ends))
    assert lead.sign == 1
    assert judging.lead_over(validation, "naive", 0, "rmse").sign == 1


def test_a_headline_rests_on_the_figure_that_it_quotes(rng):
    signal = rng.normal(size=300)
    y = 2 * signal + rng.normal(size=300)
    too_sure = judge_skill(numbers(y, model=(2 * signal, 0.3), naive=(0, 5**0.5)), 0)
    assert too_sure.headline == "More accurate than ignoring the inputs, but with worse error bars"
    assert "RMSE" in too_sure.detail
    assert "NLL" in too_sure.detail
    # These rank the rows well, and are too extreme to have a better NLL than the class shares.
    ranked = risks(rng, signal, slope=2.3)
    ranked.forecasts["naive"] = ClassForecast(np.full((300, 2), 0.5))
    finding = judge_skill(ranked, 0)
    assert ranked.scores["y"]["model"]["intervals"]["auc"][0] > 0.6
    assert finding.headline.startswith(("Clearly better", "More accurate"))


def test_what_happens_is_counted_in_rows_and_in_the_units_of_the_target():
    errors = np.arange(-99, 100, 2) / 10
    finding = describe_outcome(numbers(errors, model=(0, 5), naive=(0, 5)), 0)
    assert in_quotes(finding.headline) == "Usually within 7.9 of the true 'y'"
    truth = np.repeat([0, 0, 1, 1], [54, 6, 14, 26])
    said = np.repeat([0.2, 0.8, 0.2, 0.8], [54, 6, 14, 26])
    model, naive = (
        ClassForecast(np.c_[1 - said, said]),
        ClassForecast(np.tile([0.6, 0.4], (100, 1))),
    )
    result = validation_of(truth, {"model": model, "naive": naive}, ("well", "ill"))
    finding = describe_outcome(result, 0)
    assert (
        in_quotes(finding.headline)
        == "Wrong on 20 of 100 rows; misses 35 of 100 whose 'y' is 'ill'"
    )
    assert "for 10 of 100 other rows" in finding.detail
    assert "would be wrong on 40 of 100" in finding.detail


def test_rounding_error_is_no_bias():
    scores = numbers(np.array([0.1, 0.2, -0.3]), model=(0, 1), naive=(1e-6, 1)).scores["y"]
    assert scores["model"]["bias"] == 0
    assert_allclose(scores["naive"]["bias"], 1e-6)


def test_a_flawless_score_keeps_some_doubt():
    truth = np.repeat([0, 1], [40, 10])
    result = validation_of(
        truth, {"model": ClassForecast(0.1 + 0.8 * np.eye(2)[truth])}, ("a", "b")
    )
    intervals = result.scores["y"]["model"]["intervals"]
    wilson = stats.binomtest(0, 50).proportion_ci(method="wilson")
    assert_allclose(intervals["error_rate"], wilson, atol=0.005)
    assert 0.6 < intervals["auc"][0] < 0.8


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.03), (0.6, 0.95, 1)])
def test_a_bias_is_named_when_there_is_one(rng, shift, least, most):
    biases = [
        judging.clear_bias(numbers(y, model=(shift, 1)), 0) for y in rng.normal(size=(100, 80))
    ]
    assert least <= np.mean(np.array(biases) != 0) <= most


def test_better_error_bars_are_not_taken_for_accuracy(rng):
    spread = np.exp(rng.normal(size=500))
    y = rng.normal(0, spread)
    validation = numbers(y, model=(0, spread), naive=(0, y.std()))
    assert "Its gain is in the error bars" in judge_skill(validation, 0).detail


@pytest.mark.parametrize(
    ("own", "rival", "headline"),
    [
        (1.0, 0.4, "Clearly better than a linear model"),
        (1.0, 1.0, "no clear gain over a linear"),
        (0.5, 1.0, "worse than a linear model"),
        (0.0, 0.0, "Not clearly better than ignoring"),
        (-1.0, 0.0, "Worse than ignoring"),
    ],
)
def test_the_verdict_on_skill_is_usually_right(rng, own, rival, headline):
    verdicts = []
    for signal, noise, *jitter in rng.normal(size=(10, 4, 300)) * [[2], [1], [0.05], [0.05]]:
        model, linear = (
            (share * signal + wobble, np.hypot(1, 2 * (1 - abs(share))))
            for share, wobble in zip((own, rival), jitter, strict=True)
        )
        validation = numbers(signal + noise, model=model, linear=linear, naive=(0, 5**0.5))
        verdicts.append(headline in judge_skill(validation, 0).headline)
    assert np.mean(verdicts) >= 0.9


@pytest.mark.parametrize(("width", "words"), [(0.7, "narrow"), (1, "as often"), (1.4, "wider")])
def test_the_verdict_on_error_bars_is_usually_right(rng, width, words):
    findings = [judge_trust(numbers(y, model=(0, width)), 0) for y in rng.normal(size=(40, 300))]
    assert np.mean([words in finding.headline for finding in findings]) >= 0.85


def test_related_rows_raise_no_more_false_alarms_than_others(rng):
    units = np.arange(400) // 20
    errors = 0.95 * rng.normal(size=(200, 20))[:, units] + 0.31 * rng.normal(size=(200, 400))
    alarms = [
        np.mean([is_alarm(judge_trust(numbers(y, known, model=(0, 1)), 0)) for y in errors])
        for known in (units, None)
    ]
    assert alarms[0] <= 0.1 < 0.3 < alarms[1]


def test_a_wrong_shape_is_caught_though_it_holds_at_90_percent(rng):
    scale = stats.t(2).ppf(0.95) / stats.norm.ppf(0.95)
    finding = judge_trust(numbers(rng.standard_t(2, size=1000), model=(0, scale)), 0)
    assert finding.headline == "They hold at 90%, but not at every level"


@pytest.mark.parametrize(
    ("centre", "spread", "n_rows", "slope", "shift"),
    [(0, 2, 400, 2, 0), (0, 2, 400, 0.5, 0), (0, 2, 400, 1, 0.7), (-4, 1, 2000, 1, -0.7)],
)
def test_the_verdict_on_probabilities_is_usually_right(rng, centre, spread, n_rows, slope, shift):
    tables = rng.normal(centre, spread, size=(40, n_rows))
    planted = [is_alarm(judge_trust(risks(rng, one, slope, shift), 0)) for one in tables]
    clean = [is_alarm(judge_trust(risks(rng, one), 0)) for one in tables]
    assert np.mean(planted) >= 0.85
    assert np.mean(clean) <= 0.1


def test_few_events_earn_no_tick(rng):
    tones = {judge_trust(risks(rng, one), 0).tone for one in rng.normal(-4.5, 1, size=(20, 400))}
    assert "good" not in tones
    assert judge_trust(risks(rng, rng.normal(0, 2, 2000)), 0).tone == "good"


@pytest.mark.parametrize("counts", [(1800, 1110, 90), (2050, 860, 90)], ids=["alone", "worst"])
def test_a_rare_class_among_several_is_judged_too(counts):
    truth = np.repeat([0, 1, 2], counts)
    said = ClassForecast(np.tile([0.6, 0.385, 0.015], (3000, 1)))
    finding = judge_trust(validation_of(truth, {"model": said}, ("a", "b", "rare")), 0)
    assert is_alarm(finding)
    assert "rare" in finding.detail


def test_one_probability_for_all_rows_has_no_slope_to_be_at_fault():
    every = np.arange(10_000)
    for chance in np.linspace(0.3, 0.7, 9):
        happened, said = every < 10_000 * (chance + 0.03), np.full(10_000, chance)
        assert not judging.judge_calibration(happened, said, np.ones(10_000), every).fault


def test_no_tick_outlives_a_doubt_about_the_folds(rng):
    y = rng.normal(size=400)
    fair = numbers(y, model=(0, 1))
    assert judge_trust(fair, 0).tone == "good"
    doubted = replace(fair, notices=(Notice.of("", kind="unsupported"),))
    assert "only in these folds" in judge_trust(doubted, 0).headline
    later = replace(fair, forward=numbers(y[:100] + 2, model=(0, 1)))
    assert judge_trust(later, 0)[:2] == ("bad", "Forward in time: they are too narrow")


def test_a_rare_share_never_reads_as_none():
    shares = [0, 0.00031, 0.024, 0.38, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "0.031%", "2.4%", "38%", "99.960%", "100%"]


def test_scores_on_training_rows_are_refused(rng):
    flattering = replace(numbers(rng.normal(size=5), model=(0, 1)), scheme="training")
    with pytest.raises(ValueError, match="training rows"):
        Subject(None, validation=flattering)
