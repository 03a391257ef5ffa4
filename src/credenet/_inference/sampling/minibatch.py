"""Stochastic-gradient Langevin dynamics, for tables too long for a pass over all rows per step.

This is underdamped dynamics (Chen, Fox and Guestrin 2014), with all the friction applied between
short trajectories by drawing the momentum afresh. There is no acceptance test, so the draws are
approximate: the noise of the batches heats the chain.
"""

import numpy as np

from credenet._inference.kernel.passes import TILE
from credenet._inference.parallel import Progress
from credenet._inference.sampling.chain import Draws, Target, kept_rounds
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import propose
from credenet._inference.sampling.start import early_gibbs, early_precisions, warm_start

_STEPS_PER_TRAJECTORY = 30
_FEWEST_TRAJECTORIES = 100
_HEATS = (3.0, 0.3)  # early, to travel, and late, to settle
_WARM_ROWS, _WARM_SHARE = 1000, 0.025  # of the gradients
_HELD_SHARE = 0.15  # of the trajectories, during which the noise is held constant
_WARMUP_SHARE = 0.7
_LARGEST_STEP = 0.1


def sample_minibatch(
    rng: np.random.Generator,
    target: Target,
    n_gradients: int,
    n_kept: int,
    tick: Progress,
    batch_rows: int = 256,
) -> Draws:
    """Run one chain, cooling it as it goes, and keep evenly spaced draws from its last part.

    A batch's gradient has a variance of ``n_tiles`` times the Fisher information. With that
    information as the mass, a trajectory adds ``n_steps * n_tiles * step_size**2`` to the
    momentum's unit variance. The step size follows from how much of this heat is allowed.

    The more rows there are, the more posterior standard deviations lie between the start and the
    posterior, and the shorter a step is in those. So the chain starts from a fit to a few rows.
    """
    few = target.kernel.sample(rng, _WARM_ROWS, stands_for_all=False)
    n_warm = int(_WARM_SHARE * n_gradients)
    *_, state = warm_start(rng, Target(target.prior, few, few.leapfrog), n_warm, held_share=1.0)
    n_tiles = target.kernel.n_tiles
    batch_size = min(batch_rows // TILE, n_tiles)
    n_batches = n_tiles / batch_size
    n_rounds = max(n_gradients // _STEPS_PER_TRAJECTORY, _FEWEST_TRAJECTORIES)
    n_warmup = int(_WARMUP_SHARE * n_rounds)
    to_keep = kept_rounds(n_rounds, n_warmup, n_kept)
    kept, n_divergences, step_share, next_basis = [], 0, 0.3, 0
    for index in range(n_rounds):
        age = index / (_HELD_SHARE * n_rounds)
        precision = early_precisions(target, state, age)
        if index == next_basis:
            metric = Metric.estimate(rng, target.kernel, state.weights, precision)
            next_basis += 2 + index // 3
            step_share /= 2

        heat = np.exp(np.interp(index / n_rounds, [0.2, 0.9], np.log(_HEATS)))
        allowed_step = np.sqrt(heat / (_STEPS_PER_TRAJECTORY * n_batches))
        step_size = step_share * min(allowed_step, _LARGEST_STEP)
        momentum = rng.normal(size=len(precision))
        count = min(_STEPS_PER_TRAJECTORY + 1, int(n_batches))
        order = rng.choice(n_tiles, (count, batch_size), replace=False)
        proposal = propose(
            target,
            state.weights,
            momentum,
            precision,
            metric,
            step_size,
            _STEPS_PER_TRAJECTORY,
            order,
        )
        if np.mean(proposal.momentum**2) < 5 * (1 + heat):
            state = state._replace(weights=proposal.weights)
            metric = metric.moved_towards(proposal.gradient_variance / n_batches, gain=0.1)
            step_share = min(step_share * 1.1, 1.0)
        else:
            n_divergences += index >= n_warmup
            step_share *= 0.6

        state = early_gibbs(rng, target, state, age)
        if index in to_keep:
            kept.append(state.weights)
        tick(1 / n_rounds)
    return Draws(np.array(kept), None, n_divergences, n_rounds - n_warmup)
