from fusion_node.decision.events import EventTracker
from fusion_node.records import Decision, SensorHealth
from vedette_core.config.rig import Rig

SENSOR = {"topic": "t", "type": "sensor_msgs/msg/Imu", "rate": 10}
RIG = Rig(classes=["no_target", "human", "vehicle"], sensors={"imu": SENSOR})
LABELS = {".": "no_target", "h": "human", "v": "vehicle", "?": None}
STATES = {".": "ok", "d": "damaged", "n": "never_seen"}


def events(labels="", states="", sightings=None, rig=RIG):
    tracker, found = EventTracker(rig), []
    labels, states = labels.ljust(len(states), "."), states.ljust(len(labels), ".")
    for step, (label, state) in enumerate(zip(labels, states, strict=True)):
        if sightings and step in sightings:
            tracker.saw(sightings[step])
        decision = Decision(step, LABELS[label], 1, 0, {}, {"imu": SensorHealth(STATES[state])})
        found += [(e.stamp_ns, e.kind, e.subject, *e.names) for e in tracker.update(decision)]
    return found


def test_a_flickering_target_begins_once_and_ends_once():
    assert events(".v.vvv.vhv?vv....") == [
        (5, "target_began", "vehicle"),
        (15, "target_ended", "vehicle"),
    ]


def test_one_target_gives_way_to_another():
    assert events("vvvhhh")[1:] == [(5, "target_ended", "vehicle"), (5, "target_began", "human")]


def test_a_target_ends_when_no_label_holds():
    assert events("vvvh.h.h.h.") == [(2, "target_began", "vehicle"), (8, "target_ended", "vehicle")]


def test_a_sensor_fails_once_and_recovers_once():
    assert events(states="..d.ddd.dd....") == [
        (6, "sensor_failed", "imu"),
        (12, "sensor_recovered", "imu"),
    ]


def test_a_cameras_shutter_correction_is_no_failure():
    rig = Rig(sensors={"imu": SENSOR | {"type": "sensor_msgs/msg/Image"}})
    assert events(states="..dddddddd..", rig=rig) == []
    assert events(states="d" * 60, rig=rig) == [(8, "sensor_failed", "imu")]


def test_starting_up_is_no_failure_but_never_starting_is():
    assert events(states="nnnnnn......") == []
    assert [kind for _, kind, _ in events(states="n" * 30)] == ["sensor_failed"]


def test_events_carry_the_names_seen_while_the_target_lasted():
    assert events("........hhhhhh...hhh", sightings={0: "early", 9: "A", 12: "B"})[:2] == [
        (10, "target_began", "human", "A"),
        (16, "target_ended", "human", "A", "B"),
    ]
    assert events("hhh..........hhh", sightings={1: "A"})[-1] == (15, "target_began", "human")
