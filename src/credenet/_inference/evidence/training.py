"""Train one network by the evidence framework (MacKay 1992).

Levenberg-Marquardt steps move the weights towards the mode of their posterior. In between, the
precisions of the weights and the variance of the noise are re-estimated to raise the evidence.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._errors import CredenetError, argument
from credenet._inference.evidence.curvature import Quadratic, gauss_newton, parameters_by_target
from credenet._inference.evidence.group_effects import GroupEffects
from credenet._inference.evidence.laplace import OVERFLOW, Laplace, log_equivalent_modes
from credenet._inference.evidence.noise import NoisePrior
from credenet._inference.parallel import Progress
from credenet._model.likelihoods import FixedGaussian, Likelihood
from credenet._model.model import Data, Model
from credenet._model.priors import Prior

_MOST_DAMPING_TRIES = 12
_LEAST_VARIANCE = 0.01  # A unit that reads next to nothing must not start with huge weights.


class Iterate(NamedTuple):
    weights: FloatArray  # the network's, and then any group effects
    precisions: FloatArray  # one for each group of weights
    noise_variance: FloatArray | None  # (targets, 1), if it is learned


def build_model(
    likelihood: Likelihood, data: Data, hidden_layer_sizes: tuple[int, ...], activation: str
) -> Model:
    """The model as the weights see it: a learned noise level is held fixed during each step."""
    trained = likelihood.for_evidence()
    if trained is None:
        raise CredenetError(
            argument("method", "evidence"),
            " models only Gaussian noise of constant size. Use ",
            argument("noise", "constant"),
            " with it, or ",
            argument("method", "hmc"),
            " for this noise model.",
        )
    n_inputs, n_targets = len(data.inputs), len(data.weights)
    return Model.build(trained, n_inputs, n_targets, hidden_layer_sizes, activation)


@dataclass(frozen=True)
class Objective:
    """All that stays fixed during training. `build_model` made the model from ``likelihood``."""

    likelihood: Likelihood
    model: Model
    data: Data
    prior: Prior
    effects: GroupEffects | None = None

    @cached_property
    def noise_prior(self) -> NoisePrior | None:
        """None unless the likelihood has a level of noise to learn."""
        floor, n_weights = self.likelihood.learned_noise_floor, self.model.network.n_weights
        return None if floor is None else NoisePrior.build(floor, self.data, n_weights)

    def start(self, rng: np.random.Generator, looseness: float = 1.0) -> Iterate:
        """Small random weights, under priors that are ``looseness`` times as wide as usual."""
        network = self.model.network
        weights = np.zeros(len(self.prior.grouping.of_weight))
        if network.hidden_layer_sizes:
            for block, matrix in zip(network.blocks, network.matrices(weights), strict=True):
                matrix[:] = rng.standard_normal(block.shape)
                is_hidden = block.kind == "hidden"
                matrix[:, :-1] *= (1.0 if is_hidden else 0.3) / np.sqrt(block.shape[1])
                matrix[:, -1] *= 0.5 if is_hidden else 0.0
        if len(network.hidden_layer_sizes) > 1:
            self._awaken_units(weights)
        noise_variance = None if self.noise_prior is None else self.noise_prior.start(looseness)
        typical = self.prior.typical
        precisions = np.where(self.prior.is_learned, typical / looseness**2, typical)
        return Iterate(weights, precisions, noise_variance)

    def _awaken_units(self, weights: FloatArray) -> None:
        """Give each unit's summed input a variance of one and a positive mean, layer by layer.

        Otherwise the signal fades with depth, and a ReLU that is off on every row never learns.
        After Mishkin and Matas (2016).
        """
        network, shares = self.model.network, self.data.weights.sum(axis=0)
        hidden = network.matrices(weights)[: len(network.hidden_layer_sizes)]
        for layer, matrix in enumerate(hidden):
            sums = matrix[:, :-1] @ network.forward(weights, self.data.inputs).sources[layer]
            mean = np.average(sums, axis=1, weights=shares)
            variance = np.average((sums - mean[:, None]) ** 2, axis=1, weights=shares)
            std = np.sqrt(np.maximum(variance, _LEAST_VARIANCE))
            matrix[:, :-1] /= std[:, None]
            matrix[:, -1] = abs(matrix[:, -1]) - mean / std

    def model_at(self, state: Iterate) -> Model:
        if state.noise_variance is None:
            return self.model
        return replace(self.model, likelihood=FixedGaussian(np.sqrt(state.noise_variance)))

    def weight_precisions(self, state: Iterate) -> FloatArray:
        return state.precisions[self.prior.grouping.of_weight]

    def outputs(self, weights: FloatArray) -> FloatArray:
        """The likelihood's parameters on all the rows."""
        if self.effects is None:
            return np.asarray(self.model.outputs(weights, self.data.inputs))
        forward = self.effects.forward(weights, self.data.inputs)
        return np.asarray(self.model.arrange(forward.outputs))

    def error(self, state: Iterate) -> float:
        """The negative log likelihood."""
        likelihood, outputs = self.model_at(state).likelihood, self.outputs(state.weights)
        log_densities = likelihood.log_density(outputs, self.data.targets)
        return float(-np.sum(self.data.weights * log_densities))

    def quadratic(self, state: Iterate) -> Quadratic:
        expand = gauss_newton if self.effects is None else self.effects.gauss_newton
        return expand(self.model_at(state), state.weights, self.data)


class Schedule(NamedTuple):
    """At most ``n_steps``, with a re-estimate at every ``interval``-th after ``n_settling``.

    Re-estimating from weights that have not yet found the signal would shrink them all to zero.
    """

    n_steps: int
    n_settling: int
    interval: int
    tolerance: float  # in nats for the objective, and as a ratio for the precisions


class Mode(NamedTuple):
    """Where training ended, the Gaussian there, and the evidence for standardised targets."""

    state: Iterate
    covariance_root: FloatArray  # lower triangular
    log_evidence: float
    log_occam_factor: float
    effective_parameters: float


def maximize_evidence(
    objective: Objective, state: Iterate, schedule: Schedule, tick: Progress
) -> Mode:
    """Raise the posterior in the weights and the evidence in the precisions, by turns."""
    data = objective.data
    damping = 0.0
    if objective.model.network.hidden_layer_sizes:
        damping = float(data.weights.sum())  # Short first steps keep the units from saturating.
    # The last few steps are left for the weights to reach the mode for the final precisions.
    last_reestimate = schedule.n_steps - max(schedule.n_steps // 20, 2)
    for index in range(schedule.n_steps):
        quadratic = objective.quadratic(state)
        weights, damping, gain = levenberg_marquardt_step(objective, state, quadratic, damping)
        before, state = state, state._replace(weights=weights)
        tick(1 / schedule.n_steps)
        if schedule.n_settling <= index < last_reestimate and index % schedule.interval == 0:
            laplace = quadratic.laplace(objective.weight_precisions(before))
            state = _reestimate(objective, before, laplace, weights)
            if max(gain, _change(before, state)) < schedule.tolerance:
                tick(1 - (index + 1) / schedule.n_steps)
                return _summarize(objective, before._replace(weights=weights))
    return _summarize(objective, state)


def _reestimate(
    objective: Objective, state: Iterate, laplace: Laplace, weights: FloatArray
) -> Iterate:
    """Update the precisions for new ``weights``, reusing the curvature from one step earlier."""
    determined = laplace.determined()
    precisions = objective.prior.reestimate(state.precisions, weights, determined)
    if objective.noise_prior is None or state.noise_variance is None:
        return Iterate(weights, precisions, None)

    model, data = objective.model_at(state), objective.data
    residuals = data.targets - objective.outputs(weights)[0]
    squares = np.sum(data.weights * residuals**2, axis=1, keepdims=True)
    gammas = determined.sum(keepdims=True)
    if len(squares) > 1 and objective.effects is None:
        gammas = parameters_by_target(model, state.weights, data, laplace.root)
    elif len(squares) > 1:  # An approximation: every measured value pays the same share.
        gammas = gammas * data.weights.sum(axis=1) / data.weights.sum()
    variance = objective.noise_prior.reestimate(state.noise_variance, squares, gammas[:, None])
    return Iterate(weights, precisions, variance)


def _change(old: Iterate, new: Iterate) -> float:
    ratios = new.precisions / old.precisions
    if old.noise_variance is not None and new.noise_variance is not None:
        ratios = np.append(ratios, new.noise_variance / old.noise_variance)
    return float(np.abs(np.log(ratios)).max())


def _summarize(objective: Objective, state: Iterate) -> Mode:
    quadratic = objective.quadratic(state)
    laplace = quadratic.laplace(objective.weight_precisions(state))
    log_occam = laplace.log_occam_factor(state.weights)
    log_occam += log_equivalent_modes(objective.model.network, state.weights, laplace)
    log_evidence = float(log_occam - quadratic.error)
    if not np.isfinite(log_evidence):
        raise CredenetError(OVERFLOW)
    return Mode(state, laplace.root, log_evidence, log_occam, float(laplace.determined().sum()))


def levenberg_marquardt_step(
    objective: Objective, state: Iterate, quadratic: Quadratic, damping: float
) -> tuple[FloatArray, float, float]:
    """Take Newton's step, shortened by as much ``damping`` as it needs to lead downhill.

    Returns the weights, the damping for the next step, and the nats by which the objective fell.
    """
    weights, prior_precisions = state.weights, objective.weight_precisions(state)
    before = quadratic.error + 0.5 * prior_precisions @ weights**2
    gradient = quadratic.gradient + prior_precisions * weights
    trial_damping = damping
    for attempt in range(_MOST_DAMPING_TRIES):
        move = -quadratic.solve(prior_precisions + trial_damping, gradient)
        predicted = 0.5 * move @ (trial_damping * move - gradient)
        moved = weights + move
        if predicted <= 1e-13 * (abs(before) + 1):
            return moved, damping, 0.0  # Too small a gain for the objective to show.
        error = objective.error(state._replace(weights=moved))
        gain = before - error - 0.5 * prior_precisions @ moved**2
        if gain > 0:
            # Nielsen's rule: the nearer the gain is to the predicted one, the less damping.
            change = max(1 / 3, 1 - (2 * min(gain / predicted, 1.0) - 1) ** 3)
            return moved, trial_damping * change, float(gain)
        trial_damping = max(trial_damping * 2 ** (attempt + 1), 0.1 * prior_precisions.min())
    return weights, damping, 0.0
