"""A plain rclpy node that subscribes to a rig's topics and does nothing.

subscriber.py MODEL [DELAYS]: with DELAYS, it writes there how long each message took to come.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException

from fusion_node.model import FusionModel
from vedette_core.messages.samples import stamp_ns
from vedette_core.ros.topics import message_class, sensor_qos

model, *delays_path = sys.argv[1:]
delays = []
rclpy.init()
node = rclpy.create_node("subscriber")
sensors = list(FusionModel.load(model).rig.sensors.values())
for sensor in sensors[:1] if delays_path else sensors:
    node.create_subscription(
        message_class(sensor.type),
        sensor.topic,
        (lambda m: delays.append(time.time_ns() - stamp_ns(m))) if delays_path else lambda m: None,
        sensor_qos(sensor),
    )
print("ready", flush=True)
try:
    with suppress(ExternalShutdownException):
        rclpy.spin(node)
finally:  # A signal between two callbacks ends the spin with rclpy's own error instead.
    for path in delays_path:
        Path(path).write_text(" ".join(map(str, delays)))
