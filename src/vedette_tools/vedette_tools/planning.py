"""Makes the node plan for `vedette run`, here or in a process that then ends."""

import pickle
import subprocess
import sys
from typing import Any

from vedette_core.errors import VedetteError
from vedette_core.plan import Launch
from vedette_core.programs import require_ros

Planned = tuple[list[Launch], list[str]]


def plan_here(options: dict[str, Any]) -> Planned:
    """The nodes, and notes for the user. `options` are the fields of a `Request`."""
    from fusion_node.plan import Request, make_plan

    plan = make_plan(Request(**options))
    require_ros()
    return plan.nodes, plan.notes


def plan_apart(options: dict[str, Any]) -> Planned:
    """Planning loads the model and ROS, which a supervisor would otherwise hold for months."""
    planner = subprocess.run(
        [sys.executable, "-m", __name__],
        input=pickle.dumps(options),
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the caller.
        check=True,
    )
    if isinstance(answer := pickle.loads(planner.stdout), Exception):
        raise answer
    return answer


if __name__ == "__main__":
    try:
        pickle.dump(plan_here(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except (VedetteError, OSError) as error:
        pickle.dump(VedetteError(str(error)), sys.stdout.buffer)
