"""Averaging a network's outputs over something unknown, such as a new group's effect.

A handful of variants would make a lumpy density wherever the noise is small. So a number's
variants are replaced by one distribution of the same family, with their mean and their variance.
"""

import numpy as np
from scipy import special

from credenet._arrays import BoolArray, FloatArray
from credenet._model.likelihoods import Likelihood, NoiseModel


def has_role(likelihood: Likelihood, role: str) -> BoolArray:
    return np.array([parameter.role == role for parameter in likelihood.parameters])


def pool(likelihood: Likelihood, variants: FloatArray) -> FloatArray:
    """From outputs of shape (parameters, variants, ...) to outputs of shape (parameters, ...)."""
    pooled: FloatArray = variants.mean(axis=1)
    if not isinstance(likelihood, NoiseModel) or variants.shape[1] == 1:
        return pooled
    is_scale = has_role(likelihood, "scale")  # These are log standard deviations.
    pooled[is_scale] = special.logsumexp(2 * variants[is_scale], 1, b=1 / variants.shape[1]) / 2
    variance = variants[has_role(likelihood, "location")].var(axis=1).mean(axis=0)
    return likelihood.widened(pooled, variance)


def normal_points(n_points: int, n_dimensions: int) -> FloatArray:
    """A Latin hypercube of standard normal points, (points, dimensions), alike in every call."""
    # NumPy promises never to change this generator, on which saved models' answers then rest.
    ranks = np.random.RandomState(0).random_sample((n_points, n_dimensions)).argsort(axis=0)
    points = special.ndtri((ranks + 0.5) / n_points)
    return np.asarray(points / (points[:, :1].std() or 1.0))


def member_variances(noise_model: NoiseModel, outputs: FloatArray) -> FloatArray:
    """The variance of the target under each set of outputs, of shape (..., targets, rows)."""
    components, weights = noise_model.components(outputs)
    means, variances = components.moments()
    deviations = means - np.sum(weights * means, axis=0)
    return np.asarray(np.sum(weights * (variances + deviations**2), axis=0))
