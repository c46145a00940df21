"""A simulated data set on disk: one bag for each run, with the rig and the labels."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from fusion_node.simulation.stream import Reading, Scenario, Truth, readings
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.rig import Sensor
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.units import SECOND

FIRST_RUN_NS = 1_700_000_000 * SECOND
_DAY_NS = 86_400 * SECOND
_SPLITS = ("train", "validation", "test", "train", "train")


def write_data_set(
    scenario: Scenario,
    folder: Path,
    *,
    runs: int,
    seconds: float,
    seed: int,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[LabelRow]:
    """Each run goes on to the end of the scene that is playing after `seconds`."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise VedetteError(f"{folder} is not an empty folder; remove it, or give another --out")
    rows = []
    with atomic_path(folder) as draft:
        draft.mkdir()
        for run in range(runs):
            bag = draft / f"run{run + 1:03}"
            first_ns, truths = _write_run(scenario, bag, seconds, seed, run)
            for label, begin_ns, end_ns in truths:
                start, end = max(0, begin_ns - first_ns) / SECOND, (end_ns - first_ns) / SECOND
                rows.append(LabelRow(bag, start, end, label, bag.name, _SPLITS[run % 5]))
            progress(run + 1, runs)
        write_labels(draft / "labels.csv", rows)
        rig = scenario.rig.model_dump(mode="json", exclude_unset=True)
        (draft / "rig.yaml").write_text(yaml.safe_dump(rig, sort_keys=False))
    return [replace(row, bag=folder / row.bag.name) for row in rows]


def _write_run(
    scenario: Scenario, bag: Path, seconds: float, seed: int, run: int
) -> tuple[int, list[Truth]]:
    start_ns = FIRST_RUN_NS + run * _DAY_NS
    first_ns = None
    truths: dict[Truth, None] = {}
    with BagWriter(bag) as writer:
        for reading in readings(scenario, seed, start_ns, run):
            if reading.truth.begin_ns - start_ns >= seconds * SECOND:
                break
            first_ns = first_ns or reading.arrival_ns
            truths[reading.truth] = None
            sensor = scenario.rig.sensors[reading.sensor]
            message = reading_message(sensor, reading)
            writer.write(sensor.bag_topic, sensor.type, reading.arrival_ns, message)
    return first_ns or start_ns, list(truths)


def reading_message(sensor: Sensor, reading: Reading) -> Any:
    """The stamped Image or SampleBlock that the sensor's driver would send."""
    header = new_header(reading.stamp_ns, reading.sensor)
    rows, columns = reading.values.shape
    layout: dict[str, Any] = {"rate": sensor.rate, "channels": columns}
    if sensor.kind == "image":
        layout = {"height": rows, "width": columns, "step": columns, "encoding": "mono8"}
    return new_message(sensor.type, header=header, data=reading.values.ravel(), **layout)
