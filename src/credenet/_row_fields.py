"""What may be known about each row's numeric target, declared once.

The arguments of the estimators and of `evaluate`, scikit-learn's routing, the folds, the command's
flags and the report all follow from `FIELDS`. A new field needs an entry here, its array in `Rows`,
and a noise model that ``takes`` it.

Nothing here imports NumPy, so that ``--help`` answers at once.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class RowField:
    """An argument of ``fit`` with a number for each row, and the flag of the same name.

    Attributes
    ----------
    help, title, quality
        Words for the flag, for its column in a report, and for a target that was fitted with it.
    is_valid, remedy
        Which numbers it may hold, and what to say of others.
    suits, clash
        Which of those go with the row's target, and what to say of others.
    is_per_target
        Whether each target may have a column of its own.
    is_condition
        Whether it changes the distribution, so that prediction takes it too. The other fields only
        say what was seen.
    size_for, unit
        The noise model whose mean is proportional to it, if there is one. A row of size zero says
        nothing, and a prediction that is given no size is for one ``unit``.
    """

    help: str
    title: str
    quality: str
    is_valid: Callable[[Any], Any]
    remedy: str
    suits: Callable[[Any, Any], Any] = lambda values, y: True
    clash: str = ""
    is_per_target: bool = True
    is_condition: bool = False
    size_for: str | None = None
    unit: str = ""


FIELDS = {
    "censored": RowField(
        help="-1 where the truth is below the target, 1 above, else 0.",
        title="Censored",
        quality="some values are censored",
        is_valid=lambda values: (values == 0) | (abs(values) == 1),
        remedy="Give -1 where the truth is below the value, 1 where it is above, and otherwise 0.",
    ),
    "y_upper": RowField(
        help="The truth lies between the target and this. inf leaves the top open.",
        title="Upper ends",
        quality="some values are intervals",
        is_valid=lambda values: values > -math.inf,
        remedy="Give the top of the interval: inf if it has none, or the target if that is exact.",
        suits=lambda y_upper, y: y_upper >= y,
        clash="That is below the target, which is the bottom of the interval. Correct one of them.",
    ),
    "entry": RowField(
        help="The row is in the table only because its target passed this.",
        title="Entry",
        quality="rows were seen only after their entry",
        is_valid=lambda values: values < math.inf,
        remedy="Give the value from which each row was followed: for a whole lifetime, 0.",
        suits=lambda entry, y: entry <= y,
        clash="That is above the target, which must have passed it. Correct one of them.",
    ),
    "y_std": RowField(
        help="The target's known measurement error.",
        title="Known errors",
        quality="known errors add to the noise",
        is_valid=lambda values: (values >= 0) & (values < math.inf),
        remedy="Give each value's standard deviation, or 0 where it has no known error.",
        is_condition=True,
    ),
    "exposure": RowField(
        help="What a count is proportional to.",
        title="Exposure",
        quality="proportional to the exposure",
        is_valid=lambda values: (values >= 0) & (values < math.inf),
        remedy="Give the time or the size over which each row counts, from 0 up.",
        suits=lambda exposure, y: (exposure > 0) | (y == 0),
        clash="Nothing can be counted without exposure, so correct it or the count.",
        is_per_target=False,
        is_condition=True,
        size_for="count",
        unit="an exposure of 1",
    ),
    "trials": RowField(
        help="The target counts successes out of this many.",
        title="Trials",
        quality="successes out of trials",
        is_valid=lambda values: (values >= 0) & (values < 2**53) & (values == values.round()),
        remedy="Give each row's number of trials, a whole number from 0 up.",
        suits=lambda trials, y: (y >= 0) & (y <= trials) & (y == y.round()),
        clash="The target must be the number of successes, a whole number from 0 up to that.",
        is_per_target=False,
        is_condition=True,
        size_for="binomial",
        unit="one trial",
    ),
}
CONDITIONS = tuple(name for name, field in FIELDS.items() if field.is_condition)
SIZES = tuple(name for name, field in FIELDS.items() if field.size_for)


def takes_fields(names: Iterable[str] = FIELDS) -> Callable[[Function], Function]:
    """Spell out a function's ``**fields`` in its signature, which `help` and scikit-learn read."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, rest = signature.parameters.values()
        named += [inspect.Parameter(name, rest.KEYWORD_ONLY, default=None) for name in names]
        vars(function)["__signature__"] = signature.replace(parameters=named)
        return function

    return spell_out


def given_fields(fields: Mapping[str, Any], names: Iterable[str] = FIELDS) -> dict[str, Any]:
    """Those of ``**fields`` that are not None, in the table's order. Other names are refused."""
    for name in fields.keys() - set(names):
        raise TypeError(f"Got an unexpected keyword argument {name!r}.")
    return {name: fields[name] for name in names if fields.get(name) is not None}
