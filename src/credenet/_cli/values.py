"""Reading and checking the values of flags."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from credenet._errors import CredenetError

_OPEN_ENDS = ("", "none", "inf", "-inf")


@dataclass
class Number(click.ParamType[float]):
    """A finite number, perhaps within bounds. click's own ranges let NaN through."""

    name = "number"
    wanted: str = "a number"
    fits: Callable[[float], bool] = math.isfinite
    read: Callable[[Any], float] = float

    def convert(self, value: Any, param: Any, ctx: Any) -> float:
        try:
            if self.fits(number := self.read(value)):
                return number
        except ValueError:
            pass
        self.fail(f"{value!r} is not {self.wanted}.", param, ctx)


NUMBER = Number()
LEVEL = Number("strictly between 0 and 1 (write 90% as 0.9)", lambda number: 0 < number < 1)
PROBABILITY = Number("from 0 to 1 (write 90% as 0.9)", lambda number: 0 <= number <= 1)
POSITIVE = Number("a number above zero", lambda number: 0 < number < math.inf)
FOLDS = Number("2 or more folds, or 0 for none", lambda number: number == 0 or number > 1, int)
JOBS = Number("a number of cores, or -1 for all", lambda number: number != 0, int)


def parse_widths(text: str) -> tuple[int, ...]:
    """Read ``16,16`` as two hidden layers, and ``0`` or ``linear`` as none."""
    if text.strip().lower() in ("0", "linear", "none"):
        return ()
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise CredenetError(
            f"--hidden is {text!r}. Give the layers' widths, such as 16,16, or 0 for a linear "
            "model."
        )
    return tuple(map(int, parts))


def read_labels(text: str) -> list[str] | None:
    return [label.strip() for label in text.split(",")] if text else None


def read_list(kind: Number) -> Callable[..., tuple[float, ...]]:
    """A callback for a flag that may be repeated, or list its values with commas."""

    def read(context: click.Context, flag: click.Parameter, texts: tuple[str, ...]) -> Any:
        parts = [part for text in texts for part in text.split(",")]
        return tuple(dict.fromkeys(kind.convert(part, flag, context) for part in parts))

    return read


def read_pairs(read: Callable[[str], Any]) -> Callable[..., dict[str, Any]]:
    """A callback that makes a mapping of a flag which is repeated as NAME=VALUE."""

    def callback(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> Any:
        pairs = {name: read(value) for name, _, value in (text.rpartition("=") for text in texts)}
        if len(pairs) < len(texts):
            raise click.BadParameter("give it only once for each column.")
        return pairs

    return callback


def read_ends(text: str, between: str = ":") -> tuple[float | None, float | None]:
    if text.count(between) != 1:
        raise click.BadParameter(f"give two ends, as 0{between}100, or only one, as 0{between}")
    low, high = (
        None if end.strip().lower() in _OPEN_ENDS else NUMBER(end) for end in text.split(between)
    )
    return low, high
