"""Runs a node plan in this one process."""

from collections.abc import Sequence
from functools import partial
from pkgutil import resolve_name

from vedette_core.launch.command import NodeSpec
from vedette_core.launch.programs import Stopper
from vedette_core.ros.process import run_nodes


def run_together(
    nodes: Sequence[NodeSpec], extra_arguments: Sequence[str], stopper: Stopper
) -> None:
    """Load every node of the plan, and run them until `stopper` is asked to stop."""
    makers = []
    for node in nodes:
        node_class = resolve_name(resolve_name(node.program.entry_point).node_class)
        makers.append(partial(node_class, cli_args=[*node.ros_arguments(), *extra_arguments]))
    run_nodes(makers, extra_arguments, stopper)
