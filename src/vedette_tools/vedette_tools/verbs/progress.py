"""A progress bar for the API's `progress` callbacks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function of (done, total). The bar shows from its first call, on a terminal only."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    with ExitStack() as shown:

        def update(done: int, total: int | None) -> None:
            if not bar.task_ids:
                shown.enter_context(bar).add_task(title, total=total)
            bar.update(bar.task_ids[0], completed=done, total=total)

        yield update
