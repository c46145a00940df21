"""Training as the terminal shows it."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

from fusion_node.model import FusionModel
from vedette_core.names import printable
from vedette_training.fusion.data.survey import Survey
from vedette_training.fusion.trainer import Observer

_MOST_NOTES = 8


def _table(first: str, *numbers: str) -> Table:
    return Table(first, *(Column(title, justify="right") for title in numbers), box=None)


class TrainingDisplay(Observer):
    """Prints training's progress in a `with` block: a bar on a terminal, and lines elsewhere."""

    def __init__(self, epochs: int) -> None:
        self._epochs = epochs
        self._console = Console(markup=False, emoji=False, highlight=False)
        shown = self._console.is_terminal
        self._progress = Progress(console=self._console, transient=True, disable=not shown)
        self._task = self._progress.add_task("Reading bags")

    def __enter__(self) -> "TrainingDisplay":
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def reading(self, done: int, bags: int) -> None:
        self._progress.update(self._task, completed=done, total=bags)

    def found(self, survey: Survey, notes: Sequence[str]) -> None:
        table = _table("class", "training windows", "validation windows")
        for name, counts in survey.windows.items():
            table.add_row(name, *map(str, counts))
        self._console.print(table)
        for note in notes[:_MOST_NOTES]:
            self._say(f"unusable: {note}")
        if len(notes) > _MOST_NOTES:
            self._say(f"unusable: and {len(notes) - _MOST_NOTES} more stretches")
        for warning in survey.warnings:
            self._say(f"warning: {warning}")
        self._progress.reset(self._task, total=self._epochs + 1, description="Training")

    def epoch(self, point: dict[str, Any]) -> None:
        state = f"epoch {point['epoch']}, validation accuracy {point['validation_accuracy']:.1%}"
        self._progress.update(self._task, advance=1, description=state)
        if self._progress.disable:
            self._say(state)

    def finished(self, model: FusionModel) -> None:
        """Print the results on validation data, and the probability that each event needs."""
        results = model.training["validation"]
        table = _table("on validation data", "accuracy", "false alarms")
        for name, accuracy in results["sensor_accuracy"].items():
            table.add_row(
                f"{name} alone", f"{accuracy:.1%}", f"{results['false_alarms'][name]:.1%}"
            )
        table.add_row("fused", f"{results['accuracy']:.1%}", style="bold")
        self._console.print(table)
        if thresholds := model.event_thresholds(model.rig):
            table = _table("target", "event threshold")
            for name, threshold in thresholds.items():
                table.add_row(name, f"{threshold:.4f}")
            self._console.print(table)
        for warning in model.event_warnings(model.rig):
            self._say(f"warning: {warning}")

    def _say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)
