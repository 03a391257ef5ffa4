"""The columns that `credenet predict` adds to a table, a batch of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from joblib import Parallel, cpu_count, delayed

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._cli.decisions import Decider
from credenet._cli.files import naming_lines
from credenet._cli.messages import note, warn
from credenet._data.measurement import read_fields
from credenet._data.table import Table
from credenet._errors import CredenetError, argument
from credenet._explain.shapley import explain
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NOVEL, are_too_many_novel
from credenet._fitted.prior_shift import doubt_priors, estimate_shift
from credenet._suggest.sheet import output_names
from credenet._wording import count
from credenet.decision import decide
from credenet.decision._rules import rejecting

_CHUNK_ROWS = 2**14
_EXPLAINED_AT_ONCE = 64
# Each thread holds a chunk's working arrays, so this bounds the memory.
_MOST_THREADS = 8
_ENDS = ("", "_lower", "_upper")

Columns = dict[str, FloatArray]


@dataclass(frozen=True)
class Predictions:
    """What the flags ask for. ``measurement`` names the columns of the row fields."""

    fitted: FittedModel
    decider: Decider
    has_class_intervals: bool
    measurement: dict[str, Sequence[str]]
    background: FloatArray | None
    groups: Sequence[str]
    level: float
    quantiles: Sequence[float]
    above: Sequence[float]
    below: Sequence[float]
    survival: Sequence[float]
    within: dict[str, Any]
    x_std: dict[str, float]
    refer_below: float | None
    _beyond: list[FloatArray] = field(default_factory=list)

    def answer(self, tables: Iterable[Table]) -> Iterator[tuple[pl.DataFrame, list[pl.Series]]]:
        """Each batch's own cells and its results. Remarks on all the rows follow the last."""
        fitted, tally, n_novel = self.fitted, self.fitted.batch(), 0
        if is_estimated := self.decider.must_estimate:
            tables = list(tables)  # Every row has a say in the priors, which every row then needs.
            whole = np.concatenate([self._matrix(table) for table in tables])
            self.decider.adopt(
                estimate_shift(fitted, fitted.predictions(whole).T, fitted.batch().add(whole))
            )
        for table in tables:
            matrix = self._matrix(table)
            with naming_lines(table), single_threaded_blas():
                results = (
                    self._classes(table, matrix)
                    if fitted.is_classifier
                    else self._numbers(table, matrix)
                )
                results += self._contributions(matrix)
            tally.add(matrix)
            n_novel += next(int((one > NOVEL).sum()) for one in results if one.name == "novelty")
            yield table.cells, results

        self.decider.sum_up()
        _remark_on_novelty(n_novel, tally.n_rows)
        warn(*tally.notices())
        if follow_up := fitted.follow_up:
            warn(*follow_up.notices_of_mean(np.concatenate(self._beyond), fitted.targets.names))
        if self.decider.priors is not None and not is_estimated:
            warn(*doubt_priors(fitted, tally))

    def _matrix(self, table: Table) -> FloatArray:
        return self.fitted.read(pl.DataFrame(map(table.frame.get_column, self.fitted.schema.names)))

    def _in_groups(self, table: Table, matrix: FloatArray) -> tuple[FittedModel, FloatArray]:
        for absent in set(self.groups) - set(table.frame.columns):
            raise CredenetError(
                f"{table.lacks(absent)} Name it with --group, or add it with empty cells."
            )
        groups = table.frame.select(self.groups)
        numbers = self.fitted.number_groups(groups, len(matrix)) if self.groups else {}
        return self.fitted.in_groups(matrix, numbers)

    def _numbers(self, table: Table, matrix: FloatArray) -> list[pl.Series]:
        names, given = self.fitted.targets.names, {}
        for role, columns in self.measurement.items():
            for absent in set(columns) - set(table.frame.columns):
                raise CredenetError(f"{table.lacks(absent)} Name it with ", argument(role), ".")
            given[role] = np.column_stack([table.frame[name].to_numpy() for name in columns])
        # These are checked here, while the rows still have their places in the batch.
        given = read_fields(given, np.ones((len(matrix), len(names)), bool))
        model, wider = self._in_groups(table, matrix)

        def predict(rows: slice) -> Columns:
            own: dict[str, Any] = {role: values[rows] for role, values in given.items()}
            belief = model.numbers(wider[rows], x_std=self.x_std, **own)
            lower, upper, *quantiles = belief.quantile(
                [*interval_levels(self.level), *self.quantiles]
            )
            figures = {
                name: getattr(belief, name) for name in ("mean", "std", "noise_std", "model_std")
            }
            figures |= {"lower": lower, "upper": upper}
            figures |= {f"q{q:.15g}": one for q, one in zip(self.quantiles, quantiles, strict=True)}
            figures |= {f"above_{limit:.15g}": belief.survival(limit) for limit in self.above}
            for limit in self.below:
                figures[f"below_{limit:.15g}"] = belief._cdf_interval(limit)[0]
            if self.survival:
                times, *curves = belief.survival_curves(self.survival, self.level)
                for (at, time), (end, curve) in product(
                    enumerate(times), zip(_ENDS, curves, strict=True)
                ):
                    figures[f"survival_{time:.15g}{end}"] = curve[:, at]
            if follow_up := self.fitted.follow_up:
                self._beyond.append(chances := follow_up.chance_beyond(belief))
                figures["beyond_follow_up"] = chances
            columns = {
                f"{target}_{suffix}": values.reshape(-1, len(names))[:, index]
                for index, target in enumerate(names)
                for suffix, values in figures.items()
            }
            if self.within:
                ends = ({name: own[end] for name, own in self.within.items()} for end in (0, 1))
                columns["p_within"] = belief.probability(*ends)
            return columns | {"novelty": self.fitted.novelty.score(matrix[rows])}

        return [pl.Series(*column) for column in _in_chunks(predict, len(matrix)).items()]

    def _classes(self, table: Table, matrix: FloatArray) -> list[pl.Series]:
        fitted, decider = self.fitted, self.decider
        model, wider = self._in_groups(table, matrix)

        def predict(rows: slice) -> Columns:
            belief = model.probabilities(wider[rows], decider.priors, x_std=self.x_std)
            figures = {"proba": belief.proba, "novelty": fitted.novelty.score(matrix[rows])}
            if self.has_class_intervals:
                figures["lower"], figures["upper"] = belief.interval(self.level)
            if self.refer_below is not None:
                figures["agreement"] = belief.agreement(decider.loss)
            return figures

        found = _in_chunks(predict, len(matrix))
        # polars would write True as true.
        labels = [str(label) if isinstance(label, bool) else label for label in decider.classes]
        predicted = pl.Series(f"{fitted.targets.names[0]}_predicted", labels)
        results = [predicted.gather(found["proba"].argmax(axis=1))]
        results += [
            pl.Series(f"p_{label}", p) for label, p in zip(labels, found["proba"].T, strict=True)
        ]
        results.append(pl.Series("novelty", found["novelty"]))
        if decider.flags.is_wanted or self.refer_below is not None:
            decision = decide(found["proba"], *decider.rules[1:], classes=decider.classes)
            if self.refer_below is not None:
                is_disputed = found["agreement"] < self.refer_below
                decision = rejecting(decision, is_disputed, decider.flags.reject_loss)
            results += decider.columns(decision)
            results += [pl.Series("agreement", found["agreement"])] if "agreement" in found else []
        for index, label in enumerate(labels if self.has_class_intervals else ()):
            results += [
                pl.Series(f"p_{label}_{end}", found[end][:, index]) for end in ("lower", "upper")
            ]
        return results

    def _contributions(self, matrix: FloatArray) -> list[pl.Series]:
        if self.background is None:
            return []
        fitted, used = self.fitted, np.flatnonzero(self.fitted.schema.is_used)
        prefixes = output_names(fitted)
        first_output = int(len(fitted.targets.classes) == 2)  # The other class's are the negatives.

        def contribute(background: FloatArray, rows: slice) -> Columns:
            found = explain(fitted, matrix[rows], background, n_jobs=-1)
            shape = (*matrix[rows].shape, len(prefixes))
            ends = dict(zip(_ENDS, (found.values, *found.interval(self.level)), strict=True))
            columns = {}
            for output, prefix in list(enumerate(prefixes))[first_output:]:
                columns[f"{prefix}_base"] = found.base_values.reshape(shape[0], -1)[:, output]
                for index in used:
                    name = f"{prefix}_from_{fitted.schema.names[index]}"
                    columns |= {
                        name + end: v.reshape(shape)[:, index, output] for end, v in ends.items()
                    }
            return columns

        found = _in_chunks(partial(contribute, self.background), len(matrix), _EXPLAINED_AT_ONCE, 1)
        return [pl.Series(*column) for column in found.items()]


def _in_chunks(
    compute: Callable[[slice], Columns],
    n_rows: int,
    size: int = _CHUNK_ROWS,
    most_threads: int = _MOST_THREADS,
) -> dict[str, Any]:
    chunks = [slice(first, first + size) for first in range(0, n_rows, size)]
    parallel = Parallel(min(len(chunks), cpu_count(), most_threads), require="sharedmem")
    parts = parallel(map(delayed(compute), chunks))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _remark_on_novelty(n_flagged: int, n_rows: int) -> None:
    if not n_flagged:
        return
    sentence = (
        f"{n_flagged:,} of {count(n_rows, 'row')} {'is' if n_flagged == 1 else 'are'} unlike "
        f"the training data (novelty above {NOVEL}), and predictions there deserve less trust."
    )
    if are_too_many_novel(n_flagged, n_rows):
        warn(f"{sentence} Check for changed units, new categories or a new source.")
    else:
        note(f"{sentence} About 1 row in 100 is flagged by chance.")
