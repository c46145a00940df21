"""The live graph: CPU, memory, latency, start-up, recording and bandwidth, on simulated sensors.

CPU is the time of all of a process's threads. Ours and its baseline run at once, on the same
messages. `python benchmarks/live.py cpu latency` runs only those parts.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from harness import Row, save
from live_parts import imu_rig

from fusion_node.launching import programs
from fusion_node.model import FusionModel
from vedette_core.launch.command import NodeSpec
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import DEMO_MODEL

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.hosts import TwoHosts
from support.live import Graph, cpu_seconds, megabytes, session_members, until

# isort: split
from vedette_msgs.msg import Decision

PARTS = Path(__file__).parent / "live_parts"
VEDETTE = [sys.executable, "-m", "vedette_tools.cli"]
DEMO, IMUS = "the demo rig", "5 IMUs at 400 Hz"
DRIVERS = {
    DEMO: NodeSpec(programs.simulated_sensors, "drivers").command(),
    IMUS: [sys.executable, PARTS / "imu_rig.py", 5, 400],
}
CPU = "% of a core"


def loads(*groups, seconds=6):
    """For each group of processes, each member's CPU load."""
    members = [[pid for one in group for pid in session_members(one)] for group in groups]
    before = [list(map(cpu_seconds, pids)) for pids in members]
    time.sleep(seconds)
    return [
        100 * (np.array(list(map(cpu_seconds, pids))) - used) / seconds
        for pids, used in zip(members, before, strict=True)
    ]


def memories(*processes):
    return [megabytes(pid) for one in processes for pid in session_members(one)]


def is_whole(decision):
    return all(sensor.state in ("ok", "damaged") for sensor in decision.sensors)


def start(graph, model, *options):
    decisions = graph.collect(Decision, "fusion/decision")
    run = graph.vedette("run", "--model", model, *options)
    until(lambda: any(map(is_whole, decisions)))
    return run, decisions


def write_rig(path, model, **changes):
    rig = FusionModel.load(model).rig.model_dump(mode="json", exclude_defaults=True)
    rig["sensors"] = {name: sensor | changes for name, sensor in rig["sensors"].items()}
    path.write_text(yaml.safe_dump(rig))
    return path


def cpu(models, folder):
    for name, model in models.items():
        with Graph(folder) as graph:
            graph.spawn(*DRIVERS[name])
            idle = graph.spawn(sys.executable, PARTS / "subscriber.py", model)
            sensors = FusionModel.load(model).rig.sensors
            script = PARTS / "torch_generator.py"
            eager = [graph.spawn(sys.executable, script, model, sensor) for sensor in sensors]
            until(lambda: all("ready" in one.output for one in (idle, *eager)))  # noqa: B023
            paper = "the paper's generators in eager torch, a process each"
            for options in ([], ["--processes"]):
                run, decisions = start(graph, model, *options)
                known = len(decisions)
                ours, floor, theirs = (load.sum() for load in loads([run], [idle], eager))
                note = (
                    f"{np.mean([is_whole(one) for one in decisions[known:]]):.0%} of windows whole"
                )
                work = f"{name}, {'a process for each node' if options else 'one process'}"
                yield Row(
                    f"CPU, {work}", "rclpy subscribers that do nothing", ours, floor, CPU, note
                )
                yield Row(f"CPU, {work}", paper, ours, theirs, CPU)
                used = memories(run)
                note = f"largest process {max(used):.0f} MB"
                yield Row(f"memory, {work}", paper, sum(used), sum(memories(*eager)), "MB", note)
                run.end()


def latency(models, folder):
    """With a hop of 0.1 s, for enough windows. Both are timed from when the last sample is due."""
    model = FusionModel.load(models[IMUS])
    replace(model, rig=model.rig.model_copy(update={"hop": 0.1})).save(folder / "quick")
    for options in ([], ["--processes"]):
        with Graph(folder) as graph:
            graph.spawn(*DRIVERS[IMUS])
            hop = graph.spawn(
                sys.executable, PARTS / "subscriber.py", folder / "quick", folder / "t"
            )
            start(graph, folder / "quick", *options)
            delays = []
            graph.node.create_subscription(
                Decision,
                "fusion/decision",
                lambda one: delays.append(time.time_ns() - stamp_ns(one)),  # noqa: B023
                100,
            )
            time.sleep(13)
            hop.end()
            hops = np.array((folder / "t").read_text().split(), float)[-12 * 400 :]
            ours, theirs = (np.percentile(one, [50, 99]) / 1e6 for one in (delays[10:], hops))
        work = f"last sample to decision, p99, {IMUS}{', a process for each node' * len(options)}"
        note = f"medians {ours[0]:.2f} and {theirs[0]:.2f} ms, {len(delays) - 10} windows"
        yield Row(work, "one hop over DDS", ours[1], theirs[1], "ms", note)


def start_up(models, folder):
    """The median of five. DDS's discovery takes either a moment or well over two seconds."""

    def once(options):
        with Graph(folder) as graph:
            graph.spawn(*DRIVERS[DEMO])
            graph.status("/drivers")
            began = time.monotonic()
            _, decisions = start(graph, DEMO_MODEL, *options)
            until(lambda: all(one.coverage > 0.9 for one in decisions[-1].sensors))
            return time.monotonic() - began

    window = FusionModel.load(DEMO_MODEL).rig.window
    for options in ([], ["--processes"]):
        least, taken, most = np.percentile([once(options) for _ in range(5)], [0, 50, 100])
        work = (
            f"start to the first full window's decision{', a process for each node' * len(options)}"
        )
        note = f"{taken - window:.1f} s more, from {least - window:.1f} to {most - window:.1f}"
        yield Row(work, "the window's length", taken, window, "s", note)


def idle(models, folder):
    with Graph(folder) as graph:
        run = graph.vedette("run", "--model", DEMO_MODEL, "--processes")
        graph.status("/fusion: camera", text="no message")
        [load] = loads([run], seconds=4)
    yield Row("the busiest node of an idle graph", "the limit", load.max(), 2, CPU)


def record(models, folder):
    with Graph(folder) as graph:
        graph.spawn(*DRIVERS[IMUS])
        floor = graph.spawn(sys.executable, PARTS / "subscriber.py", models[IMUS])
        rig = write_rig(folder / "record.yaml", models[IMUS])
        recorder = graph.vedette("record", rig, "--out", folder / "recording")
        until(lambda: "ready" in floor.output and "Recording" in recorder.output)
        ours, theirs = (load.sum() for load in loads([recorder], [floor], seconds=4))
        recorder.end()
    note = "some messages lost" if "lost" in recorder.output else "no message lost"
    yield Row(f"record, {IMUS}", "rclpy subscribers that do nothing", ours, theirs, CPU, note)


def bandwidth(models, folder):
    """Every byte on the cable, both ways, DDS's own included. The sensors are on the far host."""
    for name, model in models.items():
        rates = []
        for host in ("mast", None):
            run = [*VEDETTE, "run", write_rig(folder / "hosts.yaml", model, host=host)]
            with TwoHosts() as hosts, Graph(folder) as graph:
                graph.spawn(*hosts.on("mast"), *DRIVERS[name])
                graph.spawn(*hosts.on("base"), *run, "--model", model)
                if host:
                    graph.spawn(*hosts.on("mast"), *run, "--model", model, "--host", host)
                watch = graph.spawn(*hosts.on("base"), *VEDETTE, "watch")
                until(lambda: ":ok" in watch.output)  # noqa: B023
                watch.end()
                before = hosts.bytes_carried()
                time.sleep(3)
                rates.append((hosts.bytes_carried() - before) / 3e3)
        yield Row(f"network traffic with `host`, {name}", "sending the raw topics", *rates, "kB/s")


def main():
    parts = {one.__name__: one for one in (cpu, latency, start_up, idle, record, bandwidth)}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        imus = imu_rig.train(folder, 5, 400)
        for name in sys.argv[1:] or parts:
            try:
                rows += parts[name]({DEMO: DEMO_MODEL, IMUS: imus}, folder)
            except subprocess.CalledProcessError as error:
                print(f"{name} was left out; network namespaces need root: {error.stderr}")
    save("live", rows)


if __name__ == "__main__":
    main()
