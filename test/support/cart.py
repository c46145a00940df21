"""A simulated cart whose ground changes every few windows, and whose sensors each err at times."""

import numpy as np

from fusion_node.decision.decider import Decider
from fusion_node.hidden_space.generator import Encoder
from fusion_node.hidden_space.readings import Readings
from fusion_node.offline.playback import cut_samples
from fusion_node.windowing.collector import Frame
from fusion_node.windowing.windows import Windower
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.units import SECOND

START, RATE, SCENE_SECONDS = 1_700_000_000 * SECOND, 20, 4
IMU, ARRAY = "sensor_msgs/msg/Imu", "std_msgs/msg/Float32MultiArray"
TYPES = {"imu": IMU, "wheels": ARRAY, "motor": ARRAY}
CLASSES = ("no_target", "gravel", "cobbles")
UNSEEN = len(CLASSES)
# The frequency and the strength of each ground's shaking. The last is in no training run.
_HERTZ, _STRENGTH = np.array([2.5, 4.0, 5.5, 8.5]), np.array([0.5, 0.8, 1.2, 0.5])
_ESTIMATES = {}


def rig(sensors):
    wiring = {name: {"topic": name, "type": TYPES[name], "rate": RATE} for name in sensors}
    return Rig(window=1, hop=0.5, classes=CLASSES, sensors=wiring)


def scenes(seed, count):
    """Classes in a random order, each unlike the one before."""
    return np.cumsum(np.random.default_rng(seed).integers(1, 3, count)) % len(CLASSES)


def signal(name, grounds, seed):
    """(samples, channels) of one sensor. It feels each scene in its own way, which may mislead."""
    random = np.random.default_rng([seed, list(TYPES).index(name)])
    felt = _HERTZ[grounds] + random.normal(0, 0.45, len(grounds))
    strength = _STRENGTH[grounds] * random.lognormal(0, 0.2, len(grounds))
    felt, strength = np.repeat([felt, strength], RATE * SCENE_SECONDS, axis=1)
    level, reach = {
        "imu": ([0, 0, 0, 0, 0, 9.8], [0.3, 0.2, 0.1, 0.4, 0.3, 1]),
        "wheels": ([3, 3], [1, 0.7]),
        "motor": ([6, 12], [1, 0.5]),
    }[name]
    phase = 2 * np.pi * np.cumsum(felt)[:, None] / RATE + np.arange(len(level))
    shaking = strength[:, None] * np.sin(phase) + random.normal(0, 0.15, phase.shape)
    return level + reach * shaking


def signals(sensors, grounds, seed):
    return {name: signal(name, grounds, seed) for name in sensors}


def messages(by_sensor):
    """(topic, log time, message) in order of time. A sample of NaN is a lost message."""
    for step, samples in enumerate(zip(*by_sensor.values(), strict=True)):
        time = START + step * SECOND // RATE
        for name, values in zip(by_sensor, samples, strict=True):
            if not np.isnan(values[0]):
                yield f"/{name}", time, _message(TYPES[name], time, values)


def _message(kind, time, values):
    if kind == ARRAY:
        return new_message(ARRAY, data=values.astype(np.float32))
    spin, push = (dict(zip("xyz", part, strict=True)) for part in values.reshape(2, 3).tolist())
    header = new_header(time)
    return new_message(IMU, header=header, angular_velocity=spin, linear_acceleration=push)


def write_run(path, by_sensor, grounds, split):
    """Write a bag, and give a label row for each of its first `grounds`."""
    with BagWriter(path) as bag:
        for topic, time, message in messages(by_sensor):
            bag.write(topic, TYPES[topic[1:]], time, message)
    starts = SCENE_SECONDS * np.arange(len(grounds))
    return [
        LabelRow(path, start, start + SCENE_SECONDS, CLASSES[ground], path.stem, split)
        for start, ground in zip(starts.tolist(), grounds, strict=True)
    ]


def write_runs(folder, sensors, count):
    """The label rows of three training runs and a validation run, each of `count` scenes."""
    rows = []
    for run, split in enumerate(["train", "train", "train", "validation"]):
        grounds = scenes(run, count)
        rows += write_run(folder / f"run{run}.mcap", signals(sensors, grounds, run), grounds, split)
    return rows


def frames(model, by_sensor):
    """The model's estimates of each window after the first second."""
    for name, values in by_sensor.items():
        if (key := (model.id, name, values.tobytes())) not in _ESTIMATES:
            _ESTIMATES[key] = _estimates(model, name, values)
    columns = [_ESTIMATES[model.id, name, values.tobytes()] for name, values in by_sensor.items()]
    return [Frame(row[0].stamp_ns, list(row), False) for row in zip(*columns, strict=True)]


def _estimates(model, name, values):
    times = (START + np.arange(len(values) + 1) * SECOND // RATE).tolist()
    came = np.flatnonzero(~np.isnan(values[:, 0]))
    samples = ((times[step], times[step], values[step].tolist()) for step in came)
    windower = Windower(model.rig, name, model.front_end(name))
    closed = cut_samples(windower, samples, START, times[-1] + 5 * SECOND)
    windows = [one for _, one in closed if START + SECOND <= one.stamp_ns < times[-1]]
    return Encoder(model, name).encode(windows)


def weigh(model, by_sensor, grounds):
    """The verdicts on the windows that lie within one scene, and the ground of each."""
    found = frames(model, by_sensor)
    verdicts = Decider(model).weigh(Readings.from_frames(found, model))
    ends = np.array([frame.stamp_ns - START for frame in found])
    scene, into = np.divmod(ends - 1, SCENE_SECONDS * SECOND)
    whole = into >= SECOND - 1
    kept = {name: column[whole] for name, column in vars(verdicts).items()}
    return type(verdicts)(**kept), np.asarray(grounds)[scene[whole]]
