import json
from collections import defaultdict

import numpy as np
import pytest

import vedette
from fusion_node.simulation import PERIMETER, readings
from fusion_node.simulation.bags import reading_message
from support import toy
from vedette_core.bags import BagWriter
from vedette_core.messages.samples import sample_reader
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import SECOND

pytestmark = pytest.mark.filterwarnings("error::vedette.VedetteWarning")


def assert_same(fed, replayed):
    def said(one):
        states = [(health.state, health.reason) for health in one.sensors.values()]
        return one.stamp_ns, one.label, one.reason, one.events, states

    assert list(map(said, fed)) == list(map(said, replayed))
    for ours, theirs in zip(fed, replayed, strict=True):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-4)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Waveforms and images with a silence, and replay's decisions."""
    bag, kept = tmp_path_factory.mktemp("site") / "bag", []
    with BagWriter(bag) as writer:
        for one in readings(PERIMETER, 3, toy.START):
            if (second := (one.arrival_ns - toy.START) / SECOND) > 30:
                break
            if not 12 < second < 20:
                sensor = PERIMETER.rig.sensors[one.sensor]
                message = reading_message(sensor, one)
                writer.write(sensor.bag_topic, sensor.type, one.arrival_ns, message)
                kept.append(one)
    return kept, list(vedette.replay(DEMO_MODEL, bag))


@pytest.mark.parametrize("eager", [True, False])
def test_waveforms_and_images_in_reused_arrays_equal_replay(site, eager):
    feed, fed = vedette.Feed(DEMO_MODEL, unit="ns"), []
    for one in site[0]:
        values = one.values.copy()
        feed.push(one.sensor, one.stamp_ns, values, arrival=one.arrival_ns)
        values[:] = 0
        fed += feed.advance() if eager else []
    assert_same(fed + feed.finish(), site[1])
    assert {"sensor_failed", "sensor_recovered"} <= {e.kind for one in site[1] for e in one.events}
    assert "no_sensor" in {one.reason for one in site[1]}
    assert all(bool(one.label) != bool(one.reason) for one in site[1])


def test_a_long_waveform_and_colour_images_give_the_same_windows(site):
    feed, early = vedette.Feed(DEMO_MODEL, unit="ns"), toy.START + 11 * SECOND
    for name in PERIMETER.rig.sensors:
        own = [one for one in site[0] if one.sensor == name and one.stamp_ns < early]
        stamps, values = [one.stamp_ns for one in own], np.array([one.values for one in own])
        if name == "camera":
            feed.push(name, stamps, np.stack([values] * 3, -1))
        else:
            feed.push(name, stamps[0], np.concatenate(values))
    assert_same(feed.finish()[:20], site[1][:20])


@pytest.mark.parametrize("block", [1, 7, 1000])
def test_numbers_in_any_blocks_equal_replay(toy_model, tmp_path, block):
    def change(topic, second, values):
        return None if topic == "/left" and 5 < second < 12 else values

    model, messages = vedette.load_model(toy_model), list(toy.messages(1, 5, change=change))
    replayed = list(vedette.replay(model, toy.write_bag(tmp_path / "a.mcap", messages)))
    feed, fed = vedette.Feed(model), []
    for start in range(0, len(messages), block):
        columns = defaultdict(list)
        for topic, time, message in messages[start : start + block]:
            values = sample_reader(model.rig.sensors[topic[1:]])(message)
            columns[topic[1:]].append((time / SECOND, values))
        for name, rows in columns.items():
            feed.push(name, *(rows[0] if block == 1 else zip(*rows, strict=True)))
        fed += feed.advance()
    assert_same(fed + feed.finish(), replayed)


def test_decisions_are_the_commands_lines(tmp_path):
    with BagWriter(bag := tmp_path / "b.mcap") as writer:
        for one, _ in zip(readings(PERIMETER, 3, toy.START), range(200), strict=False):
            if (sensor := PERIMETER.rig.sensors[one.sensor]).kind != "image":
                message = reading_message(sensor, one)
                writer.write(sensor.bag_topic, sensor.type, one.arrival_ns, message)
    with pytest.warns(vedette.VedetteWarning, match="has no /camera") as caught:
        decisions = list(vedette.replay(DEMO_MODEL, bag))
    assert caught[0].filename == __file__
    vedette.Replay(DEMO_MODEL, warn=print).write(bag, out := tmp_path / "out.jsonl")
    lines = list(map(json.loads, out.read_text().splitlines()))
    assert lines == [one.as_json() for one in decisions]
    assert all(hasattr(decisions[0], key) for key in lines[0])


IMAGE = np.zeros((48, 64), np.uint8)


@pytest.mark.parametrize(
    ("sensor", "stamp", "values", "words"),
    [
        ("camra", 1.0, IMAGE, "did you mean 'camera'"),
        ("camera", 1.0, IMAGE / 255, "float_cameras"),
        ("camera", 1.0, IMAGE.T, r"\(48, 64\)"),
        ("camera", [1.0, 1.2], IMAGE, "for 2 stamp"),
        ("camera", toy.START, IMAGE, 'unit="ns"'),
        ("camera", 1.7e12, IMAGE, "give seconds"),
        ("camera", [0, 200, 400], [IMAGE] * 3, "200 s apart"),
        ("camera", np.float32(1.7e9), IMAGE, "float64"),
        ("camera", np.nan, IMAGE, "no time"),
        ("geophone", 1.0, np.zeros((1, 20)), r"give \(n, 1\)"),
        ("geophone", 1.0, ["a"], "integers or floats"),
        ("geophone", 1.0, [[1], [1, 2]], "different lengths"),
    ],
)
def test_bad_input_names_the_remedy_and_queues_nothing(sensor, stamp, values, words):
    feed = vedette.Feed(DEMO_MODEL)
    with pytest.raises(vedette.VedetteError, match=words):
        feed.push(sensor, stamp, values)
    assert feed.finish() == []


def test_milliseconds_are_not_taken_for_nanoseconds():
    feed = vedette.Feed(DEMO_MODEL, unit="ns", float_cameras=["camera"])
    with pytest.raises(vedette.VedetteError, match="apart"):
        for step in range(3):
            feed.push("camera", 1_700_000_000_000 + 200 * step, IMAGE / 1)


def test_samples_behind_the_feed_are_never_lost_in_silence():
    feed = vedette.Feed(DEMO_MODEL)
    feed.push("geophone", 100, np.zeros(2000))
    feed.advance()
    with pytest.raises(vedette.VedetteError, match="before advancing"):
        feed.push("camera", 100, IMAGE)
    feed.push("camera", 108.5, IMAGE)
    with pytest.warns(vedette.VedetteWarning, match="'camera' were late"):
        feed.advance(112)
