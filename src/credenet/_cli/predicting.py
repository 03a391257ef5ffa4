"""``credenet predict``: the columns that it adds to a table, a batch of rows at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from joblib import Parallel, cpu_count, delayed

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._cli import files, options
from credenet._cli.deciding import count_decisions, decision_columns, read_policy, sum_up
from credenet._cli.job import inputs_of, split_by_target
from credenet._cli.messages import note, warn
from credenet._cli.program import given_flags
from credenet._cli.usage import PredictFlags
from credenet._data.measurement import read_fields
from credenet._data.reading import Table, batches_for_model
from credenet._data.rows import some_rows
from credenet._errors import CredenetError, Notice, argument
from credenet._explain.shapley import explain
from credenet._fitted.distributions.arguments import interval_levels
from credenet._fitted.model import FittedModel
from credenet._fitted.novelty.model import NOVEL, are_too_many_novel
from credenet._fitted.prior_shift import doubt_priors, estimate_shift
from credenet._io.writing import append_columns
from credenet._row_fields import FIELDS, SIZES
from credenet._suggest.sheet import output_names
from credenet._wording import count
from credenet.decision._rules import rejecting

_CHUNK_ROWS = 2**14
_EXPLAINED_AT_ONCE = 64
_MOST_BACKGROUND_ROWS = 50
# Each thread holds a chunk's working arrays, so this bounds the memory.
_MOST_THREADS = 8
_ENDS = ("", "_lower", "_upper")

Columns = Iterator[pl.Series]


def predict(flags: PredictFlags) -> None:
    inputs = [flags.model, flags.table, flags.rules.loss, flags.background]
    files.check_table_output(flags.output, inputs)
    _, fitted = files.open_model(flags.model)
    of_numbers = "--quantiles", "--above", "--below", "--survival", "--within"
    options.refuse_other_task(fitted.is_classifier, *of_numbers, options.CONDITIONS_GIVEN)
    files.write_results(_Predictions(fitted, flags).answer(), flags.output, flags.defuse)


class _Predictions:
    """``conditions`` and ``groups`` name columns, which by default are those of the fit."""

    def __init__(self, fitted: FittedModel, flags: PredictFlags) -> None:
        self.fitted, self.flags = fitted, flags
        self.groups = flags.groups or fitted.known_levels
        self.conditions = split_by_target(flags.conditions.roles, len(fitted.targets.names))
        for size in set(SIZES).intersection(fitted.likelihood.fields) - self.conditions.keys():
            if fitted.origin and size in fitted.origin.roles:
                self.conditions[size] = fitted.origin.roles[size]
            else:
                unit = FIELDS[size].unit
                note(f"The counts are for {unit}. To give each row's own, use --{size}.")
        self.background = None if flags.background is None else self._typical(flags.background)
        self.policy = read_policy(flags.rules, fitted.targets.classes)
        self.has_level = bool(given_flags("--level"))
        self.beyond_follow_up: list[FloatArray] = []

    def answer(self) -> Iterator[tuple[pl.DataFrame, list[pl.Series]]]:
        """Each batch's own cells and its results. Remarks on all the rows follow the last."""
        fitted, batches = self.fitted, self._batches()
        has_stated_priors = isinstance(self.policy.priors, np.ndarray)
        if self.policy.must_estimate:
            batches = list(batches)  # Every row has a say in the priors, which every row needs.
            whole = np.concatenate([matrix for _, matrix in batches])
            shift = estimate_shift(fitted, fitted.predictions(whole).T, fitted.batch().add(whole))
            note(str(shift))
            self.policy = self.policy._replace(priors=shift.priors)
        seen, n_novel, decisions = fitted.batch(), 0, Counter[str]()
        for table, matrix in batches:
            with files.naming_lines(table), single_threaded_blas():
                results = self._results(table, matrix)
            seen.add(matrix)
            n_novel += sum(int((one > NOVEL).sum()) for one in results if one.name == "novelty")
            decisions += count_decisions(results)
            yield table.cells, results

        sum_up(decisions)
        _remark_on_novelty(n_novel, seen.n_rows)
        warn(*seen.notices())
        if fitted.follow_up:
            chances = np.concatenate(self.beyond_follow_up)
            warn(*fitted.follow_up.notices_of_mean(chances, fitted.targets.names))
        if has_stated_priors:
            warn(*doubt_priors(fitted, seen))

    def _typical(self, path: str) -> FloatArray:
        rows = self.fitted.read(files.read_inputs(self.fitted, path, self.flags.reading).frame)
        if len(rows) > _MOST_BACKGROUND_ROWS:
            note(f"Contributions are measured from {_MOST_BACKGROUND_ROWS} random rows of {path}.")
        return rows[some_rows(len(rows), _MOST_BACKGROUND_ROWS)]

    def _batches(self) -> Iterable[tuple[Table, FloatArray]]:
        """Each batch of the table, and its inputs as the model reads them."""
        fitted, flags, remarks = self.fitted, self.flags, set[Notice]()
        kinds: Any = {name: "numeric" for own in self.conditions.values() for name in own}
        kinds |= dict.fromkeys(self.groups, "category")
        terms = fitted.schema, fitted.conventions, kinds
        for table in batches_for_model(flags.table, flags.reading, *terms):
            files.pass_on_remarks(table, remarks)
            yield table, fitted.read(inputs_of(fitted, table))

    def _results(self, table: Table, matrix: FloatArray) -> list[pl.Series]:
        fitted, n_rows, given = self.fitted, len(matrix), {}
        for role, names in self.conditions.items():
            given[role] = _named(table, names, argument(role).command).to_numpy()
        # These are checked here, while the rows still have their places in the batch.
        given = read_fields(given, np.ones((n_rows, len(fitted.targets.names)), bool))
        groups = _named(table, self.groups, "--group, or add it with empty cells")
        numbers = fitted.number_groups(groups, n_rows) if self.groups else {}
        model, wider = fitted.in_groups(matrix, numbers)
        describe = self._classes if fitted.is_classifier else self._numbers

        def predict(rows: slice) -> Columns:
            novelty = pl.Series("novelty", fitted.novelty.score(matrix[rows]))
            return describe(model, wider[rows], novelty, **{k: v[rows] for k, v in given.items()})

        results = _in_chunks(predict, n_rows, _CHUNK_ROWS, _MOST_THREADS)
        if self.background is not None:
            contribute = partial(self._contributions, matrix, self.background)
            results += _in_chunks(contribute, n_rows, _EXPLAINED_AT_ONCE, 1)
        return results

    def _numbers(
        self, model: FittedModel, rows: FloatArray, novelty: pl.Series, **conditions: Any
    ) -> Columns:
        flags, names = self.flags, model.targets.names
        belief = model.numbers(rows, x_std=flags.x_std, **conditions)
        figures = {one: getattr(belief, one) for one in ("mean", "std", "noise_std", "model_std")}
        quantiles = belief.quantile([*interval_levels(flags.level), *flags.quantiles])
        suffixes = ["lower", "upper", *(f"q{level:.15g}" for level in flags.quantiles)]
        figures |= dict(zip(suffixes, quantiles, strict=True))
        figures |= {f"above_{limit:.15g}": belief.survival(limit) for limit in flags.above}
        figures |= {f"below_{limit:.15g}": belief._cdf_interval(limit)[0] for limit in flags.below}
        if flags.survival:
            times, *curves = belief.survival_curves(flags.survival, flags.level)
            for at, time in enumerate(times):
                for end, curve in zip(_ENDS, curves, strict=True):
                    figures[f"survival_{time:.15g}{end}"] = curve[:, at]
        if model.follow_up:
            figures["beyond_follow_up"] = chances = model.follow_up.chance_beyond(belief)
            self.beyond_follow_up.append(chances)
        for index, target in enumerate(names):
            for suffix, values in figures.items():
                yield pl.Series(f"{target}_{suffix}", values.reshape(-1, len(names))[:, index])
        if flags.within:
            ends = ({name: own[end] for name, own in flags.within.items()} for end in (0, 1))
            yield pl.Series("p_within", belief.probability(*ends))
        yield novelty

    def _classes(
        self, model: FittedModel, rows: FloatArray, novelty: pl.Series, **_: Any
    ) -> Columns:
        flags, policy = self.flags, self.policy
        belief = model.probabilities(rows, policy.priors, x_std=flags.x_std)
        # polars would write True as true.
        labels = [str(label) if isinstance(label, bool) else label for label in policy.classes]
        predicted = pl.Series(f"{model.targets.names[0]}_predicted", labels)
        yield predicted.gather(belief.proba.argmax(axis=1))
        for label, chances in zip(labels, belief.proba.T, strict=True):
            yield pl.Series(f"p_{label}", chances)
        yield novelty
        if flags.refer_below is not None:
            decision, agreement = policy.decide(belief.proba), belief.agreement(policy.loss)
            decision = rejecting(decision, agreement < flags.refer_below, policy.reject_loss)
            yield from (*decision_columns(decision), pl.Series("agreement", agreement))
        elif policy.is_given:
            yield from decision_columns(policy.decide(belief.proba))
        if self.has_level:
            lower, upper = belief.interval(flags.level)
            for at, label in enumerate(labels):
                yield pl.Series(f"p_{label}_lower", lower[:, at])
                yield pl.Series(f"p_{label}_upper", upper[:, at])

    def _contributions(self, matrix: FloatArray, background: FloatArray, rows: slice) -> Columns:
        fitted, prefixes = self.fitted, output_names(self.fitted)
        found = explain(fitted, matrix[rows], background, n_jobs=-1)
        shape = (*matrix[rows].shape, len(prefixes))
        parts = [part.reshape(shape) for part in (found.values, *found.interval(self.flags.level))]
        first = int(len(fitted.targets.classes) == 2)  # The other class's are the negatives.
        for output, prefix in enumerate(prefixes[first:], first):
            yield pl.Series(f"{prefix}_base", found.base_values.reshape(shape[0], -1)[:, output])
            for index in np.flatnonzero(fitted.schema.is_used):
                for end, part in zip(_ENDS, parts, strict=True):
                    name = f"{prefix}_from_{fitted.schema.names[index]}{end}"
                    yield pl.Series(name, part[:, index, output])


def _named(table: Table, names: Sequence[str], remedy: str) -> pl.DataFrame:
    """The columns that a flag names. Several targets may name the same one."""
    for absent in set(names) - set(table.frame.columns):
        raise CredenetError(f"{table.lacks(absent)} Name it with {remedy}.")
    return append_columns(pl.DataFrame(), map(table.frame.get_column, names))


def _in_chunks(
    compute: Callable[[slice], Columns], n_rows: int, size: int, most_threads: int
) -> list[pl.Series]:
    chunks = [slice(first, first + size) for first in range(0, n_rows, size)]
    parallel = Parallel(min(len(chunks), cpu_count(), most_threads), require="sharedmem")
    parts = parallel(map(delayed(lambda rows: list(compute(rows))), chunks))
    return [pl.concat(column, rechunk=True) for column in zip(*parts, strict=True)]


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
