"""Two ways to run chains: each as a task of its own, or all in step on an accelerator."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import BrokenBarrierError
from typing import NamedTuple

import numpy as np

from credenet._arrays import single_threaded_blas
from credenet._inference.accelerator import Lockstep
from credenet._inference.parallel import Progress, run_tasks
from credenet._inference.sampling.chain import Draws, Target

Sampler = Callable[[np.random.Generator, Target, int, int, Progress], Draws]


class Chain(NamedTuple):
    """All that decides a chain's draws, wherever it runs."""

    sampler: Sampler
    target: int  # its place in a list of them
    n_gradients: int
    n_kept: int
    seed: tuple[int, ...]

    def run(self, target: Target, tick: Progress) -> Draws:
        rng = np.random.default_rng(self.seed)
        # A trajectory that blows up is rejected, so its overflows are no cause for a warning.
        with np.errstate(all="ignore"):
            return self.sampler(rng, target, self.n_gradients, self.n_kept, tick)


def run_chains(
    chains: Sequence[Chain], targets: Sequence[Target], n_jobs: int | None, tick: Progress
) -> list[Draws]:
    """``targets`` may have been through `parallel.share`."""
    return run_tasks(functools.partial(_run_one, chains), len(chains), n_jobs, tick, targets)


def _run_one(
    chains: Sequence[Chain], index: int, tick: Progress, targets: Sequence[Target]
) -> Draws:
    return chains[index].run(targets[chains[index].target], tick)


def run_in_step(chains: Sequence[Chain], targets: Sequence[Target], tick: Progress) -> list[Draws]:
    """Chains with the same target must have the same sampler and budget."""
    draws: dict[Chain, Draws] = {}
    for place in {chain.target for chain in chains}:
        own = [chain for chain in chains if chain.target == place]
        results = _run_together(own, targets[place], lambda share: tick(share / len(chains)))
        draws.update(zip(own, results, strict=True))
    return [draws[chain] for chain in chains]


def _run_together(chains: Sequence[Chain], target: Target, tick: Progress) -> list[Draws]:
    lockstep = Lockstep(target.kernel, len(chains))

    def run(index: int) -> Draws | None:
        try:
            integrator = functools.partial(lockstep.leapfrog, index)
            return chains[index].run(target._replace(leapfrog=integrator), tick)
        except BrokenBarrierError:  # Another chain has failed, and will say why.
            return None
        except BaseException:
            lockstep.barrier.abort()
            raise

    with single_threaded_blas(), ThreadPoolExecutor(len(chains)) as pool:
        try:
            return [draws for draws in pool.map(run, range(len(chains))) if draws]
        finally:
            lockstep.barrier.abort()  # After Ctrl-C, nothing else would end the threads.
