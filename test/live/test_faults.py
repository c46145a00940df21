"""Sensors, generators and fusion fail in turn, on one graph that has to outlast them all."""

import itertools
import random
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.live import Graph, until
from support.site import SENSORS, Site, assert_every_window, reports, write_rig

# isort: split
from fusion_node.model import FusionModel
from vedette_core.bags import new_header, new_message
from vedette_core.config.rig import COMPRESSED_IMAGE
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import SECOND

SUBSETS = [part for size in (1, 2, 3) for part in itertools.combinations(SENSORS, size)]


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("site")) as graph:
        yield Site(graph)


@pytest.fixture
def site(shared_site):
    """Healthy before each test, and healthy again after it."""
    site = shared_site
    site.recover()
    yield site
    site.play_until(lambda one: all(reports(one, name) for name in site.nodes.keys() - {"fusion"}))
    assert not any("Traceback" in process.output for process in site.graph.processes)


def lose(message):
    return None


def assert_only_these_are_out(decisions, broken, state, reason=""):
    assert_every_window(decisions)
    for decision in decisions:
        assert all(reports(decision, name) for name in SENSORS if name not in broken)
        assert sum(decision.probabilities.values()) == pytest.approx(1)
    for name in broken:
        assert decisions[-1].sensors[name].state == state
        assert reason in decisions[-1].sensors[name].reason


@pytest.mark.parametrize("dead", SUBSETS, ids="+".join)
def test_decisions_go_on_at_full_rate_without_any_subset_of_sensors(site, dead):
    decisions = site.play(6, **dict.fromkeys(dead, lose))
    assert len(decisions) >= 11
    assert_only_these_are_out(decisions, dead, "stale", "no message")
    if dead == SENSORS:
        assert (decisions[-1].label, decisions[-1].reason) == (None, "no_sensor")
        site.graph.status("/fusion", "ERROR", label="", reason="no_sensor")


def test_decisions_go_on_as_generators_are_killed_one_by_one_and_they_rejoin(site):
    known = len(site.decisions)
    for count in (1, 2, 3):
        site.kill(SENSORS[count - 1])
        decisions = site.play(4)
        assert_only_these_are_out(decisions, SENSORS[:count], "stale", "generator has stopped")
    assert decisions[-1].label is None
    site.recover()
    assert_every_window(site.decisions[known:])


def test_fusion_is_killed_and_comes_back(site):
    site.kill("fusion")
    assert not site.play(2)
    site.recover()
    decisions = site.play(4)
    assert len(decisions) >= 7
    assert_only_these_are_out(decisions, (), "")


@pytest.mark.parametrize("sensor", SENSORS)
def test_lost_messages_are_low_coverage_and_not_damage(site, sensor):
    dice = random.Random(0)
    decisions = site.play(20, **{sensor: lambda m: m if dice.random() > 0.25 else None})
    health = [decision.sensors[sensor] for decision in decisions]
    assert 0.6 < np.mean([one.coverage for one in health]) < 0.9
    assert np.mean([one.state == "damaged" for one in health]) < 0.25


@pytest.mark.parametrize(
    ("restamp", "reason"),
    [
        pytest.param(lambda stamp: 0, "stamps are zero", id="zero"),
        pytest.param(lambda stamp: stamp + 3600 * SECOND, "ahead of", id="future"),
        pytest.param(lambda stamp: stamp - 4 * SECOND, "behind", id="skewed back"),
        pytest.param(lambda stamp: stamp + 2 * SECOND, "ahead of", id="skewed forward"),
        pytest.param(lambda stamp: stamp % (10_000 * SECOND) + 90 * SECOND, "behind", id="boot"),
    ],
)
def test_wrong_stamps_are_named_and_harm_no_other_sensor(site, restamp, reason):
    decisions = site.play(
        8, microphone=lambda m: replace(m, header=new_header(restamp(stamp_ns(m))))
    )
    assert len(decisions) >= 15
    assert_only_these_are_out(decisions, ["microphone"], "invalid", reason)
    assert "stamp: arrival" in decisions[-1].sensors["microphone"].reason


@pytest.mark.parametrize(
    ("sensor", "spoil", "reason"),
    [
        pytest.param("geophone", lambda m: replace(m, data=m.data * np.nan), "NaN", id="NaN"),
        pytest.param("geophone", lambda m: replace(m, data=m.data + np.inf), "infinite", id="inf"),
        pytest.param("geophone", lambda m: replace(m, channels=2), "2 values", id="shape"),
        pytest.param("camera", lambda m: replace(m, data=m.data[:100]), "bytes", id="short"),
        pytest.param("camera", lambda m: replace(m, encoding="h264"), "h264", id="encoding"),
        pytest.param(
            "camera", lambda m: replace(m, height=96, width=32, step=32), "32x96", id="size"
        ),
    ],
)
def test_bad_messages_make_their_sensor_invalid(site, sensor, spoil, reason):
    assert_only_these_are_out(site.play(4, **{sensor: spoil}), [sensor], "invalid", reason)


def test_a_camera_that_changes_to_sixteen_bits_is_not_trusted(site):
    def deepen(image):
        data = (image.data.astype("<u2") * 257).view(np.uint8)
        return replace(image, encoding="mono16", step=2 * image.step, data=data)

    decisions = site.play(4, camera=deepen)
    assert_every_window(decisions)
    assert decisions[-1].sensors["camera"].state in ("invalid", "damaged")


def test_another_models_estimates_are_refused(site, tmp_path):
    other_id = replace(FusionModel.load(DEMO_MODEL), training={"other": True}).save(tmp_path / "m")
    site.kill("camera")
    site.start("camera", model=tmp_path / "m")
    site.play_until(lambda one: one.sensors["camera"].state == "invalid")
    assert_only_these_are_out(site.play(2), ["camera"], "invalid", other_id)
    site.graph.status("/fusion: camera", "ERROR", "same model folder")
    site.kill("camera")


def frozen():
    held = {}
    return lambda image: replace(image, data=held.setdefault("data", image.data))


def sensor_events(events, sensor):
    return [event.kind for event in events if event.subject == sensor]


def end_probation(site):
    """Earlier tests' faults count as relapses until the sensor has worked for a minute."""
    site.play(66)
    return len(site.events)


def test_a_camera_frozen_for_a_shutter_correction_latches_no_fault(site):
    known = end_probation(site)
    site.play(3, camera=frozen())
    site.play(4)
    assert not sensor_events(site.events[known:], "camera")


def test_a_camera_frozen_for_half_a_minute_fails_once_and_recovers_once(site):
    known = end_probation(site)
    assert site.play(30, camera=frozen())[-1].sensors["camera"].state == "damaged"
    assert site.play(6)[-1].sensors["camera"].state == "ok"
    end_probation(site)  # A false alarm in some earlier scene may have lengthened it.
    assert sensor_events(site.events[known:], "camera") == ["sensor_failed", "sensor_recovered"]


def test_a_target_begins_once_and_ends_once(site):
    known = len(site.events)
    labels = [decision.label for decision in site.play(40)]
    events = [event for event in site.events[known:] if event.kind.startswith("target")]
    assert 2 <= len(events) <= 2 * len(list(itertools.groupby(labels)))
    for one, following in itertools.pairwise(events):
        assert one.kind != following.kind
        assert one.kind == "target_ended" or one.subject == following.subject
    assert {event.subject for event in events} <= {"human", "vehicle"}


def test_diagnostics_describe_each_sensor_and_node(site):
    site.play(4, camera=lose)
    camera = site.graph.status("/generator_camera: camera", "ERROR", "no message", state="stale")
    assert float(camera["age_s"]) > 2
    assert {"reason", "rate_hz", "dropped", "late", "latency_s"} <= camera.keys()
    site.graph.status("/fusion: camera", "ERROR", state="stale")
    site.graph.status("/generator_geophone: geophone", "OK")
    site.graph.status("/fusion", "WARN", "of 3 sensors work")


def test_a_paused_clock_raises_no_alarm(site):
    time.sleep(0.3)
    known = len(site.decisions), len(site.events)
    site.graph.statuses.clear()
    time.sleep(2)
    assert (len(site.decisions), len(site.events)) == known
    site.graph.status("/generator_camera: camera", "OK")
    assert_only_these_are_out(site.play(2), (), "")


def test_a_fast_clock_does_not_starve_deadlines(site):
    """With no data, only deadlines make decisions."""
    known = len(site.decisions)
    site.graph.statuses.clear()
    for millisecond in range(6, 3000):
        site.tick(site.now_ns + millisecond * 1_000_000)
        time.sleep(0.0005)
    until(lambda: len(site.decisions) >= known + 4)
    assert_every_window(site.decisions[known:])
    assert {"/fusion", "/generator_camera"} <= site.graph.statuses.keys()
    site.skip(3)


def test_a_clock_that_steps_back_shows_no_negative_age(site):
    site.tick(site.now_ns - SECOND // 5)  # Too little to start afresh.
    site.graph.status("/generator_geophone: geophone", age_s="0.000")
    site.graph.status("/fusion: geophone", age_s="0.000")


def test_a_corrupt_jpeg_is_reported_and_survived(graph, tmp_path):
    def compress(image, length=None):
        data = cv2.imencode(".jpg", image.data.reshape(image.height, -1))[1][:length]
        return new_message(COMPRESSED_IMAGE, header=image.header, format="jpeg", data=data)

    rig = write_rig(tmp_path / "rig.yaml", camera={"type": COMPRESSED_IMAGE})
    site = Site(graph, rig, {"camera": COMPRESSED_IMAGE})
    site.recover(camera=compress)
    decisions = site.play(3, camera=lambda image: compress(image, 40))
    assert_only_these_are_out(decisions, ["camera"], "invalid")
    assert reports(site.play(4, camera=compress)[-1], "camera")
