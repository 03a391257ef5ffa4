"""Fitting a stand-in to a model's own answers, on as many made-up rows as that takes.

This is Bucilă, Caruana and Niculescu-Mizil's model compression (2006). It asks the model only for
predictions, so it serves every kind of model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from credenet._arrays import FloatArray, IntArray, floats, single_threaded_blas
from credenet._export.made_up import made_up_rows, with_oddities
from credenet._export.request import Request, decimals_for
from credenet._export.small_network import fit_network
from credenet._export.stand_in import MOST_FIELDS, Scale, StandIn, Writer, choose_inputs, encode
from credenet._fitted.model import FittedModel
from credenet._io.names import quote


class Size(NamedTuple):
    hidden: tuple[int, ...]
    has_ramps: bool
    n_rows: int
    n_steps: int


# The first that is close enough is kept, so that a simple model has a short equation.
SIZES = (
    Size((), False, 2000, 300),
    Size((4,), False, 2000, 600),
    Size((12,), False, 5000, 1500),
    Size((40, 40), True, 24_000, 7000),
)
# In standard deviations of the model's own error. A fifth of one would add 2% to the RMSE if it
# were noise. But it is the model's finest detail, whose loss has been seen to cost twice that.
_CLOSE_ENOUGH, _POOR = 0.1, 0.2
# Rows from the model's rough density flatter a stand-in by about this factor. Real rows fill only a
# corner of it, where the stand-in had few lessons, and where the model's intervals are narrower.
_FLATTERY = 1.5
_N_TRIAL_ROWS, _FEWEST_TO_HOLD_OUT = 1000, 100
_ENDS_WEIGHT = 0.3


def distil(request: Request) -> tuple[StandIn, str, bool]:
    """A stand-in for rows like the training rows, or like those that the request gives.

    With it come how far it departs from the model, in words, and whether that makes it poor.
    """
    model, fields, level, given = request.model, request.fields, request.level, request.table
    rng, held_out = np.random.default_rng(0), None
    if given is not None and len(given) >= _FEWEST_TO_HOLD_OUT:
        held_out, given = np.split(rng.permutation(given), [min(len(given) // 5, _N_TRIAL_ROWS)])
    most_relevant = sorted(fields, key=lambda field: -model.relevance[field.position])[:MOST_FIELDS]
    stand_in = _smallest(request._replace(fields=sorted(most_relevant), table=given), rng)

    # A model partly remembers its training rows, which a stand-in need not. So it is judged on
    # rows around the held-out ones, as new rows would be.
    test = made_up_rows(model, _N_TRIAL_ROWS, rng, given if held_out is None else held_out)
    answers, wanted = stand_in.predict(test), answers_of(model, test, level)
    is_poor = _harm(model, answers, wanted, level) * (_FLATTERY if given is None else 1) > _POOR
    which = f"{len(test):,} made-up rows"
    if held_out is not None:
        which = f"{len(held_out):,} given rows"
        answers, wanted = stand_in.predict(held_out), answers_of(model, held_out, level)
    departure = f"On {which} that it was not fitted to, "
    departure += describe_departure(model, answers - wanted)
    if given is None:
        departure += " Real rows may depart further."
    if len(fields) > MOST_FIELDS:
        departure += f" It reads the {MOST_FIELDS} most relevant of {len(fields):,} columns."
    return stand_in, departure, is_poor


def describe_departure(model: FittedModel, misses: FloatArray) -> str:
    """The end of a sentence, for ``misses`` from what `answers_of` gives."""

    def sizes(own: FloatArray) -> str:
        typical, largest = (float(f"{one:.2g}") for one in (_rms(own.ravel()), abs(own).max()))
        return f"typically by {typical:,.12g} and at most by {largest:,.12g}"

    if model.is_classifier:
        return f"a probability departs from the model's {sizes(misses)}."
    phrases = (
        f"the mean of {quote(name)} departs from the model's {sizes(own[0])}, and an end of its "
        f"interval {sizes(own[1:])}"
        for name, own in zip(model.output_names, np.split(misses, len(misses) // 3), strict=True)
    )
    return "; ".join(phrases) + "."


def _smallest(request: Request, rng: np.random.Generator) -> StandIn:
    """The first size that is close enough, or else the closest."""
    model, fields, level, given = request.model, request.fields, request.level, request.table
    trial = made_up_rows(model, _N_TRIAL_ROWS, rng, given)
    table = with_oddities(made_up_rows(model, SIZES[-1].n_rows, rng, given), fields, rng)
    wanted = answers_of(model, trial, level)
    answers, tried = wanted[:, :0], []
    for size in SIZES:
        if len(more := table[answers.shape[1] : size.n_rows]):
            answers = np.hstack([answers, answers_of(model, more, level)])
        with single_threaded_blas():
            stand_in = _fit(request, table[: size.n_rows], answers, size)
        tried.append((_distance(model, stand_in.predict(trial), wanted, level), stand_in))
        if tried[-1][0] < _CLOSE_ENOUGH:
            break
    return min(tried, key=lambda pair: pair[0])[1]


def answers_of(model: FittedModel, table: FloatArray, level: float) -> FloatArray:
    """The model's answers, laid out as a stand-in's are."""
    if model.is_classifier:
        return model.predictions(table)
    belief = model.numbers(table)
    return np.stack([belief.mean, *belief.interval(level)], axis=-1).reshape(len(table), -1).T


def _distance(model: FittedModel, answers: FloatArray, wanted: FloatArray, level: float) -> float:
    """The root mean square departure, in standard deviations of the model's own error."""
    if model.is_classifier:
        return float(np.sqrt(np.mean((answers - wanted) ** 2) / np.mean(wanted * (1 - wanted))))
    spreads = _spreads(model, wanted, level)
    spreads = np.maximum(spreads, np.median(spreads, axis=-1, keepdims=True))
    mean, *ends = _rms(_by_kind(answers - wanted) / spreads)
    return float(np.max([mean, np.hypot(*ends) * (_ENDS_WEIGHT / 2) ** 0.5]))


def _harm(model: FittedModel, answers: FloatArray, wanted: FloatArray, level: float) -> float:
    """Like `_distance`, but over all rows together as an RMSE is, and forgiving wider intervals."""
    if model.is_classifier:
        return _distance(model, answers, wanted, level)
    mean, lower, upper = _by_kind(answers - wanted)
    inwards = np.hypot(lower.clip(min=0), upper.clip(max=0)) * (_ENDS_WEIGHT / 2) ** 0.5
    return float(np.max(_rms(np.array([mean, inwards])) / _rms(_spreads(model, wanted, level))))


def _spreads(model: FittedModel, wanted: FloatArray, level: float) -> FloatArray:
    """The standard deviations, (targets, rows), that the model's intervals imply."""
    _, lower, upper = _by_kind(wanted)
    return floats(_widths(lower, upper + model.likelihood.is_discrete) / ndtri(0.5 + level / 2))


def _rms(values: FloatArray) -> FloatArray:
    """The root mean square along the last axis, with no square to overflow or underflow."""
    return floats(np.hypot.reduce(values, axis=-1) / values.shape[-1] ** 0.5)


def _fit(request: Request, table: FloatArray, answers: FloatArray, size: Size) -> StandIn:
    model, fields = request.model, request.fields
    inputs = choose_inputs(model, fields, size.has_ramps, len(answers))
    encoded = np.array(encode(fields, inputs, table.T[[one.position for one in fields]], Writer()))
    widths = *size.hidden, len(answers)
    if model.is_classifier:

        def cross_entropy(outputs: FloatArray, rows: IntArray) -> FloatArray:
            return np.asarray(softmax(outputs, axis=0) - answers[:, rows])

        scales, layers = [], fit_network(encoded, widths, cross_entropy, size.n_steps)
    else:
        scales = [_scale(model, own) for own in np.split(answers, len(answers) // 3)]
        loss = _IntervalLoss(scales, answers, request.level)
        layers = fit_network(encoded, widths, loss.slopes, size.n_steps)
        if not size.hidden:  # So that a linear model's equation has its very coefficients.
            design = np.c_[np.ones(len(table)), encoded.T]
            layers[0][::3] = np.linalg.lstsq(design, loss.mean.T)[0].T
    # Every format then holds exactly these weights, in few characters.
    return StandIn(fields, inputs, [w.round(7 if w is layers[-1] else 4) for w in layers], scales)


def _scale(model: FittedModel, answers: FloatArray) -> Scale:
    """The logarithm is taken if the intervals are more alike in it."""
    is_whole = model.likelihood.is_discrete
    shift: float | None = None
    if answers.min() + is_whole > 0:
        logs = np.log(answers + is_whole)
        plain, logged = (np.log(_widths(*each[1:])).std() for each in (answers, logs))
        shift, answers = (float(is_whole), logs) if logged < plain - 0.01 else (None, answers)
    center = float(answers[0].mean())
    spread = float(f"{np.hypot(_rms(answers[0] - center), _widths(*answers[1:]).mean()):.2g}")
    center = round(center, decimals_for(spread))
    return Scale(center, spread, shift, model.likelihood.support, is_whole)


class _IntervalLoss:
    """The mean's miss counts in widths of its own interval, as coverage needs, and of the usual
    interval, as the RMSE does. Large misses count only linearly.
    """

    def __init__(self, scales: Sequence[Scale], answers: FloatArray, level: float) -> None:
        pairs = zip(scales, np.split(answers, len(scales)), strict=True)
        self.mean, lower, upper = _by_kind(np.vstack([s.standardize(own) for s, own in pairs]))
        if not scales[0].is_whole:
            # An end just short of a bound would miss all the rows that lie on it.
            (least, most), margin = scales[0].support, _widths(lower, upper) / 3
            lower = lower - margin * (answers[1::3] <= least)
            upper = upper + margin * (answers[2::3] >= most)
        self.widths, self.score = _widths(lower, upper), ndtri(0.5 + level / 2)
        self.usual = np.median(self.widths, axis=1, keepdims=True)
        self.offsets = (lower + upper) / 2 - self.mean

    def slopes(self, outputs: FloatArray, rows: IntArray) -> FloatArray:
        (mean, skew, log_width), widths = _by_kind(outputs), self.widths[:, rows]
        miss = mean - self.mean[:, rows]
        # Where the stand-in misses the model, its interval learns to be that much wider. The slope
        # is that of a Gaussian likelihood, which matches the mean square.
        needed = np.hypot(widths, self.score * miss)
        slopes = (
            miss / np.hypot(widths, miss) * (1 / widths + 2 / self.usual),
            _ENDS_WEIGHT * np.tanh(skew - self.offsets[:, rows] / needed),
            _ENDS_WEIGHT * (1 - np.minimum(needed * np.exp(-log_width), 2) ** 2) / 2,
        )
        return np.stack(slopes, axis=1).reshape(outputs.shape)


def _by_kind(answers: FloatArray) -> FloatArray:
    """From (answers, rows) to the means, lower ends and upper ends, each (targets, rows)."""
    return answers.reshape(-1, 3, answers.shape[-1]).swapaxes(0, 1)


def _widths(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Half of each interval. One that is a point, on a bound or a count, gets a floor."""
    halves = (upper - lower) / 2
    usual = np.median(halves, axis=-1, keepdims=True)
    usual = np.where(usual > 0, usual, halves.mean(axis=-1, keepdims=True))
    return np.maximum(halves, np.where(usual > 0, usual / 10, 0.1))
