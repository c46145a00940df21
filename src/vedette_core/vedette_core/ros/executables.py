"""Runs a node as a whole process. Nothing heavy is imported until signals are handled."""

import sys
from dataclasses import dataclass
from pkgutil import resolve_name

from vedette_core.errors import VedetteError
from vedette_core.launch.programs import CANNOT_START, Stopper, cap_threads
from vedette_core.missing import explain_missing


@dataclass(frozen=True)
class Executable:
    """A console script for the node at `module:Class`. Calling it gives the exit code."""

    node_class: str

    def __call__(self) -> int:
        cap_threads()
        try:
            with Stopper() as stopper:
                from vedette_core.ros.process import run_nodes

                run_nodes([resolve_name(self.node_class)], sys.argv[1:], stopper)
        except (VedetteError, ImportError) as error:
            cause = explain_missing(error) if isinstance(error, ImportError) else error
            print(f"error: {cause}", file=sys.stderr)
            return CANNOT_START
        return 0


bag_player = Executable("vedette_core.ros.player_node:PlayerNode")
