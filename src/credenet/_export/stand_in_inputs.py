"""The inputs of a stand-in's network: the model's own view of each column, in short formulas."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from credenet._arrays import Array
from credenet._data import encoding_parts as parts
from credenet._export.fields import Field, decimals_for
from credenet._export.stand_in import Input
from credenet._fitted.model import FittedModel

# With the largest network, these keep a C file under 200 kB.
MOST_FIELDS, _MOST_INPUTS_AND_OUTPUTS = 120, 300


def choose_inputs(
    model: FittedModel, fields: Sequence[Field], has_ramps: bool, n_outputs: int
) -> list[Input]:
    """If there are too many, those are kept that say most about the most relevant columns."""
    offers: list[tuple[float, Input]] = []
    for at, field in enumerate(fields):
        own = [part for part in model.encoding.parts if part.column == field.position]
        shares = [
            (share, Input(at, function, isinstance(part, parts.OneHot)))
            for part in own
            if has_ramps or not isinstance(part, parts.Ramps)
            for share, function in _functions(part)
        ]
        gap = Input(at, lambda value: np.where(np.isnan(value), 1, 0), reads_gaps=True)
        shares.append((0.3 if field.had_gaps else 0.01, gap))
        offers += [(share * model.relevance[field.position], one) for share, one in shares]
    most = max(_MOST_INPUTS_AND_OUTPUTS - n_outputs, len(fields))
    kept = np.argsort([-worth for worth, _ in offers], kind="stable")[:most]
    return [offers[at][1] for at in sorted(kept)]


def _functions(part: parts.Part) -> Iterator[tuple[float, Callable[[Array], Array]]]:
    """Each input, with a rough share of what there is to know about its column."""
    match part:
        case parts.Scaled():
            yield 1.0, partial(_scaled, part)
        case parts.Logarithm():
            scale = float(f"{part.scaled.scale:.2g}")
            yield 1.0, lambda value: np.arcsinh(value / part.knee) / scale
        case parts.OneHot():
            for code, share in enumerate(part.shares):
                yield share, partial(_indicator, code)
        case parts.Ramps():
            for start, end in pairwise(part.knots):
                yield 0.5 / part.width, partial(_ramp, start, end)
        case parts.Season():
            for harmonic in range(1, part.n_harmonics + 1):
                for wave in np.sin, np.cos:
                    yield 0.5 / harmonic, partial(_wave, wave, part.period_days / harmonic)
        case parts.Month():
            for end in 0, 1:
                for days in 1, 4, 15:
                    yield 0.1, partial(_nearness, end, days)


def _scaled(part: parts.Scaled, value: Array) -> Array:
    center = round(part.center, decimals_for(part.scale))
    if part.soften:
        return 3 * np.arcsinh((value - center) / float(f"{3 * part.scale:.2g}"))
    return (value - center) / float(f"{part.scale:.2g}")


def _indicator(code: int, value: Array) -> Array:
    return np.where(value == code, 1, 0)


def _ramp(start: float, end: float, value: Array) -> Array:
    return np.clip((value - float(f"{start:.14g}")) / float(f"{end - start:.6g}"), 0, 1)


def _wave(wave: Callable[[Array], Array], period: float, value: Array) -> Array:
    return wave(2 * np.pi / period * value)


def _nearness(end: int, days: float, value: Array) -> Array:
    """To the start or the end of the month."""
    return np.exp(parts.place_in_month(value)[end] / -days)
