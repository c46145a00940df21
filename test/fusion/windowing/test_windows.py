import numpy as np
import pytest

from fusion_node.front_ends.choice import choose_layout, make_front_end
from fusion_node.offline.playback import cut_samples
from fusion_node.windowing.windows import Windower
from vedette_core.bags import new_header, new_message
from vedette_core.config.rig import Rig
from vedette_core.units import SECOND, to_ns

START = 1000 * SECOND
TEMPERATURE = "sensor_msgs/msg/Temperature"


def windower(rate=10, example=1, **keys):
    sensor = {"topic": "t", "type": TEMPERATURE, "rate": rate, **keys}
    rig = Rig(window=1, hop=0.5, sensors={"s": sensor})
    return Windower(
        rig, "s", make_front_end(choose_layout(rig.sensors["s"], SECOND, np.zeros(example)))
    )


def ticks(first, last, rate=10, *, lag=0.0, shift=0.0):
    """Samples whose value is their time, from `first` to `last` seconds."""
    times = np.arange(round(first * rate), round(last * rate) + 1) / rate
    return [(START + to_ns(t + shift), START + to_ns(t + lag), (t,)) for t in times]


def cut(cutter, samples, end=None):
    end_ns = samples[-1][1] if end is None else START + to_ns(end)
    closed = cut_samples(cutter, samples, samples[0][1], end_ns)
    return [((window.stamp_ns - START) / SECOND, window, time) for time, window in closed]


def by_end(cutter, samples, end=None):
    return {stamp: window for stamp, window, _ in cut(cutter, samples, end)}


def test_a_window_holds_its_end_but_not_its_start_and_closes_on_its_last_sample():
    stamp, window, time = cut(windower(), ticks(0.1, 2))[-1]
    assert (stamp, time) == (2, START + 2 * SECOND)
    assert window.values[0] == pytest.approx(np.arange(11, 21) / 10)
    assert (window.status, window.coverage) == ("ok", 1)


def test_a_silent_sensor_is_reported_at_every_hop_and_rejoins():
    windows = by_end(windower(), ticks(0.1, 2) + ticks(8.1, 10))
    assert list(windows) == [step / 2 for step in range(1, 21)]
    assert [windows[t].status for t in (2, 3, 8, 9)] == ["ok", "stale", "stale", "ok"]


def test_a_sensor_that_never_spoke_is_told_from_one_that_stopped():
    cutter = windower()
    cutter.advance(START)
    assert {window.status for window in cutter.advance(START + 2 * SECOND)} == {"never_seen"}


def test_lost_messages_lower_the_coverage():
    window = by_end(windower(), [one for i, one in enumerate(ticks(0.1, 3)) if i % 5])[2]
    assert (window.status, window.coverage) == ("ok", 0.8)


def test_stamps_that_step_back_are_put_in_order():
    samples = ticks(0.1, 2)
    samples[12], samples[13] = samples[13], (samples[12][0], samples[13][1], samples[12][2])
    assert by_end(windower(), samples)[2].values[0] == pytest.approx(np.arange(11, 21) / 10)


def test_late_data_is_counted_and_nothing_is_revised():
    cutter, samples = windower(), ticks(0.1, 3)
    samples.insert(22, (START + to_ns(1.25), samples[21][1], (99,)))
    windows = cut(cutter, samples)
    assert [stamp for stamp, _, _ in windows] == [0.5, 1, 1.5, 2, 2.5, 3]
    assert cutter.counts.late == 1


@pytest.mark.parametrize("lag", [0.4, 5, 3e8])
def test_a_constant_delay_changes_no_window(lag):
    prompt, delayed = (by_end(windower(), ticks(0.1, 4, lag=one)) for one in (0, lag))
    for stamp in (1, 2.5, 4):
        assert (delayed[stamp].values == prompt[stamp].values).all()


def test_data_that_comes_in_bursts_is_waited_for():
    samples = [(stamp, -(-time // SECOND) * SECOND, v) for stamp, time, v in ticks(0.1, 12)]
    assert {window.coverage for t, window in by_end(windower(), samples).items() if t > 3} == {1}


@pytest.mark.parametrize("glitch", [3600, -900])
def test_one_wild_stamp_is_dropped_alone(glitch):
    cutter, samples = windower(), ticks(0.1, 3)
    samples.insert(14, (START + glitch * SECOND, samples[13][1], (99,)))
    windows = by_end(cutter, samples)
    assert list(windows) == [0.5, 1, 1.5, 2, 2.5, 3]
    assert windows[2].values.max() == 2
    assert cutter.counts.dropped == 1


def test_a_looped_recording_gives_the_same_windows_each_time():
    samples = [one for loop in range(3) for one in ticks(0.1, 6, lag=6 * loop)]
    windows = [(t, w.values.tolist()) for t, w, _ in cut(windower(), samples) if w.status == "ok"]
    assert windows == windows[:12] * 3


@pytest.mark.parametrize(("stamp", "words"), [(0, "are zero"), (5 * SECOND, "do not advance")])
def test_unusable_stamps_are_named_with_the_fix(stamp, words):
    windows = cut(windower(), [(stamp, time, values) for _, time, values in ticks(0.1, 10)])
    assert len(windows) >= 18
    assert windows[-1][1].status == "invalid"
    assert words in windows[-1][1].reason
    assert "stamp: arrival" in windows[-1][1].reason


@pytest.mark.parametrize("bad", [(np.nan,), (np.inf,), (1e300,), (1, 2)])
def test_a_bad_sample_spoils_only_the_windows_that_hold_it(bad):
    samples = ticks(0.1, 4)
    samples[21] = (*samples[21][:2], bad)
    windows = by_end(windower(), samples)
    assert [windows[t].status for t in (2, 2.5, 3, 3.5)] == ["ok", "invalid", "invalid", "ok"]
    assert windows[3].values is None


def test_a_slow_sensor_is_held_until_it_is_overdue():
    windows = by_end(windower(rate=0.1), ticks(0, 20, rate=0.1), end=60)
    assert [windows[t].values.item() for t in (5, 15, 44)] == [0, 10, 20]
    assert windows[46].status == "stale"


def test_a_flood_is_bounded_counted_and_invalid():
    cutter = windower()
    windows = by_end(cutter, ticks(0.01, 20, rate=100))
    assert {windows[t].status for t in windows if t > 1} == {"invalid"}
    assert cutter.counts.dropped > 0
    assert len(cutter._buffer.stamps) < 100


def test_arrival_stamps_and_offsets():
    def window_after(cutter, stamp):
        windows = []
        for step in range(1, 11):
            header = new_header(stamp(step))
            message = new_message(TEMPERATURE, header=header, temperature=float(step))
            windows += cutter.push(message, START + step * SECOND // 10)
        return windows[-1].stamp_ns, windows[-1].values.tolist()

    expected = (START + SECOND, [list(range(1, 11))])
    keys = {"fields": ["temperature"]}
    assert window_after(windower(stamp="arrival", **keys), lambda step: 0) == expected
    assert window_after(windower(offset=1000, **keys), lambda step: step * SECOND // 10) == expected


def test_blocks_are_cut_at_the_sample():
    cutter = windower(rate=100, example=(1, 1), type="vedette_msgs/msg/SampleBlock")
    ramp = np.arange(300, dtype=np.float32)[:, None]
    blocks = [
        (START + at * SECOND // 100, START + (at + 30) * SECOND // 100, ramp[at : at + 30])
        for at in range(0, 300, 30)
    ]
    assert by_end(cutter, blocks)[2].values[0].tolist() == list(range(101, 201))


def test_only_the_frames_that_a_window_uses_are_decoded():
    cutter = windower(rate=30, example=(2, 2), type="sensor_msgs/msg/Image")
    windows = []
    for step in range(61):
        time = START + step * SECOND // 30
        data = np.full(4 if step % 3 == 0 else 0, step, np.uint8)  # Others could not be read.
        image = {"height": 2, "width": 2, "step": 2, "encoding": "mono8", "data": data}
        message = new_message("sensor_msgs/msg/Image", header=new_header(time), **image)
        windows += cutter.push(message, time)
    assert cutter.counts.invalid == 0
    assert windows[-1].values[:, 0, 0].tolist() == list(range(33, 61, 3))


def test_messages_that_came_but_were_dropped_are_not_called_missing():
    flood = cut(windower(), ticks(0.1, 5, rate=100))[-1][1]
    assert (flood.status, "over 4 times its `rate`" in flood.reason) == ("invalid", True)
    wild = [
        (stamp + (at % 3 > 0) * (-1) ** at * 100 * SECOND, time, values)
        for at, (stamp, time, values) in enumerate(ticks(0.1, 5))
    ]
    assert "stamps jump about" in cut(windower(), wild)[-1][1].reason


def test_a_frame_id_picks_one_publisher_and_a_wrong_one_is_named():
    def last_window(frame_id):
        cutter, windows = windower(frame_id=frame_id), []
        for stamp, _, _ in ticks(0.1, 3):
            for frame, value in (("left", 1.0), ("right", 2.0)):
                message = new_message(TEMPERATURE, header=new_header(stamp), temperature=value)
                message.header.frame_id = frame
                windows += cutter.advance(stamp) + cutter.push(message, stamp)
        return windows[-1]

    assert last_window("right").values.tolist() == [[2.0] * 10]
    assert "alternate between the frame_ids 'left' and 'right'" in last_window(None).reason
    assert "frame_id is 'right', and the rig says 'rear'" in last_window("rear").reason
