"""`vedette doctor`: what is wrong with the install, the model or the live topics, and its fix."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Stopper, cap_threads
from vedette_core.names import printable
from vedette_tools.verbs import new_app

app = new_app()
_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@app.command()
def doctor(
    rig: Annotated[Path | None, Argument(help="A rig file; by default the model's own.")] = None,
    model: Annotated[Path | None, Option(help="A model to check against the rig.")] = None,
    namespace: Annotated[str, Option(help="Where the rig's relative topics are.")] = "",
    duration: Annotated[
        float | None, Option(min=0.1, help="Seconds to listen; 3, or more for slow sensors.")
    ] = None,
    use_sim_time: Annotated[
        bool | None, Option(help="Follow /clock. By default, if it is published.")
    ] = None,
    live: Annotated[bool, Option(help="Check the rig's topics on the live graph.")] = True,
) -> None:
    """Check the install, the model and the live topics. Any problem gives exit code 1."""
    with Stopper() as stopper:
        cap_threads()
        from vedette_tools.doctor.checkup import Finding, check_files, check_install, check_ros

        def findings() -> Iterator[Finding]:
            yield from check_install()
            yield (ros := check_ros())
            loaded, channels, about_files = check_files(rig, model)
            yield from about_files
            if loaded and live and ros.level == "ok":
                from vedette_tools.ros.graph_checkup import check_graph

                yield from check_graph(
                    loaded,
                    channels,
                    namespace=namespace,
                    seconds=duration,
                    sim_time=use_sim_time,
                    stopper=stopper,
                )

        problems = 0
        for level, subject, text in findings():
            problems += level == "problem"
            mark = typer.style(f"{level:<8}", fg=_COLOURS[level])
            typer.echo(mark + printable(f"{subject}: {text}"))
    if problems:
        raise VedetteError(f"{problems} problem{'s' * (problems > 1)} found")
