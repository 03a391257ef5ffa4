"""The rows of a table that can be scored, with their true values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from credenet._arrays import FloatArray, IntArray
from credenet._data.targets import MOST_CLASSES, read_weights
from credenet._errors import CredenetError
from credenet._io.names import quote_all
from credenet._io.numbers import is_gap
from credenet._io.sources import as_labels
from credenet.decision._labels import find_label


class Labelled(NamedTuple):
    """``truth``, of shape (rows, targets), holds numbers, or positions among the ``classes``."""

    X: pl.DataFrame
    truth: FloatArray
    weights: FloatArray
    names: tuple[str, ...]
    classes: tuple[Any, ...]
    n_unlabelled: int

    def take(self, rows: IntArray) -> "Labelled":
        return self._replace(X=self.X[rows], truth=self.truth[rows], weights=self.weights[rows])

    def without(self, rows: IntArray) -> tuple[pl.DataFrame, np.ndarray, FloatArray]:
        """The other rows, as the ``X``, ``y`` and weights of a fit."""
        rest = self.take(np.delete(np.arange(len(self.truth)), rows))
        if not self.classes:
            return rest.X, rest.truth, rest.weights
        labels = np.array(self.classes, dtype=object)[rest.truth[:, 0].astype(int)]
        return rest.X, labels, rest.weights


def read_labelled(
    X: pl.DataFrame,
    y: pl.DataFrame,
    weights: FloatArray | None,
    is_class: bool,
    known_classes: Sequence[Any] = (),
) -> Labelled:
    """Keep the rows that have a target and a weight. New classes follow the known ones."""
    classes: list[Any] = []
    if is_class:
        truth, classes = _positions(y.to_series(), list(known_classes))
    else:
        truth = y.cast(pl.Float64).to_numpy()
    weights = read_weights(weights, len(truth))
    is_labelled = ~np.isnan(truth).all(axis=1)
    kept = np.flatnonzero(is_labelled & (weights > 0))
    if not len(kept):
        raise CredenetError(
            f"No row has a value of {quote_all(y.columns)}, so there is nothing to score. Give "
            "rows whose true values are known."
        )
    rows = Labelled(X, truth, weights, tuple(y.columns), tuple(classes), int((~is_labelled).sum()))
    return rows.take(kept)


def _positions(column: pl.Series, known: list[Any]) -> tuple[FloatArray, list[Any]]:
    """Match labels to classes, however another file has come to spell them."""
    labels = column.drop_nulls().unique().sort()
    if len(labels) > 2 * MOST_CLASSES:
        raise CredenetError(
            f"The target has {len(labels):,} different values, which cannot be classes. Check "
            "that it is the right column."
        )
    spellings = as_labels(pl.Series([str(label) for label in known], dtype=pl.String)).to_list()
    classes, positions = list(known), {}
    for label, spelling, is_blank in zip(
        labels, as_labels(labels), is_gap(labels.cast(pl.String)), strict=True
    ):
        position = find_label(label, known)
        if position is None and spelling in spellings:
            position = spellings.index(spelling)
        if position is None and not (known and is_blank):
            position = len(classes)
            classes.append(label)
        positions[label] = position
    if known and not any(position in range(len(known)) for position in positions.values()):
        raise CredenetError(
            f"No row has one of the model's classes, {quote_all(known)}: the target holds "
            f"{quote_all(labels.to_list()) or 'nothing'}. Spell the labels as in training."
        )
    return np.array([positions.get(label) for label in column], dtype=float)[:, None], classes
