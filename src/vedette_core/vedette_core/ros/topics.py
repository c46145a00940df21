"""Message classes, QoS profiles, and why a topic is silent."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import (
    DurabilityPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from vedette_core.config.rig import Rig, Sensor
from vedette_core.errors import VedetteError

# For estimates, decisions and events, none of which may be lost.
RELIABLE = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)

_PIXELS_QUEUED = 6_000_000
_BLOCKS_QUEUED = 200


@cache
def message_class(type_name: str) -> Any:
    """rclpy's class for `package/msg/Name`. Raises VedetteError if it is not installed."""
    package, _, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise VedetteError(
            f"the message type {type_name} is not installed; check its spelling in the rig, "
            f"and source the workspace that has {package}"
        ) from None


def new_message(type_name: str, **fields: Any) -> Any:
    """An rclpy message. NumPy arrays go in as `array.array`, which rclpy takes unchecked."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = array.array(value.dtype.char, value.tobytes())
    return message_class(type_name)(**fields)


def camera_sensors(rig: Rig) -> dict[str, Sensor]:
    """The face cameras, described as sensors. Their rate is a placeholder."""
    cameras = rig.faces.cameras if rig.faces else {}
    return {
        name: Sensor(topic=one.topic, type=one.type, rate=1, qos=one.qos)
        for name, one in cameras.items()
    }


def input_topics(rig: Rig) -> dict[str, Sensor]:
    """Everything that a rig reads, by its topic's name in a bag."""
    return {one.bag_topic: one for one in (*camera_sensors(rig).values(), *rig.sensors.values())}


def may_share_topic(sensor: Sensor) -> bool:
    """Whether the sensor picks its own messages from among other publishers'."""
    return sensor.frame_id is not None or sensor.type == "sensor_msgs/msg/JointState"


def sensor_qos(sensor: Sensor, pixels: int = 640 * 480) -> QoSProfile:
    """Sensor-data QoS, with a queue of about a second in place of five messages.

    A camera's queue is bounded by memory instead, given the `pixels` in a frame.
    """
    depth = {
        "numbers": min(max(round(sensor.rate), 10), 5000),
        "waveform": _BLOCKS_QUEUED,
        "image": min(max(_PIXELS_QUEUED // pixels, 3), 50),
    }[sensor.kind]
    reliability = ReliabilityPolicy[sensor.qos.reliability.upper()]
    return QoSProfile(depth=sensor.qos.depth or depth, reliability=reliability)


def type_name_of(message_type: Any) -> str:
    """An rclpy message class as `package/msg/Name`."""
    return f"{message_type.__module__.split('.')[0]}/msg/{message_type.__name__}"


def mismatch(node: Node, subscription: Any) -> str:
    """Why none of the topic's publishers can reach this subscription, with the fix; or nothing."""
    topic, wanted = subscription.topic_name, type_name_of(subscription.msg_type)
    problem = ""
    for publisher in node.get_publishers_info_by_topic(topic, no_mangle=False):
        verdict, why = qos_check_compatible(publisher.qos_profile, subscription.qos_profile)
        if publisher.topic_type != wanted:
            problem = (
                f"{topic} carries {publisher.topic_type}, not {wanted}; mend `type` in the rig"
            )
        elif verdict == QoSCompatibility.ERROR:
            problem = (
                f"incompatible QoS on {topic} ({why.removeprefix('ERROR: ').strip('; ')}); "
                "set `qos: {reliability: best_effort}` in the rig, or drop the QoS override"
            )
        else:
            return ""
    return problem
