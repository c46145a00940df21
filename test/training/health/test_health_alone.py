"""A model with no classes, from a bag to each sensor's state."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

import vedette as api
from fusion_node.health.rule import REASONS, Cause
from fusion_node.offline.pipeline import Pipeline
from support import pump, toy
from support.sensor_kinds import KINDS, write_recordings

FAULT = slice(200, 500)  # Samples, so from 20 to 50 s.


def train(folder, by_sensor, rate=pump.RATE):
    rig, bag = pump.write(folder, by_sensor, rate)
    return api.train(rig, bag, folder / "model", warn=lambda note: None)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("pump"), pump.signals(0))


def decide(model, by_sensor):
    return [one for _, one in Pipeline(model, model.rig).decisions(pump.messages(by_sensor))]


def during(decisions, start, end):
    return [one for one in decisions if start <= (one.stamp_ns - toy.START) / 1e9 <= end]


def damaged(decisions, name):
    return np.mean([one.sensors[name].state == "damaged" for one in decisions])


def test_healthy_sensors_pass_and_there_is_no_label(model):
    decisions = during(decide(model, pump.signals(1, 120)), 2, 120)
    assert not any(damaged(decisions, name) for name in pump.SENSORS)
    assert {(one.label, one.reason, len(one.probabilities)) for one in decisions} == {(None, "", 0)}
    assert model.training["sensors"]["flow"]["peers"] == ["pressure", "current"]
    assert not model.training["sensors"]["room"]["peers"]


@pytest.mark.parametrize(
    ("change", "causes"),
    [
        (lambda own: own[:1], {Cause.FLAT}),
        (lambda own: own + 30, {Cause.DRIFT}),
        (lambda own: np.random.default_rng(0).normal(own, 1), {Cause.NOISY}),
        (lambda own: pump.signals(7, 70)["pressure"][FAULT], {Cause.CONTRADICTED}),
    ],
)
def test_a_fault_is_named_and_its_peers_are_not_blamed(model, change, causes):
    signals = pump.signals(2, 70)
    signals["pressure"][FAULT] = change(signals["pressure"][FAULT])
    decisions = decide(model, signals)
    faulty = [one.sensors["pressure"] for one in during(decisions, 23, 50)]
    assert np.mean([one.reason in map(REASONS.get, causes) for one in faulty]) > 0.8
    assert not any(damaged(decisions, name) for name in ("flow", "current", "room"))
    assert not damaged(during(decisions, 65, 70), "pressure")


def test_channels_that_part_ways_fail_a_rig_of_one_sensor(tmp_path):
    model = train(tmp_path, {"flow": pump.signals(0)["flow"]})
    flow = pump.signals(2, 70)["flow"]
    flow[FAULT, 1] = pump.signals(7, 70)["flow"][FAULT, 1]
    decisions = decide(model, {"flow": flow})
    assert damaged(during(decisions, 23, 50), "flow") > 0.7
    assert not damaged(during(decisions, 2, 20), "flow")


def test_of_a_lone_pair_that_disagrees_neither_is_blamed(model):
    signals = {"flow": pump.signals(2, 40)["flow"], "pressure": pump.signals(7, 40)["pressure"]}
    decisions = decide(model, signals)
    assert not damaged(decisions, "flow")
    assert not damaged(decisions, "pressure")
    reasons = [one.sensors["flow"].reason for one in decisions]
    assert reasons.count(REASONS[Cause.DISPUTED]) > len(reasons) / 2


def test_a_sensor_that_rests_at_times_is_blamed_if_it_rests_while_its_peer_works(tmp_path):
    def pair(seed, seconds):
        signals = {name: pump.signals(seed, seconds)[name] for name in ("flow", "pressure")}
        idle = np.arange(pump.RATE * seconds) % 360 >= 240
        signals["flow"][idle] = 10
        signals["pressure"][idle] = pump.signals(seed, seconds, speed=0)["pressure"][idle]
        return signals

    model, later = train(tmp_path, pair(0, 240)), pair(1, 60)
    later["flow"][360:] = 10
    decisions = decide(model, later)
    assert not damaged(during(decisions, 2, 35), "flow")
    assert damaged(during(decisions, 45, 60), "flow") > 0.9
    assert not damaged(decisions, "pressure")


def test_nightfall_and_passers_by_are_no_fault_of_a_camera_but_a_cover_or_a_turn_is(tmp_path):
    random = np.random.default_rng(0)
    view = cv2.resize(random.uniform(30, 220, (6, 8)), (96, 72), interpolation=cv2.INTER_NEAREST)

    def film(picture, frames=20):
        for step in range(1, frames + 1):
            time = toy.START + step * 250_000_000
            yield "/camera", time, toy.message("/camera", time, random.normal(picture, 2))

    rig = tmp_path / "rig.yaml"
    rig.write_text(f"sensors: {{camera: {{topic: camera, type: {toy.IMAGE}, rate: 4}}}}")
    bag = toy.write_bag(tmp_path / "day.mcap", film(view, 280))
    model = api.train(rig, bag, tmp_path / "model")
    visited = view.copy()
    visited[20:65, 40:60] = 10
    for picture, cause in [
        (view * 0.1, Cause.NONE),
        (visited, Cause.NONE),
        (view * 0 + 12, Cause.OBSCURED),
        (np.roll(view, 30, 1), Cause.MOVED),
    ]:
        *_, (_, decision) = Pipeline(model, model.rig).decisions(film(picture))
        assert decision.sensors["camera"].reason == REASONS[cause]


def test_evaluate_takes_bags_and_replaces_its_own_report(model, vedette, tmp_path):
    model.save(tmp_path / "model")
    bags = [
        toy.write_bag(tmp_path / f"{at}.mcap", pump.messages(pump.signals(at, 40))) for at in (5, 6)
    ]
    for fault in ("stuck", "gain"):
        options = ("--out", tmp_path / "report", "--fault", fault, "--jobs", 1)
        code, printed, error = vedette("evaluate", tmp_path / "model", *bags, *options)
        assert code == 0, error
        assert "Severe faults flagged: 100.0%" in printed
    report = json.loads((tmp_path / "report/report.json").read_text())
    assert (report["severe"]["peers_blamed"], report["healthy"]["false_failures"]) == (0, 0)
    assert "gain=5" in (tmp_path / "report/report.html").read_text()


def test_a_higher_load_that_every_sensor_agrees_on_is_a_new_scene(model):
    decisions = during(decide(model, pump.signals(3, 40, speed=1.6)), 2, 40)
    assert any(one.reason == "unfamiliar" for one in decisions)
    assert max(damaged(decisions, name) for name in pump.SENSORS) < 0.1


def test_faulty_stretches_are_reported_and_not_learnt(tmp_path):
    signals, random = pump.signals(0), np.random.default_rng(0)
    signals["flow"][300:380] = 0
    signals["flow"][1200:1260] = 0
    signals["current"][700:820] += random.normal(0, 2, (120, 1))
    model = train(tmp_path, signals)
    notes = model.training["notes"]
    assert [note.split()[0] for note in notes] == ["flow", "current"]
    later = pump.signals(4, 20)
    later["flow"][:] = 0
    later["current"] += random.normal(0, 2, (200, 1))
    decisions = during(decide(model, later), 2, 20)
    assert damaged(decisions, "flow") == damaged(decisions, "current") == 1


def test_a_shift_within_the_noise_of_slow_data_shows_as_it_lasts(tmp_path):
    def room(seed, seconds, shift=0):
        values = pump.signals(seed, seconds)["room"]
        values[len(values) // 2 :] += shift
        return {"room": values}

    model = train(tmp_path, room(0, 400), rate=1)
    (tmp_path / "later").mkdir()
    _, bag = pump.write(tmp_path / "later", room(1, 200, shift=0.1), rate=1)
    decisions = list(api.replay(model, bag))
    assert not damaged(during(decisions, 2, 100), "room")
    assert damaged(during(decisions, 150, 200), "room") > 0.9


def test_a_feed_decides_window_by_window_as_a_replay_does(model):
    signals = pump.signals(2, 40)
    signals["flow"][100:200] = signals["flow"][100]
    signals["room"][150:] += 0.05
    feed, fed = api.Feed(model, unit="ns"), []
    for step in range(400):
        for name, values in signals.items():
            feed.push(name, toy.START + (step + 1) * 10**8, values[step].astype(np.float32))
        fed += feed.advance()
    replayed = {one.stamp_ns: one for one in decide(model, signals)}
    assert len(fed) > 70
    for one in during(fed, 2, 39):
        for name, health in one.sensors.items():
            assert health.damage == pytest.approx(replayed[one.stamp_ns].sensors[name].damage)
    events = [(event.kind, event.subject) for one in fed for event in one.events]
    assert events[:2] == [("sensor_failed", "flow"), ("sensor_recovered", "flow")]


def test_every_kind_of_sensor_trains_from_inspects_rig_with_no_torch(vedette, tmp_path):
    names = [name for name in KINDS if name not in ("typed_audio", "bayer", "yuv", "colour")]
    write_recordings(tmp_path, names, runs=1, seconds=20)
    bag, rig, model = tmp_path / "run0", tmp_path / "own.yaml", tmp_path / "model"
    assert vedette("inspect", bag, "--write-rig", rig).code == 0
    script = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules));"
        "from vedette_tools.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "train", rig, bag, "--out", model]
    printed = subprocess.check_output(command, text=True, timeout=100)
    assert printed.endswith(f"vedette run --model {model}\nFalse\n")
    out = tmp_path / "out.jsonl"
    assert (
        vedette("replay", model, bag, "--out", out, "--fault", "lidar,geophone:stuck@10").code == 0
    )
    last = json.loads(out.read_text().splitlines()[-2])
    assert (last["label"], last["probabilities"]) == (None, {})
    broken = {name for name, health in last["sensors"].items() if health["state"] != "ok"}
    assert broken == {"lidar", "geophone"}


def test_mistakes_name_the_remedy(vedette, toy_data, tmp_path):
    rig, bag = pump.write(tmp_path, pump.signals(0, 5))
    out = ("--out", tmp_path / "model")
    assert "record a few minutes" in vedette("train", rig, bag, *out).err
    assert "name its classes" in vedette("train", rig, toy_data[1], *out).err
    assert "takes one labels file" in vedette("train", toy_data[0], bag, *out).err
    assert not (tmp_path / "model").exists()
