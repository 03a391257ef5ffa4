"""What an update found, in the targets' own units, and whether a refit would do better."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist

from credenet._arrays import Array, FloatArray
from credenet._data.encoding_parts import OneHot, Part, Scaled
from credenet._data.rows import some_rows
from credenet._errors import Notice
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors.moves import FIRST_SLOPE, GAIN, Moves, along, directions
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
    fitted: FittedModel, likelihood: Likelihood, moves: Moves, before: FloatArray, after: FloatArray
) -> tuple[str, ...]:
    """A sentence for each clear move, from the outputs on the new rows before and after."""
    ties, names = directions(likelihood), fitted.output_names
    is_location = ties @ has_role(likelihood, "location") > 0
    terms = moves.coefficients[is_location]

    def means(outputs: FloatArray) -> Array:
        """Over the rows, of shape (networks, targets or classes)."""
        return fitted.in_units(likelihood.expectations(outputs)).mean(axis=-1)

    nudges = (along(tie[:, None], np.full((1, 1, 1, 1), _STEP)) for tie in ties[is_location])
    responses = np.array([(means(after + nudge) - means(after)) / _STEP for nudge in nudges])
    changes = [("{} has moved by {} on these rows", means(after) - means(before), 0)]
    for place, slopes in zip(moves.sources, np.moveaxis(terms, -1, 0)[FIRST_SLOPE:], strict=True):
        part, own = next(pair for pair in fitted.encoding.places() if place in pair[1])
        words, unit = _term(fitted, part, own.index(place))
        words = words.replace("{", "{{").replace("}", "}}")
        changes.append((f"{{}} has changed by {{}} {words}", (responses * slopes).sum(0) / unit, 0))
    if len(terms) == 1:
        changes.append(
            ("{} responds to the inputs {} times as strongly", 1 + terms[0, ..., GAIN], 1)
        )
    if noise := likelihood.plain:
        old, new = (member_variances(noise, one).mean(axis=-1) for one in (before, after))
        ratios = np.where(moves.coefficients[-1, ..., 0] == 0, 1, np.sqrt(new / old))
        sizes = np.sqrt(np.median([old, new], axis=1)) * getattr(fitted.scaling, "scale", 1)
        changes += [("{} has {} times the noise", ratios, 1)] * (not is_location.all())

    def sentences() -> Iterator[str]:
        for output in range(len(names) == 2 and fitted.is_classifier, len(names)):
            name = quote(names[output])
            name = f"The chance of {class_name(names[output])}" if fitted.is_classifier else name
            for words, draws, unchanged in changes:
                lower, middle, upper = np.quantile(
                    draws[:, min(output, draws.shape[1] - 1)], [0.05, 0.5, 0.95]
                )
                if lower > unchanged + 1e-9 * abs(middle) or upper < unchanged - 1e-9 * abs(middle):
                    style = ".3g" if unchanged else "+.3g"
                    text = words.format(name, format(middle, style))
                    if words.endswith("the noise"):
                        text += ", from {:.3g} to {:.3g}".format(*sizes[:, output])
                    yield f"{text} (90% interval {lower:{style}} to {upper:{style}})."

    return tuple(sentences()) or ("Nothing has clearly moved.",)


def _term(fitted: FittedModel, part: Part, index: int) -> tuple[str, float]:
    """Words for an input's slope, and the size of the input's unit in the column's own."""
    column = fitted.schema.columns[part.column]
    if isinstance(part, Scaled):
        return (
            f"for each {'day' if column.kind == 'date' else 'unit'} of {quote(column.name)}",
            part.scale,
        )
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
