"""The samplers against the exact posterior of a linear-Gaussian model."""

import numpy as np
import pytest
from scipy import stats

from credenet import BayesianMLPRegressor
from credenet._auto.diagnostics import is_descending
from credenet._inference.sampling import hmc
from credenet._inference.sampling.chain import State
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.minibatch import sample_minibatch


def is_standard_normal(draws):
    """Judge the means, the covariances and the radii of roughly independent draws."""
    n_draws, size = draws.shape
    radii = stats.kstest(np.sum(draws**2, axis=1), stats.chi2(size).cdf)
    return (
        np.abs(draws.mean(axis=0)).max() < 5 / np.sqrt(n_draws)
        and np.abs(np.cov(draws.T) - np.eye(size)).max() < 6 / np.sqrt(n_draws)
        and radii.pvalue > 1e-3
    )


def run(case, sampler, n_gradients, n_kept, seed=0):
    return sampler(
        np.random.default_rng(seed), case.target, n_gradients, n_kept, lambda share: None
    )


def coarse_draws(case):
    """Take steps so long that only a right acceptance test keeps the posterior."""
    rng, target = np.random.default_rng(1), case.target
    state = State(case.mean.astype(np.float32), target.prior.start(), step_size=1.4)
    metric = Metric.estimate(
        rng, target.kernel, state.weights, target.weight_precisions(state.precisions)
    )
    draws = []
    for _ in range(2400):
        state, _ = hmc.transition(rng, target, state, metric, n_steps=1)
        draws.append(state.weights)
    return case.whiten(np.array(draws[::4]))


def test_a_whole_chain_recovers_the_exact_posterior(conjugate):
    case = conjugate()
    draws = run(case, hmc.sample_hmc, 40_000, 370)
    assert is_standard_normal(case.whiten(draws.weights))
    assert draws.acceptance > 0.7
    assert draws.n_divergences == 0


def test_coarse_steps_are_still_exact(conjugate):
    assert is_standard_normal(coarse_draws(conjugate()))


@pytest.mark.parametrize("distort", [lambda change: 0.0, lambda change: -change])
def test_the_same_check_rejects_a_wrong_acceptance_rule(conjugate, monkeypatch, distort):
    right = hmc.propose

    def wrong(*arguments):
        proposal = right(*arguments)
        return proposal._replace(energy_change=distort(proposal.energy_change))

    monkeypatch.setattr(hmc, "propose", wrong)
    assert not is_standard_normal(coarse_draws(conjugate()))


def test_minibatches_come_close_to_the_exact_posterior(conjugate):
    case = conjugate(2000)
    draws = case.whiten(run(case, sample_minibatch, 24_000, 240).weights)
    assert np.abs(draws.mean(axis=0)).max() < 0.35
    assert np.all((draws.std(axis=0) > 0.75) & (draws.std(axis=0) < 1.35))


def test_minibatches_arrive_on_a_long_table(conjugate):
    case = conjugate(50_000)
    chains = (run(case, sample_minibatch, 32_000, 16, seed).weights for seed in range(8))
    draws = case.whiten(np.vstack(list(chains)))
    assert np.abs(draws.mean(axis=0)).max() < 0.8
    assert 0.75 < np.sqrt(np.mean(draws**2)) < 1.35


@pytest.mark.parametrize("layers", [(), (8,)])
def test_minibatches_find_a_small_noise_on_a_long_table(rng, layers):
    X = rng.normal(size=(50_000, 12))
    y = X.sum(axis=1) + rng.normal(0, 0.1, len(X))
    model = BayesianMLPRegressor(hidden_layer_sizes=layers, noise="constant", effort=0.3).fit(X, y)
    assert model.method_ == "minibatch"
    assert model.diagnostics_.ok
    assert model.predict_distribution(X[:50]).noise_std == pytest.approx(0.1, rel=0.03)


def test_chains_that_still_descend_are_noticed(rng):
    level = 0.1 * rng.normal(size=(4, 15))
    assert not is_descending(level)
    assert is_descending(level - np.linspace(0, 0.6, 15))


def test_the_adaptation_fades():
    lengths = [len(epoch) for epoch in hmc.epochs(10_000)]
    assert sum(lengths) == 10_000
    assert lengths[-2] > 500
    assert hmc.gain(10_000) < 0.01 < hmc.gain(0)
