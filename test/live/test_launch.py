"""The launch file under `ros2 launch`, wherever that is installed."""

import os
import signal

import pytest

from support.live import assert_ends_cleanly, node_pid, session_members, until
from support.site import Decisions, assert_every_window, reports

# isort: split
from fusion_node.launching.plan import Request, make_plan
from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set

pytest.importorskip("launch_ros", reason="ROS 2's launch_ros is not installed")

LAUNCH = ("ros2", "launch", "fusion_node", "surveillance.launch.py")
OUTER = """
<launch>
  <group>
    <push-ros-namespace namespace="robot"/>
    <include file="$(find-pkg-share fusion_node)/launch/surveillance.launch.py">
      <arg name="namespace" value="front"/>
    </include>
  </group>
</launch>
"""


def test_it_starts_the_plan_and_respawns_a_crashed_node(graph):
    decisions = Decisions(graph)
    launch = graph.spawn(*LAUNCH)
    decisions.wait_until_all_report()
    assert all(node_pid(launch, node.name) for node in make_plan(Request()).nodes)
    assert "demo rig on simulated sensors" in launch.output
    known = len(decisions)
    os.kill(node_pid(launch, "generator_camera"), signal.SIGKILL)
    decisions.wait_for(lambda one: not reports(one, "camera"))
    decisions.wait_until_all_report()
    assert_every_window(decisions[known:])
    assert_ends_cleanly(launch, signal.SIGINT)


def test_it_can_be_included_and_sigterm_leaves_no_orphan(graph, tmp_path):
    (tmp_path / "robot.launch.xml").write_text(OUTER)
    decisions = Decisions(graph, "/robot/front")
    launch = graph.spawn("ros2", "launch", tmp_path / "robot.launch.xml")
    decisions.wait_until_all_report()
    assert_ends_cleanly(launch, signal.SIGTERM)


def test_it_plays_a_bag_with_an_awkward_name(graph, tmp_path):
    folder = tmp_path / "day 1: 'é' [$(env HOME)] #2"
    bag = write_data_set(PERIMETER, folder, runs=1, seconds=1, seed=7)[0].bag
    decisions = Decisions(graph, "/yard")
    launch = graph.spawn(*LAUNCH, f"bag:={bag}", "namespace:=yard")
    assert decisions.wait_until_all_report().stamp_ns < 1.71e18
    until(lambda: not node_pid(launch, "bag_player"), "the bag's end")
    assert node_pid(launch, "fusion")


def test_a_wrong_model_is_refused_before_any_node_starts(graph, tmp_path):
    launch = graph.spawn(*LAUNCH, f"model:={tmp_path / 'absent'}")
    assert launch.wait(40) != 0
    assert "absent is not a fusion model" in launch.output
    assert "Traceback" not in launch.output
    assert not session_members(launch)
