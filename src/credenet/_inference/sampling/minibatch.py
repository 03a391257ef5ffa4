"""Stochastic-gradient Langevin dynamics, for tables too long for a pass over all rows per step.

This is underdamped dynamics (Chen, Fox and Guestrin 2014), with all the friction applied between
short trajectories by drawing the momentum afresh. There is no acceptance test, so the draws are
approximate: the noise of the batches heats the chain.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from credenet._inference.compiled.passes import TILE
from credenet._inference.sampling.chain import Chain, Target
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import propose
from credenet._inference.sampling.start import (
    count_start,
    early_gibbs,
    early_precisions,
    warm_start,
)

_STEPS = 30  # in a trajectory
_FEWEST_TRAJECTORIES = 100
_HEATS = (3.0, 0.3)  # early, to travel, and late, to settle
_WARM_ROWS, _WARM_SHARE = 1000, 0.025  # of the gradients
_HELD_SHARE = 0.15  # of the trajectories, during which the noise is held constant
_WARMUP_SHARE = 0.7
_LARGEST_STEP = 0.1


@dataclass(frozen=True)
class Minibatch:
    """A chain of about ``n_gradients`` that cools as it goes, and is drawn from near its end.

    A batch's gradient has a variance of ``n_batches`` times the Fisher information. With that
    information as the mass, a trajectory adds ``n_steps * n_batches * step_size**2`` to the
    momentum's unit variance. The longest step follows from how much of this heat is allowed, and
    the chain's ``step_size`` is a share of that.

    The more rows there are, the more posterior standard deviations lie between the start and the
    posterior, and the shorter a step is in those. So the chain starts from a fit to a few rows.
    """

    n_gradients: int
    batch_rows: int = 256
    is_exact = False

    @property
    def n_planned(self) -> int:
        return max(self.n_gradients // _STEPS, _FEWEST_TRAJECTORIES)

    @property
    def warmup_steps(self) -> list[int]:
        return [_STEPS] * int(_WARMUP_SHARE * self.n_planned)

    @property
    def n_draws(self) -> int:
        return self.n_planned - len(self.warmup_steps)

    def run(self, rng: np.random.Generator, target: Target, chain: Chain) -> Iterator[Chain]:
        if chain.n_done == 0:
            few = Target(target.prior, target.compiled.sample(rng, _WARM_ROWS, False))
            n_start = count_start(_WARM_SHARE * self.n_gradients)
            *_, started = warm_start(rng, few, chain, n_start, held_share=1.0)
            chain = chain._replace(position=started.position, step_size=0.3)
        position, share, next_basis = chain.position, chain.step_size, chain.n_done
        n_tiles = target.compiled.n_tiles
        batch_size = min(self.batch_rows // TILE, n_tiles)
        n_batches = n_tiles / batch_size
        for index in itertools.count(chain.n_done):
            age = index / (_HELD_SHARE * self.n_planned)
            precision = early_precisions(target, position, age)
            if index == next_basis:
                metric = Metric.estimate(rng, target, position.weights, precision)
                next_basis += 2 + index // 3
                share /= 2

            heat = np.exp(np.interp(index / self.n_planned, [0.2, 0.9], np.log(_HEATS)))
            step = share * min(np.sqrt(heat / (_STEPS * n_batches)), _LARGEST_STEP)
            momentum = rng.normal(size=len(precision))
            batches = rng.choice(n_tiles, (min(_STEPS + 1, int(n_batches)), batch_size), False)
            proposal = propose(
                target, position.weights, momentum, precision, metric, step, _STEPS, batches
            )
            is_stable = np.mean(proposal.momentum**2) < 5 * (1 + heat)
            if is_stable:
                position = position._replace(weights=proposal.weights)
                metric = metric.moved_towards(proposal.gradient_variance / n_batches, gain=0.1)
            share = min(share * 1.1, 1.0) if is_stable else share * 0.6
            position = early_gibbs(rng, target, position, age)
            chain = chain.advanced(position, share, 0.0 if is_stable else np.inf)
            yield chain
