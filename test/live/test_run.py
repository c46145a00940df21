"""`vedette run`, the demo, and how they end."""

import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.live import assert_ends_cleanly, node_pid, session_members, until
from support.site import RIG, SENSORS, Decisions, assert_every_window, reports, write_rig

# isort: split
from fusion_node.launching import programs
from vedette_core.resources import DEMO_MODEL


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
@pytest.mark.parametrize("options", [[], ["--processes"]], ids=["together", "processes"])
def test_a_signal_ends_everything_within_two_seconds(graph, options, number):
    decisions = Decisions(graph)
    run = graph.vedette("run", *options)
    decisions.wait_for(lambda one: all(health.coverage for health in one.sensors.values()))
    assert len(session_members(run)) == (6 if options else 1)
    for pid in session_members(run):
        assert "libtorch" not in Path(f"/proc/{pid}/maps").read_text()
    assert_ends_cleanly(run, number)
    assert run.wait() == 0
    assert "demo rig on simulated sensors" in run.output


def test_ctrl_c_while_nodes_are_still_starting_leaves_no_traceback(graph):
    run = graph.vedette("run", "--processes")
    until(lambda: len(session_members(run)) > 1)
    os.killpg(run.pid, signal.SIGINT)
    assert_ends_cleanly(run, signal.SIGINT)


def test_a_crashed_node_is_respawned_and_none_outlives_a_killed_supervisor(graph):
    decisions = Decisions(graph)
    run = graph.vedette("run", "--processes")
    decisions.wait_until_all_report()
    known = len(decisions)
    os.kill(node_pid(run, "generator_camera"), signal.SIGKILL)
    decisions.wait_for(lambda one: not reports(one, "camera"))
    decisions.wait_until_all_report()
    assert_every_window(decisions[known:])
    assert_ends_cleanly(run, signal.SIGKILL)


def test_decisions_go_on_at_the_same_rate_when_a_sensor_is_killed(graph):
    """On the wall clock, with a process for each sensor's driver."""
    decisions = Decisions(graph)
    graph.vedette("run", "--model", DEMO_MODEL)
    camera = graph.start(programs.simulated_sensors, "camera_driver", sensors=["camera"])
    graph.start(programs.simulated_sensors, sensors=["geophone", "microphone"])
    decisions.wait_until_all_report()
    known, killed_ns = len(decisions), time.time_ns()
    camera.kill()
    last = decisions.wait_for(lambda one: one.stamp_ns > killed_ns + 4e9)
    assert time.time_ns() - last.stamp_ns < 2e9
    assert_every_window(decisions[known:])
    assert last.sensors["camera"].state == "stale"
    assert reports(last, "geophone")
    assert reports(last, "microphone")


@pytest.mark.skipif("VEDETTE_MODELS" not in os.environ, reason="needs the pretrained face files")
def test_a_face_node_that_stalls_and_dies_never_delays_fusion(graph, tmp_path):
    """With `only_while`, it is a reliable reader of the decisions, which stops acknowledging."""
    faces = {"cameras": {"door": {"topic": "camera/image_raw"}}, "only_while": "human"}
    rig = write_rig(tmp_path / "rig.yaml", faces)
    decisions = Decisions(graph)
    face_node = graph.start(programs.faces, rig=rig, gallery=tmp_path / "gallery.db")
    graph.vedette("run", "--model", DEMO_MODEL, "--simulate")
    graph.status("/faces", connected="True")
    decisions.wait_until_all_report()
    known, delays = len(decisions), []
    for number in (signal.SIGSTOP, signal.SIGKILL):
        face_node.send_signal(number)
        for _ in range(5):
            stamp_ns = decisions.wait_for(lambda _: True).stamp_ns
            delays.append(time.time_ns() - stamp_ns)
    assert_every_window(decisions[known:])
    assert statistics.median(delays) < RIG.hop_ns / 2


def test_the_subscriber_in_the_docs_works(graph):
    page = (Path(__file__).parents[2] / "docs" / "integration.md").read_text()
    listener = graph.spawn(sys.executable, "-c", re.search(r"```python\n(.*?)```", page, re.S)[1])
    graph.vedette("run", "--model", DEMO_MODEL)
    until(lambda: "unknown without ['geophone', 'microphone', 'camera']" in listener.output)


def test_two_rigs_in_two_namespaces_do_not_mix(graph):
    fed, starved = Decisions(graph, "/north"), Decisions(graph, "/south/gate")
    graph.vedette("run", "--namespace", "north")
    graph.vedette("run", "--namespace", "/south/gate/", "--model", DEMO_MODEL)
    fed.wait_until_all_report()
    last = starved.wait_for(lambda _: True)
    assert [last.sensors[name].state for name in SENSORS] == ["never_seen"] * 3
    graph.status("/north/generator_camera: camera", "OK", topic="/north/camera/image_raw")
    graph.status("/south/gate/generator_camera: camera", "WARN", state="never_seen")


@pytest.mark.parametrize("options", [[], ["--processes"]], ids=["together", "processes"])
def test_a_node_that_cannot_start_ends_the_run_with_its_cause(graph, tmp_path, options):
    (tmp_path / "notes.mcap").write_text("not a bag")
    run = graph.vedette("run", "--bag", tmp_path / "notes.mcap", *options)
    assert run.wait(40) == 1
    assert run.output.count("cannot read the bag") == 1
    assert "Traceback" not in run.output
    assert not session_members(run)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_demo_shows_its_result_and_connects_to_nothing_but_dds(graph, tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", trace]
    models = {"VEDETTE_MODELS": os.environ.get("VEDETTE_MODELS") or str(tmp_path)}
    command = [sys.executable, "-m", "vedette_tools.verbs.demo", "--seconds", 12]
    demo = graph.spawn(*strace, *command, env=os.environ | models)
    assert demo.wait(90) == 0
    made, due, flagged = re.search(
        r"camera covered: (\d+) of (\d+) decisions made.* flagged in (\d+)", demo.output
    ).groups()
    assert made == due == "12"
    assert int(flagged) >= 6
    assert "event: camera failed" in demo.output
    assert ("Going on without faces" in demo.output) == ("VEDETTE_MODELS" not in os.environ)

    peers = re.findall(r'sin6?_port=htons\((\d+)\).*?"([\d.:a-f]+)"', trace.read_text())
    assert peers
    assert {address for _, address in peers} <= {"127.0.0.1", "239.255.0.1"}
    assert all(7400 <= int(port) < 32768 for port, _ in peers)


def test_with_no_ros_the_demo_replays():
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    command = [sys.executable, "-m", "vedette_tools.verbs.demo", "--seconds", "12"]
    demo = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "There is no ROS 2 here" in demo.stdout
    assert "camera covered: 12 of 12 decisions made" in demo.stdout
