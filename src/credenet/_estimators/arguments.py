"""What each of the estimators' arguments may be, and the options that they give a fit."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from credenet._checks import is_whole
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError, Phrase, argument
from credenet._io.names import quote, suggest
from credenet._model.activations import ACTIVATIONS
from credenet._model.likelihoods import NOISE_MODELS
from credenet._problem.options import METHODS, Options


class Rule(NamedTuple):
    """What an argument may be, what to say of anything else, and the form that a fit wants.

    A value in ``left_open`` is fine too, and becomes None.
    """

    accepts: Callable[[Any], Any]
    advice: str
    convert: Callable[[Any], Any] = lambda value: value
    left_open: tuple[str | None, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        if isinstance(value, str | None) and value in self.left_open:
            return None
        if not self.accepts(value):
            raise CredenetError(f"{name} is {value!r}. {self.advice}")
        return self.convert(value)


def one_of(*allowed: Any) -> Rule:
    advice = f"Use one of {', '.join(map(repr, allowed))}."
    return Rule(lambda value: np.isscalar(value) and value in allowed, advice)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf


def _is_count(value: Any) -> bool:
    return is_whole(value) and value > 0


def _is_listed(value: Any) -> bool:
    return isinstance(value, tuple | list | np.ndarray)


POSITIVE_OR_NONE = Rule(_is_positive, "Give a number above zero.", float, (None,))
COUNT_OR_AUTO = Rule(_is_count, 'Give "auto" or a whole number from 1 up.', int, ("auto",))
_RULES = {
    "method": one_of(*METHODS),
    "hidden_layer_sizes": Rule(
        lambda sizes: all(map(_is_count, sizes if _is_listed(sizes) else [sizes])),
        'Give "auto", a tuple of widths such as (16, 16), or () for a linear model.',
        lambda sizes: tuple(map(int, np.ravel(sizes))),
        left_open=("auto",),
    ),
    "activation": one_of("auto", *ACTIVATIONS)._replace(left_open=("auto",)),
    "noise": one_of("auto", *NOISE_MODELS),
    "ard": one_of(True, False)._replace(convert=bool),
    "prior_precision": POSITIVE_OR_NONE,
    "noise_precision": POSITIVE_OR_NONE,
    "effort": POSITIVE_OR_NONE._replace(left_open=()),
    "n_jobs": Rule(
        lambda n: n is None or (is_whole(n) and n != 0), "Give a number of cores, or -1 for all."
    ),
}


def read_options(estimator: Any) -> Options:
    """Check those of the arguments above that an estimator has."""
    given = {name: getattr(estimator, name) for name in _RULES if hasattr(estimator, name)}
    checked = {name: _RULES[name].check(name, value) for name, value in given.items()}
    return Options(**checked, bounds=_read_bounds(getattr(estimator, "bounds", None)))


def _read_bounds(value: Any) -> tuple[float, float] | None:
    """The lower and the upper bound, infinite on an open side. None if both are open."""
    if value is None:
        return None
    is_pair = _is_listed(value) and np.shape(value) == (2,)
    if is_pair and all(isinstance(end, Real | None) for end in value):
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
        if not one_of(-1, 0, 1).check(f"monotonic_cst for {quote(column)}", direction):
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
