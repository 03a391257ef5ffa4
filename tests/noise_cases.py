"""Every noise model, with its distribution stated again in SciPy's terms."""

import numpy as np
from scipy import special, stats

from credenet._model.likelihoods import FixedGaussian
from credenet._model.likelihoods.binomial import Binomial
from credenet._model.likelihoods.count import Count
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.likelihoods.mixture import Mixture
from credenet._model.likelihoods.positive import Positive
from credenet._model.likelihoods.skewed import _EXPONENTIAL, Skewed
from credenet._model.likelihoods.student import Student
from credenet._model.likelihoods.zero_inflated import ZeroInflated

FLOOR = np.array([[1e-4], [0.2]])
NOISE_MODELS = {
    "constant": Gaussian(FLOOR, varies=False),
    "varying": Gaussian(FLOOR, varies=True),
    "fixed": FixedGaussian(np.array([[0.3], [2.0]])),
    "student": Student(FLOOR),
    "skewed": Skewed(FLOOR),
    "mixture": Mixture(FLOOR),
    "positive": Positive(np.array([[0.0], [0.1]]), spread=np.array([[0.5], [1.0]])),
    "count": Count(typical=np.array([[2.0], [40.0]]), spread=np.array([[0.8], [0.4]])),
    "zero_inflated": ZeroInflated(np.array([[2.0], [20.0]]), spread=np.array([[0.8], [0.4]])),
    "binomial": Binomial(np.array([[-2.0], [0.5]]), np.array([[0.8], [1.5]]), np.array([[30.0]])),
}
COUNTS = [name for name, model in NOISE_MODELS.items() if model.is_discrete]


def taking(field):
    return [name for name, model in NOISE_MODELS.items() if field in model.takes]


def random_outputs(likelihood, rng, shape, size=0.5):
    """Outputs (parameters, *shape), with the constant parameters repeated along the rows."""
    outputs = size * rng.normal(size=(len(likelihood.parameters), *shape))
    for output, parameter in zip(outputs, likelihood.parameters, strict=True):
        output += parameter.start
        if not parameter.varies:
            output[...] = output[..., :1]
    return outputs


def scipy_parts(model, outputs):
    """A SciPy distribution and its weights, which broadcast to (parts, ..., targets, rows)."""
    first, second = outputs[:1], outputs[1:2]
    match model:
        case FixedGaussian():
            return stats.norm(first, model.noise_std), 1.0
        case Gaussian():
            return stats.norm(first, np.hypot(model.floor, np.exp(second))), 1.0
        case Student():
            freedom = 2.1 + 197.9 * special.expit(outputs[2:] + special.logit(5.9 / 197.9))
            return stats.t(freedom, first, np.hypot(model.floor, np.exp(second))), 1.0
        case Skewed():
            core = scipy_parts(Student(model.floor), outputs[[0, 1, 4]])[0]
            freedom, _, scale = core.args
            share, skew = special.expit(outputs[3:4]), 2 * outputs[2] / np.hypot(2, outputs[2])
            weights, means, variances = np.transpose(_EXPONENTIAL).reshape(3, 3, *[1] * skew.ndim)
            parts = stats.t(
                np.concatenate([freedom, *[1e9 + 0 * freedom] * 3]),
                np.concatenate([first, first + skew * means]),
                np.concatenate([scale, np.sqrt(scale**2 + skew**2 * variances)]),
            )
            return parts, np.concatenate([1 - share, share * weights])
        case Mixture():
            locations, scales, logits = np.split(outputs, 3)
            normal = stats.norm(locations, np.hypot(model.floor, np.exp(scales)))
            return normal, special.softmax(logits, axis=0)
        case Positive():
            median = np.exp(model.spread * first)
            variance = model.spread**2 * (np.exp(2 * second) + 1e-8) + (model.floor / median) ** 2
            return stats.lognorm((1 / variance + 1 / 2.5**2) ** -0.5, scale=median), 1.0
        case Binomial():
            chance, usual = (
                special.expit(model.center + model.spread * first),
                special.expit(model.center),
            )
            size = 1e-3 + 1 / (usual * (1 - usual) * (model.spread * np.exp(second)) ** 2 + 1e-10)
            counts = stats.betabinom(model.trials, size * chance, size * (1 - chance))
            counts.pdf = counts.pmf
            # SciPy's own sum one element at a time, and subtract from one.
            values = np.arange(model.trials.max() + 1).reshape(-1, *[1] * first.ndim)
            mass = counts.pmf(values)
            counts.cdf = lambda x: np.sum(mass * (values <= x), axis=0)
            counts.sf = lambda x: np.sum(mass * (values > x), axis=0)
            return counts, 1.0
        case ZeroInflated():
            share = special.expit(second)
            mean = model.typical * np.exp(model.spread * first) / (1 - share)
            size = 1e-3 + 1 / ((model.spread * np.exp(outputs[2:])) ** 2 + 1e-10)
            counts = stats.nbinom(size, size / (size + np.concatenate([mean, 0 * mean])))
            counts.pdf = counts.pmf
            return counts, np.concatenate([1 - share, share])
        case Count():
            mean = model.typical * np.exp(model.spread * first)
            size = 1e-3 + 1 / ((model.spread * np.exp(second)) ** 2 + 1e-10)
            counts = stats.nbinom(size, size / (size + mean))
            counts.pdf = counts.pmf
            return counts, 1.0


def scipy_value(model, outputs, method, *arguments):
    """Each member's own pdf, cdf, sf, mean or moment, of shape (..., targets, rows)."""
    parts, weights = scipy_parts(model, outputs)
    return np.sum(weights * getattr(parts, method)(*arguments), axis=0)
