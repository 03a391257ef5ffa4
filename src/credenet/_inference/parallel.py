"""Independent tasks under joblib, with the same numbers on one thread, many, or a cluster."""

from collections.abc import Callable
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from credenet._arrays import single_threaded_blas

Result = TypeVar("Result")

Progress = Callable[[float], None]
"""Is told, from any thread, what further share of the work has been done."""


def run_tasks(
    task: Callable[..., Result],
    n_tasks: int,
    n_jobs: int | None,
    progress: Progress | None,
    *shared: Any,
) -> list[Result]:
    """Call ``task(index, tick, *shared)`` for each index. A task ticks off shares of its work."""
    ticker = _Ticker(progress, 1 / n_tasks)
    try:
        # Threads share the data and the compiled code, and the heavy calls release the GIL.
        parallel = Parallel(n_jobs=n_jobs, prefer="threads", batch_size=1)
        with single_threaded_blas():
            return list(parallel(delayed(_run)(task, i, ticker, *shared) for i in range(n_tasks)))
    finally:
        ticker.is_cancelled = True


def share(value: Any) -> Any:
    """Send a large value to a Dask cluster once, if one is in use, to pass on to `run_tasks`.

    It goes as a task and is not scattered, so that it survives the loss of a worker.
    """
    client = getattr(get_active_backend()[0], "client", None)
    return value if client is None else client.submit(lambda: value, pure=False)


def _run(task: Callable[..., Result], *arguments: Any) -> Result:
    # With one job, or one worker left, joblib runs a task here and nobody unwraps what was shared.
    arguments = tuple(one.result() if type(one).__name__ == "Future" else one for one in arguments)
    with single_threaded_blas():  # A worker in another process has a BLAS of its own.
        return task(*arguments)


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
