"""The columns that `credenet predict` adds to a table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from joblib import Parallel, cpu_count, delayed

from credenet._arrays import FloatArray, single_threaded_blas
from credenet._cli.decisions import Decider
from credenet._cli.messages import note, warn
from credenet._estimators.progress import progress_bar
from credenet._fitted.distributions.arguments import interval_levels
from credenet._report.conclusions import NOVEL, are_too_many_novel
from credenet._wording import count

_CHUNK_ROWS = 2**13
# Each thread holds a chunk's working arrays, so this bounds the memory.
_MOST_THREADS = 8


def number_columns(
    model: Any, X: pl.DataFrame, level: float, quantiles: Sequence[float], limits: Sequence[float]
) -> list[pl.Series]:
    suffixes = ["mean", "std", "noise_std", "model_std", "lower", "upper"]
    suffixes += [f"q{quantile:.15g}" for quantile in quantiles]
    suffixes += [f"above_{limit:.15g}" for limit in limits]
    targets = model._fitted.targets.names

    def predict(rows: pl.DataFrame) -> FloatArray:
        belief = model.predict_distribution(rows)
        figures = [belief.mean, belief.std, belief.noise_std, belief.model_std]
        figures += list(belief.quantile([*interval_levels(level), *quantiles]))
        figures += [belief.survival(limit) for limit in limits]
        return np.stack(figures, axis=-1).reshape(len(rows), -1)

    names = [f"{target}_{suffix}" for target in targets for suffix in suffixes]
    values, novelty = _in_chunks(model, X, predict, len(names))
    return [*map(pl.Series, names, values), novelty]


def class_columns(model: Any, X: pl.DataFrame, decider: Decider) -> list[pl.Series]:
    values, novelty = _in_chunks(model, X, model.predict_proba, len(decider.classes))
    proba = decider.adjust(values.T, model.class_prior_)
    # polars would write True as true.
    labels = [str(label) if isinstance(label, bool) else label for label in decider.classes]
    predicted = pl.Series(f"{model._fitted.targets.names[0]}_predicted", labels)
    return [
        predicted.gather(proba.argmax(axis=1)),
        *(pl.Series(f"p_{label}", proba[:, index]) for index, label in enumerate(labels)),
        novelty,
        *(decider.columns(proba) if decider.flags.is_wanted else []),
    ]


def _in_chunks(
    model: Any, X: pl.DataFrame, predict: Callable[[pl.DataFrame], FloatArray], n_columns: int
) -> tuple[FloatArray, pl.Series]:
    """Fill an array of shape (columns, rows), and the novelty, a few rows at a time."""
    values, novelty = np.empty((n_columns, X.height)), np.empty(X.height)
    chunks = [slice(first, first + _CHUNK_ROWS) for first in range(0, X.height, _CHUNK_ROWS)]

    def fill(rows: slice) -> None:
        values[:, rows] = predict(X[rows]).T
        novelty[rows] = model.novelty(X[rows])

    n_threads = min(len(chunks), cpu_count(), _MOST_THREADS)
    parallel = Parallel(n_threads, require="sharedmem", return_as="generator")
    with progress_bar(len(chunks) > 1, "Predicting") as progress, single_threaded_blas():
        for _ in parallel(map(delayed(fill), chunks)):
            if progress is not None:
                progress(1 / len(chunks))
    _remark_on_novelty(novelty)
    return values, pl.Series("novelty", novelty)


def _remark_on_novelty(novelty: FloatArray) -> None:
    n_flagged = int(np.sum(novelty > NOVEL))
    if not n_flagged:
        return
    sentence = (
        f"{n_flagged:,} of {count(len(novelty), 'row')} {'is' if n_flagged == 1 else 'are'} unlike "
        f"the training data (novelty above {NOVEL}), and predictions there deserve less trust."
    )
    if are_too_many_novel(n_flagged, len(novelty)):
        warn(f"{sentence} Check for changed units, new categories or a new source.")
    else:
        note(f"{sentence} About 1 row in 100 is flagged by chance.")
