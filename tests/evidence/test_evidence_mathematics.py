import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from credenet._fitted.posteriors.linearized import (
    LinearizedNetwork,
    LinearizedPosterior,
    pack_lower_triangle,
)
from credenet._inference.evidence.curvature import gauss_newton, parameters_by_target
from credenet._inference.evidence.group_effects import GroupEffects, Level
from credenet._inference.evidence.laplace import Laplace, cholesky, log_equivalent_modes
from credenet._inference.evidence.training import (
    Objective,
    Schedule,
    build_model,
    maximize_evidence,
)
from credenet._members.priors import evidence_prior
from credenet._model import jacobian
from credenet._model.likelihoods import FixedGaussian, Logistic, Softmax
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.model import Data
from credenet._model.network import Network
from credenet._model.weight_groups import group_weights


def numeric_jacobian(network, weights, inputs):
    """Shape (weights, outputs, rows)."""
    steps = 1e-6 * np.eye(len(weights))
    up, down = (network.forward(weights + s, inputs).outputs for s in (steps, -steps))
    return (up - down) / 2e-6


@pytest.mark.parametrize("activation", ["tanh", "logistic", "silu", "relu"])
@pytest.mark.parametrize(
    ("likelihood", "n_targets"),
    [(FixedGaussian(np.array([[0.5], [2.0]])), 2), (Logistic(), 1), (Softmax(3), 1)],
)
def test_chunked_curvature_is_the_hessian_of_the_linearised_error(
    rng, monkeypatch, activation, likelihood, n_targets
):
    monkeypatch.setattr(jacobian, "_CHUNK_CELLS", 1)
    shape = (n_targets, 40)
    data = Data(rng.normal(size=(2, 40)), rng.integers(2, size=shape), rng.integers(3, size=shape))
    model = build_model(likelihood, data, (3, 2), activation)
    weights = rng.normal(size=model.network.n_weights)
    slopes = numeric_jacobian(model.network, weights, data.inputs)
    outputs = model.network.forward(weights, data.inputs).outputs

    def gradient(move):
        moved = model.arrange(outputs + np.tensordot(move, slopes, 1))
        pull = -data.weights * likelihood.gradient(moved, data.targets)
        return np.tensordot(slopes, pull.reshape(outputs.shape), 2)

    hessian = optimize.approx_fprime(np.zeros(len(weights)), gradient, 1e-7)
    quadratic = gauss_newton(model, weights, data)
    assert_allclose(quadratic.curvature, hessian, rtol=1e-4, atol=1e-4)
    assert_allclose(quadratic.gradient, gradient(0 * weights), rtol=1e-5, atol=1e-6)
    assert_allclose(quadratic.error, model.error_and_gradient(weights, data)[0])


@pytest.mark.parametrize("hidden", [(), (2,)])
def test_the_evidence_is_flat_in_every_precision_at_convergence(rng, hidden):
    inputs = rng.normal(size=(3, 60))
    targets = np.tanh([2 * inputs[0] + 1, inputs[0] + inputs[1] - 1])
    targets += rng.normal(size=(2, 60)) * [[0.1], [0.3]]
    data = Data(inputs, targets, rng.integers(3, size=(2, 60)).astype(float))
    likelihood = Gaussian(np.full((2, 1), 1e-4), varies=False)
    model = build_model(likelihood, data, hidden, "tanh")
    grouping = group_weights(model, np.arange(3), np.zeros(3, bool), ard=True)
    objective = Objective(likelihood, model, data, evidence_prior(model, grouping, None))
    prior, schedule = objective.prior, Schedule(1500, 12, 1, 1e-7)
    state = maximize_evidence(objective, objective.start(rng), schedule, lambda _: None).state

    # The targets' marginal density under the network linearised at the mode, from its covariance.
    is_measured = data.weights > 0
    slopes = numeric_jacobian(model.network, state.weights, inputs)[:, is_measured]
    residuals = (targets - model.network.forward(state.weights, inputs).outputs)[is_measured]
    target_of, repeats = np.nonzero(is_measured)[0], data.weights[is_measured]

    def log_posterior(logs):
        precisions, variances = np.exp(logs[:-2]), np.exp(logs[-2:])
        covariance = slopes.T / precisions[grouping.of_weight] @ slopes
        covariance += np.diag(variances[target_of] / repeats)
        total = stats.multivariate_normal(cov=covariance).logpdf(residuals + state.weights @ slopes)
        total -= 0.5 * (repeats - 1) @ np.log(variances[target_of])
        total += 0.5 * objective.noise_prior.n_forfeited.ravel() @ np.log(variances)
        # Gamma(1/2, rate) for each precision, with each family's rate integrated out.
        for family in np.unique(prior.family):
            own = prior.family == family
            spread = 1e-3 * prior.typical[own][0] / 0.5 + precisions[own].sum()
            total += 0.5 * np.log(precisions[own]).sum() - (1e-3 + own.sum() / 2) * np.log(spread)
        return total

    def slope_at(logs):
        steps = 1e-3 * np.eye(len(logs))[np.append(prior.is_learned, [True, True])]
        return np.array([log_posterior(logs + s) - log_posterior(logs - s) for s in steps]) / 2e-3

    found = np.log(np.append(state.precisions, state.noise_variance))
    assert np.abs(slope_at(found)).max() < 1e-3
    assert np.abs(slope_at(found + 0.3)).max() > 0.1


def test_the_targets_shares_add_up_to_the_effective_parameters(rng):
    data = Data(rng.normal(size=(2, 30)), np.zeros((3, 30)), rng.random((3, 30)))
    model = build_model(FixedGaussian(np.array([[0.1], [1.0], [9.0]])), data, (3,), "tanh")
    weights = rng.normal(size=model.network.n_weights)
    curvature = gauss_newton(model, weights, data).curvature
    laplace = Laplace.build(curvature, rng.uniform(1, 5, len(weights)))
    shares = parameters_by_target(model, weights, data, laplace.root)
    assert_allclose(shares.sum(), laplace.determined().sum())
    assert shares[0] > shares[1] > shares[2]


def test_only_distinct_active_units_count_towards_the_symmetry():
    network = Network(2, (5,), "tanh", 1)
    weights = np.ones(network.n_weights)
    first, twin, switched_off = [1, 2, 3], [-1, -2, -3.01], [0, 0, 0]
    network.matrices(weights)[0][:] = [first, twin, switched_off, [3, 0, 1], [0, -2, 1]]
    laplace = Laplace.build(np.diag(100.0 * (weights != 0)), np.ones(len(weights)))
    assert log_equivalent_modes(network, weights, laplace) == pytest.approx(math.log(6 * 2**3))
    without_flips = replace(network, activation="relu")
    assert log_equivalent_modes(without_flips, weights, laplace) == pytest.approx(math.log(6))


def test_a_singular_curvature_is_factorised_with_little_change():
    curvature = np.full((4, 4), 1e20)
    factor = cholesky(curvature, np.ones(4))
    assert_allclose(factor @ factor.T, curvature, rtol=1e-10)


def test_softmax_is_averaged_over_correlated_logits(rng):
    network = Network(2, (3,), "tanh", 3)
    center = rng.normal(size=network.n_weights)
    root = np.tril(rng.normal(0, 0.2, (len(center), len(center))))
    cloud = LinearizedNetwork(network, center, pack_lower_triangle(root), None)
    inputs = rng.normal(size=(2, 6))
    logits = LinearizedPosterior(Softmax(3), (cloud,) * 3).ensemble(inputs).outputs[:, :, 0]

    moves = rng.normal(size=(50_000, len(center))) @ root
    drawn = cloud.outputs(inputs) + np.tensordot(
        moves, numeric_jacobian(network, center, inputs), 1
    )
    expected = special.softmax(drawn, axis=1).mean(axis=0)
    assert np.abs(expected - special.softmax(cloud.outputs(inputs), axis=0)).max() > 0.05
    assert_allclose(special.softmax(logits, axis=0).mean(axis=1), expected, atol=0.015)


def test_eliminating_group_effects_gives_what_the_whole_curvature_would(rng, monkeypatch):
    """Two crossed levels with slopes, of which the larger also shifts the hidden units."""
    monkeypatch.setattr(jacobian, "_CHUNK_CELLS", 1)
    data = Data(rng.normal(size=(2, 40)), rng.normal(size=(1, 40)), rng.random((1, 40)))
    model = build_model(FixedGaussian(np.ones((1, 1))), data, (2,), "tanh")
    factors = np.vstack([np.ones(40), data.inputs[0]])
    small = Level(rng.integers(3, size=40), 3, factors, np.array([0, 1]), np.array([2, 2]))
    large = Level(np.arange(40) % 5, 6, factors, np.array([0, 0, 0, 1]), np.array([0, 1, 2, 2]))
    effects = GroupEffects(model.network, (small, large))
    weights = rng.normal(size=model.network.n_weights + small.size + large.size)

    def outputs(weights):
        return effects.forward(weights, data.inputs).outputs[0]

    steps, prior = 1e-6 * np.eye(len(weights)), rng.uniform(1, 3, len(weights))
    slopes = np.array([outputs(weights + s) - outputs(weights - s) for s in steps]) / 2e-6
    covariance = np.linalg.inv(slopes * data.weights @ slopes.T + np.diag(prior))
    quadratic = effects.gauss_newton(model, weights, data)
    pull = (data.weights * (outputs(weights) - data.targets))[0]
    assert_allclose(quadratic.gradient, slopes @ pull, atol=1e-6)
    assert_allclose(quadratic.solve(prior, weights), covariance @ weights, atol=1e-6)
    assert_allclose(quadratic.laplace(prior).variances, covariance.diagonal(), atol=1e-6)
    assert_allclose(quadratic.laplace(prior).log_volume, np.linalg.slogdet(covariance)[1] / 2)
