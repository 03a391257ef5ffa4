"""Where a run may lie: a range or a list of values for each column, within linear constraints."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from credenet._arrays import BoolArray, FloatArray
from credenet._data.schema import Column, Schema
from credenet._errors import CredenetError
from credenet._io.names import quote, resolve_keys
from credenet._io.sources import as_series
from credenet._suggest.constraints import Constraint, are_met

_N_PROJECTIONS, _N_REPAIRS = 20, 60
_DIGITS = 4  # of a range's width, to which a free value is rounded
# A column with no runs to go by is set to about this share of its range.
_FIRST_PRECISION = 0.02
# Where constraints leave too few points at the table's precision, it gives way by these factors.
_REFINEMENTS = (0.1, 0.1, 0.1, 0.0)


class Axis(NamedTuple):
    """One of the ``choices``, or a value from ``low`` to ``high`` in any ``step`` but 0.

    A step of NaN is still to be settled. Without a step, a value is rounded to ``precision`` if
    the constraints allow.
    """

    low: float
    high: float
    step: float = 0.0
    choices: FloatArray | None = None
    precision: float = 0.0

    def holds(self, values: FloatArray) -> BoolArray:
        if self.choices is not None:
            return np.isin(values, self.choices)
        steps = (values - self.low) / self.step if self.step > 0 else np.zeros(1)
        return (values >= self.low) & (values <= self.high) & (abs(steps - steps.round()) < 1e-6)


def read_ranges(schema: Schema, ranges: Mapping[str, Any]) -> dict[int, Axis]:
    if not isinstance(ranges, Mapping):
        raise CredenetError('Give the ranges by column, as ranges={"NAME": (low, high)}.')
    places = resolve_keys(ranges, schema.names)
    return {at: _given_axis(schema.columns[at], given) for at, given in places.items()}


def listed_cells(given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):
        return sorted(given)
    return [given] if isinstance(given, str | datetime.date) or np.ndim(given) == 0 else list(given)


def precision_of(values: FloatArray, share: float = 1.0) -> float:
    """The last decimal place of so large a share of the fractions. It is 1 if there are none."""
    fractions = values[values % 1 != 0]
    for decimals in range(1, 300) if len(fractions) else ():
        rounded = fractions.round(decimals)
        # 0.1 may have been kept in single precision, or have come out of a sum.
        is_round = (rounded.astype("f") == fractions) | np.isclose(rounded, fractions, 1e-13, 0)
        if is_round.mean() >= share:
            return float(10.0**-decimals)
    return 1.0


def _given_axis(column: Column, given: Any) -> Axis:
    name = quote(column.name)
    if not column.is_used:
        raise CredenetError(f"The model leaves out {name}, and so cannot choose it. Give no range.")
    cells = listed_cells(given)
    is_span = column.kind != "category" and isinstance(given, tuple | list) and len(cells) in (2, 3)
    values = column.read(as_series(cells[:2] if is_span else cells, column.name))
    if not len(values) or not np.isfinite(values).all():
        raise CredenetError(f"The range of {name} is empty or has a gap. Give finite values.")
    if column.kind == "category" and (values < 0).any():
        raise CredenetError(
            f"The model never met {quote(cells[values.argmin()])} in {name}. Choose among its "
            "training values, or try that one by hand and fit again."
        )
    if not is_span:
        return Axis(values.min(), values.max(), choices=values)
    [step] = Column(column.name, "numeric").read(as_series(cells[2:] or [np.nan], column.name))
    if values[0] > values[1] or step < 0 or step == np.inf:
        raise CredenetError(
            f"The range of {name} is empty. Give the low end, the high end, and perhaps a step "
            "from zero up."
        )
    return Axis(values[0], values[1], step)


def _settled_axis(column: Column, given: Axis | None, run: FloatArray) -> Axis:
    """Fill in what was not given from the values ``run`` so far."""
    run = run[~np.isnan(run)]
    if not column.is_used:
        return Axis(0.0, 0.0)
    if given is None and column.kind == "category":
        return Axis(0.0, len(column.levels) - 1.0, choices=np.arange(float(len(column.levels))))
    if given is None and not len(run):
        raise CredenetError(f"No run so far has a value of {quote(column.name)}. Give its range.")
    # Nobody chooses the date, so it stays at the latest.
    axis = given or Axis(run.max() if column.kind == "date" else run.min(), run.max(), np.nan)
    step, precision = axis.step, 0.0
    if np.isnan(step):
        # A few values with more decimals, as of a third, do not make the table's precision.
        precision = min(precision_of(run, 0.8), precision_of(np.array(given[:2] if given else [])))
        step = float(precision == 1 and len(run) > 0)
        if not len(run) and column.kind != "date" and axis.high > axis.low:
            precision = min(precision, _power_of_ten(_FIRST_PRECISION * (axis.high - axis.low)))
    n_steps = np.floor((axis.high - axis.low) / step + 1e-9) if step else 0
    high = min(axis.low + step * n_steps, axis.high) if step else axis.high
    return axis._replace(step=step, high=high, precision=precision)


def _power_of_ten(most: Any) -> Any:
    return 10 ** np.floor(np.log10(most))


class Space:
    def __init__(
        self,
        schema: Schema,
        run: FloatArray,
        given: Mapping[int, Axis],
        constraints: Sequence[Constraint],
    ) -> None:
        columns, self.constraints = enumerate(schema.columns), constraints
        self.axes = [_settled_axis(one, given.get(at), run[:, at]) for at, one in columns]
        self.low, self.high, self.step = np.array([axis[:3] for axis in self.axes]).T
        self.is_listed = np.array([axis.choices is not None for axis in self.axes])
        self.width = self.high - self.low
        is_rounded = (self.width > 0) & ~self.is_listed
        finest = _power_of_ten(np.where(is_rounded, self.width, 1)) / 10**_DIGITS
        unit = np.maximum(finest, [axis.precision for axis in self.axes])
        self.grid = np.where(self.step > 0, self.step, unit * is_rounded)

    def sample(self, rng: np.random.Generator, n_points: int) -> FloatArray:
        """Points from all over the space, some on its faces. An empty space is refused."""
        spread = rng.uniform(-0.05, 1.05, (n_points, len(self.axes)))
        points = np.vstack([self.low + self.width * spread, self._some_point()])
        is_bound = np.any([c.weights[: len(self.axes)] for c in self.constraints], axis=0)
        for factor in (1.0, *_REFINEMENTS):
            self.grid = np.where(is_bound & (self.step == 0), factor * self.grid, self.grid)
            if 4 * len(found := self._settled(rng, points.copy(), redrawn=1.0)) > n_points:
                break
        return found

    def near(self, rng: np.random.Generator, points: FloatArray) -> FloatArray:
        """A neighbour of most of the points, at distances from slight to a third of a range."""
        radii = np.exp(rng.uniform(np.log(0.005), np.log(0.3), (len(points), 1)))
        is_moved = rng.random(points.shape) < rng.uniform(0.2, 1.2, radii.shape)
        moves = rng.normal(size=points.shape) * np.maximum(radii * self.width, self.grid / 2)
        return self._settled(rng, points + moves * is_moved * ~self.is_listed, redrawn=0.15)

    def _settled(self, rng: np.random.Generator, points: FloatArray, redrawn: float) -> FloatArray:
        """Move the points into the space, and drop the few that cannot be."""
        for index, axis in enumerate(self.axes):
            if axis.choices is not None:
                is_kept = axis.holds(points[:, index]) & (rng.random(len(points)) > redrawn)
                points[~is_kept, index] = rng.choice(axis.choices, int(np.sum(~is_kept)))
        points = np.where(np.isnan(points), self.low, points).clip(self.low, self.high)
        # First all the columns share a correction. Once on their steps, they take turns at it.
        for index in range((_N_PROJECTIONS + _N_REPAIRS) * bool(self.constraints)):
            is_repair = index >= _N_PROJECTIONS
            points = self._on_grid(points) if is_repair else points
            if is_repair and are_met(self.constraints, points).all():
                break
            for constraint in self.constraints:
                weights, excess = constraint.weights[: len(self.axes)], constraint.excess(points)
                push = -excess[:, None] * weights * ~self.is_listed
                room = np.where(push > 0, self.high - points, points - self.low) * (push != 0)
                if is_repair:
                    lots = rng.random(room.shape) * (room > 0)
                    room = room * (lots == lots.max(axis=1, keepdims=True))
                shares = room / np.maximum(room @ abs(weights), 1e-300)[:, None]
                moves = np.sign(push) * np.minimum(shares * abs(excess)[:, None], room)
                if is_repair and not constraint.is_equality:  # Or rounding could undo the move.
                    moves += np.sign(moves) * self.grid * 0.499
                points = points + moves
        points = self._on_grid(points)
        return np.asarray(points[are_met(self.constraints, points)])

    def _on_grid(self, points: FloatArray) -> FloatArray:
        origin, unit = np.where(self.step > 0, self.low, 0), np.where(self.grid > 0, self.grid, 1)
        scale = 10 ** (6 - np.floor(np.log10(unit)))  # Makes 0.1 + 0.2 come out as 0.3.
        snapped = np.round((origin + np.round((points - origin) / unit) * unit) * scale) / scale
        return np.where(self.grid > 0, snapped, points).clip(self.low, self.high)

    def _some_point(self) -> FloatArray:
        """Found by integer programming, which can also prove that there is none."""
        unit, point = np.where(self.step > 0, self.step, self.width), self.low
        most = np.round(self.width / np.where(unit > 0, unit, 1))
        rows = []
        for constraint in self.constraints:
            weights = constraint.weights[: len(unit)]
            bound = constraint.bound - weights @ self.low
            least = bound - constraint.leeway if constraint.is_equality else -np.inf
            rows.append(optimize.LinearConstraint(weights * unit, least, bound + constraint.leeway))
            found = optimize.milp(
                0 * unit,
                constraints=rows,
                integrality=self.step > 0,
                bounds=(0, most),
                options={"time_limit": 5},
            )
            if found.x is None:
                raise CredenetError(
                    f"No run within the ranges meets {quote(constraint.text)}"
                    + " together with the constraints before it" * (len(rows) > 1)
                    + ". Widen a range, which by default is that of the runs so far, or relax it."
                )
            point = self.low + unit * found.x
        return np.asarray(point)
