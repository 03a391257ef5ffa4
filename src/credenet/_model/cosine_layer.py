"""One very wide layer of fixed random units, which stands for a Gaussian process (Neal 1996).

Over random frequencies w, the mean of ``cos(w x) cos(w x') + sin(w x) sin(w x')`` is the Fourier
transform of the distribution of w (Rahimi and Recht 2007). Student frequencies give the smooth
Matérn 5/2 kernel, and normal ones the Gaussian kernel. On a column's ramps, whose squared distance
is the distance in rank, that becomes the Laplace kernel, whose functions are jagged.

Unlike a kernel machine, the layer holds no training row: only a seed and its output weights.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from credenet._arrays import Array, FloatArray, chunks
from credenet._data.inputs import Inputs
from credenet._records import record


@record("cosine_layer")
@dataclass(frozen=True)
class CosineLayer:
    """Turns inputs into a few scores, which small linear networks then read.

    Attributes
    ----------
    scales : array of shape (inputs,)
        One over each input's length scale. Surplus inputs are not read.
    readout : array of shape (scores, units)
    """

    scales: FloatArray
    is_matern: bool
    seed: int
    readout: FloatArray

    def __post_init__(self) -> None:
        if self.scales.ndim != 1 or self.readout.ndim != 2 or self.readout.shape[1] % 2:
            raise ValueError("the readout does not fit the layer")

    def __call__(self, inputs: Array) -> Array:
        readout = self.readout.astype(inputs.dtype, copy=False)
        if not isinstance(inputs, Inputs):
            return readout @ self.units(inputs)
        # With so many units, a dense product beats the look-ups, a cacheful of rows at a time.
        parts = map(inputs.take, chunks(inputs.shape[1], 128))
        return np.hstack([readout @ self.units(part.toarray()) for part in parts])

    def units(self, inputs: Array) -> Array:
        """What the readout reads. The products of two rows' units add up to their kernel."""
        frequencies, amplitudes = (one.astype(inputs.dtype, copy=False) for one in self._drawn)
        angles = frequencies @ inputs[: len(self.scales)]
        angles = angles.astype(np.float32, copy=False)  # NumPy's cosine is then ten times as quick.
        return np.concatenate([wave(angles) * amplitudes[:, None] for wave in (np.cos, np.sin)])

    @cached_property
    def _drawn(self) -> tuple[FloatArray, FloatArray]:
        """The frequencies and the amplitudes."""
        # NumPy promises never to change this generator, on which saved models' answers then rest.
        rng, n_pairs = np.random.RandomState(self.seed), self.readout.shape[1] // 2
        frequencies, shares = rng.standard_normal((n_pairs, len(self.scales))), np.ones(n_pairs)
        if self.is_matern:
            # That kernel is a Gamma mixture of Gaussian ones. Its rare high frequencies keep the
            # error bars open between close rows, so they are oversampled and weighted down.
            gammas = rng.gamma(0.6, 1 / 0.6, n_pairs) + 1e-6
            frequencies /= np.sqrt(gammas)[:, None]
            shares = (gammas * np.exp(-gammas)) ** (2.5 - 0.6)
        rounded = (frequencies * self.scales).astype(np.float32).astype(float)
        return rounded, np.sqrt(shares / shares.sum())
