"""The `planner` executable: the node plan for a caller that cannot or should not import it.

Its one argument is a JSON object with fields of a `Request`. It prints a JSON object: either
`error`, or `nodes`, `notes` and the `launcher_variable` that is to hold the caller's process id.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vedette_core.errors import VedetteError
from vedette_core.launch.command import NodeSpec
from vedette_core.launch.programs import LAUNCHER_VARIABLE, cap_threads, require_ros
from vedette_core.missing import explain_missing

Planned = tuple[list[NodeSpec], list[str]]
_PATHS = ("rig", "model", "face_model", "gallery", "bag")


def plan_here(options: dict[str, Any]) -> Planned:
    """The nodes, and notes for the user. `options` are fields of a `Request`, paths as text too."""
    from fusion_node.launching.plan import Request, make_plan

    paths: dict[str, Any] = {name: Path(options[name]) for name in _PATHS if options.get(name)}
    plan = make_plan(Request(**options | paths))
    require_ros()
    return plan.nodes, plan.notes


def main() -> None:
    """Print the plan for the request in `sys.argv`, as JSON."""
    if len(sys.argv) != 2 or not sys.argv[1].startswith("{"):
        sys.exit(__doc__)
    cap_threads()
    try:
        nodes, notes = plan_here(json.loads(sys.argv[1]))
    except (VedetteError, OSError, ImportError) as error:
        cause = explain_missing(error) if isinstance(error, ImportError) else str(error)
        print(json.dumps({"error": cause}))
    else:
        listed = [asdict(node) for node in nodes]
        print(json.dumps({"nodes": listed, "notes": notes, "launcher_variable": LAUNCHER_VARIABLE}))


if __name__ == "__main__":
    main()
