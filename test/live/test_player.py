"""Bags through the live nodes give what replay gives."""

import json
import os
import signal
import time
from dataclasses import replace

import pytest

from support.live import node_pid, until
from support.new_scene import write_new_scene
from support.recordings import import_mex
from support.site import SENSORS, Decisions, assert_every_window, reports

# isort: split
from std_srvs.srv import Trigger
from vedette_msgs import msg

from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from vedette_core.bags import Bag, BagWriter, new_header, new_message
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import SECOND


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    """One scene or two: about ten seconds."""
    return write_data_set(PERIMETER, tmp_path_factory.mktemp("bags"), runs=1, seconds=7, seed=7)[
        0
    ].bag


@pytest.fixture
def replay(vedette, tmp_path):
    def run(model, bag, *options):
        assert vedette("replay", model, bag, "--out", tmp_path / "out.jsonl", *options).code == 0
        return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]

    return run


def play(graph, *arguments):
    """Paused until this test's own subscription has been discovered too."""
    run = graph.vedette("run", *arguments, "--paused")
    graph.status("/fusion", connected="True")
    until(lambda: graph.node.count_publishers("/fusion/decision"))
    assert graph.call(Trigger, "bag_player/resume").success
    return run


def assert_same(live, replayed):
    """Apart from the first window, which is not full, and the last, which may be cut off."""
    by_stamp = {line["stamp"]: line for line in (decision.as_json() for decision in live)}
    assert len(replayed) > 10
    for theirs in replayed[1:-1]:
        ours = by_stamp[theirs["stamp"]]
        assert (ours["label"], ours["reason"]) == (theirs["label"], theirs["reason"])
        for key in ("probabilities", "doc", "conflict"):
            assert ours[key] == pytest.approx(theirs[key], abs=1e-4)
        for name, health in theirs["sensors"].items():
            assert ours["sensors"][name]["state"] == health["state"]
            assert ours["sensors"][name]["damage"] == pytest.approx(health["damage"], abs=1e-3)


def test_a_held_out_mex_recording_gives_the_same_decisions_live(graph, data_dir, replay, tmp_path):
    rig, labels = import_mex(data_dir, tmp_path)
    model, bag = tmp_path / "model", labels.parent / "23" / "02_1"
    train = graph.vedette("train", rig, labels, "--out", model, "--epochs", 1)
    assert train.wait(200) == 0
    decisions = Decisions(graph)
    run = play(graph, rig, "--model", model, "--bag", bag, "--processes", "--rate", 4)
    assert run.wait(120) == 0
    assert_same(decisions, replay(model, bag))


def test_an_unfamiliar_scene_is_a_reason_and_two_events(graph, toy_model, tmp_path):
    decisions, events = Decisions(graph), graph.collect(msg.Event, "fusion/events")
    bag = write_new_scene(tmp_path / "new.mcap")
    run = play(graph, "--model", toy_model, "--bag", bag, "--rate", 4)
    assert run.wait(60) == 0
    assert [one.kind for one in events] == [msg.Event.UNFAMILIAR_BEGAN, msg.Event.UNFAMILIAR_ENDED]
    assert sum(one.reason == msg.Decision.REASON_UNFAMILIAR for one in decisions) >= 16
    assert "unfamiliar began" in run.output


def test_a_bag_looped_three_times_gives_the_same_decisions_three_times(graph, bag, replay):
    decisions = Decisions(graph)
    play(graph, "--bag", bag, "--loop", "--rate", 2)

    def beginnings():
        stamps = [decision.stamp_ns for decision in decisions]
        return [0] + [at for at in range(1, len(stamps)) if stamps[at] < stamps[at - 1]]

    until(lambda: len(beginnings()) > 3, "a fourth pass", timeout=90)
    starts, replayed = beginnings(), replay(DEMO_MODEL, bag)
    for turn in range(3):
        assert_same(decisions[starts[turn] : starts[turn + 1]], replayed)


def test_pausing_and_faults_give_what_replay_gives(graph, bag, replay):
    fault = ("--fault", "camera:covered@5")
    decisions = Decisions(graph)
    run = play(graph, "--bag", bag, "--rate", 2, *fault)
    decisions.wait_until_all_report()
    assert graph.call(Trigger, "bag_player/pause").success
    graph.status("/bag_player", text="paused")
    known = len(decisions)
    time.sleep(1.5)
    assert len(decisions) <= known + 1
    assert graph.call(Trigger, "bag_player/resume").success
    assert run.wait(40) == 0
    assert_same(decisions, replay(DEMO_MODEL, bag, *fault))
    assert decisions[-1].sensors["camera"].state == "damaged"


def test_unused_topics_and_long_gaps_take_no_time(graph, bag, replay, tmp_path):
    path, hour, note = tmp_path / "gaps", 3600 * SECOND, "std_msgs/msg/String"
    with Bag(bag) as source, BagWriter(path) as out:
        for log_ns in (source.start_ns - 500 * SECOND, source.end_ns + hour + 500 * SECOND):
            out.write("/robot_description", note, log_ns, new_message(note, data="<robot/>"))
        for shift in (0, hour):
            for topic, log_ns, message in source.messages():
                if topic == "/camera/image_raw" and log_ns > source.end_ns - SECOND:
                    continue  # The last window has to wait for it.
                moved = replace(message, header=new_header(stamp_ns(message) + shift))
                out.write(topic, source.topics[topic].type, log_ns + shift, moved)
    fault = ("--fault", "camera:covered@4105")
    decisions = Decisions(graph)
    assert play(graph, "--bag", path, "--rate", 4, *fault).wait(90) == 0
    replayed = replay(DEMO_MODEL, path, *fault)
    assert_same(decisions, replayed)
    assert [one.as_json()["stamp"] for one in decisions] == [line["stamp"] for line in replayed]


def test_the_player_waits_for_a_stalled_node(graph, bag, replay):
    decisions = Decisions(graph)
    run = play(graph, "--bag", bag, "--processes", "--rate", 4)
    camera = node_pid(run, "generator_camera")
    until(lambda: decisions)
    os.kill(camera, signal.SIGSTOP)
    time.sleep(1)
    os.kill(camera, signal.SIGCONT)
    assert run.wait(40) == 0
    assert_same(decisions, replay(DEMO_MODEL, bag))


def test_the_player_goes_on_without_a_node_that_hangs(graph, bag):
    decisions = Decisions(graph)
    run = play(graph, "--bag", bag, "--processes", "--rate", 2)
    camera = node_pid(run, "generator_camera")
    until(lambda: decisions)
    os.kill(camera, signal.SIGSTOP)
    decisions.wait_for(lambda one: one.sensors["camera"].state == "stale")
    os.kill(camera, signal.SIGCONT)
    assert run.wait(40) == 0
    assert "playing on without generator_camera" in run.output
    assert_every_window(decisions)


def test_a_bag_played_without_a_clock_works(graph, bag, replay):
    decisions = Decisions(graph)
    assert play(graph, "--bag", bag, "--no-clock").wait(60) == 0
    replayed = {line["stamp"]: line["label"] for line in replay(DEMO_MODEL, bag)[4:-1]}
    live = [one for one in decisions if one.as_json()["stamp"] in replayed]
    assert len(live) == len(replayed)
    assert_every_window(live)
    # On the wall clock, a busy machine can make an estimate miss its window.
    whole = [one for one in live if all(reports(one, name) for name in SENSORS)]
    assert sum(one.label == replayed[one.as_json()["stamp"]] for one in whole) > 0.7 * len(live)
