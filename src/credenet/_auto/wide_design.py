"""A third design, for tiny tables: one wide layer of cosines.

A few dozen rows cannot teach a deep network where its bends belong, while a wide layer has a bump
ready everywhere. So few rows also make refits cheap, and every estimate from one fit flatters a
network that passes through them all. The two are therefore stacked by true cross-validation.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from credenet._arrays import BoolArray, FloatArray
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._auto.stacking import stacking_share
from credenet._data.encoding import Encoding
from credenet._fitted.posteriors.sampled import Networks
from credenet._inference import wide_limit
from credenet._inference.wide_limit import NOISE, Observations
from credenet._model.likelihoods import Measured
from credenet._model.likelihoods.interface import FlooredNoise
from credenet._model.model import Model
from credenet._model.scaling import LEAST_FLOOR

_ROWS = range(8, 161)
# Each kept network has a weight for every pair of a unit and an input, for every target.
_MOST_INPUTS_TIMES_TARGETS = 60
_UNITS_PER_ROW, _FEWEST_UNITS, _MOST_UNITS = 5, 128, 512
_N_FOLDS = 4
_N_CHAINS, _N_DRAWS = 2, 24

# The means and standard deviations of the priors on the logarithms, for standardised data. Length
# scales grow as the root of the number of columns, as the distance between two rows does.
_LENGTH, _AMPLITUDE, _NOISE, _BLEND = (0.6, 1.5), (0.7, 1.5), (-2.5, 2.5), (1.0, 3.0)
_GAUSSIAN_TAIL = 8.0

Refit = Callable[[list[BoolArray]], FloatArray]
"""From masks of rows to the rival's log densities, (targets, rows), with each mask held out."""


def suits_wide_design(problem: Problem, encoding: Encoding, options: Options) -> bool:
    """Whether the table is tiny, the architecture left open, and normal noise a special case."""
    rows, likelihood = problem.rows, problem.likelihood
    noise = likelihood.noise if isinstance(likelihood, Measured) else likelihood
    return (
        (options.hidden_layer_sizes, options.activation, options.prior_precision) == (None,) * 3
        and options.ard
        and len(rows) in _ROWS
        and rows.groups is None
        and encoding.n_inputs * rows.y.shape[1] ** 2 <= _MOST_INPUTS_TIMES_TARGETS
        and isinstance(noise, FlooredNoise)
        and bool(likelihood.is_exact(problem.encode(encoding).targets).all())
    )


class WideDesign:
    """Draws of the hyperparameters for each target, and what follows from them."""

    def __init__(self, problem: Problem, encoding: Encoding, seed: int) -> None:
        self.rng, data = np.random.default_rng((seed, 2**16)), problem.encode(encoding)
        likelihood = problem.likelihood.at_rows(np, data.targets)
        noise = likelihood.noise if isinstance(likelihood, Measured) else likelihood
        assert isinstance(noise, FlooredNoise)
        values, slopes = noise.as_locations(likelihood.values(data.targets))
        known, self.log_slopes = (noise.floor * slopes) ** 2 + LEAST_FLOOR**2, np.log(slopes)
        _, columns = np.unique(encoding.input_columns, return_inverse=True)
        self.weights = data.weights
        self.seen = [
            Observations(data.inputs[:, w > 0], columns, y[w > 0], w[w > 0], floor[w > 0])
            for y, w, floor in zip(values, data.weights, known, strict=True)
        ]
        n_columns = columns.max() + 1
        length = _LENGTH[0] + np.log(n_columns) / 2, _LENGTH[1]
        means, stds = np.array([*[length] * n_columns, _AMPLITUDE, _NOISE, _BLEND]).T
        with np.errstate(all="ignore"):  # A trajectory that blows up is rejected.
            self.draws = [
                np.concatenate(
                    [
                        wide_limit.sample_hyperparameters(self.rng, seen, means, stds, _N_DRAWS)
                        for _ in range(_N_CHAINS)
                    ]
                )
                for seen in self.seen
            ]
        self.n_units = int(np.clip(_UNITS_PER_ROW * data.n_rows, _FEWEST_UNITS, _MOST_UNITS))
        shape = (self.n_units * len(self.seen),)
        self.model = Model.build(
            problem.likelihood, encoding.n_inputs, len(self.seen), shape, "cos"
        )

    def share(self, refit: Refit) -> float:
        """Its share of the best blend with a rival."""
        folds = self.rng.permutation(self.weights.shape[1]) % _N_FOLDS
        masks = [folds == fold for fold in range(_N_FOLDS)]
        scores, is_measured = np.zeros(self.weights.shape), self.weights > 0
        for target, (seen, draws) in enumerate(zip(self.seen, self.draws, strict=True)):
            for mask in masks:
                is_held = mask[is_measured[target]]
                each = [wide_limit.held_out_densities(one, seen, is_held) for one in draws[::4]]
                scores[target, mask & is_measured[target]] = logsumexp(each, 0, b=1 / len(each))
        scores += self.log_slopes
        return stacking_share(
            refit(masks)[is_measured], scores[is_measured], self.weights[is_measured]
        )

    def networks(self, n_networks: int) -> Networks:
        network, parameters = self.model.network, self.model.likelihood.parameters
        weights = np.zeros((n_networks, network.n_weights), np.float32)
        for hidden, output, *constants in map(network.matrices, weights):
            biases = np.zeros((len(parameters), len(self.seen)))
            for target, (seen, draws) in enumerate(zip(self.seen, self.draws, strict=True)):
                theta = self.rng.choice(draws)
                layer = wide_limit.draw_layer(self.rng, theta, seen, self.n_units)
                units = slice(target * self.n_units, (target + 1) * self.n_units)
                hidden[units] = np.column_stack([layer.frequencies, layer.phases])
                values = {
                    "location": layer.intercept,
                    "scale": theta[NOISE],
                    "tail": _GAUSSIAN_TAIL,
                }
                for index, parameter in enumerate(parameters):
                    biases[index, target] = values.get(parameter.role, 0.0) - parameter.start
                    if parameter.role == "location":
                        output[index * len(self.seen) + target, units] = layer.outputs
            output[:, -1], rest = np.split(biases.ravel(), [len(output)])
            for block in constants:
                block[:, 0] = rest
        return Networks(self.model, weights)
