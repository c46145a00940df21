from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import sensor_kinds
from vedette_core.bags import Bag, BagWriter, new_header, new_message
from vedette_core.config.rig import IMAGE, SAMPLE_BLOCK, Rig, Sensor, load_rig
from vedette_core.errors import VedetteError
from vedette_core.faults import (
    KINDS,
    ActiveFault,
    Fault,
    FaultInjector,
    Samples,
    Unreadable,
    parse_fault,
    read_donor,
    read_samples,
    reading,
)
from vedette_core.messages.samples import sample_reader
from vedette_core.units import SECOND
from vedette_training.fusion.data.readings import learn_readings

START = 1_700_000_000 * SECOND
VECTOR = "geometry_msgs/msg/Vector3"
RIG = Rig(
    window=2.0,
    sensors={
        "wind": Sensor(topic="wind", type=VECTOR, rate=10, fields=("x", "y")),
        "mic": Sensor(topic="mic", type=SAMPLE_BLOCK, rate=200),
        "camera": Sensor(topic="camera", type=IMAGE, rate=10),
    },
)


def image(pixels):
    height, width = pixels.shape
    return new_message(
        IMAGE, height=height, width=width, step=width, encoding="mono8", data=pixels.ravel()
    )


def write_bag(path, seed):
    rng = np.random.default_rng(seed)
    with BagWriter(path) as writer:
        for tick in range(60):
            block = rng.standard_normal(2 * rng.integers(15, 25), np.float32)
            for name, message in {
                "wind": new_message(VECTOR, x=rng.normal(3), y=rng.normal(), z=7.0),
                "mic": new_message(SAMPLE_BLOCK, rate=200.0, channels=2, data=block),
                "camera": image(rng.integers(0, 200, (6, 8), np.uint8)),
            }.items():
                sensor = RIG.sensors[name]
                if name != "wind":
                    message.header = new_header(START + tick * SECOND // 10)
                writer.write(sensor.bag_topic, sensor.type, START + tick * SECOND // 10, message)
    return path


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    return write_bag(folder / "own", 0), write_bag(folder / "other", 1)


def series(values, rate=10):
    times = START + np.arange(len(values)) * (SECOND // rate)
    return Samples.of(RIG.sensors["wind"], times, times, list(np.array(values, float)))


def worn(text, samples, seed=0):
    fault = parse_fault(text)
    return ActiveFault(fault, RIG, fault.sensors[0], START, seed).apply(samples)


CASES = [
    (name, kind)
    for name in RIG.sensors
    for kind in KINDS
    if name == "camera" or not KINDS[kind].images_only
]


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_messages_one_by_one_equal_the_whole_recording(bags, name, kind):
    sensor, donor = RIG.sensors[name], bags[1] if kind == "wrong" else None
    fault = Fault((name,), kind, 0.2 if kind == "spikes" else None, start=1.5, end=4.5, donor=donor)
    with Bag(bags[0]) as bag:
        [(_, healthy)] = read_samples(bag, {name: sensor})
        stream = list(FaultInjector([fault], RIG, START, seed=3).stream(bag.messages()))
    rows = read_donor(donor, name, sensor) if donor else None
    whole = ActiveFault(fault, RIG, name, START, 3, rows).apply(healthy)

    assert [time for _, time, _ in stream] == sorted(time for _, time, _ in stream)
    assert sum(topic != sensor.bag_topic for topic, _, _ in stream) == 120
    own = [(time, message) for topic, time, message in stream if topic == sensor.bag_topic]
    for (time, message), (_, arrival, values) in zip(own, whole.messages(), strict=True):
        assert time == arrival
        np.testing.assert_array_equal(sample_reader(sensor)(message), values)
    assert not (
        np.array_equal(whole.values, healthy.values)
        and np.array_equal(whole.arrivals, healthy.arrivals)
    )
    for outside in (lambda s: s.stamps < START + 1.5e9, lambda s: s.stamps >= START + 4.5e9):
        assert np.array_equal(
            whole.only(outside(whole)).values, healthy.only(outside(healthy)).values
        )


@pytest.mark.parametrize("name", sensor_kinds.KINDS)
def test_every_type_of_message_rounds_and_saturates_alike_both_ways(tmp_path, name):
    rig = load_rig(sensor_kinds.write_recordings(tmp_path, [name], runs=1, seconds=1)[0])
    rig, _ = learn_readings(rig, [tmp_path / "run0"])
    fault, sensor = Fault((name,), "gain", 400.3), rig.sensors[name]
    with Bag(tmp_path / "run0") as bag:
        [(_, healthy)] = read_samples(bag, rig.sensors)
        stream = list(FaultInjector([fault], rig, bag.start_ns).stream(bag.messages()))
    whole = ActiveFault(fault, rig, name, bag.start_ns, 0).apply(healthy)
    assert np.abs(whole.values).max() > np.abs(healthy.values).max()
    for (_, _, message), (_, _, values) in zip(stream, whole.messages(), strict=True):
        np.testing.assert_allclose(sample_reader(sensor)(message), values, rtol=1e-6, atol=2e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wind:stuck@0.2-0.4", [1, 2, 2, 2, 5]),
        ("wind:stuck", [1, 1, 1, 1, 1]),
        ("wind:zeros@0.3", [1, 2, 3, 0, 0]),
        ("wind:gain=-2@0.1-0.3", [1, -4, -6, 4, 5]),
        ("wind:flipped@0.3", [1, 2, 3, -4, -5]),
        ("wind:coarse=3@0.4", [1, 2, 3, 4, 4]),
        ("wind:hum@0.3", [1, 2, 3, 4, 5 + 11**0.5 * np.sin(0.46 * np.pi)]),
        ("wind:missing@0.1-0.3", [1, 4, 5]),
        ("wind:clipping=1@0.4", [1, 2, 3, 4, 3 + 2**0.5]),
    ],
)
def test_small_cases_worked_by_hand(text, expected):
    assert worn(text, series([[1], [2], [3], [4], [5]])).values[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("snr", [20, 0, -10])
def test_noise_has_the_asked_snr_on_each_channel_and_follows_the_seed(snr):
    healthy = series(np.random.default_rng(0).normal([0, 9.8], [0.01, 1], (20_000, 2)))
    noisy = worn(f"wind:noise={snr}", healthy).values
    ratio = (healthy.values**2).mean(0) / ((noisy - healthy.values) ** 2).mean(0)
    assert 10 * np.log10(ratio) == pytest.approx([snr, snr], abs=0.3)
    assert np.array_equal(noisy, worn(f"wind:noise={snr}", healthy).values)
    assert not np.array_equal(noisy, worn(f"wind:noise={snr}", healthy, seed=1).values)


def test_spikes_hit_their_share_and_half_dead_spares_the_later_channels():
    healthy = series([[1.0, 1.0, 1.0]] * 5000)
    values, counts = np.unique(worn("wind:spikes=0.1", healthy).values, return_counts=True)
    assert values.tolist() == [-7, 1, 9]
    assert counts / 15_000 == pytest.approx([0.05, 0.9, 0.05], abs=0.01)
    assert worn("wind:half_dead", healthy).values[0].tolist() == [0, 0, 1]


def test_drift_grows_by_one_level_a_window():
    offset = worn("wind:drift@1", series([[3.0]] * 51)).values[:, 0] - 3
    assert np.abs(offset[[10, 30, 50]]) == pytest.approx([0, 3, 6])


def test_dropouts_lose_their_share_and_delay_keeps_stamps_and_order():
    healthy = series([[1.0]] * 5000)
    assert len(worn("wind:dropouts=0.3", healthy)) == pytest.approx(3500, rel=0.05)
    late = worn("wind:delay=0.25@0.1-0.2", healthy)
    assert np.array_equal(late.stamps, healthy.stamps)
    assert ((late.arrivals[:5] - START) / SECOND).tolist() == [0, 0.35, 0.35, 0.35, 0.4]


def test_pictures_saturate_and_do_not_wrap():
    frames = Samples.of(RIG.sensors["camera"], [START], [START], [np.uint8([[10, 200]])])
    assert worn("camera:gain=2", frames).values.tolist() == [[[20, 255]]]


def test_a_nan_or_an_odd_shape_does_not_spoil_later_messages():
    injector = FaultInjector([parse_fault("wind,camera:noise")], RIG, START)
    injector.apply("wind", START, new_message(VECTOR, x=float("nan")))
    assert np.isfinite(injector.apply("wind", START, new_message(VECTOR, x=1.0))[1].x)
    usual, odd = image(np.full((6, 8), 99, np.uint8)), image(np.full((3, 3), 99, np.uint8))
    results = [injector.apply("camera", START, m)[1] for m in (odd, usual, usual, odd, usual)]
    assert results[3] is odd
    assert results[4].data.std() > 10


def test_active_names_the_broken_sensors():
    injector = FaultInjector([parse_fault("camera:covered@10-20")], RIG, START)
    assert injector.active(START + 10 * SECOND) == {"camera": "covered"}
    assert injector.active(START + 20 * SECOND) == {}


def test_reading_is_bounded_and_keeps_bad_messages_in_their_place(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "PIECE_VALUES", 200)
    good, bad = image(np.ones((6, 8), np.uint8)), new_message(IMAGE, encoding="nonsense")
    with BagWriter(tmp_path / "bag") as writer:
        for tick, message in enumerate([good] * 5 + [bad, good]):
            writer.write("/camera", IMAGE, START + tick, message)
    with Bag(tmp_path / "bag") as bag:
        pieces = [piece for _, piece in read_samples(bag, RIG.sensors)]
    assert ["bad" if isinstance(p, Unreadable) else len(p) for p in pieces] == [3, 2, "bad", 1]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("camera:covered@10-20", Fault(("camera",), "covered", None, 10, 20)),
        (" a , b : Noise = -5 @ 2.5 ", Fault(("a", "b"), "noise", -5, 2.5)),
        ("a:wrong=day:1/run@3-", Fault(("a",), "wrong", None, 3, None, Path("day:1/run"))),
    ],
)
def test_parsing(text, fault):
    assert parse_fault(text) == fault


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("camera", "should be SENSOR"),
        ("camera:melted", "choose from noise"),
        ("camera:noise=nan", "give a number from"),
        ("camera:zeros=1", "takes no amount"),
        ("camera:zeros@9-3", "must end after"),
        ("camera:zeros@soon", "should be SENSOR"),
        ("camera:wrong", "wrong=BAG"),
        ("lidar:zeros", "choose from wind, mic, camera"),
        ("mic:covered", "only a camera"),
    ],
)
def test_a_bad_fault_names_its_cause(text, cause):
    with pytest.raises(VedetteError, match=cause):
        FaultInjector([parse_fault(text)], RIG, START)


@given(st.text("a,:=@-.0 9e") | st.text("=@-.0 9e").map("a:noise".__add__))
def test_any_text_parses_or_is_refused(text):
    try:
        fault = parse_fault(text)
    except VedetteError as error:
        assert "fault" in str(error)
    else:
        assert fault.kind in KINDS
