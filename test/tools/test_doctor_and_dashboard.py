"""What `doctor` and `watch` say after a missing package or a jump of the clock."""

from rich.console import Console

from fusion_node.records import Decision
from vedette_core.units import SECOND
from vedette_tools.doctor import checkup
from vedette_tools.terminal.dashboard import Dashboard


def test_doctor_says_how_to_install_torch(monkeypatch):
    monkeypatch.setattr(checkup, "_version", lambda _: "")
    [torch] = [one for one in checkup.check_install() if one.subject == "torch"]
    assert torch.level == "warning"
    assert torch.text.endswith("make environment EXTRAS=train")


def test_a_clock_that_goes_back_is_not_shown_as_silence():
    dashboard, console = Dashboard(), Console(width=200, color_system=None)
    for seconds in (3600, 10):
        dashboard.add_decision(Decision(seconds * SECOND, "human", 1, 0, {"human": 1.0}, {}))
    with console.capture() as drawn:
        console.print(dashboard)
    assert "100% likely" in drawn.get()
