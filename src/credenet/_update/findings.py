"""What an update found, in the targets' own units, and whether a refit would do better."""

import numpy as np
from scipy.spatial.distance import pdist

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import OneHot, Scaled
from credenet._data.rows import some_rows
from credenet._errors import Notice
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors.moves import FIRST_SLOPE, GAIN, Moves, directions
from credenet._fitted.posteriors.pooling import has_role, member_variances
from credenet._io.names import quote
from credenet._model.likelihoods import Likelihood
from credenet._wording import class_name, count

_STEP = 1e-5
_MOST_COMPARED_ROWS = 500
# The score is about standard normal by chance, but has a long upper tail and several tries.
_CLEAR_PATTERN = 4.0
_REMEDY = (
    "A refit would do better: put the old and the new rows in one table, with a column that says "
    "which is which."
)


def describe_moves(
    fitted: FittedModel,
    likelihood: Likelihood,
    moves: Moves,
    inputs: FloatArray,
    before: FloatArray,
    after: FloatArray,
) -> tuple[str, ...]:
    """A sentence for each clear move, from the new rows' sources and outputs before and after."""

    def predictions(outputs: FloatArray) -> FloatArray:
        return fitted.in_units(likelihood.expectations(outputs))

    ties = directions(likelihood)
    is_location = ties @ has_role(likelihood, "location") > 0
    moved, slopes = predictions(after) - predictions(before), np.zeros(1)
    for tie, terms in zip(ties[is_location], moves.coefficients[is_location], strict=True):
        # A gain steepens the slopes that there were, and in a straight line it is no different.
        own = before[tie > 0].mean(axis=(0, 1))
        former = np.linalg.lstsq((inputs.T - inputs.mean(axis=1)), own.T, rcond=1e-2)[0].T
        response = predictions(after + _STEP * tie[:, None, None, None]) - predictions(after)
        changes = terms[..., FIRST_SLOPE:] + terms[..., GAIN, None] * former
        slopes = slopes + response.mean(axis=-1, keepdims=True) / _STEP * changes

    sentences = []
    for index, label in list(enumerate(fitted.output_names))[len(fitted.targets.classes) == 2 :]:
        name = f"The chance of {class_name(label)}" if fitted.is_classifier else quote(label)
        level, found = moved[:, index].mean(axis=-1), []
        for place, draws in zip(moves.sources, slopes[:, index].T, strict=True):
            words, unit = _term(fitted, place)
            found += _if_clear(f"{name} has changed by", draws / unit, words)
        tilt = moved[:, index] - level[:, None]
        size = np.sqrt(np.mean(tilt.mean(axis=0) ** 2))
        # Related columns can each be in doubt while their sum is not.
        is_sloped = slopes[:, index].any(axis=1).mean() > 0.95
        if not found and is_sloped and size > 2 * tilt.std(axis=0).mean():
            found = [
                f"{name} has tilted by about {size:.3g}, with no one column clearly the cause."
            ]
        found = _if_clear(f"{name} has moved by", level, "on these rows") + found
        if (noise := likelihood.plain) and not is_location.all():
            old, new = (
                member_variances(noise, one)[:, index].mean(axis=1) for one in (before, after)
            )
            # Some noise follows the level. That is no move of its own.
            rises = np.where(moves.coefficients[-1, :, index, 0] == 0, 0, new**0.5 - old**0.5)
            unit = np.diff(fitted.in_units(np.array([0.0, 1.0]))[index]).item()
            start = (
                f"The noise of {name} was {unit * np.median(old) ** 0.5:.3g}, and has changed by"
            )
            found += _if_clear(start, unit * rises, "in standard deviation")
        sentences += found
    return tuple(sentences) or ("Nothing has clearly moved.",)


def _if_clear(start: str, draws: FloatArray, end: str) -> list[str]:
    lower, middle, upper = np.quantile(draws, [0.05, 0.5, 0.95])
    sentence = f"{start} {middle:+.3g} {end} (90% interval {lower:+.3g} to {upper:+.3g})."
    return [sentence] if lower * upper > 0 else []


def _term(fitted: FittedModel, place: int) -> tuple[str, float]:
    """Words for an input's slope, and the size of the input's unit in the column's own."""
    part, own = next(pair for pair in fitted.encoding.places() if place in pair[1])
    column, index = fitted.schema.columns[part.column], own.index(place)
    if isinstance(part, Scaled):
        unit = "day" if column.kind == "date" else "unit"
        return f"for each {unit} of {quote(column.name)}", part.scale
    level = quote(column.levels[index]) if index < len(column.levels) else "a rare value"
    return f"where {quote(column.name)} is {level if isinstance(part, OneHot) else 'missing'}", 1.0


def advise_refit(
    fitted: FittedModel, n_rows: int, inputs: FloatArray, residuals: FloatArray
) -> tuple[Notice, ...]:
    """``residuals``, of shape (..., rows), are what the update left of the rows with ``inputs``."""
    reason = None
    if _pattern(inputs, residuals) > _CLEAR_PATTERN:
        reason = "The new rows differ from the model in more than level, slopes and noise."
    elif n_rows > fitted.n_rows:
        reason = (
            f"The updates have seen {count(n_rows, 'row')} and the fit only {fitted.n_rows:,}, "
            "but an update cannot learn the shape of the function."
        )
    return () if reason is None else (Notice.of(f"{reason} {_REMEDY}", kind="refit"),)


def _pattern(inputs: FloatArray, residuals: FloatArray) -> float:
    """How far the residuals of nearby rows agree, in standard errors: a kernel score test.

    Rows are tried as near in each input alone, and in all of them together.
    """
    rows = some_rows(inputs.shape[1], _MOST_COMPARED_ROWS)
    first, second = np.triu_indices(len(rows), 1)
    residuals = residuals[..., rows].reshape(-1, len(rows))
    products = residuals[:, first] * residuals[:, second]
    scores = [0.0]
    for columns in [*inputs[:, None, rows], inputs[:, rows]] if len(inputs) else []:
        kernel = np.exp(-2 * pdist(columns.T, "sqeuclidean") / len(columns))
        scores += list(products @ kernel / np.sqrt(products**2 @ kernel**2 + 1e-300))
    return max(scores)
