import itertools
from collections import Counter

import numpy as np
import pytest

from fusion_node.simulation import PERIMETER, SCENARIOS, readings
from fusion_node.simulation.camera import camera
from fusion_node.simulation.orbit import Body
from fusion_node.simulation.site import Passer, Weather
from fusion_node.simulation.vibration import geophone, microphone
from vedette_core.bags import Bag
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import LabelIndex, load_labels
from vedette_core.messages.samples import sample_reader, stamp_ns
from vedette_core.resources import CONFIG
from vedette_core.units import SECOND

START = 1_700_000_000 * SECOND
CALM = Weather(wind=0, rain=0, light=1, visibility=1000, damping=0.03)


def first(scenario, seconds, seed=0):
    stream = readings(scenario, seed, START)
    return list(itertools.takewhile(lambda r: r.truth.begin_ns < START + seconds * SECOND, stream))


def passer(kind="human", distance=6.0, beat=2.0):
    return Passer(kind, distance, 4.0, 1.0, beat, 1.0, 1.0, 0.6, 1.8, 0.05)


def test_the_demo_rig_is_the_perimeter_rig():
    assert load_rig(CONFIG / "demo.yaml") == PERIMETER.rig


@pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)
def test_the_stream_is_ordered_seeded_and_at_the_declared_rates(scenario):
    stream = first(scenario, 40)
    arrivals = [reading.arrival_ns for reading in stream]
    assert arrivals == sorted(arrivals)
    assert {reading.truth.label for reading in stream} == set(scenario.rig.classes)
    seconds = (stream[-1].truth.end_ns - START) / SECOND
    samples = Counter()
    for reading in stream:
        is_image = scenario.rig.sensors[reading.sensor].kind == "image"
        samples[reading.sensor] += 1 if is_image else len(reading.values)
        assert np.isfinite(reading.values).all()
    assert samples == {name: s.rate * seconds for name, s in scenario.rig.sensors.items()}
    assert np.array_equal(first(scenario, 1)[3].values, stream[3].values)
    assert not np.array_equal(first(scenario, 1, seed=1)[3].values, stream[3].values)


@pytest.mark.parametrize(("sense", "rate"), [(geophone, 200), (microphone, 2000)])
def test_footsteps_come_at_the_walkers_cadence_and_fade_with_distance(sense, rate):
    def heard(distance):
        return sense(np.random.default_rng(1), CALM, passer(distance=distance), 8, rate)[:, 0]

    envelope = heard(5) ** 2
    hertz = np.fft.rfftfreq(len(envelope), 1 / rate)
    walking = (hertz > 1) & (hertz < 3.5)
    assert hertz[walking][np.abs(np.fft.rfft(envelope))[walking].argmax()] == 2.0
    assert heard(5).std() > 1.5 * heard(40).std()


def test_fog_hides_a_walker_from_the_camera():
    def contrast(weather):
        walking, empty = (
            camera(np.random.default_rng(0), weather, who, 8, 5).astype(int)
            for who in (passer(distance=12), None)
        )
        return np.abs(walking - empty).max()

    assert contrast(CALM) > 4 * contrast(Weather(0, 0, 1, visibility=15, damping=0.03))


@pytest.mark.parametrize(
    ("velocity", "distance", "cross_section", "displacement", "aspect_ratio", "label"),
    [
        (20, 200, 5, 120, 1.2, "object_1"),
        (5, 200, 30, 30, 1.2, "object_1"),
        (5, 300, 5, 30, 2.0, "object_1"),
        (5, 200, 5, 30, 1.2, "neither"),
        (20, 200, 5, 30, 1.2, "neither"),
        (5, 400, 18, 30, 1.5, "object_2"),
        (5, 400, 30, 30, 1.2, "neither"),
        (20, 400, 5, 120, 1.2, "neither"),
    ],
)
def test_classes_follow_equations_19_to_22(
    velocity, distance, cross_section, displacement, aspect_ratio, label
):
    assert Body(velocity, distance, cross_section, displacement, aspect_ratio).label == label


@pytest.mark.parametrize("name", SCENARIOS)
def test_bags_hold_the_live_stream_and_its_truth(vedette, tmp_path, name):
    out = tmp_path / "set"
    assert vedette("simulate", name, "--out", out, "--runs", 3, "--seconds", 12).code == 0
    rig = load_rig(out / "rig.yaml")
    assert rig == SCENARIOS[name].rig
    rows = load_labels(out / "labels.csv", rig.classes)
    assert {row.split for row in rows} == {"train", "validation", "test"}
    stream = first(SCENARIOS[name], 12)
    with Bag(rows[0].bag) as bag:
        index = LabelIndex([row for row in rows if row.bag == rows[0].bag], bag.start_ns)
        for (topic, log_ns, message), reading in zip(bag.messages(), stream, strict=True):
            sensor = rig.sensors[reading.sensor]
            assert (topic, log_ns) == (sensor.bag_topic, reading.arrival_ns)
            assert stamp_ns(message) == reading.stamp_ns
            assert np.array_equal(sample_reader(sensor)(message), reading.values)
    truth = stream[-1].truth
    assert index.find(truth.begin_ns, truth.end_ns).label == truth.label


def test_a_folder_that_holds_files_is_left_alone(vedette, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    outcome = vedette("simulate", "--out", tmp_path, "--runs", 3)
    assert outcome.code == 1
    assert "not an empty folder" in outcome.err
    assert (tmp_path / "labels.csv").read_text() == "mine"
