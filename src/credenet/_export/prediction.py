"""The graph of a whole prediction, from raw columns to means, spreads and intervals."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from credenet._arrays import Array, FloatArray
from credenet._data.schema import UNSEEN
from credenet._export import special
from credenet._export.fields import Field
from credenet._export.graph import Node, fold, loop, spread_out, unfold
from credenet._export.networks import encode, ensemble
from credenet._export.program import Program, compile_graph
from credenet._fitted.distributions.classification import LEAST_PROBABILITY
from credenet._fitted.distributions.members import Members
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors.interface import Ensemble
from credenet._model.likelihoods import NoiseModel

_TOLERANCE = 1e-5  # on a probability, before a last step of Newton's method squares it
_MOST_ITERATIONS = 200

special.register()


def prediction_program(model: FittedModel, fields: Sequence[Field], levels: FloatArray) -> Program:
    """As `predict_distribution`. Each result has shape (targets or classes, rows)."""
    members = _averaged(model, _inputs(fields, with_any_gaps=True))
    if not isinstance(model.likelihood, NoiseModel):
        each: Array = model.likelihood.expectations(members.outputs)
        draws = LEAST_PROBABILITY + (1 - each.shape[1] * LEAST_PROBABILITY) * each
        ordered, places = np.sort(draws, axis=0), levels * (len(draws) - 1)
        below, above = (ordered[side(places).astype(int)] for side in (np.floor, np.ceil))
        lower, upper = below + (places % 1)[:, None, None] * (above - below)
        return compile_graph({"proba": draws.mean(axis=0), "lower": lower, "upper": upper})

    assert model.scaling is not None
    mixture, bounds = Members(model.likelihood, members), model.likelihood.bounds
    noise, doubt = mixture.variances()
    mean: Array = model.likelihood.mean(members.outputs).mean(axis=0)
    ends = _quantiles(mixture, levels[:, None, None], model.likelihood.is_discrete)
    mean, (lower, upper) = (
        np.clip(model.in_units(x), *bounds or (-np.inf, np.inf)) for x in (mean, ends)
    )
    variances = {"std": noise + doubt, "noise_std": noise, "model_std": doubt}
    spreads = {name: model.scaling.scale[:, None] * np.sqrt(v) for name, v in variances.items()}
    return compile_graph({"mean": mean, **spreads, "lower": lower, "upper": upper})


def equation_program(model: FittedModel, fields: Sequence[Field]) -> Program:
    """The mean or the probabilities under a model of one network, for rows like the training's."""
    inputs = encode(model.encoding, _inputs(fields, with_any_gaps=False))
    outputs = ensemble(model.posterior, inputs, is_plain=True).outputs
    values: Array = model.in_units(model.likelihood.expectations(outputs)[0])
    return compile_graph({"p" if model.is_classifier else "y": values})


def _inputs(fields: Sequence[Field], with_any_gaps: bool) -> dict[int, Node]:
    """An emitter supplies each field as `Schema.read` would: a number, days, or a code."""
    columns = {field.position: Node("input", (1,), field=at) for at, field in enumerate(fields)}
    for field in fields:
        columns[field.position].may_be_gap = with_any_gaps or field.had_gaps
    return columns


def _averaged(model: FittedModel, columns: Mapping[int, Array]) -> Ensemble:
    """As `Predictor.ensemble`."""
    predictor, like = model.predictor, next(iter(columns.values()))
    outputs, spread = ensemble(model.posterior, encode(model.encoding, columns))
    spread = spread_out(0.0 if spread is None else spread, outputs.shape[1:], like)
    if model.stand_ins is not None:
        outputs, spread = _with_stand_ins(model, columns, Ensemble(outputs, spread))
    if (beyond := model.extrapolation) is not None and len(beyond.columns):
        pairs = zip((columns[index] for index in beyond.columns), beyond.low, strict=True)
        values = np.stack([np.where(np.isnan(column), low, column) for column, low in pairs])
        outputs, added = predictor.extrapolated(outputs, beyond.variance_at(values))
        spread = spread + added
    return Ensemble(outputs, spread)


def _with_stand_ins(
    model: FittedModel, columns: Mapping[int, Array], plain: Ensemble
) -> list[Array]:
    """They multiply the work, so it is done within a loop that runs once or not at all."""
    stand_ins = model.stand_ins
    assert stand_ins is not None
    unknown = {
        index: np.isnan(values) * stand_ins.had_no_gaps[index]
        | (values == UNSEEN) * stand_ins.is_category[index]
        for index, values in columns.items()
    }
    has_unknown = functools.reduce(np.maximum, unknown.values())

    def variants(outputs: Array) -> Array:
        outputs = unfold(outputs, len(stand_ins.values))
        return np.moveaxis(outputs, -2, -4)

    def average(*state: Array) -> tuple[Array, Sequence[Array]]:
        filled = {}
        for index, values in columns.items():
            each: Array = np.where(unknown[index], stand_ins.values[:, index, None], values)
            filled[index] = fold(each)
            filled[index].may_be_gap = True
        outputs, spread = ensemble(model.posterior, encode(model.encoding, filled))
        pooled = model.predictor.pooled(
            Ensemble(variants(outputs), None if spread is None else variants(spread))
        )
        return has_unknown, [
            np.where(has_unknown, *pair) for pair in zip(pooled, state, strict=True)
        ]

    start: Array = plain
    return loop(average, has_unknown, start, most=1)


def _quantiles(mixture: Members, levels: FloatArray, is_discrete: bool) -> Array:
    """Those of the mixture before any bounds, (levels, targets, rows), by a bracketed search."""
    components, weights = mixture.components, mixture.weights

    def average(values: Array) -> Array:
        return (weights * values).sum(axis=-4).mean(axis=-3)

    means, variances = components.moments()
    mean = average(means)
    std = np.sqrt(average(variances + (means - mean) ** 2))
    # Cantelli's inequality brackets a quantile of any distribution.
    low, high = mean - std * np.sqrt(1 / levels - 1), mean + std * np.sqrt(levels / (1 - levels))

    tails, sides = np.minimum(levels, 1 - levels), np.where(levels < 0.5, 1.0, -1.0)

    def bisect(low: Array, high: Array) -> tuple[Array, Sequence[Array]]:
        middle = np.floor((low + high) / 2)
        is_short = average(components.cdf(middle[:, None, None])) < levels
        low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return high - low > 1, (low, high)

    def newton(x: Array, low: Array, high: Array, last: Array) -> tuple[Array, Sequence[Array]]:
        at = x[:, None, None]
        miss = average(components.cdf(at)) - levels
        # The logarithm of a heavy tail's probability is far straighter than the probability.
        tail = np.maximum(tails + sides * miss, 1e-200)
        density = average(np.exp(components.log_density(at))) + 1e-200
        step = sides * tail * np.log(tail / tails) / density
        low, high = np.where(miss < 0, x, low), np.where(miss < 0, high, x)
        is_close = abs(miss) < _TOLERANCE
        is_trusted = (x - step >= low) & (x - step <= high) & (is_close | (abs(step) < 0.7 * last))
        new = np.where(is_trusted, x - step, np.where(is_close, x, (low + high) / 2))
        return (1 - is_close) * (new - x) ** 2 > 0, (new, low, high, abs(new - x))

    if is_discrete:
        bracket: Array = np.floor(np.maximum(low, 0)) - 1, np.floor(high) + 1
        return loop(bisect, low <= high, bracket, _MOST_ITERATIONS)[1]
    # Heavy tails inflate the standard deviation, but not the width implied by the density.
    density = average(np.exp(components.log_density(mean[None, None])))
    width = np.minimum(std, 0.5 / (density + 1e-200))
    start = mean + width * ndtri(levels), low, high, high - low
    return loop(newton, low <= high, start, _MOST_ITERATIONS)[0]
