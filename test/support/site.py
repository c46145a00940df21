"""The demo rig's nodes as real processes, fed by the test on a clock that it drives.

The clock waits for the generators, so a busy machine slows a test without changing its result.
"""

import time

import yaml

from support.live import until

# isort: split
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from vedette_msgs import msg

from fusion_node.launching import programs
from fusion_node.messages import read_decision
from fusion_node.simulation import DEMO_SEED, PERIMETER, readings
from fusion_node.simulation.bags import reading_message
from vedette_core.bags import message_type
from vedette_core.resources import DEMO_MODEL
from vedette_core.ros.topics import message_class
from vedette_core.units import SECOND, to_ns

RIG = PERIMETER.rig
SENSORS = tuple(RIG.sensors)
START_NS = 1_800_000_000 * SECOND


def write_rig(path, faces=None, **changes):
    """The demo rig, with some keys of some sensors changed."""
    rig = RIG.model_dump(mode="json", exclude_defaults=True)
    for sensor, keys in changes.items():
        rig["sensors"][sensor] |= keys
    path.write_text(yaml.safe_dump(rig | ({"faces": faces} if faces else {}), sort_keys=False))
    return path


def reports(decision, sensor):
    """Whether the sensor's estimate reached fusion. A healthy one may still be a false alarm."""
    return decision.sensors[sensor].state in ("ok", "damaged")


def assert_every_window(decisions):
    stamps = [decision.stamp_ns for decision in decisions]
    assert len(stamps) > 1
    assert stamps == list(range(stamps[0], stamps[-1] + 1, RIG.hop_ns))


class Decisions(list):
    """Fills with records as fusion publishes."""

    def __init__(self, graph, namespace=""):
        topic = f"{namespace}/fusion/decision"
        graph.node.create_subscription(
            msg.Decision, topic, lambda message: self.append(read_decision(message)), 1000
        )

    def wait_for(self, condition, what=""):
        """The next decision that meets the condition."""
        known = len(self)
        return until(lambda: next(filter(condition, self[known:]), None), what)

    def wait_until_all_report(self):
        return self.wait_for(lambda one: all(reports(one, name) for name in SENSORS), "all sensors")


class Site:
    """The geophone's publisher is best effort, and the others are reliable."""

    def __init__(self, graph, rig="", types=None):
        self.graph, self.rig = graph, rig
        self.now_ns = START_NS
        self.nodes = {}
        self.decisions = Decisions(graph)
        self.events = graph.collect(msg.Event, "fusion/events")
        self.estimates = {
            name: graph.collect(msg.HiddenEstimate, f"hidden/{name}") for name in SENSORS
        }
        self._types = {name: sensor.type for name, sensor in RIG.sensors.items()} | (types or {})
        self.outputs = {}
        for name, sensor in RIG.sensors.items():
            qos = QoSProfile(depth=100)
            if name == "geophone":
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            wanted = message_class(self._types[name])
            self.outputs[name] = graph.node.create_publisher(wanted, sensor.topic, qos)
        self._clock = graph.node.create_publisher(Clock, "/clock", 100)
        self._stream = readings(PERIMETER, DEMO_SEED, START_NS)
        self._next = next(self._stream)
        self.start(*SENSORS, "fusion")

    def start(self, *names, model=DEMO_MODEL):
        shared = {"model": model, "rig": self.rig, "use_sim_time": True}
        for name in names:
            self.graph.statuses.pop(self._node_name(name), None)
            program = programs.fusion if name == "fusion" else programs.generator
            own = {} if name == "fusion" else {"sensor": name}
            self.nodes[name] = self.graph.start(program, self._node_name(name)[1:], **shared, **own)
        for name in names:
            self.graph.status(self._node_name(name), state="active")

    def kill(self, *names):
        for name in names:
            process = self.nodes.pop(name)
            process.kill()
            process.wait()

    def tick(self, now_ns):
        tick = Clock()
        tick.clock.sec, tick.clock.nanosec = divmod(now_ns, SECOND)
        self._clock.publish(tick)

    def play(self, seconds, **alter):
        """The decisions made meanwhile. `alter[sensor](message)` gives a message or None."""
        known = len(self.decisions)
        for _ in range(to_ns(seconds) // RIG.hop_ns):
            heard = {name: len(self.estimates[name]) for name in SENSORS if name in self.nodes}
            decided = len(self.decisions)
            for _ in range(5):
                self._step(alter)
            # Windows close unevenly when a fault begins or ends, so a miss here is no failure.
            self._pause_until(lambda: all(len(self.estimates[n]) > heard[n] for n in heard))  # noqa: B023
            if "fusion" in self.nodes:
                self._pause_until(lambda: len(self.decisions) > decided, 0.1)  # noqa: B023
        return self.decisions[known:]

    def play_until(self, condition, **alter):
        """For what takes real time, such as DDS finding a process that was started again."""
        return until(lambda: next(filter(condition, self.play(0.5, **alter)), None))

    def recover(self, **alter):
        """Until every sensor has been well for a whole window."""
        self.start(*(name for name in (*SENSORS, "fusion") if name not in self.nodes))
        self.play_until(lambda one: all(reports(one, name) for name in SENSORS), **alter)
        self.play(4, **alter)

    def skip(self, seconds):
        """Catch up with a clock that the test has moved by itself."""
        self.now_ns += to_ns(seconds)
        while self._next.arrival_ns <= self.now_ns:
            self._next = next(self._stream)

    def _step(self, alter):
        self.now_ns += RIG.hop_ns // 5
        self.tick(self.now_ns + 5_000_000)
        while (reading := self._next).arrival_ns <= self.now_ns + 5_000_000:
            name, self._next = reading.sensor, next(self._stream)
            message = reading_message(RIG.sensors[name], reading)
            if message := alter.get(name, lambda same: same)(message):
                self.outputs[name].publish(message_type(self._types[name]).encode(message))
        time.sleep(0.002)

    @staticmethod
    def _pause_until(condition, seconds=0.5):
        ends = time.monotonic() + seconds
        while not condition() and time.monotonic() < ends:
            time.sleep(0.002)

    @staticmethod
    def _node_name(name):
        return "/fusion" if name == "fusion" else f"/generator_{name}"
