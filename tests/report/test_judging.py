"""The statistics behind the verdict, on forecasts whose faults are known."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from credenet._evaluation.evaluation import Evaluation
from credenet._evaluation.forecasts import NumberForecast
from credenet._evaluation.labelled import Labelled
from credenet._report import judging
from credenet._report.subject import Subject
from credenet._report.vocabulary import percent


def evaluation_of(truth, **forecasters):
    truth = truth[:, None]
    rows = Labelled(pl.DataFrame(), truth, np.ones(len(truth)), ("y",), (), 0)
    forecasts = {
        name: NumberForecast.normal(np.reshape(mean, (-1, 1)), np.reshape(std, (-1, 1)), truth)
        for name, (mean, std) in forecasters.items()
    }
    return Evaluation(rows, forecasts, {}, None, False, ())


def test_a_lead_is_a_paired_comparison(rng):
    signal = rng.normal(size=200)
    y = signal + rng.normal(size=200)
    evaluation = evaluation_of(y, model=(signal, 1), naive=(0, 2**0.5))
    lead = judging.lead_over(evaluation, "naive", 0)
    paired = stats.ttest_rel(stats.norm.logpdf(y, signal), stats.norm.logpdf(y, 0, 2**0.5))
    assert_allclose(lead.size / lead.standard_error, paired.statistic)
    assert lead.sign == 1
    assert judging.is_more_accurate(evaluation, "naive", 0)


def test_better_error_bars_are_not_taken_for_accuracy(rng):
    spread = np.exp(rng.normal(size=500))
    y = rng.normal(0, spread)
    evaluation = evaluation_of(y, model=(0, spread), naive=(0, y.std()))
    assert judging.lead_over(evaluation, "naive", 0).sign == 1
    assert not judging.is_more_accurate(evaluation, "naive", 0)


@pytest.mark.parametrize(("width", "sign"), [(0.7, -1), (1, 0), (1.4, 1)])
def test_the_verdict_on_error_bars_is_usually_right(rng, width, sign):
    pits = stats.norm.cdf(rng.normal(size=(40, 300)) / width)
    assert np.mean([judging.judge_coverage(pit).sign == sign for pit in pits]) >= 0.85


def test_a_wrong_shape_is_caught_though_it_holds_at_90_percent(rng):
    errors = rng.standard_t(2, size=1000)
    pit = stats.norm.cdf(errors, scale=stats.t(2).ppf(0.95) / stats.norm.ppf(0.95))
    assert judging.judge_coverage(pit).sign == 0
    level, held = judging.worst_level(pit)
    assert held > level + 0.1
    assert judging.worst_level(stats.t(2).cdf(errors)) is None


@pytest.mark.parametrize(
    ("slope", "shift", "is_off"), [(1, 0, False), (2, 0, True), (0.5, 0, True), (1, 0.7, True)]
)
def test_the_verdict_on_probabilities_is_usually_right(rng, slope, shift, is_off):
    verdicts = []
    for log_odds in rng.normal(0, 2, size=(20, 400)):
        truth = (rng.random(400) < special.expit(log_odds)).astype(int)
        said = special.expit(slope * log_odds + shift)
        verdicts.append(judging.judge_calibration(truth, np.c_[1 - said, said], 1).is_off)
    assert np.mean(np.equal(verdicts, is_off)) >= 0.85


def test_a_rare_share_never_reads_as_none():
    shares = [0, 0.00031, 0.024, 0.38, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "0.031%", "2.4%", "38%", "99.960%", "100%"]


def test_scores_on_training_rows_are_refused(rng):
    fair = evaluation_of(rng.normal(size=5), model=(0, 1))
    flattering = Evaluation(fair.labelled, fair.forecasts, {}, None, True, ())
    with pytest.raises(ValueError, match="training rows"):
        Subject(None, "m", (), evaluation=flattering)
