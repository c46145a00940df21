"""One node of a plan, and the command line that starts it."""

import json
import re
import sys
from dataclasses import dataclass, field

from vedette_core.errors import VedetteError

Parameter = bool | int | float | str | list[str]
_RUN = "import pkgutil, sys; sys.exit(pkgutil.resolve_name(sys.argv.pop(1))())"


@dataclass(frozen=True)
class Program:
    """A ROS package's executable, by name. The package declares it in `ros/executables.py`."""

    package: str
    executable: str

    @property
    def entry_point(self) -> str:
        """As `module:attribute`, for `pkgutil.resolve_name`."""
        return f"{self.package}.ros.executables:{self.executable}"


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
        """Its name, namespace, remappings and parameters, from `--ros-args` on."""
        rules = {"__node": self.name, "__ns": "/" + self.namespace.strip("/")} | self.remappings
        arguments = ["--ros-args"]
        for source, target in rules.items():
            arguments += ["-r", f"{source}:={target}"]
        # Values are YAML. As JSON, a sensor called `on` or `7` stays a string.
        for name, value in self.parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments

    def command(self) -> list[str]:
        """The whole command line, for this interpreter."""
        return [sys.executable, "-c", _RUN, self.program.entry_point, *self.ros_arguments()]


def check_namespace(namespace: str) -> None:
    """Raises VedetteError for text that ROS would refuse as a namespace."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", namespace, re.ASCII):
        raise VedetteError(
            f"{namespace!r} is not a ROS namespace; use letters, digits and _ between "
            "slashes, as in robot_1/front"
        )
