"""Half an hour of random kills and faults on the demo rig: `make soak`, or `soak.py MINUTES`.

Two graphs read the same simulated sensors, whose drivers are killed and broken at random. In
`killed`, nodes are also killed and stalled. Nodes in `steady` live throughout, so their memory
can be compared from after warm-up to the end.
"""

import itertools
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import Row, save

from fusion_node.launching import programs
from vedette_core.resources import DEMO_MODEL

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.live import Graph, megabytes, node_pid
from support.site import RIG, SENSORS, Decisions, reports, write_rig

NODES = [*(f"generator_{name}" for name in SENSORS), "fusion"]
FAULTS = ("noise", "stuck", "zeros", "gain", "drift", "clipping", "missing")


class Soak:
    def __init__(self, graph):
        self.graph, self.dice, self.done = graph, random.Random(0), Counter()
        self.fusion_kills_ns = []
        topics = {name: {"topic": sensor.bag_topic} for name, sensor in RIG.sensors.items()}
        rig = write_rig(graph.folder / "rig.yaml", **topics)
        self.decisions = {name: Decisions(graph, f"/{name}") for name in ("killed", "steady")}
        run = ("run", rig, "--model", DEMO_MODEL, "--processes", "--namespace")
        self.runs = {name: graph.vedette(*run, name) for name in self.decisions}
        self.drivers = {name: self.start_driver(name) for name in SENSORS}

    def start_driver(self, sensor, *faults):
        name = f"{sensor}_driver"
        return self.graph.start(
            programs.simulated_sensors, name, sensors=[sensor], faults=[*faults, ""]
        )

    def signal_node(self, name, number):
        if pid := node_pid(self.runs["killed"], name):
            os.kill(pid, number)

    def kill_generators(self):
        for name in self.dice.sample(NODES[:-1], self.dice.randint(1, 3)):
            self.signal_node(name, signal.SIGKILL)

    def kill_fusion(self):
        self.fusion_kills_ns.append(time.time_ns())
        self.signal_node("fusion", signal.SIGKILL)

    def stall_a_generator(self):
        self.signal_node(name := self.dice.choice(NODES[:-1]), signal.SIGSTOP)
        time.sleep(self.dice.uniform(0.5, 8))
        self.signal_node(name, signal.SIGCONT)

    def kill_drivers_and_bring_them_back_faulty(self):
        sensors = self.dice.sample(SENSORS, self.dice.randint(1, 3))
        for name in sensors:
            self.drivers[name].kill()
        time.sleep(self.dice.uniform(0, 8))
        for name in sensors:
            self.drivers[name] = self.start_driver(name, f"{name}:{self.dice.choice(FAULTS)}@4-14")

    def misbehave(self, seconds):
        weights = {
            self.kill_generators: 3,
            self.kill_fusion: 1,
            self.stall_a_generator: 2,
            self.kill_drivers_and_bring_them_back_faulty: 3,
        }
        ends = time.monotonic() + seconds
        while time.monotonic() < ends:
            [action] = self.dice.choices(list(weights), list(weights.values()))
            action()
            self.done[action.__name__] += 1
            time.sleep(self.dice.uniform(6, 16))

    def memory(self):
        pids = {name: node_pid(self.runs["steady"], name) for name in NODES}
        # Shared memory is left out: DDS maps a segment for each peer, and peers come and go.
        return {(name, pid): megabytes(pid, "RssAnon") for name, pid in pids.items()}

    def gaps(self, name):
        """Windows missed or repeated while fusion was up, and the longest gap that a kill made."""
        kills = self.fusion_kills_ns if name == "killed" else []
        missed, outage = 0, 0.0
        for before, after in itertools.pairwise(one.stamp_ns for one in self.decisions[name]):
            if any(before < kill < after + 2 * RIG.hop_ns for kill in kills):
                outage = max(outage, (after - before) / 1e9)
            elif after - before != RIG.hop_ns:
                missed += abs((after - before) // RIG.hop_ns - 1)
                print(f"{name}: the window after {before / 1e9} is {after / 1e9}")
        return missed, outage


def main(minutes):
    with tempfile.TemporaryDirectory() as scratch, Graph(Path(scratch)) as graph:
        soak = Soak(graph)
        for decisions in soak.decisions.values():
            decisions.wait_until_all_report()
        soak.misbehave(6 * minutes)
        warm = soak.memory()
        soak.misbehave(54 * minutes)
        for decisions in soak.decisions.values():
            decisions.wait_for(lambda one: all(reports(one, name) for name in SENSORS), "rejoining")
        last = soak.memory()
        tracebacks = sum(process.output.count("Traceback") for process in graph.processes)
    assert last.keys() == warm.keys(), "a steady node was restarted"
    rows = [
        Row(f"private memory of {node[0]}", "after warm-up", last[node], warm[node], "MB")
        for node in warm
    ]
    failed = tracebacks > 0 or any(row.ratio >= 1.05 for row in rows)
    for name, decisions in soak.decisions.items():
        missed, outage = soak.gaps(name)
        note = f"{missed} missed; longest gap from a kill of fusion {outage:.1f} s"
        due = len(decisions) + missed
        rows.append(Row(f"windows of `{name}`", "those due", len(decisions), due, "windows", note))
        failed |= missed > 0
    print(f"{minutes:g} minutes, {tracebacks} tracebacks, {dict(soak.done)}")
    save("soak", rows)
    sys.exit(int(failed))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
