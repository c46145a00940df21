"""Nothing assumes one middleware or distribution. Those not installed are imitated by `as_if`."""

import os
import socket
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml

from support.live import until

# isort: split
import rclpy
from rclpy.lifecycle import LifecycleNode
from rclpy.qos import QoSProfile
from std_msgs.msg import Int32

from vedette_core.bags import Bag
from vedette_core.errors import VedetteError
from vedette_core.resources import DEMO_MODEL
from vedette_core.ros import internals
from vedette_core.ros.inlet import Inlet
from vedette_core.ros.node import ManagedNode

AS_IF = Path(__file__).parents[1] / "support" / "as_if.py"
# A Fast DDS profile that announces each participant to one more peer.
PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="site" is_default_profile="true"><rtps><builtin><initialPeersList>
<locator><udpv4><address>127.0.0.1</address><port>{port}</port></udpv4></locator>
</initialPeersList></builtin></rtps></participant></profiles>"""
JOIN = "import rclpy, time; rclpy.init(); node = rclpy.create_node('n'); time.sleep(0.5)"
ISOLATE = "from vedette_core.launch.isolation import use_plain_dds; use_plain_dds(); "


def as_if(graph, set_up, *arguments):
    return graph.spawn(sys.executable, AS_IF, set_up, *arguments)


@pytest.fixture
def rig(tmp_path):
    sensor = {"topic": "count", "type": "std_msgs/msg/Int32", "rate": 100}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"sensors": {"count": sensor}}))
    return tmp_path / "rig.yaml"


def publish_until_it_ends(process, *outputs):
    """100 messages a second, from each publisher in turn."""
    for number in range(6000):
        if process.poll() is not None:
            return
        outputs[number % len(outputs)].publish(Int32(data=number))
        time.sleep(0.01)
    pytest.fail("the command did not end")


@pytest.mark.parametrize("set_up", ["installed", "cyclone", "humble_cyclone"])
def test_a_recording_keeps_its_messages_apart_in_time(set_up, graph, rig, tmp_path):
    record = as_if(graph, set_up, "record", rig, "--out", tmp_path / "run", "--duration", 4)
    publish_until_it_ends(record, graph.node.create_publisher(Int32, "count", 100))
    with Bag(tmp_path / "run") as bag:
        steps_ns = np.diff([log_ns for _, log_ns, _ in bag.messages()])
    assert len(steps_ns) > 50
    assert np.mean(steps_ns < 1e6) < 0.3  # In batches, it would be 0.9.
    assert set_up == "installed" or "the loss on /count is unknown" in record.output


@pytest.mark.parametrize("set_up", ["installed", "jazzy", "humble_cyclone"])
def test_two_publishers_are_reported_and_not_taken_for_loss(set_up, graph, rig):
    old, new = (graph.node.create_publisher(Int32, "count", 100) for _ in range(2))
    for _ in range(5000):
        old.publish(Int32())
    doctor = as_if(graph, set_up, "doctor", rig)
    publish_until_it_ends(doctor, old, new)
    assert doctor.returncode == 1
    assert "problem count: /count has several publishers (/probe, /probe)" in doctor.output
    assert "the rig says" not in doctor.output
    assert "were lost" not in doctor.output
    assert set_up == "installed" or "count: its loss is unknown" in doctor.output


def test_fast_dds_is_read_in_batches_and_a_full_queue_is_counted(graph):
    if rclpy.get_rmw_implementation_identifier() != "rmw_fastrtps_cpp":
        pytest.skip("needs Fast DDS")
    inlet = Inlet(graph.node, Int32, "count", print, QoSProfile(depth=20))
    output = graph.node.create_publisher(Int32, "count", 100)
    until(output.get_subscription_count)
    output.publish(Int32())
    until(inlet.take)
    for _ in range(50):
        output.publish(Int32())
    assert output.wait_for_all_acked()
    assert len(inlet.take()) == 20
    assert inlet.may_wait_ns(1_000_000) > 0
    assert inlet.losses.figure() == ("unknown" if os.environ.get("ROS_DISTRO") == "humble" else 30)


def test_diagnostics_do_not_report_an_unknown_loss_as_zero(graph):
    as_if(graph, "humble_cyclone", "run", "--model", DEMO_MODEL, "--simulate")
    graph.status("/generator_geophone: geophone", state="ok", dropped="unknown")
    graph.status("/fusion: geophone", state="ok", dropped="unknown")


def test_a_node_names_what_rclpy_lacks(graph, monkeypatch):
    node = LifecycleNode("changed", context=graph.context)
    internals.check(node)
    del node._parameter_overrides
    with pytest.raises(VedetteError, match=r"no LifecycleNode._parameter_overrides.*update"):
        internals.check(node)
    node.destroy_node()
    monkeypatch.delattr(
        rclpy.impl.implementation_singleton.rclpy_implementation.WaitSet, "add_subscription"
    )
    with pytest.raises(VedetteError, match=r"no rclpy\.impl.*WaitSet\.add_subscription"):
        ManagedNode("unfit", context=graph.context)


@pytest.mark.parametrize("named_by", ["variable", "working directory"])
def test_isolation_outranks_a_fast_dds_profile(named_by, graph, tmp_path):
    environment = os.environ | {"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp"}
    del environment["SKIP_DEFAULT_XML_FILE"]
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.setblocking(False)
        for brand in ("FASTDDS", "FASTRTPS"):
            file = tmp_path / (
                "site.xml" if named_by == "variable" else f"DEFAULT_{brand}_PROFILES.xml"
            )
            file.write_text(PROFILE.format(port=peer.getsockname()[1]))
            if named_by == "variable":
                environment[f"{brand}_DEFAULT_PROFILES_FILE"] = str(file)

        def join(code):
            process = graph.spawn(sys.executable, "-c", code, env=environment, cwd=tmp_path)
            assert process.wait(40) == 0

        join(ISOLATE + JOIN)
        with pytest.raises(BlockingIOError):
            peer.recv(4)
        join(JOIN)
        assert peer.recv(4) == b"RTPS"


def test_isolation_needs_no_zenoh_router(graph):
    environment = os.environ | {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}
    graph.spawn(sys.executable, "-c", f"{ISOLATE}{JOIN}; time.sleep(40)", env=environment)
    until(lambda: "n" in graph.node.get_node_names(), "the node to be found over DDS")
