"""Where a run may lie: a range or a list of values for each column, within linear constraints."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from credenet._arrays import BoolArray, FloatArray
from credenet._data.schema import Column, Schema
from credenet._errors import CredenetError
from credenet._io.names import quote, resolve_column
from credenet._io.sources import as_series
from credenet._suggest.constraints import Constraint, are_met

_N_PROJECTIONS, _N_REPAIRS = 20, 60
_DIGITS = 4  # of a range's width, to which a free value is rounded


class Axis(NamedTuple):
    """One of the ``choices``, or a value from ``low`` to ``high`` in any ``step`` but 0."""

    low: float
    high: float
    step: float = 0.0
    choices: FloatArray | None = None

    def holds(self, values: FloatArray) -> BoolArray:
        if self.choices is not None:
            return np.isin(values, self.choices)
        steps = (values - self.low) / self.step if self.step else np.zeros(1)
        return (values >= self.low) & (values <= self.high) & (abs(steps - steps.round()) < 1e-6)


def read_ranges(schema: Schema, ranges: Mapping[str, Any]) -> dict[int, Axis]:
    if not isinstance(ranges, Mapping):
        raise CredenetError('Give the ranges by column, as ranges={"NAME": (low, high)}.')
    axes = {}
    for typed, given in ranges.items():
        index = schema.names.index(resolve_column(typed, schema.names))
        axes[index] = _given_axis(schema.columns[index], given)
    return axes


def _given_axis(column: Column, given: Any) -> Axis:
    name = quote(column.name)
    if not column.is_used:
        raise CredenetError(f"The model leaves out {name}, and so cannot choose it. Give no range.")
    cells = (
        [given] if isinstance(given, str | datetime.date) or np.ndim(given) == 0 else list(given)
    )
    cells = sorted(given) if isinstance(given, set | frozenset) else cells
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
    step = axis.step
    if np.isnan(step):
        step = float(not np.any(np.r_[run, axis.low, axis.high] % 1))
    n_steps = np.floor((axis.high - axis.low) / step + 1e-9) if step else 0
    return axis._replace(
        step=step, high=min(axis.low + step * n_steps, axis.high) if step else axis.high
    )


@dataclass
class Space:
    axes: list[Axis]
    constraints: Sequence[Constraint]

    def __post_init__(self) -> None:
        self.low, self.high, self.step = np.array([axis[:3] for axis in self.axes]).T
        self.is_listed = np.array([axis.choices is not None for axis in self.axes])
        self.width = self.high - self.low
        # Rounding would break an equality that no step takes care of.
        balanced = [c.weights[: len(self.axes)] != 0 for c in self.constraints if c.is_equality]
        is_rounded = (
            (self.width > 0) & ~self.is_listed & ~np.any([self.low != self.low, *balanced], 0)
        )
        unit = 10 ** (np.floor(np.log10(np.where(is_rounded, self.width, 1))) - _DIGITS)
        self.grid = np.where(self.step > 0, self.step, unit * is_rounded)

    @classmethod
    def around(
        cls,
        schema: Schema,
        run: FloatArray,
        given: Mapping[int, Axis],
        constraints: Sequence[Constraint],
    ) -> "Space":
        columns = enumerate(schema.columns)
        return cls(
            [_settled_axis(one, given.get(at), run[:, at]) for at, one in columns], constraints
        )

    def sample(self, rng: np.random.Generator, n_points: int) -> FloatArray:
        """Points from all over the space, some on its faces. An empty space is refused."""
        spread = rng.uniform(-0.05, 1.05, (n_points, len(self.axes)))
        points = np.vstack([self.low + self.width * spread, self._some_point()])
        return self._settled(rng, points, redrawn=1.0)

    def near(self, rng: np.random.Generator, points: FloatArray) -> FloatArray:
        """A neighbour of most of the points, at distances from slight to a third of a range."""
        radii = np.exp(rng.uniform(np.log(0.005), np.log(0.3), (len(points), 1)))
        is_moved = rng.random(points.shape) < rng.uniform(0.2, 1.2, radii.shape)
        moves = rng.normal(size=points.shape) * np.maximum(radii * self.width, self.step / 2)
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
            least = bound if constraint.is_equality else -np.inf
            rows.append(optimize.LinearConstraint(weights * unit, least, bound))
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
