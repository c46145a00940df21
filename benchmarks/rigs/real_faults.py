"""Models with no classes on real faults, by `inspect`, `train` and `replay` with their defaults.

python benchmarks/rigs/real_faults.py skab SKAB/data
python benchmarks/rigs/real_faults.py flight FLIGHTS      holds Benign Flight/ and GPS Spoofing/
python benchmarks/rigs/real_faults.py cameras Test_video
"""

import argparse
import csv
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime, timezone
from pathlib import Path

import cv2
import numpy as np

import vedette
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.units import to_ns
from vedette_tools.verbs.inspect import inspect

START = 1_700_000_000
SKAB_TRAINING_ROWS = 400  # Of each run, as on its leaderboard.
SPOOFED = 376, 395  # Seconds of the flight's log.
# Where training ends, the last healthy second, and the first tampered one, as read off each clip.
CLIPS = {"Test_video1": (40, 62, 65), "Test_video2": (10, 13, 14), "Test_video3": (7.9, 7.9, 8.2)}


def write_bag(path, messages):
    """`messages` are (seconds, topic, type, fields). A `header` among the fields is filled in."""
    with BagWriter(path) as bag:
        for second, topic, kind, fields in sorted(messages, key=lambda one: one[0]):
            time = to_ns(START) + to_ns(second)
            stamped = fields | {"header": new_header(time)} if "header" in fields else fields
            bag.write(topic, kind, time, new_message(kind, **stamped))
    return path


def monitor(healthy, later):
    """The decisions on the `later` messages, of a model of the `healthy` ones."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bag = write_bag(folder / "healthy", healthy)
        with (folder / "log").open("w") as log, redirect_stdout(log), redirect_stderr(log):
            inspect([bag], rig=folder / "rig.yaml")
        model = vedette.train(folder / "rig.yaml", bag, folder / "model", warn=lambda note: None)
        return list(vedette.replay(model, write_bag(folder / "later", later)))


def damaged(decision):
    return [name for name, health in decision.sensors.items() if health.state == "damaged"]


def skab(folder):
    """A row is an alarm if the first decision to hold it has damage, or an unfamiliar scene."""
    kind = "std_msgs/msg/Float64MultiArray"
    layouts = {"one sensor": [list(range(8))], "eight sensors": [[at] for at in range(8)]}
    for title, groups in layouts.items():
        counts = []
        for path in sorted(set(folder.glob("*/*.csv")) - set(folder.glob("anomaly-free/*"))):
            _, *rows = csv.reader(path.read_text().splitlines(), delimiter=";")
            times = [datetime.fromisoformat(row[0]).replace(tzinfo=timezone.utc) for row in rows]
            seconds = np.array([(time - times[0]).total_seconds() for time in times])
            table = np.array([row[1:] for row in rows], float)
            messages = [
                (second, f"/s{group[0]}", kind, {"data": row[group]})
                for second, row in zip(seconds, table, strict=True)
                for group in groups
            ]
            cut = SKAB_TRAINING_ROWS * len(groups)
            decisions = monitor(messages[:cut], messages[cut:])
            alarms = np.array(
                [bool(damaged(one)) or one.reason == "unfamiliar" for one in decisions]
            )
            stamps = [one.stamp - START for one in decisions]
            at = np.searchsorted(stamps, seconds[SKAB_TRAINING_ROWS:]).clip(max=len(stamps) - 1)
            truth = table[SKAB_TRAINING_ROWS:, 8] > 0
            counts.append(Counter(zip(truth.tolist(), alarms[at].tolist(), strict=True)))
        # Settings were chosen on the first of every two runs.
        for part, own in (("all runs", counts), ("unseen runs", counts[1::2])):
            print(f"{title}, {part}: {_binary_scores(sum(own, Counter()))}")


def _binary_scores(counts):
    hits, misses, false = counts[True, True], counts[True, False], counts[False, True]
    return (
        f"F1 {hits / (hits + (misses + false) / 2):.3f}, false alarms "
        f"{false / (false + counts[False, False]):.2%}, missed {misses / (hits + misses):.2%}"
    )


def _xyz(row, name):
    return {axis: row[f"{name}[{at}]"] for at, axis in enumerate("xyz")}


# PX4's logs as the messages that a ROS driver would publish.
PX4_TOPICS = {
    "vehicle_gps_position": (
        "/gnss",
        "sensor_msgs/msg/NavSatFix",
        lambda row: {
            "latitude": row["lat"] / 1e7,
            "longitude": row["lon"] / 1e7,
            "altitude": row["alt"] / 1e3,
        },
    ),
    "vehicle_air_data": (
        "/barometer",
        "sensor_msgs/msg/FluidPressure",
        lambda row: {"fluid_pressure": row["baro_pressure_pa"]},
    ),
    "vehicle_magnetometer": (
        "/compass",
        "sensor_msgs/msg/MagneticField",
        lambda row: {"magnetic_field": _xyz(row, "magnetometer_ga")},
    ),
    "battery_status": (
        "/battery",
        "sensor_msgs/msg/BatteryState",
        lambda row: {"voltage": row["voltage_v"], "current": row["current_a"]},
    ),
    "sensor_combined": (
        "/imu",
        "sensor_msgs/msg/Imu",
        lambda row: {
            "angular_velocity": _xyz(row, "gyro_rad"),
            "linear_acceleration": _xyz(row, "accelerometer_m_s2"),
        },
    ),
}


def _flight(folder):
    messages = []
    for name, (topic, kind, fields) in PX4_TOPICS.items():
        for path in folder.glob(f"*_{name}_0.csv"):
            for text in csv.DictReader(path.read_text().splitlines()):
                row = {key: float(value) for key, value in text.items()}
                messages.append((row["timestamp"] / 1e6, topic, kind, fields(row) | {"header": 0}))
    return messages


def flight(folder):
    """Trained on the benign flight, which has no IMU here, and then on the spoofed one's start."""
    spoofed = _flight(folder / "GPS Spoofing")
    benign = [one for one in _flight(folder / "Benign Flight") if one[1] != "/imu"]
    split = SPOOFED[0] - 20
    start, rest = ([one for one in spoofed if (one[0] < split) == first] for first in (True, False))
    for title, healthy, later in (("benign flight", benign, spoofed), ("own start", start, rest)):
        print(f"trained on the {title}")
        report(monitor(healthy, later), SPOOFED[0], SPOOFED[0])


def cameras(folder):
    for name, (trained, healthy, tampered) in CLIPS.items():
        video, messages = cv2.VideoCapture(str(folder / f"{name}.mp4")), []
        while (frame := video.read()[1]) is not None:
            fields = {"header": 0, "format": "png", "data": cv2.imencode(".png", frame)[1]}
            second = len(messages) / video.get(cv2.CAP_PROP_FPS)
            messages.append((second, "/camera", "sensor_msgs/msg/CompressedImage", fields))
        print(name)
        try:
            decisions = monitor([one for one in messages if one[0] < trained], messages)
        except vedette.VedetteError as error:
            print(f"  refused: {error}")
            continue
        report([one for one in decisions if one.stamp - START > trained], healthy, tampered)


def report(decisions, healthy_until, faulty_from):
    spans = {
        "healthy": [one for one in decisions if one.stamp - START <= healthy_until],
        "faulty": [one for one in decisions if one.stamp - START > faulty_from],
    }
    for title, own in spans.items():
        flagged = Counter(name for one in own for name in damaged(one))
        print(f"  {len(own)} {title} windows, damaged: {dict(flagged)}")
    for one in decisions:
        for event in one.events:
            print(f"  {one.stamp - START:.1f} s: {event.kind} {event.subject} {event.reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["skab", "flight", "cameras"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    globals()[options.part](options.folder)
