"""Starts Vedette's node plan, with a process for each node.

ros2 launch fusion_node surveillance.launch.py rig:=robot.yaml model:=robot_model
"""

import os
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch.utilities import type_utils
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from fusion_node.plan import Request, make_plan
from vedette_core.plan import Launch
from vedette_core.programs import LAUNCHER_VARIABLE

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


def _action(node: Launch) -> Node:
    # Given types and plain text, launch reads no value as YAML or as a substitution.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in node.parameters.items()
    }
    return Node(
        package=node.program.package,
        executable=node.program.executable,
        name=node.name,
        exec_name=node.name,
        namespace=node.namespace or None,
        parameters=[parameters],
        remappings=list(node.remappings.items()),
        additional_env={LAUNCHER_VARIABLE: str(os.getpid())},
        respawn=node.respawn,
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
                request[name] = Path(text).expanduser() if name in PATHS else text
    plan = make_plan(Request(**request))
    return [*(LogInfo(msg=note) for note in plan.notes), *map(_action, plan.nodes)]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (PATHS | WORDS | SWITCHES).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start)])
