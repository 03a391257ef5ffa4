"""Hamiltonian Monte Carlo on the weights, alternating with Gibbs draws of their precisions.

This is the scheme of Neal (1996), with a mass matrix and a step size that tune themselves, and
with a further move of the precisions in `scales`.
"""

from collections.abc import Iterator

import numpy as np

from credenet._inference.parallel import Progress
from credenet._inference.sampling.chain import Draws, State, Target, kept_rounds
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import LARGEST_STEP, propose
from credenet._inference.sampling.scales import move_scales
from credenet._inference.sampling.start import warm_start

_STEPS_PER_TRAJECTORY = 60
_TARGET_ACCEPTANCE = 0.7
_WARM_START_SHARE = 0.2  # of the gradients
_WARMUP_SHARE = 0.3  # of the trajectories after that
_SHORTEST_EPOCH = 3
_EPOCHS_PER_BASIS = 2  # A new basis costs as much as a trajectory does.
_DIVERGENT_ENERGY = 1000.0


def transition(
    rng: np.random.Generator, target: Target, state: State, metric: Metric, n_steps: int
) -> tuple[State, float]:
    """One step that leaves the posterior unchanged. Returns the state and the energy change.

    The mass may depend on the precisions, because they stay fixed while the weights move.
    """
    # Jitter keeps the trajectory's length from matching a period of the motion.
    step_size = state.step_size * rng.uniform(0.6, 1.2)
    momentum = rng.normal(size=len(state.weights))
    precision = target.weight_precisions(state.precisions)
    proposal = propose(target, state.weights, momentum, precision, metric, step_size, n_steps)
    is_accepted = rng.exponential() > proposal.energy_change
    weights = proposal.weights if is_accepted else state.weights
    precisions = target.prior.gibbs(rng, weights, state.precisions)
    return State(weights, precisions, state.step_size), proposal.energy_change


def sample_hmc(
    rng: np.random.Generator, target: Target, n_gradients: int, n_kept: int, tick: Progress
) -> Draws:
    """Run one chain: a warm start, a spell of tuning, and then evenly spaced draws.

    The curvature of a network keeps changing as its weights wander, and frozen tuning goes stale.
    So the mass is renewed between `epochs` of growing length and is fixed within each, and the step
    sizes adapt with a `gain` that falls to zero. A long chain thus spends ever more of its time in
    what is, ever more nearly, one exact Markov chain.
    """
    n_warm, network = int(_WARM_START_SHARE * n_gradients), target.kernel.model.network
    *_, state = warm_start(rng, target, n_warm, lambda share: tick(share * _WARM_START_SHARE))
    state, scale_step = state._replace(step_size=state.step_size / 2), LARGEST_STEP
    n_steps = min(_STEPS_PER_TRAJECTORY, max(n_gradients // 40, 10))
    n_rounds = max((n_gradients - n_warm) // n_steps, 12)
    n_warmup = int(_WARMUP_SHARE * n_rounds)
    to_keep = kept_rounds(n_rounds, n_warmup, n_kept)

    kept, changes = [], []
    for number, epoch in enumerate(epochs(n_rounds)):
        if number % _EPOCHS_PER_BASIS == 0:
            precision = target.weight_precisions(state.precisions)
            metric = Metric.estimate(rng, target.kernel, state.weights, precision)
        else:
            metric = metric.updated(rng, state.weights, gain=1.0)
        fisher = metric.fisher_of_weights(network)
        for index in epoch:
            state, change = transition(rng, target, state, metric, n_steps)
            step_size = _adapted(state.step_size, change, index)
            state = state._replace(step_size=min(step_size, LARGEST_STEP))
            changes.append(max(change, 0.0))
            if target.prior.is_learned.any():
                state, change = move_scales(rng, target, state, fisher, scale_step)
                scale_step = min(_adapted(scale_step, change, index), 2 * LARGEST_STEP)
            if index in to_keep:
                kept.append(state.weights)
            tick((1 - _WARM_START_SHARE) / n_rounds)

    rises = np.array(changes[n_warmup:])
    acceptance = float(np.mean(np.exp(-rises)))
    return Draws(np.array(kept), acceptance, int(np.sum(rises > _DIVERGENT_ENERGY)), len(rises))


def epochs(n_rounds: int) -> Iterator[range]:
    """Consecutive runs of rounds, each about a tenth as long as all before it."""
    first = 0
    while first < n_rounds:
        length = _SHORTEST_EPOCH + first // 10
        yield range(first, min(first + length, n_rounds))
        first += length


def gain(index: int) -> float:
    """The Robbins-Monro gain of a round. These tend to zero, and their sum is infinite."""
    return float(1.5 / (index + 2) ** 0.6)


def _adapted(step_size: float, energy_change: float, index: int) -> float:
    surplus = np.exp(-max(energy_change, 0.0)) - _TARGET_ACCEPTANCE
    return float(step_size * np.exp(surplus * gain(index)))
