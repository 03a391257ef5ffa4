"""The progress bar of a fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    is_shown: bool, label: str = "Fitting"
) -> Iterator[Callable[[float], None] | None]:
    """Draw a bar on standard error, if that is a terminal or a notebook."""
    if not is_shown:
        yield None
        return

    from rich import console, progress

    screen = console.Console(stderr=True)
    with progress.Progress(
        *progress.Progress.get_default_columns()[:3],
        progress.TimeElapsedColumn(),
        console=screen,
        transient=True,
        disable=not (screen.is_terminal or screen.is_jupyter),
    ) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.advance(task, share)
