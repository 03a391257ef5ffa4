"""The samplers against the exact posterior of a linear-Gaussian model."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import stats

from credenet import BayesianMLPRegressor
from credenet._diagnosis.diagnostics import is_descending
from credenet._inference.sampling import hmc
from credenet._inference.sampling.chain import Chain, Position, draw, warm_up
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.minibatch import Minibatch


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
    return draw(Chain(sampler(n_gradients), (seed,)), case.target, n_kept)


def coarse_draws(case):
    """Take steps so long that only a right acceptance test keeps the posterior."""
    rng, target = np.random.default_rng(1), case.target
    position = Position(case.mean.astype(np.float32), target.prior.start())
    metric = Metric.estimate(
        rng, target, position.weights, target.weight_precisions(position.precisions)
    )
    draws = []
    for _ in range(2400):
        position, _ = hmc.transition(rng, target, position, metric, 1.4, n_steps=1)
        draws.append(position.weights)
    return case.whiten(np.array(draws[::4]))


def test_a_whole_chain_recovers_the_exact_posterior(conjugate):
    case = conjugate()
    draws = run(case, hmc.HMC, 40_000, 370)
    assert is_standard_normal(case.whiten(draws.networks))
    assert draws.acceptance > 0.7
    assert draws.n_divergences == 0


def test_a_chain_that_warms_up_on_other_rows_still_draws_from_the_exact_posterior(conjugate):
    case = conjugate()
    few = case.target._replace(compiled=case.target.compiled.take(np.arange(8)))
    chain = warm_up(Chain(hmc.HMC(40_000), (0,)), few)
    assert case.whiten(chain.networks).std() > 1.5
    for _ in range(2):
        chain = draw(chain, case.target, 160, length=0.5)
    assert len(chain.networks) == 320
    assert is_standard_normal(case.whiten(chain.networks))


@pytest.mark.parametrize("sampler", [hmc.HMC(1000), Minibatch(1000)])
@pytest.mark.parametrize("until", [0.0, 0.5, 0.56, 1.0])
def test_a_warm_up_can_stop_anywhere_and_resume_in_another_process(conjugate, sampler, until):
    target, shares = conjugate().target, []
    stopped = warm_up(Chain(sampler, (0,)), target, shares.append, until)
    spent = sum(sampler.warmup_steps[: stopped.n_done]) / sum(sampler.warmup_steps)
    assert spent == pytest.approx(until, abs=0.06)
    assert sum(shares) == pytest.approx(1)
    assert np.array_equal(stopped.networks[-1], stopped.position.weights)
    here, there = (draw(one, target, 5) for one in (stopped, pickle.loads(pickle.dumps(stopped))))
    assert here.n_done == len(sampler.warmup_steps) + sampler.n_draws
    assert here.networks.shape == (5, 5)
    assert np.array_equal(here.networks, there.networks)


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
    draws = case.whiten(run(case, Minibatch, 24_000, 240).networks)
    assert np.abs(draws.mean(axis=0)).max() < 0.35
    assert np.all((draws.std(axis=0) > 0.75) & (draws.std(axis=0) < 1.35))


def test_minibatches_arrive_on_a_long_table(conjugate):
    case = conjugate(50_000)
    chains = (run(case, Minibatch, 32_000, 16, seed).networks for seed in range(8))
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


def test_an_annealed_chain_starts_with_the_posterior_of_fewer_rows(conjugate):
    case, sampler = conjugate(80_000), Minibatch(30_000)
    early = case.whiten(warm_up(Chain(sampler, (0,)), case.target, until=0.5).networks)
    assert sampler.schedule(0, 80_000)[0] == 10
    assert 10 / 2 < np.mean(early**2) < 10 * 4  # The batches' heat doubles it.
    assert sampler.schedule(len(sampler.warmup_steps), 80_000)[0] == 1


def test_chains_that_still_descend_are_noticed(rng):
    level = 0.1 * rng.normal(size=(4, 15))
    assert not is_descending(level)
    assert is_descending(level - np.linspace(0, 0.6, 15))


def test_the_adaptation_fades():
    epochs = list(itertools.takewhile(lambda epoch: epoch.start < 10_000, hmc.epochs(0)))
    assert list(itertools.chain(*epochs)) == list(range(epochs[-1].stop))
    assert len(epochs[-2]) > 500
    assert hmc.gain(10_000) < 0.01 < hmc.gain(0)
