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

from credenet._arrays import Array, FloatArray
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
        cosines, sines = self._waves(inputs)
        readouts = np.split(self.readout, 2, axis=1)
        by_cosine, by_sine = ((one * self._drawn[1]).astype(inputs.dtype) for one in readouts)
        return by_cosine @ cosines.astype(inputs.dtype) + by_sine @ sines.astype(inputs.dtype)

    def units(self, inputs: Array) -> Array:
        """What the readout reads. The products of two rows' units add up to their kernel."""
        units = np.concatenate(self._waves(inputs), dtype=inputs.dtype)
        units *= np.tile(self._drawn[1], 2)[:, None].astype(inputs.dtype)
        return units

    def _waves(self, inputs: Array) -> tuple[Array, Array]:
        angles = self._drawn[0].astype(inputs.dtype, copy=False) @ inputs[: len(self.scales)]
        angles = angles.astype(np.float32)  # NumPy's cosine is then ten times as quick.
        return np.cos(angles), np.sin(angles)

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
