"""Makes the node plan for `vedette run --processes`, in a process that then ends."""

import json
import os
import subprocess
import sys
from typing import Any

from fusion_node.launching import planner
from vedette_core.errors import VedetteError
from vedette_core.launch.command import NodeSpec, Program


def plan_apart(options: dict[str, Any]) -> planner.Planned:
    """Planning loads the model and ROS, which a supervisor would otherwise hold for months."""
    ended = subprocess.run(
        [sys.executable, "-m", planner.__name__, json.dumps(options, default=os.fspath)],
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the caller.
        check=True,
    )
    plan = json.loads(ended.stdout)
    if "error" in plan:
        raise VedetteError(plan["error"])
    nodes = [NodeSpec(**node | {"program": Program(**node["program"])}) for node in plan["nodes"]]
    return nodes, plan["notes"]
