"""Nodes that run twice, topics with two publishers, and nodes that disagree on the model."""

import os
import shutil
import signal
import time
from dataclasses import replace

import pytest
import yaml

from support.live import node_pid, until
from support.site import RIG, SENSORS, Decisions

# isort: split
from sensor_msgs.msg import JointState

from fusion_node.launching import programs
from fusion_node.model import FusionModel
from vedette_core.resources import DEMO_MODEL


def test_a_second_run_is_refused_until_the_first_is_gone(graph):
    first = graph.vedette("run", "--model", DEMO_MODEL)
    until(lambda: "Starting" in first.output)
    second = graph.vedette("run", "--model", DEMO_MODEL, "--namespace", "/")
    assert second.wait(60) == 1
    assert "another `vedette run` already runs /generator_geophone" in second.output
    first.kill()
    first.wait()
    third = graph.vedette("run", "--model", DEMO_MODEL)
    until(lambda: "Starting" in third.output)


def test_a_second_fusion_and_a_second_driver_are_reported_and_double_nothing(graph):
    decisions = Decisions(graph)
    run = graph.vedette("run")
    decisions.wait_until_all_report()
    twin = graph.start(programs.fusion, model=DEMO_MODEL)
    graph.start(programs.simulated_sensors, "spare_driver", sensors=["camera"])
    mixed = "/camera/image_raw has several publishers (/simulated_sensors, /spare_driver)"
    graph.status("/generator_camera", "ERROR", mixed)
    graph.status("/fusion", "ERROR", "another fusion node publishes /fusion/events")
    until(lambda: "this one stands by" in twin.output and "the other stands by" in run.output)
    assert mixed in run.output

    known = len(decisions)
    doctor = graph.vedette("doctor", "--model", DEMO_MODEL)
    assert doctor.wait(60) == 1
    assert f"problem camera: {mixed}" in doctor.output
    assert "problem fusion: it runs more than once" in doctor.output
    assert doctor.output.count("several publishers") == 2
    stamps = [decision.stamp_ns for decision in decisions[known:]]
    assert len(stamps) == len(set(stamps)) > 3

    run.end()
    ended_ns = time.time_ns()
    decisions.wait_for(lambda one: one.stamp_ns > ended_ns + RIG.hop_ns, "the twin to take over")


@pytest.mark.parametrize("other_joint", ["right", "left"])
def test_publishers_of_joints_are_rivals_only_for_the_same_joint(graph, tmp_path, other_joint):
    sensor = {"topic": "joints", "type": "sensor_msgs/msg/JointState", "rate": 20}
    sensor |= {"fields": ["velocity[left]"], "stamp": "arrival"}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"sensors": {"wheel": sensor}}))
    outputs = [graph.node.create_publisher(JointState, "joints", 10) for _ in range(2)]
    doctor = graph.vedette("doctor", tmp_path / "rig.yaml")

    def has_ended():
        for output, joint in zip(outputs, ("left", other_joint), strict=True):
            output.publish(JointState(name=[joint], velocity=[1.0]))
        time.sleep(0.03)
        return doctor.poll() is not None

    until(has_ended, timeout=60)
    assert "wheel: " in doctor.output
    assert ("several publishers" in doctor.output) == (other_joint == "left")


def test_after_training_in_place_all_nodes_follow_the_one_that_restarts(graph, tmp_path):
    folder = shutil.copytree(DEMO_MODEL, tmp_path / "model")
    decisions = Decisions(graph)
    run = graph.vedette("run", "--model", folder, "--simulate", "--processes")
    decisions.wait_until_all_report()
    for restarted in ("fusion", "generator_camera"):
        new_id = replace(FusionModel.load(folder), training={"for": restarted}).save(folder)
        os.kill(node_pid(run, restarted), signal.SIGKILL)
        for node in ("fusion", *(f"generator_{name}" for name in SENSORS)):
            graph.status(f"/{node}", model=new_id, restarts="0")
        decisions.wait_until_all_report()
    # DDS still lists the killed nodes, which are no rivals.
    assert "several publishers" not in run.output
    assert "another fusion" not in run.output
