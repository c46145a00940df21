"""A model with no classes in the nodes."""

from pathlib import Path

from support import pump, toy
from support.live import until

# isort: split
from vedette_msgs import msg

MODEL = Path(__file__).parents[1] / "fusion/stored_models/health"


def test_a_stuck_sensor_fails_in_diagnostics_and_events(graph, tmp_path):
    bag = toy.write_bag(tmp_path / "run.mcap", pump.messages(pump.signals(1, 60)))
    decisions = graph.collect(msg.Decision, "fusion/decision")
    events = graph.collect(msg.Event, "fusion/events")
    graph.vedette("run", "--model", MODEL, "--bag", bag, "--rate", 2, "--fault", "flow:stuck@3")
    until(lambda: any(one.subject == "flow" and "flat" in one.reason for one in events))
    graph.status("/fusion: flow", text="flat")
    assert {(one.label, len(one.probabilities)) for one in decisions} == {("", 0)}
    assert {one.subject for one in events if one.reason.startswith("damaged")} == {"flow"}
