"""Check what users pass to the methods of a predictive distribution."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import FloatArray, floats
from credenet._errors import CredenetError
from credenet._io.names import resolve_keys
from credenet._tracing import is_traced


def read_targets(y: ArrayLike, n_rows: int, n_targets: int, name: str = "y") -> FloatArray:
    """Return ``y`` with shape (rows, targets). One number, or one row of them, serves all rows."""
    if is_traced(y):
        return floats(y)
    values = _numbers(y, name)
    accepted: list[tuple[int, ...]] = [(), (n_rows, n_targets)]
    if n_targets == 1:
        accepted.append((n_rows,))
    else:
        accepted += [(1, n_targets), (n_targets,)] if n_rows == 1 else [(1, n_targets)]
    if values.shape not in accepted:
        wanted = f"({n_rows},)" if n_targets == 1 else f"({n_rows}, {n_targets})"
        raise CredenetError(
            f"{name} has shape {values.shape}, but the prediction has shape {wanted}. "
            "Pass one value for each of its entries, or a single number for all of them."
        )
    return np.broadcast_to(
        values.reshape(-1, min(values.size, n_targets) or 1), (n_rows, n_targets)
    )


def read_limits(given: Any, open_end: float, names: Sequence[str], n_rows: int) -> FloatArray:
    """Return one end of a specification with shape (rows, targets). A gap leaves it open."""
    # A pandas series or frame that is labelled by the targets goes by name, as a mapping does.
    if isinstance(given, Mapping) or (hasattr(given, "keys") and {*given.keys()} <= {*names}):
        limits: FloatArray = np.full((n_rows, len(names)), np.nan)
        named = {key if key or len(names) > 1 else 0: own for key, own in given.items()}
        for at, own in resolve_keys(named, names).items():
            limits[:, [at]] = read_limits(own, np.nan, [names[at]], n_rows)
    else:
        limits = _numbers(np.nan if given is None else given, "A limit")
        if limits.shape == (len(names),):
            limits = np.tile(limits, (n_rows, 1))
        limits = read_targets(limits, n_rows, len(names), "A limit")
    return np.where(np.isnan(limits), open_end, limits)


def read_times(times: ArrayLike) -> FloatArray:
    values = np.atleast_1d(_numbers(times, "times"))
    if values.ndim > 1 or not values.size or not np.isfinite(values).all():
        raise CredenetError("times must be a flat list of finite numbers, such as [30, 90, 365].")
    return values


def read_levels(levels: ArrayLike) -> FloatArray:
    """Return one probability or a list of them as an array, all strictly between 0 and 1."""
    values = _numbers(levels, "A level")
    if values.ndim > 1:
        raise CredenetError(f"Pass one level or a flat list of them, not shape {values.shape}.")
    outside = values[~((values > 0) & (values < 1))]
    if outside.size:
        raise CredenetError(
            f"A level must lie strictly between 0 and 1, but got {outside[0]:g}. Write 90% as 0.9."
        )
    return values


def interval_levels(level: float) -> FloatArray:
    """The two quantile levels that bound a central interval."""
    value = read_levels(level)
    if value.ndim:
        raise CredenetError("An interval has one level, such as 0.9. Ask for each in turn.")
    return np.array([(1 - value) / 2, min((1 + value) / 2, np.nextafter(1, 0))])


def _numbers(given: ArrayLike, name: str) -> FloatArray:
    try:
        values = np.asarray(given)
        # NumPy would quietly turn text, dates and complex numbers into floats.
        if given is not None and values.dtype.kind in "biuf":
            return values.astype(float)
        if given is not None and values.dtype.kind == "O":
            # pandas.NA has no float value, and pandas need not be installed.
            cells = [None if type(cell).__name__ == "NAType" else cell for cell in values.flat]
            return np.array(cells, dtype=float).reshape(values.shape)
    except (TypeError, ValueError) as error:
        raise CredenetError(f"{name} must be numeric, with NaN for a gap: {error}") from error
    raise CredenetError(f"{name} must be numeric. Convert it to numbers first.")
