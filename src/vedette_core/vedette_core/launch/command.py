"""One node of a plan, and the command line that starts it."""

import json
import re
import sys
from dataclasses import dataclass, field

from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Program

Parameter = bool | int | float | str | list[str]


@dataclass(frozen=True)
class NodeSpec:
    """A node that has an end, such as the bag player, does not `respawn`."""

    program: Program
    name: str
    parameters: dict[str, Parameter] = field(default_factory=dict)
    namespace: str = ""
    remappings: dict[str, str] = field(default_factory=dict)
    respawn: bool = True

    def ros_arguments(self) -> list[str]:
        rules = {"__node": self.name, "__ns": "/" + self.namespace.strip("/")} | self.remappings
        arguments = ["--ros-args"]
        for source, target in rules.items():
            arguments += ["-r", f"{source}:={target}"]
        # Values are YAML. As JSON, a sensor called `on` or `7` stays a string.
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments

    def command(self) -> list[str]:
        module = [sys.executable, "-m", "vedette_core.launch.programs"]
        return [*module, self.program.executable, *self.ros_arguments()]


def check_namespace(namespace: str) -> None:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", namespace, re.ASCII):
        raise VedetteError(
            f"{namespace!r} is not a ROS namespace; use letters, digits and _ between "
            "slashes, as in robot_1/front"
        )
