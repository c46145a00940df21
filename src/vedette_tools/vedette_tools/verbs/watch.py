"""`vedette watch`: the live graph in a terminal."""

import time
from typing import Annotated

from typer import Option

from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Stopper, cap_threads, require_ros
from vedette_tools.verbs import new_app

app = new_app()


@app.command()
def watch(
    namespace: Annotated[str, Option(help="The namespace that the nodes run in.")] = "",
    duration: Annotated[float | None, Option(min=0.1, help="Stop after so many seconds.")] = None,
) -> None:
    """Show live decisions, sensor health and faces. Stop with q or Ctrl-C."""
    with Stopper() as stopper:
        cap_threads()
        require_ros()
        from vedette_core.ros.process import observer
        from vedette_tools.ros.watcher import Watcher

        with observer("watch", namespace) as pump:
            watcher = Watcher(pump)
            ends = time.monotonic() + (duration or float("inf"))
            watcher.run(lambda: stopper.requested or time.monotonic() >= ends)
        if duration and watcher.dashboard.is_empty:
            raise VedetteError(f"nothing came in {duration:g} s. {watcher.dashboard.waiting}")
