"""Hamiltonian Monte Carlo on the weights, alternating with Gibbs draws of their precisions.

This is the scheme of Neal (1996), with a mass matrix and a step size that tune themselves.
"""

import numpy as np

from credenet._inference.parallel import Progress
from credenet._inference.sampling.chain import Draws, State, Target, kept_rounds
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import LARGEST_STEP, propose
from credenet._inference.sampling.start import warm_start

_STEPS_PER_TRAJECTORY = 60
_TARGET_ACCEPTANCE = 0.7
_WARM_START_SHARE = 0.2  # of the gradients
_WARMUP_SHARE = 0.3  # of the trajectories after that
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
    So tuning goes on, but fades, which lets a chain converge to the exact posterior all the same
    (Roberts and Rosenthal 2007).
    """
    n_warm = int(_WARM_START_SHARE * n_gradients)
    *_, state = warm_start(rng, target, n_warm, lambda share: tick(share * _WARM_START_SHARE))
    state = state._replace(step_size=state.step_size / 2)

    n_steps = min(_STEPS_PER_TRAJECTORY, max(n_gradients // 40, 10))
    n_rounds = max((n_gradients - n_warm) // n_steps, 12)
    n_warmup = int(_WARMUP_SHARE * n_rounds)
    to_keep = kept_rounds(n_rounds, n_warmup, n_kept)
    kept, changes, next_basis = [], [], 0
    for index in range(n_rounds):
        gain = min(0.3, 3 / (index + 1) ** 0.6)
        if index == next_basis:
            precision = target.weight_precisions(state.precisions)
            metric = Metric.estimate(rng, target.kernel, state.weights, precision)
            next_basis += max(8, index // 4)
        else:
            metric = metric.updated(rng, state.weights, gain)

        state, change = transition(rng, target, state, metric, n_steps)
        surplus = np.exp(-max(change, 0.0)) - _TARGET_ACCEPTANCE
        step_size = state.step_size * np.exp(surplus * max(gain, 2 / (index + 2)))
        state = state._replace(step_size=min(step_size, LARGEST_STEP))

        changes.append(max(change, 0.0))
        if index in to_keep:
            kept.append(state.weights)
        tick((1 - _WARM_START_SHARE) / n_rounds)

    rises = np.array(changes[n_warmup:])
    acceptance = float(np.mean(np.exp(-rises)))
    return Draws(np.array(kept), acceptance, int(np.sum(rises > _DIVERGENT_ENERGY)), len(rises))
