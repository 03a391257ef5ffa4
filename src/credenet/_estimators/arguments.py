"""Checks on the estimators' arguments."""

import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from credenet._checks import is_whole
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError, Phrase, argument
from credenet._io.names import quote, suggest
from credenet._model.activations import ACTIVATIONS
from credenet._problem.options import METHODS, Options


def network_options(estimator: Any) -> Options:
    """Check the arguments that the two perceptron estimators share."""
    activation = one_of("activation", estimator.activation, ("auto", *ACTIVATIONS))
    n_jobs = estimator.n_jobs
    if n_jobs is not None and not (is_whole(n_jobs) and n_jobs != 0):
        raise CredenetError(f"n_jobs is {n_jobs!r}. Give a number of cores, or -1 for all.")
    return Options(
        _layer_sizes(estimator.hidden_layer_sizes),
        None if activation == "auto" else activation,
        bool(one_of("ard", estimator.ard, (True, False))),
        positive_or_none("prior_precision", estimator.prior_precision),
        positive("effort", estimator.effort),
        n_jobs,
        method=one_of("method", estimator.method, METHODS),
    )


def with_constraints(options: Options, given: Any, schema: Schema, targets: Targets) -> Options:
    """Check ``monotonic_cst``, which is in one of scikit-learn's forms, against the table."""
    name = Phrase("monotonic_cst", "--increasing or --decreasing")
    if given is None:
        return options
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(schema.names),):
            raise CredenetError(
                f"monotonic_cst is {given!r}. Give -1, 0 or 1 for each of the "
                f"{len(schema.names)} columns, or a dict by column name."
            )
        given = dict(zip(schema.names, given, strict=True))
    directions = {}
    for column, direction in given.items():
        if column not in schema.names:
            hint = suggest(str(column), schema.names)
            raise CredenetError(name, f" names {quote(column)}, which is no input. {hint}")
        index = schema.names.index(column)
        if not one_of(f"monotonic_cst for {quote(column)}", direction, (-1, 0, 1)):
            continue
        if schema.columns[index].kind == "category":
            raise CredenetError(
                f"{quote(column)} is a category, which has no direction. Code its levels as "
                "numbers, or leave it out of ",
                name,
                ".",
            )
        # The one output of two classes is for the second label, whatever their order.
        directions[index] = int(direction) * (-1 if targets.order == (1, 0) else 1)
    if not directions:
        return options
    if len(targets.classes) > 2 and targets.order is None:
        raise CredenetError(
            name, " needs two classes or ordered ones. Give their ", argument("order"), "."
        )
    for setting, value in ("method", "evidence"), ("activation", "silu"):
        if getattr(options, setting) == value:
            raise CredenetError(
                argument(setting, value), " cannot promise what ", name, " asks. Leave it out."
            )
    return replace(options, monotonic=directions)


def one_of(name: str, value: Any, allowed: Collection[Any]) -> Any:
    if not np.isscalar(value) or value not in allowed:
        raise CredenetError(f"{name} is {value!r}. Use one of {', '.join(map(repr, allowed))}.")
    return value


def positive(name: str, value: Any) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 < float(value) < math.inf
    ):
        raise CredenetError(f"{name} is {value!r}. Give a number above zero.")
    return float(value)


def positive_or_none(name: str, value: Any) -> float | None:
    return None if value is None else positive(name, value)


def bounds_or_none(value: Any) -> tuple[float, float] | None:
    """The lower and the upper bound, infinite on an open side. None if both are open."""
    if value is None:
        return None
    is_pair = isinstance(value, tuple | list | np.ndarray) and np.shape(value) == (2,)
    if is_pair and all(end is None or isinstance(end, numbers.Real) for end in value):
        low = -math.inf if value[0] is None else float(value[0])
        high = math.inf if value[1] is None else float(value[1])
        if low < high:
            return (low, high) if math.isfinite(low) or math.isfinite(high) else None
    raise CredenetError(
        argument("bounds"),
        f" is {value!r}. Give the least and the greatest possible value, as in ",
        Phrase("(0, 100) or (0, None).", "0,100. Either may be left empty."),
    )


def draw_seed(random_state: Any) -> int:
    """One integer from which all of a fit's randomness follows."""
    if is_whole(random_state) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    raise CredenetError(
        f"random_state is {random_state!r}. Give a whole number from 0 up, a NumPy generator, "
        "or None."
    )


def _layer_sizes(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, str) and value == "auto":
        return None
    sizes = [value] if is_whole(value) else value
    is_listed = isinstance(sizes, tuple | list | np.ndarray)
    if not is_listed or not all(is_whole(size) and size > 0 for size in sizes):
        raise CredenetError(
            f'hidden_layer_sizes is {value!r}. Give "auto", a tuple of widths such as (16, 16), '
            "or () for a linear model."
        )
    return tuple(int(size) for size in sizes)
