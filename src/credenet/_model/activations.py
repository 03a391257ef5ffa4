"""Hidden-unit nonlinearities. Each returns its value and its slope, which share most work."""

from collections.abc import Callable

import numpy as np

from credenet._arrays import Array

Activation = Callable[[Array], tuple[Array, Array]]


def _tanh(drive: Array) -> tuple[Array, Array]:
    value = np.tanh(drive)
    return value, 1 - value * value


def _logistic(drive: Array) -> tuple[Array, Array]:
    # Through tanh, which cannot overflow as exp can.
    value = 0.5 + 0.5 * np.tanh(0.5 * drive)
    return value, value * (1 - value)


def _silu(drive: Array) -> tuple[Array, Array]:
    gate, _ = _logistic(drive)
    value = drive * gate
    return value, gate + value * (1 - gate)


def _relu(drive: Array) -> tuple[Array, Array]:
    slope = (drive > 0).astype(drive.dtype)
    return drive * slope, slope


def _silu_without_slope(drive: Array) -> tuple[Array, None]:
    # In double precision NumPy's exp is far quicker than its tanh. An overflow gives the right 0.
    with np.errstate(over="ignore"):
        return drive / (1 + np.exp(-drive)), None


ACTIVATIONS: dict[str, Activation] = {
    "tanh": _tanh,
    "logistic": _logistic,
    "silu": _silu,
    "relu": _relu,
}
VALUES_ONLY: dict[str, Activation] = {
    **ACTIVATIONS,
    "silu": _silu_without_slope,
    "cos": lambda drive: (np.cos(drive), None),
}
"""For predictions, which need no slopes. Only older files have units that are cosines."""
