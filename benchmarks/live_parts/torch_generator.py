"""The paper's generator in eager torch, on one thread, as a plain rclpy node.

torch_generator.py MODEL SENSOR. It cuts the same windows as ours. Its weights are untrained,
which costs the same.
"""

import sys
import time
from contextlib import suppress

import rclpy
import torch
from rclpy.executors import ExternalShutdownException
from vedette_msgs.msg import HiddenEstimate

from fusion_node.messages import estimate_message
from fusion_node.model import FusionModel
from fusion_node.windowing.windows import Windower
from vedette_core.ros.topics import message_class, new_message, sensor_qos
from vedette_training.fusion.data.store import Mount
from vedette_training.fusion.fitting.batches import VIEWS
from vedette_training.fusion.networks.modules import PublishedGenerator

torch.set_num_threads(1)
torch.set_grad_enabled(False)
model, name = FusionModel.load(sys.argv[1]), sys.argv[2]
sensor, layout = model.rig.sensors[name], model.layouts[name]
channels = 1 if layout.kind == "image" else layout.shape[0]
view = VIEWS[layout.kind](layout, torch.zeros(channels), torch.ones(channels), Mount([], 0))
network = PublishedGenerator(view, 500).eval()
windower = Windower(model.rig, name, model.front_end(name))


def receive(message):
    for window in windower.push(message, time.time_ns()):
        if window.values is not None:
            window.hidden = network(torch.from_numpy(window.values)[None])[0][0].numpy()
            output.publish(estimate_message(new_message, window))
            print("ready", flush=True)


rclpy.init()
node = rclpy.create_node("torch_generator")
output = node.create_publisher(HiddenEstimate, f"torch/{name}", 10)
node.create_subscription(message_class(sensor.type), sensor.topic, receive, sensor_qos(sensor))
with suppress(ExternalShutdownException):
    rclpy.spin(node)
