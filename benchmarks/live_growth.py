"""How the live graph grows with the number of sensors and the size of images. All is simulated."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Row, save
from live_parts import imu_rig
from rclpy.serialization import serialize_message

from fusion_node.launching import programs
from fusion_node.messages import header
from fusion_node.model import FusionModel
from live import CPU, PARTS, Graph, loads, megabytes, start, until
from vedette_core.config.rig import IMAGE
from vedette_core.resources import DEMO_MODEL
from vedette_core.ros.topics import message_class, new_message

RATE = 20


def sensors(folder, count):
    """The CPU load and the memory of one process that runs them all."""
    model = imu_rig.train(folder / str(count), count, RATE)
    with Graph(folder) as graph:
        graph.spawn(sys.executable, PARTS / "imu_rig.py", count, RATE)
        run, _ = start(graph, model)
        time.sleep(2)
        return loads([run], seconds=4)[0].sum(), megabytes(run.pid)


def camera(folder, height, width):
    """The CPU load and the peak memory of the demo's camera generator on colour frames at 5 Hz."""
    model = FusionModel.load(DEMO_MODEL)
    layout = model.layouts["camera"].model_copy(update={"source": (height, width)})
    calibrations = dict(model.calibration.sensors)
    calibrations["camera"] = calibrations["camera"].model_copy(update={"layout": layout})
    model.with_settings(sensors=calibrations).save(folder / "camera")
    pixels = np.random.default_rng(0).integers(256, size=height * width * 3, dtype=np.uint8)
    frame = new_message(
        IMAGE, height=height, width=width, step=3 * width, encoding="rgb8", data=pixels
    )

    def send():
        frame.header = header(new_message, time.time_ns())
        output.publish(serialize_message(frame))

    with Graph(folder) as graph:
        output = graph.node.create_publisher(message_class(IMAGE), "camera/image_raw", 5)
        graph.node.create_timer(0.2, send)
        node = graph.start(programs.generator, sensor="camera", model=folder / "camera")
        until(lambda: graph.status("/generator: camera")["coverage"] == "1.000")
        return loads([node], seconds=4)[0].sum(), megabytes(node.pid, "VmHWM")


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        few_load, few_memory = sensors(folder, 2)
        for count in (16, 64):
            load, memory = sensors(folder, count)
            work = f"{count} IMUs at {RATE} Hz in one process"
            rows.append(Row(f"CPU, {work}", "2, scaled up", load, few_load * count / 2, CPU))
            rows.append(Row(f"memory, {work}", "2", memory, few_memory, "MB"))
        small, large = camera(folder, 480, 640), camera(folder, 1080, 1920)
        rows.append(Row("CPU, a 1080p generator", "VGA, scaled up", large[0], small[0] * 6.75, CPU))
        rows.append(Row("peak memory, a 1080p generator", "VGA", large[1], small[1], "MB"))
    save("live_growth", rows)


if __name__ == "__main__":
    main()
