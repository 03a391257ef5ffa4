"""What the stack asks of each of its members."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

from credenet._arrays import FloatArray
from credenet._fitted.posteriors.sampled import Networks
from credenet._inference.parallel import Progress, run_tasks
from credenet._inference.sampling.chain import Chain
from credenet._problem.options import Options


class Job(NamedTuple):
    """One fit of a member, as a task of its own.

    Attributes
    ----------
    member : int
        Its place in the list of members.
    fold : array of shape (rows,), or None
        The share of each row to hold out. Without one the fit is final.
    guides : tuple of Networks
        Networks that have seen no more than this fit may, and show which columns matter.
    chain, length
        A chain to continue, and for how many times its planned draws, or with a fold its warm-up.
    depth : int
        How many times its member's planned gradients a new chain has.
    """

    member: int
    seed: tuple[int, ...]
    n_networks: int
    fold: FloatArray | None = None
    guides: tuple[Networks, ...] = ()
    chain: Chain | None = None
    length: float = 1.0
    depth: int = 1

    def longer(self, factor: float) -> Self:
        return self._replace(length=self.length * factor)


class Fit(NamedTuple):
    networks: Networks
    chain: Chain | None = None


class Member(Protocol):
    @property
    def name(self) -> str:
        """Its key in ``members_``."""

    @property
    def prior(self) -> float:
        """Its weight before any row is seen, in held-out values."""

    @property
    def is_sampled(self) -> bool:
        """Whether it runs chains, which go on from the folds to all the rows."""

    def fit(self, job: Job, tick: Progress) -> Fit: ...


def run_jobs(
    members: Sequence[Member], jobs: list[Job], options: Options, share: float
) -> list[Fit]:
    """Run jobs that are this ``share`` of a fit. The members may have been `parallel.share`d."""

    def tick(done: float) -> None:
        if options.progress:
            options.progress(done * share)

    if not jobs:
        tick(1.0)
        return []
    return run_tasks(functools.partial(_run_job, jobs), len(jobs), options.n_jobs, tick, members)


def _run_job(jobs: list[Job], index: int, tick: Progress, members: Sequence[Member]) -> Fit:
    return members[jobs[index].member].fit(jobs[index], tick)
