"""What a model with no classes has learnt, as the terminal shows it."""

from rich.console import Console
from rich.table import Column, Table

from fusion_node.model import FusionModel
from vedette_core.names import printable

_MOST_NOTES = 12


def print_learnt(model: FusionModel) -> None:
    """Print how much of each sensor was learnt, which peers check it, and training's notes."""
    console = Console(markup=False, emoji=False, highlight=False)
    times = (Column(title, justify="right") for title in ("learnt from", "left out"))
    table = Table("sensor", *times, "checked against", box=None)
    for name, own in model.training["sensors"].items():
        peers = ", ".join(own["peers"]) or "itself only"
        table.add_row(name, f"{own['seconds']:.0f} s", f"{own['seconds_left_out']:.0f} s", peers)
    console.print(table)
    notes = model.training["notes"]
    for note in notes[:_MOST_NOTES]:
        console.print(printable(f"warning: {note}"), soft_wrap=True)
    if len(notes) > _MOST_NOTES:
        console.print(f"warning: and {len(notes) - _MOST_NOTES} more, in the model's manifest.json")
