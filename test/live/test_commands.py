"""`record`, `doctor` and `watch` on a live graph."""

import itertools
import os
import pty
import re
import signal
import sys
import time
from contextlib import suppress

import pytest
import yaml

from support.live import Graph, assert_ends_cleanly, until
from support.site import RIG, Decisions, write_rig

# isort: split
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu
from std_msgs.msg import Int32, String

from vedette_core.bags import Bag
from vedette_core.datasets.labels import load_labels
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import CONFIG, DEMO_MODEL

DEMO_RIG = CONFIG / "demo.yaml"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("demo")) as graph:
        decisions = Decisions(graph)
        graph.vedette("run")
        decisions.wait_until_all_report()
        yield graph


class Terminal:
    """A command on a pseudo-terminal, with what it has drawn and a keyboard."""

    def __init__(self, graph, *arguments):
        self._ours, theirs = pty.openpty()
        os.set_blocking(self._ours, False)
        self._drawn = b""
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
        self.process = graph.vedette(*arguments, stdin=theirs, stdout=theirs, env=environment)
        os.close(theirs)

    def shows(self, pattern):
        with suppress(OSError):
            self._drawn += os.read(self._ours, 1 << 16)
        plain = re.sub(r"\x1b\[[\d;?]*\w", "", self._drawn.decode(errors="ignore"))
        return re.search(pattern, plain)

    def press(self, keys):
        os.write(self._ours, keys.encode())


def test_keys_and_a_topic_label_a_recording_that_replays(demo, vedette, tmp_path):
    (tmp_path / "old").mkdir()
    before = "My labels\nLabel;Bag;Start;End;Notes\nhuman;old;1,5;3;windy\n"
    (tmp_path / "labels.csv").write_text(before)
    labeller = demo.node.create_publisher(String, "record/label", 1)
    terminal = Terminal(demo, "record", DEMO_RIG, "--out", tmp_path / "run", "--label", "No target")
    until(lambda: terminal.shows(r"Recording [1-9]\d* s, label: no_target"))
    terminal.press("2")
    until(lambda: terminal.shows("label: human") and labeller.get_subscription_count())
    labeller.publish(String(data="vehical"))
    until(lambda: terminal.shows("did you mean 'vehicle'") and terminal.shows("label: none"))
    labeller.publish(String(data="Vehicle"))
    until(lambda: terminal.shows("label: vehicle") and terminal.shows(r"Recording [4-9] s"))
    terminal.press("q")
    until(lambda: terminal.shows("with 3 labels in"))
    assert terminal.process.wait(10) == 0

    assert (tmp_path / "labels.csv").read_text().startswith(before)
    _, nothing, human, vehicle = load_labels(tmp_path / "labels.csv", RIG.classes)
    assert (nothing.label, human.label, vehicle.label) == RIG.classes
    assert 0 == nothing.start < nothing.end == human.start < human.end < vehicle.start
    assert vehicle.end is None
    replay = vedette("replay", DEMO_MODEL, tmp_path / "run", "--out", tmp_path / "out.jsonl")
    assert replay.code == 0
    assert '"state": "ok"' in (tmp_path / "out.jsonl").read_text()


def test_a_reliable_sensor_is_recorded_with_no_gap_and_no_repeat(demo, tmp_path):
    """The recorder starts best effort, and changes over while messages flow."""
    sensor = {"topic": "count", "type": "std_msgs/msg/Int32", "rate": 500}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"sensors": {"count": sensor}}))
    output = demo.node.create_publisher(Int32, "count", 1000)
    record = demo.vedette(
        "record", tmp_path / "rig.yaml", "--out", tmp_path / "run", "--duration", 5
    )
    for number in itertools.takewhile(lambda _: record.poll() is None, itertools.count()):
        output.publish(Int32(data=number))
        time.sleep(0.002)
    with Bag(tmp_path / "run") as bag:
        numbers = [message.data for _, _, message in bag.messages()]
    assert len(numbers) > 100
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    assert "warning" not in record.output


def test_a_kill_loses_at_most_the_last_second(demo, tmp_path):
    record = demo.vedette("record", DEMO_RIG, "--out", tmp_path / "run", "--label", "human")
    until((tmp_path / "labels.csv").exists)
    time.sleep(2.3)
    killed_ns = time.time_ns()
    record.kill()
    record.wait()
    with Bag(tmp_path / "run") as bag:
        assert killed_ns - max(log_ns for _, log_ns, _ in bag.messages()) < 1e9
    [row] = load_labels(tmp_path / "labels.csv", RIG.classes)
    assert (row.label, row.start, row.end) == ("human", 0, None)


@pytest.mark.parametrize("sim_time", [False, True], ids=["wall clock", "sim time"])
def test_a_stalled_recording_logs_messages_when_they_came(demo, tmp_path, sim_time):
    imu = {"type": "sensor_msgs/msg/Imu", "rate": 40}
    sensors = {name: imu | {"topic": name} for name in ("front", "rear")}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump({"sensors": sensors}))
    outputs = [demo.node.create_publisher(Imu, name, 400) for name in sensors]
    clock = demo.node.create_publisher(Clock, "/clock", 400)
    options = ("--out", tmp_path / "run", *["--use-sim-time"] * sim_time)
    record = demo.vedette("record", tmp_path / "rig.yaml", *options)
    metadata = tmp_path / "run" / "metadata.yaml"

    def stamped():
        """Each by itself, since publishing to a stopped process can block for a second."""
        message = Imu()
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(time.time_ns() - sim_time * 10**15, 10**9)
        return message

    def publish(seconds):
        sent = []
        for _ in range(round(seconds * 40)):
            clock.publish(Clock(clock=stamped().header.stamp))
            for name, output in zip(sensors, outputs, strict=True):
                output.publish(message := stamped())
                sent.append((stamp_ns(message), f"/{name}"))
            time.sleep(0.025)
        return sent

    def is_recorded_reliably(name):
        """A publisher may find the recorder a second before the recorder finds it."""
        readers = demo.node.get_subscriptions_info_by_topic(f"/{name}")
        kinds = [reader.qos_profile.reliability for reader in readers]
        is_written = metadata.exists() and f"/{name}" in metadata.read_text()
        return is_written and kinds == [ReliabilityPolicy.RELIABLE]

    until(lambda: "Recording" in record.output)
    until(lambda: publish(0.1) and all(map(is_recorded_reliably, sensors)))
    publish(0.5)  # The stall is to fall in a steady flow, and not amid discovery.
    record.send_signal(signal.SIGSTOP)
    sent = publish(3)
    record.send_signal(signal.SIGCONT)
    # Fast DDS sends the backlog at its next heartbeat, which by this timing follows the stop.
    sent += publish(1.25)
    record.terminate()
    assert record.wait(40) == 0
    for output in (clock, *outputs):
        demo.node.destroy_publisher(output)
    with Bag(tmp_path / "run") as bag:
        logged = {(stamp_ns(one), topic): log_ns for topic, log_ns, one in bag.messages()}
    assert not set(sent) - logged.keys()
    assert max(abs(logged[stamp, topic] - stamp) for stamp, topic in sent) < 0.5e9


def test_recording_nothing_keeps_the_users_folder(demo, tmp_path):
    (tmp_path / "run").mkdir()
    record = demo.vedette("record", DEMO_RIG, "--out", tmp_path / "run", "--namespace", "nowhere")
    until(lambda: "Recording" in record.output)
    (tmp_path / "run" / "notes.txt").write_text("windy")
    record.terminate()
    assert record.wait(40) == 1
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["notes.txt"]


def test_a_full_disk_keeps_what_was_recorded(demo, tmp_path):
    """A limit on file size fails a write just as a full disk does."""
    limit = 'ulimit -f 60; FASTDDS_BUILTIN_TRANSPORTS=UDPv4 exec "$@"'
    command = (sys.executable, "-m", "vedette_tools.cli", "record", DEMO_RIG, "--label", "human")
    record = demo.spawn("bash", "-c", limit, "-", *command, "--out", tmp_path / "run")
    assert record.wait(40) == 1
    assert f"cannot go on writing {tmp_path / 'run'}" in record.output
    assert "Traceback" not in record.output
    with Bag(tmp_path / "run") as bag:
        assert sum(1 for _ in bag.messages()) > 10
    assert load_labels(tmp_path / "labels.csv", RIG.classes)


def test_recording_nothing_leaves_nothing_and_no_bag_is_overwritten(demo, tmp_path):
    options = ("--namespace", "elsewhere", "--duration", 0.5, "--label", "human")
    record = demo.vedette("record", DEMO_RIG, "--out", tmp_path / "run", *options)
    assert record.wait(40) == 1
    assert "nothing came on /elsewhere/camera/image_raw" in record.output
    assert not list(tmp_path.iterdir())

    (tmp_path / "run.mcap").write_text("yesterday")
    record = demo.vedette("record", DEMO_RIG, "--out", tmp_path / "run.mcap")
    assert record.wait(40) == 1
    assert (tmp_path / "run.mcap").read_text() == "yesterday"


def test_watch_draws_the_decision_and_each_sensor(demo):
    terminal = Terminal(demo, "watch")
    until(lambda: terminal.shows(r"(no_target|human|vehicle) +\d+% likely"))
    until(lambda: terminal.shows(r"camera +(ok|damaged) +[456]\.\d +\d+%"))
    assert_ends_cleanly(terminal.process, signal.SIGINT)


def test_watch_says_where_fusion_runs(demo):
    watch = demo.vedette("watch", "--namespace", "wrong", "--duration", 5)
    assert watch.wait(40) == 1
    assert "Fusion runs with --namespace /." in watch.output


def test_doctor_passes_a_healthy_graph(demo):
    doctor = demo.vedette("doctor", DEMO_RIG, "--model", DEMO_MODEL)
    assert doctor.wait(40) == 0
    assert re.search(r"ok +camera: [45][\d.]* Hz, clock offset", doctor.output)
    assert "fits the rig" in doctor.output


def test_doctor_names_each_fault_and_its_fix(demo, tmp_path):
    path = write_rig(tmp_path / "rig.yaml", camera={"rate": 30}, geophone={"offset": 7.0})
    rig, imu = yaml.safe_load(path.read_text()), {"type": "sensor_msgs/msg/Imu", "rate": 20}
    rig["sensors"]["microphone"]["topic"] = "microphone/sample"
    rig["sensors"] |= {
        "unstamped": imu | {"topic": "imu"},
        "strict": imu | {"topic": "imu", "qos": {"reliability": "reliable"}},
        "misspelt": imu | {"topic": "imu", "fields": ["linear_aceleration.x"]},
        "mistyped": imu | {"topic": "simulation/truth"},
        "custom": {"topic": "other", "type": "absent_msgs/msg/Thing", "rate": 5},
    }
    path.write_text(yaml.safe_dump(rig))
    output = demo.node.create_publisher(Imu, "imu", qos_profile_sensor_data)
    doctor = demo.vedette("doctor", path, "--model", DEMO_MODEL)
    until(lambda: output.publish(Imu()) or doctor.poll() is not None)
    assert doctor.returncode == 1
    for finding in (
        r"model: .*sensors is .*calibrate --rig",
        r"camera: it comes at [45][\d.]* Hz, and the rig says 30",
        r"geophone: its stamps are [67]\.\d+ s ahead of the clock.*`offset: -?0\.\d+`",
        r"microphone: nothing publishes .* did you mean '/microphone/samples'",
        r"unstamped: its stamps are zero.*`stamp: arrival`",
        r"strict: incompatible QoS",
        r"misspelt: .*linear_acceleration",
        r"mistyped: .* carries vedette_msgs/msg/Event",
        r"custom: .* source the workspace that has absent_msgs",
    ):
        assert re.search(f"problem {finding}", doctor.output), finding
