from hypothesis import given
from hypothesis import strategies as st

from fusion_node.decision.events import EventTracker
from fusion_node.records import Decision, SensorHealth
from vedette_core.config.rig import Rig

SENSOR = {"topic": "t", "type": "sensor_msgs/msg/Imu", "rate": 10}
RIG = Rig(classes=["no_target", "human", "vehicle"], sensors={"imu": SENSOR})
LABELS = {".": "no_target", "h": "human", "v": "vehicle", "V": "vehicle", "?": None, "u": None}
STATES = {".": "ok", "d": "damaged", "n": "never_seen", "s": "stale"}


def events(labels="", states="", sightings=None, rig=RIG, thresholds=None):
    """A capital is a sure label, and `u` an unfamiliar scene."""
    tracker, found = EventTracker(rig, thresholds or {}), []
    labels, states = labels.ljust(len(states), "."), states.ljust(len(labels), ".")
    for step, (label, state) in enumerate(zip(labels, states, strict=True)):
        if sightings and step in sightings:
            tracker.saw(sightings[step])
        chances = {LABELS[label]: 0.95 if label.isupper() else 0.6}
        reason = {"?": "conflict", "u": "unfamiliar"}.get(label, "")
        sensors = {"imu": SensorHealth(STATES[state])}
        decision = Decision(step, LABELS[label], 1, 0, chances, sensors, reason)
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
    assert events(states="..ddddd.dd........") == [
        (6, "sensor_failed", "imu"),
        (15, "sensor_recovered", "imu"),
    ]


def test_damage_must_outlast_the_windows_that_overlap_a_jolt_and_silence_need_not():
    assert events(states="..dddd....") == []
    assert events(states="..sss") == [(4, "sensor_failed", "imu")]


def test_each_relapse_doubles_the_time_to_recover_and_a_long_calm_forgets_it():
    def waits(calm):
        spell = "d" * 5 + "." * calm
        found = events(states=spell * 3)
        return [step % len(spell) - 4 for step, kind, _ in found if kind == "sensor_recovered"]

    assert waits(calm=20) == [3, 6, 12]
    assert waits(calm=130) == [3, 3, 3]


def test_rare_false_alarms_do_not_keep_a_mended_sensor_failed():
    found = events(states="." + "ddddd." * 8 + ("." * 50 + "d") * 6)
    assert [kind for _, kind, _ in found] == ["sensor_failed", "sensor_recovered"]


@given(st.lists(st.tuples(st.sampled_from("ds"), st.integers(1, 9), st.integers(1, 10))))
def test_an_intermittent_fault_cannot_flap(spells):
    states = "." + "".join(fault * broken + "." * working for fault, broken, working in spells * 5)
    assert [kind for _, kind, _ in events(states=states)].count("sensor_failed") <= 3


def test_a_target_needs_its_threshold_for_as_long_as_its_label_and_then_stays():
    thresholds = {"vehicle": 0.9}
    assert events("vvvVVvVVv...", thresholds=thresholds) == []
    assert events("vvvVVVvvvvvvv...hhh", thresholds=thresholds) == [
        (5, "target_began", "vehicle"),
        (15, "target_ended", "vehicle"),
        (18, "target_began", "human"),
    ]


def test_an_unfamiliar_scene_is_an_event_once_it_outlasts_a_change_of_class():
    assert events("..uuuu..????????") == []
    assert events("uuuuuu.uu.....") == [
        (4, "unfamiliar_began", "unfamiliar"),
        (13, "unfamiliar_ended", "unfamiliar"),
    ]


def test_a_cameras_shutter_correction_is_no_failure():
    rig = Rig(sensors={"imu": SENSOR | {"type": "sensor_msgs/msg/Image"}})
    assert events(states="..dddddddd..", rig=rig) == []
    assert events(states="d" * 60, rig=rig) == [(10, "sensor_failed", "imu")]


def test_starting_up_is_no_failure_but_never_starting_is():
    assert events(states="nnnnnn......") == []
    assert [kind for _, kind, _ in events(states="n" * 30)] == ["sensor_failed"]


def test_events_carry_the_names_seen_while_the_target_lasted():
    assert events("........hhhhhh...hhh", sightings={0: "early", 9: "A", 12: "B"})[:2] == [
        (10, "target_began", "human", "A"),
        (16, "target_ended", "human", "A", "B"),
    ]
    assert events("hhh..........hhh", sightings={1: "A"})[-1] == (15, "target_began", "human")
