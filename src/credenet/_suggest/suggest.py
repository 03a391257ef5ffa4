"""`credenet.suggest`: from the user's wishes to a search, and from its result to a table."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from credenet._arrays import BoolArray, FloatArray, IntArray, single_threaded_blas
from credenet._checks import whole_number
from credenet._data.schema import Schema
from credenet._errors import CredenetError, Notice, Phrase, argument, warn
from credenet._estimators.arguments import draw_seed
from credenet._estimators.base import BayesianEstimator, fitted_model
from credenet._fitted.model import FittedModel
from credenet._io.names import quote, quote_all, resolve_keys
from credenet._io.writing import append_columns
from credenet._suggest import sheet
from credenet._suggest.acquisition import Acquisition, Aim, Improvement, Information, Limits, Yield
from credenet._suggest.constraints import Constraint, are_met, parse_constraint
from credenet._suggest.failures import Wary
from credenet._suggest.first_batch import fill, schema_of_ranges
from credenet._suggest.relations import find_relations
from credenet._suggest.search import Functions, choose_batch, draw_functions
from credenet._suggest.space import Axis, Space, read_ranges
from credenet._wording import count

_N_POINTS, _N_NEIGHBOURS = 800, 300
_MOST_RUNS, _MOST_CANDIDATES = 1000, 100_000


def suggest(
    model: Any = None,
    X: Any = None,
    n: int = 8,
    *,
    goal: Any = "max",
    within: Any = None,
    x_std: Mapping[str, float] | None = None,
    ranges: Mapping[str, Any] | None = None,
    candidates: Any = None,
    constraints: str | Sequence[str] = (),
    failed: Any = None,
    relations: bool = True,
    random_state: Any = 0,
) -> pl.DataFrame:
    """Choose the next ``n`` experiments, the most promising first. None repeats a row of ``X``.

    Without a model and runs, this gives a first batch that fills the ``ranges`` evenly.

    Parameters
    ----------
    model
        A fitted estimator.
    X : table
        The runs so far, with any that failed or are still under way.
    goal : "max", "min", "learn", number, or dict of those by output
        A number is a wanted value. Several outputs with a goal advance their Pareto front. One
        goal holds for every output that no constraint names, or for the second of two classes.
    within : (low, high), or dict of those by target, optional
        In the place of a goal, seek the highest yield: the chance that every target is within its
        limits, noise included. None leaves an end open.
    x_std : dict by column, optional
        For the yield, how far each input scatters about its setting, as a standard deviation.
    ranges : dict by column, optional
        ``(low, high)``, ``(low, high, step)``, one fixed value, or a set of values. By default a
        column keeps to its range in ``X``, and to as many decimals as it has there. A step of 0
        allows any value.
    candidates : table, optional
        Choose only among these rows.
    constraints : str or list of str
        Linear comparisons of inputs or outputs, as ``"a + b + c = 100"`` or ``"cost <= 40"``.
    failed : booleans of shape (rows,), optional
        The runs of ``X`` that gave no result. New runs keep away from them.
    relations : bool, default True
        Keep any linear relation that all of ``X`` obeys, such as a sum of 100, unless a
        constraint is about the same sum.
    random_state : int, NumPy generator or None

    Returns
    -------
    polars.DataFrame
        The inputs, each output's prediction with its 90% interval, and ``novelty``. Unless the
        goal is to learn, ``p_better`` is the chance that the run truly beats the best so far.
        With ``within``, the yield ``p_within`` takes its place.
    """
    rng = np.random.default_rng(draw_seed(random_state))
    if whole_number("The number of runs", n) > _MOST_RUNS:
        raise CredenetError(f"Ask for at most {_MOST_RUNS:,} runs at a time.")
    has_aim = not isinstance(goal, str) or goal != "max"
    if x_std and not within:
        raise CredenetError(
            argument("x_std"), " is for the yield. Give its limits with ", argument("within"), "."
        )
    if model is None or X is None:
        if any(one is not None for one in (model, X, candidates, failed)) or has_aim or within:
            raise CredenetError(
                "Give a model and its runs so far. A first batch needs neither, and takes only "
                "ranges and constraints."
            )
        return _first_batch(rng, n, ranges, constraints)
    if not isinstance(model, BayesianEstimator):
        raise CredenetError(
            f"Only credenet's own estimators can suggest, not {type(model).__name__}."
        )
    fitted = fitted_model(model)
    schema = fitted.schema
    run = schema.zero_unused(fitted.read(X))
    has_failed = _read_failed(failed, len(run))
    of_inputs, of_outputs = _read_constraints(schema, sheet.output_names(fitted), constraints)
    axes, sound = read_ranges(schema, ranges or {}), run[~has_failed]
    acquisition: Acquisition
    functions: Functions
    improvement = None

    with single_threaded_blas():
        if within:
            ends = _read_within(fitted, within, is_alone=not (has_aim or of_outputs))
            functions = partial(_rough_yields, fitted, ends, x_std)
            acquisition, values = Yield(run), functions(sound)
        else:
            aims = _read_goal(fitted, goal, of_outputs)
            functions = draw_functions(fitted, int(rng.integers(2**31)))
            values = functions(sound)
            limits = Limits(of_outputs, np.maximum(values.std(axis=(0, 2)), 1e-150))
            improvement = Improvement(rng, aims, limits, sound, values) if aims else None
            acquisition = improvement or Information(limits, _noise_variances(fitted, run))
        if has_failed.any() and schema.n_used:
            acquisition = Wary(rng, acquisition, schema, run, has_failed)
        if candidates is None:
            found = _unspoken_relations(schema, run, of_inputs) if relations else []
            space = Space(schema, run, axes, of_inputs + found)
            pool = space.sample(rng, _N_POINTS)
            leaders = sound[np.argsort(-acquisition.worth(sound, values))[:10]]
            pool = np.vstack([pool, space.near(rng, rng.choice(leaders, _N_NEIGHBOURS))])
        else:
            space, table = None, schema.zero_unused(fitted.read(candidates))
            pool = table[allowed := _allowed(fitted, table, axes, of_inputs)]
        chosen: list[int] = []
        if len(pool):
            pool, chosen = choose_batch(rng, functions, acquisition, pool, run, n, space)
    _check_count(len(chosen), n)

    batch = pool[chosen]
    if space:
        inputs = sheet.settings(schema, batch, sheet.as_frame(schema, X))
    else:
        inputs = sheet.as_frame(schema, candidates)[allowed[chosen]]
    results = sheet.predictions(fitted, batch, x_std)
    if improvement:
        results.append(pl.Series("p_better", improvement.chance(batch, functions(batch))))
    if within:
        chances = pl.Series("p_within", fitted.numbers(batch, x_std=x_std).probability(*ends))
        results.append(chances)
    runs = append_columns(inputs, [*results, pl.Series("novelty", fitted.novelty.score(batch))])
    # The search knew the yields only roughly, so a later run can turn out the better one.
    return runs[chances.arg_sort(descending=True)] if within else runs


def _rough_yields(model: FittedModel, ends: list[Any], x_std: Any, table: FloatArray) -> FloatArray:
    """Shaped as if they were one output of one function."""
    return model.numbers(table, x_std=x_std, is_rough=True).probability(*ends)[None, None]


def _read_within(model: FittedModel, within: Any, is_alone: bool) -> list[dict[str, Any]]:
    """The lower limits and the upper ones, by target."""
    name, other = argument("within"), argument("goal")
    if model.is_classifier:
        raise CredenetError(name, " is for numbers. Seek a class's probability with ", other, ".")
    if not is_alone:
        raise CredenetError(name, " is the goal. Leave out ", other, " and constraints on targets.")
    limits = within if isinstance(within, Mapping) else dict.fromkeys(model.targets.names, within)
    if not all(isinstance(ends, tuple | list) and len(ends) == 2 for ends in limits.values()):
        raise CredenetError('Give each target two limits, as within={"NAME": (40, None)}.')
    return [{name: ends[end] for name, ends in limits.items()} for end in (0, 1)]


def _first_batch(
    rng: np.random.Generator, n: int, ranges: Any, constraints: str | Sequence[str]
) -> pl.DataFrame:
    if not ranges or not isinstance(ranges, Mapping):
        example = Phrase('ranges={"heat": (20, 80)}', "--range heat=20:80")
        raise CredenetError("A first batch needs the range of each column, as ", example, ".")
    schema = schema_of_ranges(ranges := {str(name): ranges[name] for name in ranges})
    rules, _ = _read_constraints(schema, [], constraints)
    space = Space(schema, np.empty((0, len(ranges))), read_ranges(schema, ranges), rules)
    batch = fill(rng, schema, space, n)
    _check_count(len(batch), n)
    return sheet.settings(schema, batch, pl.DataFrame())


def _check_count(n_found: int, n_wanted: int) -> None:
    if not n_found:
        raise CredenetError(
            "Every run that the ranges, constraints and candidates allow has been made. Allow more."
        )
    if n_found < n_wanted:
        warn(Notice.of(f"Only {count(n_found, 'run')} of those allowed could be new."))


def _read_failed(failed: Any, n_runs: int) -> BoolArray:
    marks = np.zeros(n_runs, bool) if failed is None else np.asarray(failed)
    if marks.shape != (n_runs,) or not all(mark in (0, 1) for mark in marks.tolist()):
        raise CredenetError(f"failed must be True or False for each of the {n_runs:,} runs.")
    if marks.all():
        raise CredenetError("Every run has failed. Ask for a first batch in other ranges.")
    return marks.astype(bool)


def _unspoken_relations(schema: Schema, run: FloatArray, own: list[Constraint]) -> list[Constraint]:
    """Those that the runs obey, unless one of the user's ``own`` is about the same sum."""
    sums = [constraint.weights[: run.shape[1]] for constraint in own]
    kept = [
        relation
        for relation in find_relations(schema, run)
        if not any(np.linalg.matrix_rank([relation.weights, one]) == 1 for one in sums)
    ]
    for relation in kept:
        advice = "If they need not, use ", Phrase("relations=False", "--no-relations"), "."
        text = f"Every run so far has {relation.text}, so the new ones must too. "
        warn(Notice.of(text, *advice, kind="relation"))
    return kept


def _read_constraints(
    schema: Schema, outputs: list[str], given: str | Sequence[str]
) -> tuple[list[Constraint], list[Constraint]]:
    """Those on the inputs alone, and those that involve outputs."""
    columns, names = schema.columns, [*schema.names, *outputs]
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
    names, example = sheet.output_names(model), Phrase('goal={"NAME": "max"}', "--goal NAME=max")
    if isinstance(goal, Mapping):
        labels = dict(zip(map(str, model.output_names), names, strict=True))
        aims = resolve_keys({labels.get(str(k), str(k)): goal[k] for k in goal}, names)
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
        is_value = isinstance(aim, Real) and np.isfinite(float(aim))
        if not (aim in ("max", "min") if isinstance(aim, str) else is_value):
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
    names = model.schema.names
    tests = [(f"the range of {quote(names[at])}", axes[at].holds(table[:, at])) for at in axes]
    tests += [(quote(one.text), are_met([one], table)) for one in constraints]
    is_allowed = np.ones(len(table), bool)
    for words, holds in tests:
        if not (is_allowed := is_allowed & holds).any():
            raise CredenetError(f"No candidate is left that meets {words}. Relax it, or add some.")
    return np.flatnonzero(is_allowed)
