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
from credenet._inference.sampling.hmc import propose
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.start import early_gibbs, early_precisions, initial_position

_STEPS = 30  # in a trajectory
_FEWEST_TRAJECTORIES = 100
_HEATS = (3.0, 0.3)  # early, to travel, and late, to settle
_TEMPERED_ROWS = 8000
_COOLING = 30  # trajectories for each unit of the first temperature, if a chain cools early
_TEMPERED_ROWS_PER_INPUT = 150  # A wide table needs more, to tell its useful columns.
_HELD_SHARE = 0.15  # of the trajectories, during which the noise is held constant
_WARMUP_SHARE = 0.7
_LARGEST_STEP = 0.1
# A rise in the error beyond this, in nats for each value and in all, is no fluctuation.
_MOST_RISE = (0.1, 30.0)


@dataclass(frozen=True)
class Minibatch:
    """A chain of about ``n_gradients`` that cools as it goes, and is drawn from near its end.

    A batch's gradient has a variance of ``n_batches`` times the Fisher information. With that
    information as the mass, a trajectory adds ``n_steps * n_batches * step_size**2`` to the
    momentum's unit variance. The longest step follows from how much of this heat is allowed, and
    the chain's ``step_size`` is a share of that.

    The more rows there are, the narrower the posterior is, and the shorter a step. On a million
    rows the weights would never get far from where they start, and would fit poorly. So the warm-up
    is annealed: at first the likelihood is raised to a power, ``1 / temperature``, which makes it
    count as a few thousand rows.
    """

    n_gradients: int
    batch_rows: int = 256
    cools_early: bool = False  # for a design whose fine detail the heat would blur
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

    def schedule(self, index: int, n_rows: int, n_inputs: int = 1) -> tuple[float, float]:
        """The temperature of a trajectory, and the heat that its batches may add."""
        fewest = max(_TEMPERED_ROWS, _TEMPERED_ROWS_PER_INPUT * n_inputs)
        share, hottest = index / self.n_planned, max(n_rows / fewest, 1.0)
        soon = _COOLING * hottest / self.n_planned if self.cools_early else 1.0
        cooled = min(soon, _WARMUP_SHARE)
        temperature = hottest ** np.interp(share, [cooled / 2, cooled], [1, 0])
        return float(temperature), float(np.exp(np.interp(share, [0.2, 0.9], np.log(_HEATS))))

    def run(self, rng: np.random.Generator, target: Target, chain: Chain) -> Iterator[Chain]:
        if chain.n_done == 0:
            chain = chain._replace(position=initial_position(rng, target), step_size=0.3)
        position, share, next_basis = chain.position, chain.step_size, chain.n_done
        data, n_tiles = target.compiled.data, target.compiled.n_tiles
        batch_size = min(self.batch_rows // TILE, n_tiles)
        n_batches = n_tiles / batch_size
        most_rise = _MOST_RISE[0] * data.weights.sum() + _MOST_RISE[1]
        for index in itertools.count(chain.n_done):
            age = index / (_HELD_SHARE * self.n_planned)
            temperature, heat = self.schedule(index, data.n_rows, len(data.inputs.dense))
            # The whole energy is multiplied by the temperature, which leaves the error as it is.
            precision = temperature * early_precisions(target, position, age)
            momentum = rng.normal(scale=temperature**0.5, size=len(precision))
            if index == next_basis:
                metric = Metric.estimate(rng, target, position.weights, precision)
                next_basis += 2 + index // 3
                share /= 2

            step = share * min(np.sqrt(temperature * heat / (_STEPS * n_batches)), _LARGEST_STEP)
            # The batches come round to the first again, so the errors at the two ends compare.
            batches = rng.choice(n_tiles, (min(_STEPS, int(n_batches)), batch_size), replace=False)
            batches = np.resize(batches, (_STEPS, batch_size))
            proposal = propose(
                target, position.weights, momentum, precision, metric, step, _STEPS, batches
            )
            is_cool = np.mean(proposal.momentum**2) < 5 * temperature * (1 + heat)
            if is_stable := is_cool and proposal.error_change < most_rise:
                position = position._replace(weights=proposal.weights)
                metric = metric.moved_towards(proposal.gradient_variance / n_batches, gain=0.1)
            share = min(share * 1.1, 1.0) if is_stable else share * 0.6
            position = early_gibbs(rng, target, position, age)
            chain = chain.advanced(position, share, 0.0 if is_stable else np.inf)
            yield chain
