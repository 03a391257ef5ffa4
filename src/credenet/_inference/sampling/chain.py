"""A Markov chain: what it is given, what it carries along, and its two stages.

`warm_up` and `draw` each take a chain and return it further on, so each can be a task of its own on
any machine. The rows may change between calls. A chain that warms up without some of them can be
scored on those, and then goes on with them all.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from credenet._arrays import FloatArray
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.parallel import Progress
from credenet._model.priors import Precisions, Prior

_DIVERGENT_ENERGY = 1000.0
_MOST_WARM_NETWORKS = 16
_ADMITTED_ROWS, _NOISE_STEPS = 4000, (0, 0.4, 1, 2, 3, 4, 5, 6, 8)
_SETTLING_SHARE = 0.05  # of the planned draws, in which a chain adapts to rows that are new to it


class Target(NamedTuple):
    """The distribution to draw from: a prior, and the likelihood of some rows."""

    prior: Prior
    compiled: CompiledModel

    def weight_precisions(self, precisions: Precisions) -> FloatArray:
        return precisions.of_group.astype(np.float32)[self.prior.grouping.of_weight]


class Position(NamedTuple):
    """A value of everything that is sampled."""

    weights: FloatArray
    precisions: Precisions


class Sampler(Protocol):
    @property
    def is_exact(self) -> bool:
        """Whether an acceptance test corrects its trajectories."""

    @property
    def warmup_steps(self) -> list[int]:
        """The number of gradients in each trajectory of the warm-up."""

    @property
    def n_draws(self) -> int:
        """The number of trajectories that are planned after those."""

    def run(self, rng: np.random.Generator, target: Target, chain: "Chain") -> Iterator["Chain"]:
        """Go on from where the chain stands, without end, and yield it after each trajectory."""


class Chain(NamedTuple):
    """A Markov chain between two trajectories. It holds no rows, so it is cheap to send."""

    sampler: Sampler
    seed: tuple[int, ...]
    n_done: int = 0  # trajectories, the warm-up's among them
    position: Position = Position(np.empty(0), Precisions(np.empty(0), np.empty(0)))
    step_size: float = 0.0
    scale_step_size: float = 0.0  # for the move of the prior scales
    energy_change: float = 0.0  # over the last trajectory
    networks: FloatArray = np.empty((0, 0))  # (networks, weights): see `warm_up` and `draw`
    energy_changes: tuple[float, ...] = ()  # over each trajectory after the warm-up

    def advanced(self, position: Position, step_size: float, energy_change: float) -> "Chain":
        return self._replace(
            n_done=self.n_done + 1,
            position=position,
            step_size=step_size,
            energy_change=energy_change,
        )

    @property
    def acceptance(self) -> float | None:
        chances = np.exp(-np.maximum(self.energy_changes, 0.0))
        return float(chances.mean()) if self.sampler.is_exact else None

    @property
    def n_divergences(self) -> int:
        return sum(change > _DIVERGENT_ENERGY for change in self.energy_changes)


def warm_up(
    chain: Chain, target: Target, tick: Progress = lambda share: None, until: float = 1.0
) -> Chain:
    """Start or resume the warm-up, and stop when a share ``until`` of its gradients is spent.

    The chain's ``networks`` are then from the last third of its trajectories.
    """
    spent = np.cumsum(chain.sampler.warmup_steps)
    stop = int(np.searchsorted(spent[:-1], until * spent[-1])) + 1
    if stop <= chain.n_done:
        return chain
    late = range(max(2 * stop // 3, chain.n_done), stop)
    chain, networks, _ = _advance(chain, target, late, _MOST_WARM_NETWORKS, tick)
    return chain._replace(networks=networks)


def admit_rows(chain: Chain, target: Target) -> Chain:
    """Raise a warm chain's noise to what suits all the rows, some of which are new to it.

    Where there is next to no noise, their errors would otherwise hurl the chain far away.
    """
    grouping, weights = target.prior.grouping, chain.position.weights
    if not target.compiled.model.likelihood.is_numeric:
        return chain
    is_level = np.array([(one.kind, one.role) == ("intercept", "scale") for one in grouping.groups])
    rows = target.compiled.sample(np.random.default_rng(chain.seed), _ADMITTED_ROWS)
    raised = (weights + np.float32(step) * is_level[grouping.of_weight] for step in _NOISE_STEPS)
    return chain._replace(position=chain.position._replace(weights=min(raised, key=rows.error)))


def draw(
    chain: Chain,
    target: Target,
    n_kept: int,
    tick: Progress = lambda share: None,
    length: float = 1.0,
) -> Chain:
    """Continue a warm chain for ``length`` times its planned draws, and keep at most ``n_kept``.

    The first call replaces the ``networks`` of the warm-up, and later ones add to its own.
    """
    chain, n_planned = warm_up(chain, target), chain.sampler.n_draws
    is_first = not chain.energy_changes
    n_settling = round(_SETTLING_SHARE * n_planned) if is_first else 0
    n_rounds = max(round(length * n_planned), n_settling + 1)
    drawn = range(chain.n_done + n_settling, chain.n_done + n_rounds)
    chain, networks, changes = _advance(chain, target, drawn, n_kept, tick)
    return chain._replace(
        networks=networks if is_first else np.concatenate([chain.networks, networks]),
        energy_changes=(*chain.energy_changes, *changes),
    )


def _advance(
    chain: Chain, target: Target, watched: range, n_kept: int, tick: Progress
) -> tuple[Chain, FloatArray, list[float]]:
    """Run to the end of the ``watched`` trajectories, and keep evenly spaced networks of those."""
    rng, first = np.random.default_rng((*chain.seed, chain.n_done)), chain.n_done
    count = min(n_kept, len(watched))
    to_keep = {watched[-1 - place * len(watched) // count] for place in range(count)}
    networks, changes = [], []
    run = itertools.islice(chain.sampler.run(rng, target, chain), watched.stop - first)
    # A trajectory that blows up is rejected, so its overflows are no cause for a warning.
    with np.errstate(all="ignore"):
        for index, chain in enumerate(run, first):
            if index in watched:
                changes.append(chain.energy_change)
            if index in to_keep:
                networks.append(chain.position.weights)
            tick(1 / (watched.stop - first))
    return chain, np.array(networks), changes
