"""The nodes as an integrator manages them: transitions, parameters, remapping and QoS."""

import sys
import time
from dataclasses import replace

import pytest

from support.live import cpu_seconds, megabytes, until
from support.site import RIG, Decisions, reports

# isort: split
import numpy as np
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image, Imu
from vedette_msgs import msg

from fusion_node.launching import programs
from fusion_node.messages import header
from fusion_node.model import FusionModel
from vedette_core.config.rig import SAMPLE_BLOCK
from vedette_core.launch.programs import CANNOT_START
from vedette_core.resources import DEMO_MODEL
from vedette_core.ros.diagnostics import seconds_between
from vedette_core.ros.topics import new_message

FAULTY_NODE = """
from vedette_core.launch.programs import Stopper
from vedette_core.ros.node import ManagedNode
from vedette_core.ros.process import run_nodes

class Faulty(ManagedNode):
    calls = 0

    def advance(self, now_ns):
        self.calls += 1
        1 / (self.calls - 1)

run_nodes([lambda: Faulty("faulty")], [], Stopper())
"""


def start_generator(graph, sensor="camera", **options):
    return graph.start(programs.generator, sensor=sensor, **{"model": DEMO_MODEL} | options)


def test_a_node_is_managed_from_outside_and_takes_a_new_model(graph, tmp_path):
    estimates = graph.collect(msg.HiddenEstimate, "hidden/camera")
    graph.start(programs.simulated_sensors)
    node = start_generator(graph, model=tmp_path / "absent", autostart=False)
    assert graph.state("generator") == "unconfigured"

    assert not graph.transition("generator", "configure")
    assert graph.state("generator") == "unconfigured"
    assert f"cannot configure: {tmp_path / 'absent'} is not a fusion model" in node.output
    graph.status("/generator", "ERROR", "absent")

    first = FusionModel.load(DEMO_MODEL)
    second_id = replace(first, training={"other": True}).save(tmp_path / "second")
    for folder, model_id in ((DEMO_MODEL, first.id), (tmp_path / "second", second_id)):
        assert graph.set_parameter("generator", "model", str(folder)).successful
        assert graph.transition("generator", "configure")
        assert graph.transition("generator", "activate")
        until(lambda: any(e.model_id == model_id and e.status == "ok" for e in estimates))  # noqa: B023
        assert not graph.set_parameter("generator", "use_sim_time", True).successful
        assert graph.transition("generator", "deactivate")
        assert graph.transition("generator", "cleanup")

    graph.status("/generator", "WARN", "unconfigured")
    assert graph.transition("generator", "configure")
    known, used = len(estimates), cpu_seconds(node.pid)
    time.sleep(2)
    assert len(estimates) == known
    assert cpu_seconds(node.pid) - used < 0.04
    assert not graph.node.count_subscribers("/camera/image_raw")
    assert graph.transition("generator", "shutdown")
    assert "Traceback" not in node.output


def test_parameters_are_described_and_validated(graph):
    start_generator(graph)
    graph.status("/generator", state="active")
    names = list(graph.call(ListParameters, "generator/list_parameters").result.names)
    assert "qos_overrides./camera/image_raw.subscription.reliability" in names
    ours = [
        name for name in names if name not in ("use_sim_time", "start_type_description_service")
    ]
    described = graph.call(DescribeParameters, "generator/describe_parameters", names=ours)
    assert all(descriptor.description for descriptor in described.descriptors)
    assert "one of cpu, cuda" in graph.set_parameter("generator", "device", "tpu").reason
    assert not graph.set_parameter("generator", "model", 3).successful


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sensor": "camara"}, "did you mean 'camera'"),
        ({"device": "tpu"}, "one of cpu, cuda"),
        ({"device": "cuda"}, "not available here"),
        ({"model": 5}, "model"),
    ],
)
def test_a_node_that_cannot_start_says_why(graph, options, cause):
    node = start_generator(graph, **options)
    assert node.wait(40) == CANNOT_START
    assert cause in node.output
    assert "Traceback" not in node.output


def test_a_node_that_lacks_a_package_says_how_to_install_it(graph):
    code = "import sys; sys.modules['onnxruntime'] = None; "
    code += "from fusion_node.ros.executables import generator; sys.exit(generator())"
    parameters = ("--ros-args", "-p", f"model:={DEMO_MODEL}", "-p", "sensor:=camera")
    node = graph.spawn(sys.executable, "-c", code, *parameters)
    assert node.wait(40) == CANNOT_START
    assert "the Python package onnxruntime is missing" in node.output
    assert "Traceback" not in node.output


@pytest.mark.parametrize(
    ("earlier_s", "shown"), [(97.5, 2.5), (100.25, 0.0), (3700, ""), (None, "")]
)
def test_an_age_is_never_negative(earlier_s, shown):
    assert seconds_between(earlier_s and int(earlier_s * 10**9), 100 * 10**9) == shown


def test_topics_are_remapped_and_qos_is_overridden(graph):
    decisions = Decisions(graph, "/renamed")
    rules = ["camera/image_raw:=front/image", "fusion/decision:=renamed/fusion/decision"]
    override = "qos_overrides./front/image.subscription.reliability:=reliable"
    graph.vedette("run", "--ros-args", "-r", rules[0], "-r", rules[1], "-p", override)
    decisions.wait_for(lambda one: reports(one, "camera"))
    [subscriber] = graph.node.get_subscriptions_info_by_topic("/front/image")
    assert subscriber.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_incompatible_qos_and_a_wrong_type_are_reported(graph):
    graph.node.create_publisher(Image, "camera/image_raw", qos_profile_sensor_data)
    graph.node.create_publisher(Imu, "geophone/samples", 1)
    start_generator(graph, reliable=True)
    graph.start(programs.generator, "other", sensor="geophone", model=DEMO_MODEL)
    graph.status("/generator", "ERROR", "incompatible QoS on /camera/image_raw")
    graph.status("/other", "ERROR", "carries sensor_msgs/msg/Imu, not vedette_msgs/msg/SampleBlock")


def test_no_frame_of_a_large_reliable_camera_is_lost_and_best_effort_still_works(graph):
    frame = serialize_message(Image(height=480, width=640, step=1920, data=bytes(480 * 1920)))
    output = graph.node.create_publisher(Image, "camera/image_raw", 20)
    start_generator(graph)

    def subscribed(reliability):
        found = graph.node.get_subscriptions_info_by_topic("/camera/image_raw")
        matched = output.get_subscription_count()
        return matched and reliability in [one.qos_profile.reliability for one in found]

    until(lambda: subscribed(ReliabilityPolicy.RELIABLE))
    until(
        lambda: output.get_subscription_count() == graph.node.count_subscribers(output.topic_name)
    )
    time.sleep(0.5)
    for _ in range(15):
        output.publish(frame)
        time.sleep(0.07)
    graph.status("/generator: camera", received="15", dropped="0")

    graph.node.destroy_publisher(output)
    output = graph.node.create_publisher(Image, "camera/image_raw", qos_profile_sensor_data)
    until(lambda: subscribed(ReliabilityPolicy.BEST_EFFORT))
    until(lambda: output.publish(Image()) or graph.status("/generator: camera")["received"] != "15")


def test_a_node_starts_afresh_after_a_fault_in_its_own_code(graph):
    node = graph.spawn(sys.executable, "-c", FAULTY_NODE)
    graph.status("/faulty", "OK", restarts="1")
    assert "ZeroDivisionError" in node.output


def test_ten_times_the_declared_rate_is_bounded_and_counted(graph):
    estimates = graph.collect(msg.HiddenEstimate, "hidden/geophone")
    sensor = RIG.sensors["geophone"]
    output = graph.node.create_publisher(msg.SampleBlock, sensor.topic, qos_profile_sensor_data)
    node = start_generator(graph, "geophone")
    graph.status("/generator", state="active")
    block = np.random.default_rng(0).normal(size=20).astype(np.float32)

    def flood(seconds):
        for _ in range(seconds * 100):
            stamp = header(new_message, time.time_ns() - 100_000_000)
            fields = {"header": stamp, "rate": sensor.rate, "channels": 1, "data": block}
            output.publish(new_message(SAMPLE_BLOCK, **fields))
            time.sleep(0.01)
        return megabytes(node.pid)

    warm = flood(3)
    assert flood(3) < warm + 2
    assert time.time() - estimates[-1].header.stamp.sec < 3
    assert int(graph.status("/generator: geophone")["dropped"]) > 100


def test_decisions_also_come_as_vision_msgs(graph):
    vision = pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
    classifications = graph.collect(vision.Classification, "fusion/classification")
    decisions = graph.collect(msg.Decision, "fusion/decision")
    graph.vedette("run")
    ours = until(lambda: next((one for one in classifications if one.results), None))
    same = until(lambda: next((one for one in decisions if one.header == ours.header), None))
    assert ours.results[0].class_id == same.label
    scores = {result.class_id: result.score for result in ours.results}
    assert scores == dict(zip(same.classes, same.probabilities, strict=True))


def test_faces_convert_to_vision_msgs():
    pytest.importorskip("vision_msgs.msg", reason="vision_msgs is not installed")
    from vedette_core.ros.vision import detections

    known = msg.Face(box=[10.0, 20.0, 40.0, 60.0], track=7, name="Ada", similarity=0.5)
    named, stranger = detections(msg.Faces(faces=[known, msg.Face()])).detections
    assert (named.id, named.bbox.center.position.x, named.bbox.size_y) == ("7", 30, 60)
    assert named.results[0].hypothesis.class_id == "Ada"
    assert not stranger.results
