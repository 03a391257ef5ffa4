"""Averaging a network's outputs over something unknown, such as a new group's effects.

A handful of variants would make a lumpy density wherever the noise is small. So a number's
variants are replaced by one distribution of the same family, with their mean and their variance.
"""

import functools
import math

import numpy as np
from scipy import linalg, special

from credenet._arrays import Array, BoolArray, FloatArray, floats, in_opposite_pairs
from credenet._model.likelihoods import Likelihood, NoiseModel


def has_role(likelihood: Likelihood, role: str) -> BoolArray:
    return np.array([parameter.role == role for parameter in likelihood.parameters])


def role_mask(likelihood: Likelihood, role: str, outputs: FloatArray) -> BoolArray:
    """`has_role`, shaped to broadcast against ``outputs``."""
    return has_role(likelihood, role).reshape(-1, *[1] * (outputs.ndim - 1))


def can_widen(likelihood: Likelihood) -> bool:
    """Whether `widened` has any effect. It has none on noise of a given size."""
    return not likelihood.is_numeric or bool(has_role(likelihood, "scale").any())


def averaged(likelihood: Likelihood, variants: FloatArray) -> FloatArray:
    """From outputs of shape (parameters, variants, ...) to their mean, with the mean noise."""
    largest = variants.max(axis=1)  # The scale outputs are log standard deviations.
    scales = largest + np.log(np.exp(2 * (variants - largest[:, None])).mean(axis=1)) / 2
    return floats(np.where(role_mask(likelihood, "scale", scales), scales, variants.mean(axis=1)))


def pool(likelihood: Likelihood, variants: FloatArray) -> FloatArray:
    """The same, widened by the scatter of the locations."""
    variance = variants[has_role(likelihood, "location")].var(axis=1).mean(axis=0)
    return likelihood.widened(averaged(likelihood, variants), variance)


def over_points(values: FloatArray, n_points: int) -> Array:
    """Average each run of ``n_points`` along the first axis: one function's scattered inputs."""
    if n_points == 1:
        return values
    return values.reshape(len(values) // n_points, n_points, *values.shape[1:]).mean(axis=1)


def normal_points(n_points: int, n_dimensions: int) -> FloatArray:
    """A Latin hypercube of standard normal points, (points, dimensions), alike in every call."""
    # NumPy promises never to change this generator, on which saved models' answers then rest.
    ranks = np.random.RandomState(0).random_sample((n_points, n_dimensions)).argsort(axis=0)
    points = special.ndtri((ranks + 0.5) / n_points)
    return np.asarray(points / (points[:, :1].std() or 1.0))


@functools.lru_cache(maxsize=16)
def sobol_levels(n_points: int, n_dimensions: int, *, scramble: bool) -> FloatArray:
    """Points that fill the unit cube evenly, (points, dimensions), alike in every call."""
    from scipy.stats import qmc  # Slow to import, and most predictions have no use for it.

    n_cells = 2 ** math.ceil(math.log2(n_points))
    cube = qmc.Sobol(n_dimensions, scramble=scramble, rng=0).random(n_cells)[:n_points]
    # The plain sequence starts in a corner, so every point goes to the middle of its cell.
    return floats((np.floor(cube * n_cells) + 0.5) / n_cells)


def mirrored_points(n_blocks: int, n_each: int, n_dimensions: int, *, scramble: bool) -> FloatArray:
    """Evenly spread standard normal points, of shape (blocks, points, dimensions).

    Each block holds mirrored pairs, so that a straight line averages out exactly within it.
    """
    levels = sobol_levels(n_blocks * n_each // 2, n_dimensions, scramble=scramble)
    if n_dimensions == 1:
        levels = levels / 2  # Mirroring supplies the other half, which would only repeat this one.
    half = special.ndtri(levels).reshape(n_blocks, -1, n_dimensions)
    half /= np.sqrt(np.mean(half**2, axis=(0, 1)))  # Makes up for the tails that are cut off.
    return np.concatenate([half, -half], axis=1)


def balanced_points(n_points: int, n_dimensions: int) -> FloatArray:
    """Points in opposite pairs, of unit covariance: exactly if they are enough, else on average."""
    normals = np.random.default_rng(0).standard_normal((n_points // 2, n_dimensions))
    half = linalg.polar(normals)[0] * np.sqrt(max(normals.shape))
    return in_opposite_pairs(half)


def member_locations(likelihood: Likelihood, outputs: FloatArray) -> Array:
    """The location outputs, or the mean of a mixture, whose components have no fixed order."""
    if (noise := likelihood.plain) is None or not likelihood.is_multimodal:
        return outputs[has_role(likelihood, "location")]
    return noise.expectations(outputs)[None]


def mixed_moments(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """The mean and the variance of a weighted sum of distributions, along the first axis."""
    mean = np.sum(weights * means, axis=0)
    return mean, np.sum(weights * (variances + (means - mean) ** 2), axis=0)


def member_variances(noise_model: NoiseModel, outputs: FloatArray) -> Array:
    """The variance of the target under each set of outputs, of shape (..., targets, rows)."""
    components, weights = noise_model.components(outputs)
    return mixed_moments(weights, *components.latent_moments())[1]


def added_variance(noise: NoiseModel, before: FloatArray, after: FloatArray) -> Array:
    """What widening the outputs has added to the target's own variance."""
    return np.maximum(member_variances(noise, after) - member_variances(noise, before), 0.0)


def smoothed(noise_model: NoiseModel, outputs: FloatArray, share: float) -> tuple[Array, Array]:
    """Trade a share of the variance between members for width in each, and say how much that is.

    With next to no noise, a few hundred members would be as many spikes with nothing in between.
    This is a kernel density estimate that keeps the mean and the variance (West 1993).
    """
    means = member_locations(noise_model, outputs)[0]
    pull = (1 - np.sqrt(1 - share)) * (means - means.mean(axis=0))
    drawn_in = outputs - role_mask(noise_model, "location", outputs) * pull
    widened = noise_model.widened(drawn_in, share * means.var(axis=0))
    return widened, added_variance(noise_model, outputs, widened)
