import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fusion_node.decision.decider import Decider
from fusion_node.decision.events import EventTracker
from fusion_node.health.rule import FixedTrust
from fusion_node.hidden_space.readings import STATES
from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from support import sensor_kinds
from vedette_core.bags import Bag, BagWriter, new_header
from vedette_core.datasets.labels import LabelRow, load_labels, write_labels
from vedette_core.faults import KINDS, Fault, FaultInjector, read_donor, reading
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import to_ns
from vedette_tools.evaluation import study
from vedette_tools.evaluation.baselines.methods import Methods
from vedette_tools.evaluation.judging import judge
from vedette_tools.evaluation.outcome import FIXED_DOC, RIVAL, VEDETTE
from vedette_tools.evaluation.report import charts
from vedette_tools.evaluation.trials.conditions import plan_trials
from vedette_tools.evaluation.trials.recording import Networks, Recording

RIG = PERIMETER.rig


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "set"
    write_data_set(PERIMETER, folder, runs=3, seconds=16, seed=7)
    return folder / "labels.csv"


@pytest.fixture
def evaluate(vedette, tmp_path):
    def run(labels, *options, model=DEMO_MODEL):
        outcome = vedette("evaluate", model, labels, "--out", tmp_path / "report", *options)
        assert outcome.code == 0, outcome.err
        return json.loads((tmp_path / "report" / "report.json").read_text())

    return run


def copy_bag(source, target, change):
    with Bag(source) as bag, BagWriter(target) as writer:
        for topic, log_ns, message in bag.messages():
            if change(topic, (log_ns - bag.start_ns) / 1e9, message) is not False:
                writer.write(topic, bag.topics[topic].type, log_ns, message)
    return target


def spoil(topic, seconds, message):
    if "camera" in topic and 1.0 < seconds < 1.3:
        message.encoding = "nonsense"
    if "geophone" in topic and 7.0 < seconds < 7.15:
        message.data = np.full_like(message.data, np.nan)
    return not ("microphone" in topic and seconds < 2.5)


def restamp(topic, seconds, message):
    """Stamps from another clock, which jumps back half-way."""
    message.header = new_header(stamp_ns(message) - to_ns(1000.3 + 6 * (seconds > 9)))


@pytest.mark.parametrize("awkward", [None, spoil, restamp])
def test_every_fault_gives_the_decisions_of_a_replay(labels, tmp_path, monkeypatch, awkward):
    model = FusionModel.load(DEMO_MODEL)
    path, other = labels.parent / "run001", labels.parent / "run002"
    donors = {name: read_donor(other, name, sensor) for name, sensor in RIG.sensors.items()}
    rows = [row for row in load_labels(labels, RIG.classes) if row.bag == path]
    trials = plan_trials(RIG, list(KINDS), most_subsets=1, seed=0)
    if awkward:
        path = copy_bag(path, tmp_path / "awkward", awkward)
        trials = [trial for trial in trials if len(trial.broken) in (0, 2)]
    with monkeypatch.context() as patch:
        patch.setattr(reading, "PIECE_VALUES", 5000 if awkward else reading.PIECE_VALUES)
        recording = Recording(path, rows, Networks(RIG, [model]), trials, donors, seed=5)
    outcome = judge("bag", recording, trials, Methods({VEDETTE: model}, {}), ["run001"])

    pipeline, times = Pipeline(model, RIG), (outcome.span.start, outcome.span.end)
    for index, trial in enumerate(trials):
        faults = []
        if trial.condition:
            names = tuple(list(RIG.sensors)[sensor] for sensor in trial.broken)
            donor = other if trial.condition.kind == "wrong" else None
            faults = [Fault(names, trial.condition.kind, None, *times, donor)]
        with Bag(path) as bag:
            messages = FaultInjector(faults, RIG, bag.start_ns, seed=5).stream(bag.messages())
            replayed = [decision for _, decision in pipeline.decisions(messages)]
        predicted = outcome.predictions[VEDETTE][index]
        assert [[*RIG.classes, None][one] for one in predicted] == [d.label for d in replayed], (
            trial
        )
        states = [[health.state for health in one.sensors.values()] for one in replayed]
        assert np.array(STATES)[outcome.states[index]].tolist() == states, trial
        confidence = [max(one.probabilities.values()) for one in replayed]
        assert outcome.confidence[index] == pytest.approx(confidence, abs=5e-3), trial


def test_the_report_has_every_fault_and_follows_the_seed(labels, evaluate):
    report = evaluate(labels, "--split", "all")
    assert {fault["kind"] for fault in report["faults"].values()} == set(KINDS)
    left_out = {one["kind"] for one in report["faults"].values() if one["left_out_of_training"]}
    assert left_out == {"coarse", "flipped", "wrong", "delay"}
    accuracy = {count: one[VEDETTE]["accuracy"] for count, one in report["failed_sensors"].items()}
    assert accuracy["0"] > 0.8 > accuracy["3"]
    assert np.sum(report["confusion"]["healthy"]) == report["windows"]
    assert report["detection"]["zeros"]["within_3_windows"] == 1

    gone = report["faults"]["missing"]["by_count"]
    assert gone["3"][VEDETTE] == {"accuracy": 0, "interval": [0, 0], "unknown": 1}
    # Told which sensors are broken, the oracle does the same whatever broke them.
    oracle = [report["faults"][kind]["by_count"]["1"]["oracle"] for kind in ("stuck", "gain=5")]
    assert oracle[0] == oracle[1]
    assert any("as its train data" in note for note in report["notes"])

    again = evaluate(labels, "--split", "all", "--fault", "noise=0")
    assert again["faults"]["noise=0"]["by_sensors"] == report["faults"]["noise=0"]["by_sensors"]


def test_the_chart_shows_the_figures_of_the_table(labels, evaluate):
    report = evaluate(labels, "--split", "all", "--fault", "stuck")
    lines = charts.failed_sensors_chart(report).axes[0].lines
    assert len(lines) >= 5
    for line in lines:
        table = (report["healthy"], report["half_broken"]["scores"])
        assert list(line.get_ydata()[:2]) == [one[line.get_label()]["accuracy"] for one in table]


def test_a_baseline_with_a_memory_sees_the_windows_before_a_fault(labels):
    model, path = FusionModel.load(DEMO_MODEL), labels.parent / "run001"
    model = model.with_settings(scene_memory=0.95)
    rows = [row for row in load_labels(labels, RIG.classes) if row.bag == path]
    trials = plan_trials(RIG, ["zeros"], most_subsets=1, seed=0)
    recording = Recording(path, rows, Networks(RIG, [model]), trials, {}, seed=0)
    outcome = judge("bag", recording, trials, Methods({VEDETTE: model}, {}), ["run001"])
    inside = outcome.span.inside
    for trial, found in zip(trials, outcome.predictions[FIXED_DOC], strict=True):
        [readings] = recording.gather([trial])[0]
        alone = Decider(model, FixedTrust(model)).weigh(readings)
        assert found[inside].tolist() == alone.labels[inside].tolist()


def test_events_are_those_of_a_replay_and_lead_the_terminal(vedette, labels, tmp_path):
    def break_two(topic, seconds, message):
        if "geophone" in topic and seconds > 9:
            message.data = np.zeros_like(message.data)
        return not ("camera" in topic and seconds > 11)

    source, model = labels.parent / "run001", FusionModel.load(DEMO_MODEL)
    path = copy_bag(source, tmp_path / "broken", break_two)
    rows = [replace(row, bag=path) for row in load_labels(labels, RIG.classes) if row.bag == source]
    write_labels(tmp_path / "labels.csv", rows)
    options = ("--out", tmp_path / "report", "--split", "all", "--fault", "missing")
    printed = vedette("evaluate", DEMO_MODEL, tmp_path / "labels.csv", *options).out
    events = json.loads((tmp_path / "report" / "report.json").read_text())["events"]

    tracker, replayed = EventTracker(RIG, model.event_thresholds(RIG)), []
    with Bag(path) as bag:
        duration = (bag.end_ns - bag.start_ns) / 1e9
        for _, decision in Pipeline(model, RIG).decisions(bag.messages()):
            replayed += [
                (one, (one.stamp_ns - bag.start_ns) / 1e9) for one in tracker.update(decision)
            ]
    failures = events["sensor_failed"]["each"]
    assert [(one["sensor"], one["reason"], one["seconds"]) for one in failures] == [
        (one.subject, one.reason, pytest.approx(seconds, abs=0.1))
        for one, seconds in replayed
        if one.kind == "sensor_failed"
    ]
    assert {one["sensor"]: one["damaged"] for one in failures} == {
        "geophone": True,
        "camera": False,
    }
    assert events["sensor_failed"]["silent_an_hour"] == pytest.approx(3600 / duration, rel=0.03)
    began = sum(one.kind == "target_began" for one, _ in replayed)
    assert 1 <= events["targets"]["found"] <= began
    assert printed.splitlines()[2].startswith("Targets found: ")
    assert "camera failed in broken at" in printed


def test_a_report_in_format_1_is_replaced(labels, evaluate, tmp_path):
    (tmp_path / "report").mkdir()
    earlier = {"format": 1, "targets": [], "healthy": {}, "half_broken": {}}
    (tmp_path / "report" / "report.json").write_text(json.dumps(earlier))
    (tmp_path / "report" / "report.html").write_text("<title>Vedette evaluation: model</title>")
    report = evaluate(labels, "--fault", "missing")
    assert report["format"] == 2
    assert "targets" not in report


def test_two_processes_give_the_report_of_one(labels, evaluate, monkeypatch):
    monkeypatch.setattr(study, "_BAGS_IN_A_TASK", 1)
    options = ("--split", "all", "--quick", "--jobs")
    assert evaluate(labels, *options, 2) == evaluate(labels, *options, 1)


def test_baselines_are_trained_once_and_then_need_no_torch(labels, evaluate, tmp_path, monkeypatch):
    recipes = pytest.importorskip("vedette_training.fusion.recipes").RECIPES
    pytest.importorskip("torch")
    for name, recipe in recipes.items():
        monkeypatch.setitem(recipes, name, replace(recipe, epochs=1, batch=8, hidden=16))
    options = ("--fault", "clipping", "--train-baselines")
    report = evaluate(labels, *options)
    table = {RIVAL, "concatenation", "canonical correlation", "dictionary learning"}
    assert table | {"discriminant analysis", "hidden space alone"} <= report["healthy"].keys()
    without_torch = (
        "import sys; from vedette_tools.cli import main\n"
        "try: main()\n"
        "finally: assert 'torch' not in sys.modules"
    )
    reuse = ("--baseline", tmp_path / "report" / "baselines", "--out", tmp_path / "again")
    command = [sys.executable, "-c", without_torch, "evaluate", DEMO_MODEL, labels]
    subprocess.run([*command, *options, *reuse], check=True, capture_output=True, timeout=120)
    again = json.loads((tmp_path / "again" / "report.json").read_text())
    assert again["healthy"] == report["healthy"]


def test_a_recording_too_short_for_faults_or_lacking_a_sensor_still_scores(
    labels, evaluate, tmp_path
):
    bag = copy_bag(
        labels.parent / "run001",
        tmp_path / "short",
        lambda topic, seconds, _: seconds < 2.9 and "camera" not in topic,
    )
    write_labels(tmp_path / "labels.csv", [LabelRow(bag, None, None, "human", "", "test")])
    report = evaluate(tmp_path / "labels.csv")
    assert report["healthy"]["camera alone"]["unknown"] == 1
    assert report["faults"] == {}
    assert any("/camera/image_raw" in note for note in report["notes"])
    assert any("`wrong` is left out" in note for note in report["notes"])


@pytest.mark.parametrize("name", ["report.json", "report.html", "baselines/paper/notes.txt"])
def test_only_its_own_output_is_replaced(vedette, labels, tmp_path, name):
    pytest.importorskip("torch")
    theirs = tmp_path / name
    theirs.parent.mkdir(parents=True, exist_ok=True)
    theirs.write_text('{"format": 1}')
    outcome = vedette("evaluate", DEMO_MODEL, labels, "--out", tmp_path, "--train-baselines")
    assert "already exists and is not an earlier" in outcome.err
    assert theirs.read_text() == '{"format": 1}'


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([(None, "train")], (), "has no test rows"),
        ([(1.0, "test")], (), "no 2 s window fits"),
        ([(None, "test")], ("--fault", "camera:stuck"), "give only KIND"),
        ([(None, "test")], ("--fault", "melted"), "no fault kind 'melted'"),
        ([(None, "test")], ("--baseline", "nowhere"), "nowhere is not a fusion model"),
        ([(None, "test")], ("--train-baselines",), "has no train rows"),
    ],
)
def test_bad_input_is_one_message_and_no_output(vedette, labels, tmp_path, rows, options, cause):
    bag = labels.parent / "run001"
    path = tmp_path / "labels.csv"
    write_labels(path, [LabelRow(bag, None, end, "human", "", split) for end, split in rows])
    outcome = vedette("evaluate", DEMO_MODEL, path, "--out", tmp_path / "report", *options)
    assert outcome.code == 1
    assert cause in outcome.err
    assert not (tmp_path / "report").exists()


def test_the_page_works_offline_in_a_browser_and_keeps_names_as_text(labels, evaluate, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    name = "_<img src=x onerror=document.title=1> $\\frac$ 门"
    model = FusionModel.load(DEMO_MODEL)

    def renamed(mapping):
        return {name if key == "camera" else key: value for key, value in mapping.items()}

    rig = model.rig.model_copy(update={"sensors": renamed(model.rig.sensors)})
    calibration = model.calibration.model_copy(
        update={"sensors": renamed(model.calibration.sensors)}
    )
    replace(model, rig=rig, calibration=calibration).save(tmp_path / "model")
    faults = ("--fault", "noise=10", "--fault", "noise", "--fault", "stuck")
    report = evaluate(labels, *faults, model=tmp_path / "model")

    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 390, "height": 800})
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report" / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        accuracy = report["healthy"][VEDETTE]["accuracy"]
        assert f"{100 * accuracy:.1f}" in page.inner_text("tr.ours")
        assert page.inner_text(".cards section").startswith("Targets found")
        assert name in page.inner_text("#weak-points")
        assert f"{name} alone" in page.inner_text("#accuracy")
        page.select_option("#timeline select", label=f"run003: stuck on {name}")
        lanes = page.locator(".lanes:visible")
        assert lanes.count() == 1
        assert lanes.locator(".lane").nth(3).locator(".damaged").count() >= 1
        assert page.title().startswith("Vedette evaluation")
        assert not errors
        browser.close()


@pytest.mark.parametrize(
    "names", [["imu"], ["slow", "bare_audio", "jpeg", "depth", "=côté <b>joints</b>"]]
)
def test_rigs_of_one_sensor_and_of_unusual_ones(vedette, evaluate, tmp_path, names):
    pytest.importorskip("torch")
    rig, labels = sensor_kinds.write_recordings(tmp_path, names)
    trained = vedette("train", rig, labels, "--out", tmp_path / "model", "--epochs", 2)
    assert trained.code == 0, trained.err
    report = evaluate(labels, model=tmp_path / "model")
    assert report["healthy"][VEDETTE]["accuracy"] > 0.8
    assert list(report["failed_sensors"]) == [str(count) for count in range(len(names) + 1)]
    assert report["detection"]["zeros"]["by_sensor"][names[-1]]["windows_flagged"] == 1
