"""Machine code for the formulas that are written in NumPy: activations and likelihoods.

A formula is called once, on `Traced` arrays. Compiling it takes some tens of milliseconds, so the
large passes are compiled once for all formulas, and call them by address.

A likelihood's own numbers, such as the noise's floor, differ from one table or fold to the next. So
its code reads them from memory, just after the network's constants, and is compiled only once.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._inference.compiled import machine
from credenet._inference.compiled.machine import FLOATS, INTEGER, LANES, Code, Value, load, loop
from credenet._inference.compiled.traced import Traced
from credenet._model.model import Model

# Products of slopes below this would be subnormal numbers, on which processors are very slow.
_NEGLIGIBLE = 1e-18


@functools.cache
def compile_activation(activation: Callable[[Array], tuple[Array, Array]]) -> Code:
    """Code that replaces a block of drives with the units' values, and writes their slopes."""

    def body(n_rows: Value, width: Value, stride: Value, values: Value, slopes: Value) -> None:
        for at in loop(0, width, LANES):
            # Each step of the formula waits for the last, so several rows go through together.
            for row in loop(0, n_rows, 4):
                cells = [(row + offset) * stride + at for offset in range(4)]
                drives = Traced.column([load(values + cell) for cell in cells], LANES)
                for place, result in zip((values, slopes), activation(drives), strict=True):
                    for cell, vector in zip(cells, result.vectors(), strict=True):
                        machine.store(place + cell, vector)

    return machine.compile_function(body, [INTEGER] * 3 + [FLOATS] * 2)


def compile_formula(
    formula: Callable[..., Array], sizes: Sequence[int], n_constants: int, lanes: int = LANES
) -> Code:
    """Compile ``result = formula(constants, *arguments)``, with arrays of shape (size, 1).

    The code takes a count of rows, which is a multiple of ``lanes``, and then pointers: to the
    constants, which all rows share, to each argument, and to the result. The last two kinds have
    the shape (size, rows).
    """

    def body(count: Value, shared: Value, *places: Value) -> None:
        numbers = [machine.spread(shared[index], lanes) for index in range(n_constants)]
        for row in loop(0, count, lanes):
            arguments = [
                [load(place + count * index + row, lanes) for index in range(size)]
                for place, size in zip(places, sizes, strict=False)
            ]
            result = formula(*(Traced.column(vectors, lanes) for vectors in (numbers, *arguments)))
            for index, vector in enumerate(result.vectors()):
                machine.store(places[-1] + count * index + row, vector)

    return machine.compile_function(body, [INTEGER, *[FLOATS] * (len(sizes) + 2)])


class _Place(NamedTuple):
    """Where one field's values lie among the numbers."""

    start: int
    shape: tuple[int, ...]

    def read(self, numbers: Array) -> Array:
        return numbers[self.start : self.start + math.prod(self.shape)].reshape(self.shape)


def compile_likelihood(model: Model, shape: tuple[int, ...]) -> tuple[Code, Code, FloatArray]:
    """Code for each row's error and for its slope in the outputs, and the numbers that they read.

    The targets have this ``shape``, less the axis of the rows.
    """
    numbers = [parameter.start for parameter in model.likelihood.parameters]

    def set_aside(value: Array) -> _Place:
        numbers.extend(np.ravel(value))
        return _Place(len(numbers) - np.size(value), np.shape(value) or (1,))

    form = _replaced(model.likelihood, np.ndarray | float, set_aside)
    sizes = model.network.n_outputs, model.network.n_constants, len(numbers)
    return *_compile(form, shape, *sizes), np.array(numbers)


@functools.lru_cache(maxsize=32)
def _compile(
    form: Any, shape: tuple[int, ...], n_outputs: int, n_constants: int, n_numbers: int
) -> tuple[Code, Code]:
    n_targets, n_observed = shape[-1], math.prod(shape)

    def weighted(method: str, shared: Array, outputs: Array, observed: Array) -> Array:
        constants, numbers = shared[:n_constants], shared[n_constants:]
        likelihood = _replaced(form, _Place, lambda place: place.read(numbers))
        by_parameter = np.concatenate([outputs, constants]).reshape(-1, n_targets, 1)
        parameters = by_parameter + numbers[: len(by_parameter), None]  # as in `Model.arrange`
        targets, weights = observed[:n_observed].reshape(*shape, 1), observed[n_observed:]
        return -weights * getattr(likelihood, method)(parameters, targets)

    def error(*arguments: Array) -> Array:
        return np.sum(weighted("log_density", *arguments), axis=0)

    def slope(*arguments: Array) -> Array:
        values = weighted("gradient", *arguments)
        return np.where(np.abs(values) < _NEGLIGIBLE, 0.0, values)

    sizes, n_shared = (n_outputs, n_observed + n_targets), n_constants + n_numbers
    # Two vectors at once hide each other's latency. Many outputs do that with half the code.
    lanes = 16 if n_outputs < 16 else LANES
    return compile_formula(error, sizes, n_shared), compile_formula(slope, sizes, n_shared, lanes)


def _replaced(value: Any, kind: Any, function: Callable[[Any], Any]) -> Any:
    """A dataclass with ``function`` applied to its fields of a ``kind``, at any depth."""
    if not hasattr(value, "__dataclass_fields__"):
        return function(value) if isinstance(value, kind) else value
    found = {field.name: getattr(value, field.name) for field in fields(value)}
    return replace(value, **{name: _replaced(one, kind, function) for name, one in found.items()})
