"""A generator on another computer, and a network that fails."""

import subprocess
import sys
import time

import pytest

from support.hosts import TwoHosts
from support.live import until
from support.site import RIG, write_rig

# isort: split
from fusion_node.launching import programs
from vedette_core.launch.command import NodeSpec
from vedette_core.resources import DEMO_MODEL

VEDETTE = (sys.executable, "-m", "vedette_tools.cli")


@pytest.fixture
def hosts():
    try:
        made = TwoHosts().__enter__()
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"network namespaces need root and iproute2: {error}")
    yield made
    made.close()


def driver(name, *sensors):
    return NodeSpec(programs.simulated_sensors, name, {"sensors": list(sensors)}).command()


def test_a_partition_costs_one_sensor_until_it_heals(hosts, graph, tmp_path):
    rig = write_rig(tmp_path / "rig.yaml", camera={"host": "mast"})
    run = (*VEDETTE, "run", rig, "--model", DEMO_MODEL)
    base = graph.spawn(*hosts.on("base"), *run)
    mast = graph.spawn(*hosts.on("mast"), *run, "--host", "mast")
    graph.spawn(*hosts.on("base"), *driver("base_drivers", "geophone", "microphone"))
    graph.spawn(*hosts.on("mast"), *driver("mast_driver", "camera"))
    watch = graph.spawn(*hosts.on("base"), *VEDETTE, "watch")

    def lines():
        return [
            line for line in watch.output.splitlines() if "camera:" in line and line[0].isdigit()
        ]

    def all_report():
        last = "".join(lines()[-1:])
        return last.count(":ok") + last.count(":damaged") == 3

    until(all_report)
    assert "camera is on another computer" in base.output
    assert "Starting generator_camera. " in mast.output
    known = len(lines())
    hosts.plug(False)
    until(lambda: "camera:stale" in lines()[-1])
    time.sleep(6)
    assert "camera:stale" in lines()[-1]
    hosts.plug(True)
    until(all_report)
    time.sleep(1.5)

    stamps = [float(line.split()[0]) for line in lines()[known:]]
    assert stamps == [stamps[0] + RIG.hop * step for step in range(len(stamps))]
    local_faults = sum(
        "geophone:stale" in line or "geophone:invalid" in line for line in lines()[known:]
    )
    assert local_faults <= 1
