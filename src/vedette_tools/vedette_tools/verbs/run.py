"""`vedette run`: start the node plan with rclpy alone."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fusion_node.launching.planner import plan_here
from vedette_core.launch.programs import Stopper, cap_threads
from vedette_tools.run.claims import claim_names
from vedette_tools.run.remote_plan import plan_apart
from vedette_tools.verbs import new_app

_app = new_app()


def app(arguments: list[str], prog_name: str) -> None:
    """Everything from --ros-args on belongs to ROS, and goes to every node."""
    split = arguments.index("--ros-args") if "--ros-args" in arguments else len(arguments)
    _app(arguments[:split], prog_name=prog_name, obj=arguments[split:])


@_app.command()
def run(
    context: typer.Context,
    rig: Annotated[Path | None, Argument(help="A rig file; by default the model's own.")] = None,
    model: Annotated[Path | None, Option(help="The folder that `vedette train` wrote.")] = None,
    face_model: Annotated[Path | None, Option(help="A trained face adapter.")] = None,
    gallery: Annotated[Path | None, Option(help="The gallery of enrolled people.")] = None,
    bag: Annotated[Path | None, Option(help="Play this bag, and end when it does.")] = None,
    processes: Annotated[
        bool, Option("--processes", help="A process for each node, restarted if it dies.")
    ] = False,
    namespace: Annotated[str, Option(help="For every node and relative topic.")] = "",
    host: Annotated[str, Option(help="Start only the generators with this `host`.")] = "",
    device: Annotated[str, Option(help="cpu or cuda.")] = "",
    use_sim_time: Annotated[
        bool | None, Option(help="Follow /clock. By default, only with --bag.")
    ] = None,
    autostart: Annotated[bool, Option(help="Configure and activate the nodes.")] = True,
    rate: Annotated[float, Option(help="The bag's speed, as a multiple of real time.")] = 1.0,
    loop: Annotated[bool, Option("--loop", help="Play the bag over and over.")] = False,
    paused: Annotated[bool, Option("--paused", help="Wait for bag_player/resume.")] = False,
    clock: Annotated[bool, Option(help="Publish the bag's time on /clock.")] = True,
    simulate: Annotated[
        bool, Option("--simulate", help="Publish the demo's simulated sensors for this rig.")
    ] = False,
    fault: Annotated[
        list[str] | None,
        Option(help="Break a sensor of the bag or the demo, as in camera:covered@10-20."),
    ] = None,
) -> None:
    """Start the nodes for a rig. With no arguments, start the demo rig on simulated sensors.

    Remappings and parameters may follow --ros-args.
    """
    with Stopper() as stopper, ExitStack() as claims:
        cap_threads()
        options = {
            "rig": rig,
            "model": model,
            "face_model": face_model,
            "gallery": gallery,
            "bag": bag,
            "namespace": namespace,
            "host": host,
            "use_sim_time": use_sim_time,
            "autostart": autostart,
            "device": device,
            "rate": rate,
            "loop": loop,
            "paused": paused,
            "clock": clock,
            "simulate": simulate,
            "faults": tuple(fault or ()),
        }
        nodes, notes = plan_apart(options) if processes else plan_here(options)
        claims.enter_context(claim_names(nodes))
        names = ", ".join(node.name for node in nodes)
        print(*notes, f"Starting {names}. See them with `vedette watch`.", sep="\n")
        sys.stdout.flush()
        if processes:
            from vedette_tools.run.supervisor import Supervisor

            with Supervisor(nodes, context.obj) as supervisor:
                raise typer.Exit(supervisor.run(stopper))
        from vedette_tools.ros.together import run_together

        run_together(nodes, context.obj, stopper)
