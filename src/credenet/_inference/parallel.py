"""Independent tasks under joblib, with the same numbers on one thread, many, or a cluster."""

from collections.abc import Callable
from typing import Any, TypeVar

from joblib import Parallel, delayed

from credenet._arrays import single_threaded_blas

Result = TypeVar("Result")

Progress = Callable[[float], None]
"""Is told, from any thread, what further share of the work has been done."""


def run_tasks(
    task: Callable[[int, Progress], Result],
    n_tasks: int,
    n_jobs: int | None,
    progress: Progress | None,
) -> list[Result]:
    """Call ``task(index, tick)`` for each index. A task ticks off shares of its own work."""
    ticker = _Ticker(progress, 1 / n_tasks)
    try:
        # Threads share the data and the compiled code, and the heavy calls release the GIL.
        parallel = Parallel(n_jobs=n_jobs, prefer="threads", batch_size=1)
        with single_threaded_blas():
            return list(parallel(delayed(_run)(task, index, ticker) for index in range(n_tasks)))
    finally:
        ticker.is_cancelled = True


def _run(task: Callable[[int, Progress], Result], index: int, tick: Progress) -> Result:
    with single_threaded_blas():  # A worker in another process has a BLAS of its own.
        return task(index, tick)


class _Ticker:
    """Passes progress on. After Ctrl-C it ends the threads, which nothing else can interrupt."""

    def __init__(self, progress: Progress | None, share: float) -> None:
        self.progress, self.share, self.is_cancelled = progress, share, False

    def __call__(self, amount: float) -> None:
        if self.is_cancelled:
            raise InterruptedError
        if self.progress is not None:
            self.progress(amount * self.share)

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker in another process cannot reach this one's progress bar.
        return _Ticker, (None, self.share)
