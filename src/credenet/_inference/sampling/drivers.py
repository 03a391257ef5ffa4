"""Two ways to run chains: each as a task of its own, or all in step on an accelerator."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from credenet._inference.parallel import Progress, run_tasks
from credenet._inference.sampling.leapfrog import Arrival, Integrator, Launch, plain_integrator
from credenet._inference.sampling.state import Draws, Moves, Result
from credenet._inference.sampling.target import Target

Sampler = Callable[[np.random.Generator, Target, int, int, Progress], Moves[Draws]]


class Chain(NamedTuple):
    """All that decides a chain's draws, wherever it runs."""

    sampler: Sampler
    target: Target
    n_gradients: int
    n_kept: int
    seed: tuple[int, ...]

    def moves(self, tick: Progress) -> Moves[Draws]:
        rng = np.random.default_rng(self.seed)
        return self.sampler(rng, self.target, self.n_gradients, self.n_kept, tick)


def run_chains(
    chains: Sequence[Chain],
    is_compiled: bool,
    n_jobs: int | None,
    tick: Progress,
    is_hasty: bool = False,
) -> list[Draws]:
    if is_compiled:
        # JAX takes a second to import, and nothing else needs it.
        from credenet._inference.sampling.compiled import has_accelerator

        if has_accelerator():
            return run_batched(chains, tick)
    return run_tasks(
        functools.partial(_run_one, chains, is_compiled, is_hasty), len(chains), n_jobs, tick
    )


def drive(moves: Moves[Result], integrate: Integrator) -> Result:
    """Answer a chain's requests for trajectories until it is done."""
    step = _advance(moves, None)
    while isinstance(step, Launch):
        with np.errstate(all="ignore"):
            step = _advance(moves, integrate(step))
    result: Result = step
    return result


def run_batched(chains: Sequence[Chain], tick: Progress) -> list[Draws]:
    """Integrate the trajectories of all the chains that share a target in one call."""
    from credenet._inference.sampling.compiled import compiled_integrator, stack

    draws: dict[int, Draws] = {}
    for target in {id(chain.target): chain.target for chain in chains}.values():
        integrate = compiled_integrator(target.model, target.tiles, batched=True)
        running = {
            index: chain.moves(lambda share: tick(share / len(chains)))
            for index, chain in enumerate(chains)
            if chain.target is target
        }
        steps = [_advance(moves, None) for moves in running.values()]
        # Chains with the same target and budget ask for equally many trajectories.
        while isinstance(steps[0], Launch):
            arrivals = map(Arrival._make, zip(*integrate(stack(steps)), strict=True))
            steps = list(map(_advance, running.values(), arrivals))
        draws.update(zip(running, steps, strict=True))
    return [draws[index] for index in range(len(chains))]


def _run_one(
    chains: Sequence[Chain], is_compiled: bool, is_hasty: bool, index: int, tick: Progress
) -> Draws:
    chain = chains[index]
    model, _, tiles = chain.target
    if not is_compiled:
        return drive(chain.moves(tick), plain_integrator(model, tiles))
    from credenet._inference.sampling.compiled import compiled_integrator

    integrate = compiled_integrator(model, tiles, hasty=is_hasty)
    return drive(chain.moves(tick), integrate)


def _advance(moves: Moves[Any], arrival: Arrival | None) -> Any:
    """The chain's next launch or, once it has finished, its result."""
    try:
        # A trajectory that blows up is rejected, so its overflows are no cause for a warning.
        with np.errstate(all="ignore"):
            return next(moves) if arrival is None else moves.send(arrival)
    except StopIteration as finished:
        return finished.value
