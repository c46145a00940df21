"""Reading bags, `import` and `inspect`, against scripts that do the same with rosbags."""

import csv
import tempfile
from contextlib import redirect_stdout
from datetime import datetime, timezone
from functools import partial
from io import StringIO
from itertools import count
from pathlib import Path

import harness
import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from vedette_core.bags import Bag, new_message
from vedette_core.messages.samples import stamp_ns
from vedette_tools.importing.convert import import_recordings
from vedette_tools.verbs.inspect import inspect

USUAL_SECONDS = 60
IMU, IMAGE = "sensor_msgs/msg/Imu", "sensor_msgs/msg/Image"
# File: rate and columns.
TABLES = {"imu": (200, 6), "thermal": (9, 24 * 32)}
RIG = f"""
classes: [ice]
sensors:
  imu: {{topic: imu, type: {IMU}, rate: 200}}
  thermal: {{topic: thermal, type: {IMAGE}, rate: 9}}
"""
DESCRIPTION = """
rig: rig.yaml
bag: run
label: ice
sensors:
  imu: {files: imu.csv, time: 1, columns: 2-7}
  thermal: {files: thermal.csv, time: 1, columns: 2-769, shape: [24, 32]}
"""
STORE = get_typestore(Stores.LATEST)
_numbers = count()


def write_tables(folder, seconds, quoting):
    folder.mkdir()
    (folder / "rig.yaml").write_text(RIG)
    (folder / "import.yaml").write_text(DESCRIPTION)
    for name, (rate, columns) in TABLES.items():
        ticks = np.arange(seconds * rate) * (10**6 // rate)
        times = np.datetime64("2025-05-01T10:00:00", "us") + ticks
        values = np.random.default_rng(0).normal(20, 3, (len(times), columns)).round(3)
        with (folder / f"{name}.csv").open("w", newline="") as file:
            rows = zip(times.astype(str).tolist(), values.tolist(), strict=True)
            csv.writer(file, quoting=quoting).writerows([time, *row] for time, row in rows)


def our_import(folder):
    out = folder / f"ours_{next(_numbers)}"
    import_recordings(folder / "import.yaml", folder, out)
    return out / "run"


def script_import(folder, storage=StoragePlugin.MCAP):
    """It reuses one message for each topic, and neither checks nor sorts its rows."""
    out = folder / f"script_{next(_numbers)}"
    writer = Writer(out, version=9, storage_plugin=storage)
    if storage == StoragePlugin.MCAP:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    imu = new_message(IMU)
    image = new_message(IMAGE, height=24, width=32, step=128, encoding="32FC1")
    spin, push = imu.angular_velocity, imu.linear_acceleration
    with writer:
        for name, message, type_name in [("imu", imu, IMU), ("thermal", image, IMAGE)]:
            link = writer.add_connection(f"/{name}", type_name, typestore=STORE)
            with (folder / f"{name}.csv").open(newline="") as file:
                for time, *cells in csv.reader(file):
                    moment = datetime.fromisoformat(time).replace(tzinfo=timezone.utc)
                    now = round(moment.timestamp() * 1e6) * 1000
                    message.header.stamp.sec, message.header.stamp.nanosec = divmod(now, 10**9)
                    if message is imu:
                        spin.x, spin.y, spin.z, push.x, push.y, push.z = map(float, cells)
                    else:
                        image.data = np.array(cells, np.float32).view(np.uint8)
                    writer.write(link, now, STORE.serialize_cdr(message, type_name))
    return out


def our_stamps(path):
    with Bag(path) as bag:
        return [(topic, stamp_ns(message)) for topic, _, message in bag.messages()]


def script_stamps(path):
    with AnyReader([path]) as reader:
        return [
            (link.topic, stamp_ns(reader.deserialize(data, link.msgtype)))
            for link, _, data in reader.messages()
        ]


def our_inspect(path):
    with redirect_stdout(StringIO()):
        inspect([path])


def measure(folder, seconds):
    write_tables(folder, seconds, csv.QUOTE_MINIMAL)
    mcap, sqlite = our_import(folder), script_import(folder, StoragePlugin.SQLITE3)
    assert sorted(our_stamps(mcap)) == sorted(script_stamps(sqlite))
    writing, reading = "csv and rosbags", "rosbags, deserialising"
    cases = [
        ("import", writing, our_import, script_import, folder),
        ("inspect", reading, our_inspect, script_stamps, mcap),
        ("read MCAP", reading, our_stamps, script_stamps, mcap),
        ("read SQLite", reading, our_stamps, script_stamps, sqlite),
    ]
    if seconds == USUAL_SECONDS:
        write_tables(folder / "quoted", seconds, csv.QUOTE_ALL)
        cases.append(("import, every cell quoted", *cases[0][1:4], folder / "quoted"))
    for work, against, ours, theirs, source in cases:
        costs = harness.interleaved(partial(ours, source), partial(theirs, source), repeats=3)
        yield harness.Row(f"{work}, {seconds // 60} min", against, *costs, "CPU s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (USUAL_SECONDS, 10 * USUAL_SECONDS)
        harness.save("files", [row for s in sizes for row in measure(Path(scratch, str(s)), s)])
