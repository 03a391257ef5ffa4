"""A likelihood's machine code, which serves every likelihood of the same form.

Its own numbers, such as the noise's floor, differ from one table or fold to the next. So the code
reads them from memory, just after the network's constants, and is compiled only once.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._inference.compiled.formulas import compile_formula
from credenet._inference.compiled.machine import LANES, Code
from credenet._model.model import Model

# Products of slopes below this would be subnormal numbers, on which processors are very slow.
_NEGLIGIBLE = 1e-18


class CompiledLikelihood(NamedTuple):
    """Each row's ``error``, and its ``slope`` in the outputs."""

    error: Code
    slope: Code
    numbers: FloatArray


class _Place(NamedTuple):
    """Where one field's values lie among the numbers."""

    start: int
    shape: tuple[int, ...]

    def read(self, numbers: Array) -> Array:
        return numbers[self.start : self.start + math.prod(self.shape)].reshape(self.shape)


def compile_likelihood(model: Model, shape: tuple[int, ...]) -> CompiledLikelihood:
    """For targets of this ``shape``, less the axis of the rows."""
    numbers = [parameter.start for parameter in model.likelihood.parameters]

    def set_aside(value: Array) -> _Place:
        numbers.extend(np.ravel(value))
        return _Place(len(numbers) - np.size(value), np.shape(value) or (1,))

    form = _replaced(model.likelihood, np.ndarray | float, set_aside)
    sizes = model.network.n_outputs, model.network.n_constants, len(numbers)
    return CompiledLikelihood(*_compile(form, shape, *sizes), np.array(numbers))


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
