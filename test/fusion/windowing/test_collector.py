from itertools import chain

import pytest

from fusion_node.offline.playback import run_until
from fusion_node.records import Estimate
from fusion_node.windowing.collector import Collector
from vedette_core.config.rig import Rig
from vedette_core.units import SECOND, to_ns

START = 10_000 * SECOND


def rig_of(names):
    sensor = {"topic": "t", "type": "sensor_msgs/msg/Imu", "rate": 10}
    return Rig(window=1, hop=0.5, sensors=dict.fromkeys(names, sensor))


def reports(name, first, last, *, lag=0.01, shift=0.0, status="ok"):
    """(arrival, estimate) at every hop. `shift` moves the stamps, and `lag` the arrivals."""
    return [
        (
            START + to_ns(step / 2 + lag),
            Estimate(name, "m", START + to_ns(step / 2 + shift), status, "", float(status == "ok")),
        )
        for step in range(round(2 * first), round(2 * last) + 1)
    ]


def collect(names, *streams, end=0):
    """(stamp, seconds until it closed, frame) for each frame."""
    collector, closed = Collector(rig_of(names)), []
    for arrival, estimate in sorted(chain(*streams), key=lambda pair: pair[0]):
        closed += run_until(collector, arrival)
        closed += [(arrival, frame) for frame in collector.push(estimate, arrival)]
    closed += run_until(collector, START + to_ns(end))
    return [((f.stamp_ns - START) / SECOND, (time - f.stamp_ns) / SECOND, f) for time, f in closed]


def statuses(frame):
    return [estimate.status for estimate in frame.estimates]


def test_a_window_closes_with_the_slowest_live_sensor():
    frames = collect("ab", reports("a", 1, 5), reports("b", 1, 5, lag=0.2))
    assert {(wait, *statuses(frame)) for t, wait, frame in frames if t > 1} == {(0.2, "ok", "ok")}


def test_a_dead_generator_costs_one_deadline_and_rejoins():
    frames = collect("ab", reports("a", 1, 12), reports("b", 1, 4), reports("b", 9, 12))
    by_stamp = {stamp: (wait, statuses(frame)) for stamp, wait, frame in frames}
    assert list(by_stamp) == [step / 2 for step in range(2, 25)]
    assert by_stamp[4.5] == (0.51, ["ok", "stale"])
    assert by_stamp[6] == (0.01, ["ok", "stale"])
    assert by_stamp[9.5][1] == ["ok", "ok"]


def test_frames_go_on_when_every_generator_is_dead():
    frames = collect("ab", reports("a", 1, 3), end=20)
    assert [stamp for stamp, _, _ in frames][-30:] == [step / 2 for step in range(9, 39)]
    assert statuses(frames[-1][2]) == ["stale", "never_seen"]


@pytest.mark.parametrize("shift", [2.5, -2.5, 5, 3600, -9000])
@pytest.mark.parametrize("peers", ["b", "bc"])
def test_a_sensor_with_skewed_stamps_is_named_and_harms_no_other(shift, peers):
    streams = [reports(name, 1, 20, lag=0.02) for name in peers]
    frames = collect("a" + peers, reports("a", 1, 20, shift=shift), *streams)[-30:]
    assert [stamp for stamp, _, _ in frames] == [step / 2 for step in range(11, 41)]
    for _, wait, frame in frames:
        assert statuses(frame) == ["invalid"] + ["ok"] * len(peers)
        assert wait == 0.02
    assert f"{abs(shift):.1f} s {'ahead' if shift > 0 else 'behind'}" in frame.estimates[0].reason


def test_a_bag_without_a_clock_is_followed_past_a_generator_that_hears_nothing():
    playing = [reports(name, 5, 15, shift=-9000) for name in "ab"]
    waiting = [reports(name, 1, 4.5, status="never_seen") for name in "ab"]
    frames = collect("abc", *playing, *waiting, reports("c", 1, 15, status="never_seen"))
    played = [(stamp, statuses(frame)) for stamp, _, frame in frames if stamp < 0]
    assert played == [(step / 2 - 9000, ["ok", "ok", "never_seen"]) for step in range(10, 31)]
    assert frames[-1][0] < 0


def test_a_loop_starts_afresh_and_loses_no_estimate():
    streams = [reports(name, 1, 8, lag=8 * loop + 0.01) for name in "abc" for loop in range(3)]
    frames = [(t, frame) for t, _, frame in collect("abc", *streams) if "ok" in statuses(frame)]
    assert [stamp for stamp, _ in frames] == [step / 2 for step in range(2, 17)] * 3
    assert all(statuses(frame) == ["ok"] * 3 for _, frame in frames)
    assert [stamp for stamp, frame in frames if frame.fresh] == [1, 1, 1]


def test_an_unknown_sensor_is_counted():
    collector = Collector(rig_of("a"))
    assert collector.push(Estimate("z", "m", START, "ok"), START) == []
    assert collector.counts.rejected == 1


def test_a_sensor_that_missed_one_window_is_awaited_once_it_is_back():
    collector = Collector(rig_of("ab"))
    collector.advance(START)
    (_, b_first), (b_arrival, b_second) = reports("b", 0.5, 1)
    (arrival, a_first), (_, a_second) = reports("a", 0.5, 1)
    collector.push(b_first, arrival)
    missed, shared = collector.push(a_first, arrival)
    assert (statuses(missed), statuses(shared)) == (["stale", "stale"], ["ok", "ok"])
    assert collector.push(a_second, b_arrival - SECOND // 10) == []
    assert [statuses(frame) for frame in collector.push(b_second, b_arrival)] == [["ok", "ok"]]
