"""A sweep's progress and time remaining, on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_EVERY_S = 10


@contextmanager
def progress_bar(
    total: int, finished: int, shown: bool, label: str = "Sweeping"
) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds finished work. A log file gets a line now and then in place of a bar."""
    if not shown or finished >= total:
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    console = Console(stderr=True)
    if finished:
        console.print(f"Resuming: {100 * finished // total} % is already done.", highlight=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "remaining")
    with Progress(label, *columns, console=console, redirect_stdout=False, refresh_per_second=4) as bar:
        task, logged_at = bar.add_task("", total=total, completed=finished), time.monotonic()

        def advance(amount: int) -> None:
            nonlocal logged_at
            bar.advance(task, amount)
            if (
                not (console.is_terminal or console.is_jupyter)
                and time.monotonic() > logged_at + _LOG_EVERY_S
            ):
                logged_at = time.monotonic()
                console.print(bar.get_renderable())

        yield advance
