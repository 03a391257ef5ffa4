"""What all array code shares: names for kinds of array, chunks, and a limit on BLAS's threads."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]

# Code that is also traced, for machine code or an export, takes stand-ins for arrays too.
Array: TypeAlias = Any


def floats(array: Array) -> FloatArray:
    """Tell the type checker what an array is. Unlike ``np.asarray``, it lets an export trace it."""
    return cast(FloatArray, array)


def chunks(n_items: int, size: int) -> Iterator[slice]:
    """Consecutive ranges of at most ``size`` items."""
    return (slice(first, min(first + size, n_items)) for first in range(0, n_items, size))


# Finding the loaded libraries takes longer than predicting a row does.
_thread_pools = functools.cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The matrices are too small to gain from threads, and a split sum rounds differently."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def in_opposite_pairs(points: FloatArray) -> FloatArray:
    """Each point along the first axis and then its negative, so that their mean is exactly zero."""
    return np.stack([points, -points], axis=1).reshape(2 * len(points), *points.shape[1:])


def in_order_of(names: Sequence[str], given: Any, y: Any = None) -> Any:
    """Put a column for each target in the order of their ``names``.

    A frame goes by its own names, if it has those, and anything else by those of its ``y``.
    """
    for frame in (given, y):
        own = [*map(str, getattr(frame, "columns", ()))]
        if len(own) > 1 and sorted(own) == sorted(names) and np.shape(given)[1:] == (len(own),):
            return np.asarray(given)[:, [*map(own.index, names)]]
    return given
