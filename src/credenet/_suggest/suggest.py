"""`credenet.suggest`: from the user's wishes to a search, and from its result to a table."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import FloatArray, IntArray, single_threaded_blas
from credenet._checks import whole_number
from credenet._data.schema import Column
from credenet._errors import CredenetError, Notice, Phrase, argument, warn
from credenet._estimators.arguments import draw_seed
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.model import FittedModel
from credenet._io.names import match_names, quote, quote_all, resolve_column
from credenet._io.sources import open_source
from credenet._io.writing import append_columns
from credenet._suggest.acquisition import Aim, Improvement, Information, Limits
from credenet._suggest.constraints import Constraint, are_met, parse_constraint
from credenet._suggest.search import N_FUNCTIONS, Functions, choose_batch
from credenet._suggest.space import Axis, Space, read_ranges
from credenet._wording import count

_N_POINTS, _N_NEIGHBOURS = 800, 300
_MOST_RUNS, _MOST_CANDIDATES = 1000, 100_000


def suggest(
    model: Any,
    X: Any,
    n: int = 8,
    *,
    goal: Any = "max",
    ranges: Mapping[str, Any] | None = None,
    candidates: Any = None,
    constraints: str | Sequence[str] = (),
    random_state: Any = 0,
) -> pl.DataFrame:
    """Choose the next ``n`` experiments, the most promising first. None repeats a row of ``X``.

    Parameters
    ----------
    model
        A fitted estimator.
    X : table
        The runs so far, with any that are still under way.
    goal : "max", "min", "learn", number, or dict of those by output
        A number is a wanted value. Several outputs with a goal advance their Pareto front. One
        goal holds for every output that no constraint names, or for the second of two classes.
    ranges : dict by column, optional
        ``(low, high)``, ``(low, high, step)``, one fixed value, or a set of values. By default a
        column keeps to its range in ``X``, and to whole numbers if it holds no others there. A
        step of 0 allows any value.
    candidates : table, optional
        Choose only among these rows.
    constraints : str or list of str
        Linear comparisons of inputs or outputs, as ``"a + b + c = 100"`` or ``"cost <= 40"``.
    random_state : int, NumPy generator or None

    Returns
    -------
    polars.DataFrame
        The inputs, each output's prediction with its 90% interval, and ``novelty``. Unless the
        goal is to learn, ``p_better`` is the chance that the run truly beats the best so far.
    """
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"Only credenet's own estimators can suggest, not {type(model).__name__}."
        )
    fitted, rng = fitted_model(model), np.random.default_rng(draw_seed(random_state))
    schema = fitted.schema
    run = schema.zero_unused(fitted.read(X))
    if whole_number("The number of runs", n) > _MOST_RUNS or not len(run):
        raise CredenetError(
            f"Give at least one run so far, and ask for at most {_MOST_RUNS:,} more."
        )
    of_inputs, of_outputs = _read_constraints(fitted, constraints)
    aims, axes = _read_goal(fitted, goal, of_outputs), read_ranges(schema, ranges or {})

    with single_threaded_blas():
        functions = Functions(fitted, int(rng.integers(2**31)))
        values = functions(run)
        limits = Limits(of_outputs, np.maximum(values.std(axis=(0, 2)), 1e-150))
        improvement = Improvement(rng, aims, limits, run, values) if aims else None
        acquisition = improvement or Information(limits, _noise_variances(fitted, run), N_FUNCTIONS)
        if candidates is None:
            space = Space.around(schema, run, axes, of_inputs)
            leaders = run[np.argsort(-acquisition.worth(run, values))[:10]]
            neighbours = space.near(rng, rng.choice(leaders, _N_NEIGHBOURS))
            pool = np.vstack([space.sample(rng, _N_POINTS), neighbours])
        else:
            space, table = None, schema.zero_unused(fitted.read(candidates))
            pool = table[allowed := _allowed(fitted, table, axes, of_inputs)]
        chosen: list[int] = []
        if len(pool):
            pool, chosen = choose_batch(rng, functions, acquisition, pool, run, n, space)
    if not chosen:
        raise CredenetError(
            "Every run that the ranges, constraints and candidates allow has been made. Allow more."
        )
    if len(chosen) < n:
        warn(Notice.of(f"Only {count(len(chosen), 'run')} of those allowed could be new."))

    batch = pool[chosen]
    inputs = _cells(fitted, batch, X) if space else _rows(fitted, candidates, allowed[chosen])
    results = _predictions(fitted, batch)
    if improvement:
        results.append(pl.Series("p_better", improvement.chance(batch, functions(batch))))
    return append_columns(inputs, [*results, pl.Series("novelty", fitted.novelty.score(batch))])


def _output_names(model: FittedModel) -> list[str]:
    return [f"p_{name}" if model.is_classifier else name for name in model.output_names]


def _read_constraints(
    model: FittedModel, given: str | Sequence[str]
) -> tuple[list[Constraint], list[Constraint]]:
    """Those on the inputs alone, and those that involve outputs."""
    columns, names = model.schema.columns, [*model.schema.names, *_output_names(model)]
    split: tuple[list[Constraint], list[Constraint]] = [], []
    for text in [given] if isinstance(given, str) else given or ():
        for constraint in parse_constraint(text, names):
            for column, weight in zip(columns, constraint.weights, strict=False):
                if weight and column.kind != "numeric":
                    raise CredenetError(
                        f"The constraint {quote(text)} names {quote(column.name)}, which the model "
                        "does not use as a number. Leave it out of the sum."
                    )
            has_outputs = bool(constraint.weights[len(columns) :].any())
            if has_outputs and constraint.is_equality:
                raise CredenetError(
                    f"No output can be promised exactly, as {quote(text)} asks. Give limits, or "
                    "make the value its ",
                    argument("goal"),
                    ".",
                )
            split[has_outputs].append(constraint)
    return split


def _read_goal(model: FittedModel, goal: Any, limits: Sequence[Constraint]) -> dict[int, Aim]:
    """Each output's aim. There are none if the goal is to learn."""
    names, example = _output_names(model), Phrase('goal={"NAME": "max"}', "--goal NAME=max")
    if isinstance(goal, Mapping):
        labels = dict(zip(map(str, model.output_names), names, strict=True))
        aims = {
            names.index(resolve_column(labels.get(str(k), str(k)), names)): goal[k] for k in goal
        }
    elif isinstance(goal, str) and goal == "learn":
        return {}
    elif model.is_classifier and len(names) > 2:
        raise CredenetError(
            "Say which class the goal is for, as ", example, f". There are {quote_all(names)}."
        )
    else:
        free = [
            at for at in range(len(names)) if not any(c.weights[at - len(names)] for c in limits)
        ]
        aims = dict.fromkeys([1] if model.is_classifier else free or range(len(names)), goal)
    for aim in aims.values() or [goal]:
        if not (
            aim in ("max", "min")
            if isinstance(aim, str)
            else isinstance(aim, Real) and np.isfinite(float(aim))
        ):
            raise CredenetError(
                f"The goal {quote(aim)} is unknown. Give max, min, learn or a wanted value, or one "
                "for each output as ",
                example,
                ".",
            )
    return aims


def _noise_variances(model: FittedModel, run: FloatArray) -> FloatArray | None:
    if model.is_classifier:
        return None
    return np.median(model.numbers(run[:200]).noise_std.reshape(len(run[:200]), -1), axis=0) ** 2


def _allowed(
    model: FittedModel,
    table: FloatArray,
    axes: Mapping[int, Axis],
    constraints: Sequence[Constraint],
) -> IntArray:
    """The positions of the candidates that keep to the ranges and the constraints."""
    if not 0 < len(table) <= _MOST_CANDIDATES:
        raise CredenetError(f"There are {len(table):,} candidates. Give 1 to {_MOST_CANDIDATES:,}.")
    tests = {
        f"the range of {quote(model.schema.names[at])}": axis._replace(
            step=np.nan_to_num(axis.step)
        ).holds(table[:, at])
        for at, axis in axes.items()
    }
    is_allowed = np.ones(len(table), bool)
    for words, holds in [
        *tests.items(),
        *((quote(c.text), are_met([c], table)) for c in constraints),
    ]:
        if not (is_allowed := is_allowed & holds).any():
            raise CredenetError(f"No candidate is left that meets {words}. Relax it, or add some.")
    return np.flatnonzero(is_allowed)


def _as_frame(model: FittedModel, table: Any) -> pl.DataFrame:
    """A table's own cells, with the model's columns first and under their training names."""
    source, wanted = open_source(table), model.schema.names
    names = (source.names if model.schema.has_names else None) or wanted
    places = {
        at: name
        for at, name in zip(match_names(wanted, names), wanted, strict=True)
        if at is not None
    }
    places |= {at: name for at, name in enumerate(names) if at not in places}
    return pl.DataFrame({name: source.column(at, name) for at, name in places.items()})


def _rows(model: FittedModel, candidates: Any, positions: IntArray) -> pl.DataFrame:
    return _as_frame(model, candidates)[positions]


def _cells(model: FittedModel, batch: FloatArray, X: Any) -> pl.DataFrame:
    """The batch as a user would write it. A setting that never changed stays as it was."""
    so_far = _as_frame(model, X)

    def spelled(column: Column, values: FloatArray) -> pl.Series:
        before = so_far.get_column(column.name, default=pl.Series([None]))
        if column.kind == "category":
            rows = {code: row for row, code in enumerate(column.read(before).tolist())}
            if rows.keys() >= set(values):  # The user's own cells keep their type.
                return before.gather([rows[code] for code in values])
            return pl.Series([column.levels[int(code)] for code in values], dtype=pl.String)
        if column.kind == "date":
            times = pl.Series(np.round(values * 86_400_000).astype("datetime64[ms]"))
            return times if np.any(values % 1) else times.cast(pl.Date)
        if column.kind == "constant":
            return before.gather([0] * len(values))
        if not column.is_used:
            return pl.Series([None] * len(values), dtype=before.dtype)
        is_typed = (before.dtype.is_integer() or before.dtype == pl.Boolean) and not np.any(
            values % 1
        )
        return (
            pl.Series(values).cast(pl.Int64 if before.dtype.is_integer() else pl.Boolean)
            if is_typed
            else pl.Series(values)
        )

    pairs = zip(model.schema.columns, batch.T, strict=True)
    return pl.DataFrame({column.name: spelled(column, values) for column, values in pairs})


def _predictions(model: FittedModel, batch: FloatArray) -> list[pl.Series]:
    belief = model.probabilities(batch) if model.is_classifier else model.numbers(batch)
    lower, upper = (end.reshape(len(batch), -1).T for end in belief.interval(0.9))
    suffixes = "" if model.is_classifier else "_mean", "_lower", "_upper"
    return [
        pl.Series(name + suffix, figures)
        for name, *own in zip(
            _output_names(model), model.predictions(batch), lower, upper, strict=True
        )
        for suffix, figures in zip(suffixes, own, strict=True)
    ]
