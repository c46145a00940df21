"""A lidar, a scanner, a detector and a custom odometer, from `inspect` through every driver."""

import numpy as np
import pytest

import vedette as api
from support.meanings import cloud, detections, room
from vedette_core.bags import Bag, BagWriter, message_type, new_header, new_message
from vedette_core.config.rig import DETECTIONS, POINT_CLOUD, load_rig
from vedette_core.messages.clouds import read_points
from vedette_core.messages.detections import read_detections
from vedette_core.messages.loss import LossCounter
from vedette_core.messages.samples import stamp_ns
from vedette_core.units import to_ns
from vedette_tools.cli import main
from vedette_tools.doctor.checkup import TopicSurvey

ODOMETER, SCAN = "lab/msg/Odometer", "sensor_msgs/msg/LaserScan"
DEFINITION = "std_msgs/Header header\nuint32 seq\nfloat64 metres\nbool valid"
RATE, SECONDS = 5, 16
pytestmark = pytest.mark.filterwarnings("ignore:too little data")


def write_run(path, seed, busy, *, driven=0.0, covered=False, parked=True):
    """A busy scene has a person in view, nearer walls and a faster drive. A car is parked."""
    rng, odometer = np.random.default_rng(seed), message_type(ODOMETER, DEFINITION)
    with BagWriter(path) as writer:
        writer.define(ODOMETER, DEFINITION)
        for at in range(1, RATE * SECONDS):
            driven += (1 + busy + rng.normal(0, 0.1)) / RATE
            beams, radius = int(rng.integers(58, 63)), 5 - 2 * busy + rng.normal(0, 0.1)
            points = room(rng, radius, 600)
            seen = [("person", rng.uniform(0.5, 0.9), *rng.uniform(30, 60, 2))] * busy
            seen += [("car", rng.uniform(0.5, 0.9), *rng.uniform(80, 90, 2))] * parked
            scan = {"ranges": rng.normal(radius, 0.1, beams), "angle_increment": 6.28 / beams}
            for topic, kind, message in [
                ("/lidar", POINT_CLOUD, cloud(points[points[:, 0] > 0] if covered else points)),
                ("/yolo", DETECTIONS, detections(*seen)),
                ("/scan", SCAN, new_message(SCAN, range_max=10.0, **scan)),
                ("/wheels", ODOMETER, odometer.new(seq=at, metres=driven, valid=at % 23 > 0)),
            ]:
                message.header = new_header(stamp := to_ns(1000 * (seed + 1) + at / RATE))
                known = odometer if kind == ODOMETER else message_type(kind)
                writer.write_raw(topic, kind, stamp, known.encode(message))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    lines = ["bag,start,end,label,group,split"]
    for run, split in enumerate(["train"] * 4 + ["validation"] * 2 + ["test"] * 2):
        write_run(folder / f"run{run}", run, run % 2)
        lines.append(f"run{run},,,{('no_target', 'person')[run % 2]},,{split}")
    (folder / "labels.csv").write_text("\n".join(lines))
    write_run(folder / "later", 8, 0, driven=3e7, covered=True, parked=False)
    rig = folder / "rig.yaml"
    with pytest.raises(SystemExit):
        main(["inspect", str(folder / "run0"), "--write-rig", str(rig)])
    rig.write_text(rig.read_text().replace("classes: []", "classes: [no_target, person]"))
    with pytest.warns(Warning, match="sensors.wheels: Read by its change.*: metres"):
        api.train(rig, folder / "labels.csv", folder / "model", epochs=8, device="cpu")
    return folder


def states(decisions, name):
    return [decision.sensors[name].state for decision in decisions[4:]]


def test_the_written_rig_has_each_sensor_and_no_counter(site):
    sensors = load_rig(site / "rig.yaml").sensors
    assert {name: sensor.fields for name, sensor in sensors.items()} == {
        "lidar": (),
        "scan": ("ranges",),
        "wheels": ("metres",),
        "yolo": (),
    }
    assert "Left out, as no signal: seq, valid." in (site / "rig.yaml").read_text()


def test_a_cover_is_a_fault_and_an_empty_scene_or_a_long_drive_is_none(site):
    with pytest.warns(Warning, match="lidar is invalid.*view is blocked"):
        decisions = list(api.replay(site / "model", site / "later", rig=site / "rig.yaml"))
    assert set(states(decisions, "lidar")) == {"invalid"}
    for name in ("yolo", "wheels", "scan"):
        assert states(decisions, name).count("ok") > 0.9 * len(decisions[4:]), name
    assert "person" not in {decision.label for decision in decisions[4:]}


def test_arrays_give_the_decisions_that_messages_do(site):
    feed = api.Feed(site / "model", unit="ns")
    as_array = {"/lidar": read_points, "/yolo": lambda message: list(read_detections(message))}
    as_array |= {"/scan": lambda scan: scan.ranges, "/wheels": lambda message: message.metres}
    write_run(site / "far", 9, 1, driven=3e7)
    with Bag(site / "far") as bag:
        for topic, _, message in bag.messages():
            if getattr(message, "valid", True):
                feed.push(topic[1:], stamp_ns(message), as_array[topic](message))
    fed, replayed = feed.finish(), list(api.replay(site / "model", site / "far"))
    assert {decision.label for decision in fed[4:]} == {"person"}
    for ours, theirs in zip(fed, replayed, strict=True):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-5)


def test_faults_reach_each_sensor(site):
    for name in ("lidar", "scan", "wheels", "yolo"):
        faulty = list(api.replay(site / "model", site / "run7", faults=f"{name}:gain=50"))
        assert states(faulty, name).count("damaged") > 0.9 * len(faulty[4:]), name


def test_evaluation_reads_as_the_model_does(site):
    report = api.evaluate(site / "model", site / "labels.csv", faults="noise", quick=True)
    assert report["healthy"]["Vedette"]["accuracy"] > 0.9
    assert {one["no_estimate"] for one in report["false_alarms"].values()} == {0}
    assert report["detection"]["noise=0"]["by_sensor"]["lidar"]["windows_flagged"] > 0.9


@pytest.mark.parametrize("has_model", [True, False])
def test_doctor_reads_as_the_model_does(site, has_model):
    model = api.load_model(site / "model")
    rig, found = model.rig if has_model else load_rig(site / "rig.yaml"), {}
    with Bag(site / "later") as bag:
        for name, sensor in rig.sensors.items():
            survey = TopicSurvey(name, sensor, model.layouts[name].source[0] if has_model else None)
            for _, arrival, message in bag.messages([sensor.bag_topic]):
                survey.add(message, arrival)
            found[name] = next(survey.findings(rig, LossCounter(lambda: 1)))
    assert {name: one.level for name, one in found.items()} == {
        "lidar": "problem" if has_model else "ok",
        "scan": "ok",
        "wheels": "warning",
        "yolo": "ok",
    }
    assert "3 of 79 messages are unusable" in found["wheels"].text
