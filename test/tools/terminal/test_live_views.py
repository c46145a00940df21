"""The parts of watch, doctor and record that need no graph."""

from typing import get_args

import pytest
from rich.console import Console

from fusion_node.records import Decision, Event, SensorHealth, UnknownReason
from vedette_core.datasets.labels import load_labels
from vedette_core.resources import CONFIG, DEMO_MODEL
from vedette_tools.record.label_log import LabelLog
from vedette_tools.terminal.dashboard import Dashboard, decision_line, event_line


def test_names_off_the_network_stay_text_in_the_terminal():
    name = "[red]x[/red]\x1b[2J"
    decision = Decision(0, name, 1, 0, {name: 1.0}, {name: SensorHealth("invalid", name)})
    dashboard = Dashboard()
    dashboard.add_decision(decision)
    console = Console(width=200, color_system=None)
    with console.capture() as drawn:
        console.print(dashboard)
    assert drawn.get().count(r"[red]x[/red]\x1b[2J") == 4
    assert "\x1b" not in drawn.get() + decision_line(decision)


@pytest.mark.parametrize("reason", get_args(UnknownReason)[1:])
def test_watch_says_why_the_label_is_unknown(reason):
    words = {"no_sensor": "no sensor works", "conflict": "contradict", "unfamiliar": "scene is"}
    dashboard, console = Dashboard(), Console(width=200, color_system=None)
    dashboard.add_decision(decision := Decision(0, None, 1, 0, {"human": 1.0}, {}, reason))
    with console.capture() as drawn:
        console.print(dashboard)
    assert words[reason] in drawn.get()
    assert "likely" not in drawn.get()
    assert decision_line(decision).split() == ["0.00", "unknown", f"({reason})"]


def test_an_unfamiliar_scene_reads_as_an_event():
    assert event_line(Event(0, "unfamiliar_began", "unfamiliar", "why")) == "unfamiliar began: why"


def test_two_recordings_share_a_labels_file(tmp_path):
    path, classes = tmp_path / "labels.csv", ["=1+1", "wet, grass"]
    logs = [LabelLog(path, tmp_path / name) for name in ("a", "b")]
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
    for seconds, label in ((0, classes[0]), (2, classes[1]), (2, classes[0]), (5, "")):
        for log in logs:
            log.set(label, seconds)
    rows = [(row.bag.name, row.start, row.end, row.label) for row in load_labels(path, classes)]
    assert sorted(rows) == [(bag, *span, "=1+1") for bag in "ab" for span in ((0, 2), (2, 5))]
    assert ",=1+1" not in path.read_text()


def test_doctor_checks_the_model_against_the_rig(vedette):
    fitting = vedette("doctor", CONFIG / "demo.yaml", "--model", DEMO_MODEL, "--no-live")
    assert fitting.code == 0
    assert "ok      numpy: " in fitting.out
    other = vedette("doctor", CONFIG / "mex.yaml", "--model", DEMO_MODEL, "--no-live")
    assert other.code == 1
    assert "problem model: " in other.out
