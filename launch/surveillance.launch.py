"""Starts Vedette's node plan, with a process for each node.

ros2 launch fusion_node surveillance.launch.py rig:=robot.yaml model:=robot_model

`ros2` runs this file under the system's Python, which has none of Vedette's dependencies. So it
imports only the standard library and ROS.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch.utilities import type_utils
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "fusion_node"
PATHS = {
    "rig": "A rig file; by default the model's own.",
    "model": "The model folder. With no rig and no model, the demo runs on simulated sensors.",
    "face_model": "A folder with a trained face adapter.",
    "gallery": "The gallery of enrolled people.",
    "bag": "A bag to play in place of live sensors.",
}
WORDS = {
    "namespace": "The namespace of every node and relative topic.",
    "host": "Start only the generators of sensors with this `host`.",
    "device": "cpu or cuda.",
}
SWITCHES = {
    "use_sim_time": "Follow /clock; by default, only when a bag is given.",
    "autostart": "Configure and activate the nodes; true by default.",
    "loop": "Play the bag over and over.",
}


def _plan(prefix: str, request: dict[str, Any]) -> dict[str, Any]:
    """Ask the planner that is installed under `prefix`, which runs in Vedette's own Python."""
    planner = Path(prefix, "lib", PACKAGE, "planner")
    ended = subprocess.run([planner, json.dumps(request)], stdout=subprocess.PIPE, check=True)
    plan = json.loads(ended.stdout)
    if "error" in plan:
        raise RuntimeError(plan["error"])
    return plan


def _action(node: dict[str, Any], environment: dict[str, str]) -> Node:
    # Given types and plain text, launch reads no value as YAML or as a substitution.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in node["parameters"].items()
    }
    return Node(
        package=node["program"]["package"],
        executable=node["program"]["executable"],
        name=node["name"],
        exec_name=node["name"],
        namespace=node["namespace"] or None,
        parameters=[parameters],
        remappings=list(node["remappings"].items()),
        additional_env=environment,
        respawn=node["respawn"],
        respawn_delay=1.0,
        output="screen",
    )


def _start(context: Any) -> list[Any]:
    request: dict[str, Any] = {}
    for name in PATHS | WORDS | SWITCHES:
        if text := LaunchConfiguration(name).perform(context):
            if name in SWITCHES:
                request[name] = type_utils.coerce_to_type(text, data_type=bool)
            else:
                request[name] = str(Path(text).expanduser()) if name in PATHS else text
    plan = _plan(get_package_prefix(PACKAGE), request)
    environment = {plan["launcher_variable"]: str(os.getpid())}
    notes = [LogInfo(msg=note) for note in plan["notes"]]
    return [*notes, *(_action(node, environment) for node in plan["nodes"])]


def generate_launch_description() -> LaunchDescription:
    """The launch arguments, and an action that starts the nodes that they plan."""
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (PATHS | WORDS | SWITCHES).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])
