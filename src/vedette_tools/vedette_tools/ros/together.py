"""Runs a node plan in this one process."""

from collections.abc import Sequence
from functools import partial

from vedette_core.launch.command import NodeSpec
from vedette_core.launch.programs import Stopper
from vedette_core.ros.process import run_nodes


def run_together(
    nodes: Sequence[NodeSpec], extra_arguments: Sequence[str], stopper: Stopper
) -> None:
    makers = [
        partial(node.program.load(), cli_args=[*node.ros_arguments(), *extra_arguments])
        for node in nodes
    ]
    run_nodes(makers, extra_arguments, stopper)
