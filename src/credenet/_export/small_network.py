"""A small tanh network, and the optimiser that fits it closely to a function without noise.

The optimiser is SOAP (Vyas and others 2024): Adam, in the eigenvectors of the gradients' own
second moments on each side of a layer. Those undo the strong correlations between inputs that
leave plain Adam several times further from the function after as many steps.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from credenet._arrays import FloatArray, IntArray

_BATCH_ROWS = 512
_MOMENTUM, _MEMORY = 0.95, 0.99
_STEPS_PER_BASIS = 40


def _activations(layers: Sequence[FloatArray], inputs: FloatArray) -> list[FloatArray]:
    """The inputs, (inputs, rows), and each layer's values. A layer's first column is its bias."""
    values = [inputs]
    for layer in layers:
        sums = layer[:, :1] + layer[:, 1:] @ values[-1]
        values.append(sums if layer is layers[-1] else np.tanh(sums))
    return values


def fit_network(
    inputs: FloatArray,
    widths: Sequence[int],
    slopes: Callable[[FloatArray, IntArray], FloatArray],
    n_steps: int,
) -> list[FloatArray]:
    """Layers of these ``widths``. ``slopes(outputs, rows)`` is the gradient of the rows' loss."""
    rng = np.random.default_rng(0)
    center = inputs.mean(axis=1, keepdims=True)
    by_row = np.ascontiguousarray((inputs - center).T, np.float32)
    layers: list[FloatArray] = [
        rng.normal(0, 0.5 / n_in**0.5, (n_out, n_in + 1)).astype(np.float32)
        for n_in, n_out in pairwise([len(inputs), *widths])
    ]
    optimisers = [_Soap(*layer.shape) for layer in layers]
    for step in range(n_steps):
        rows = rng.integers(len(by_row), size=_BATCH_ROWS)
        *sources, outputs = _activations(layers, by_row[rows].T)
        delta: FloatArray = slopes(outputs, rows).astype(np.float32)
        rate = min((step + 1) / 20, 1 - step / n_steps) / n_steps**0.5
        for at in reversed(range(len(layers))):
            gradient = np.column_stack([delta.sum(axis=1), delta @ sources[at].T])
            if at:
                delta = layers[at][:, 1:].T @ delta * (1 - sources[at] ** 2)
            layers[at] -= rate * optimisers[at].direction(gradient, step)
    layers = [layer.astype(float) for layer in layers]
    layers[0][:, :1] -= layers[0][:, 1:] @ center
    return layers


class _Soap:
    """What the optimiser remembers of one layer's gradients."""

    def __init__(self, n_out: int, n_in: int) -> None:
        self.mean, self.square = np.zeros((2, n_out, n_in), np.float32)
        self.moments = [np.zeros((n, n), np.float32) for n in (n_out, n_in)]
        self.bases = [np.eye(n, dtype=np.float32) for n in (n_out, n_in)]

    def direction(self, gradient: FloatArray, step: int) -> FloatArray:
        for moment, side in zip(self.moments, (gradient, gradient.T), strict=True):
            moment += (1 - _MEMORY) * (side @ side.T - moment)
        if step % _STEPS_PER_BASIS == 1:
            old = self.bases
            self.bases = [np.linalg.eigh(moment)[1] for moment in self.moments]
            before, after = ((new.T @ one) ** 2 for new, one in zip(self.bases, old, strict=True))
            self.square = before @ self.square @ after.T
        left, right = self.bases
        self.mean += (1 - _MOMENTUM) * (gradient - self.mean)
        self.square += (1 - _MEMORY) * ((left.T @ gradient @ right) ** 2 - self.square)
        spread = np.sqrt(self.square / (1 - _MEMORY ** (step + 1)))
        # The floor keeps rounding errors from moving weights that no row depends on.
        steps = left.T @ self.mean @ right / (spread + 1e-5 * spread.max() + 1e-30)
        return np.asarray(left @ steps @ right.T)
