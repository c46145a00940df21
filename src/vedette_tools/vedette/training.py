"""A model from bags: of the sensors' health alone, or of labelled classes too."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fusion_node.model import FusionModel
from vedette.arguments import (
    Progress,
    StrPath,
    as_bags,
    as_labels_file,
    as_path,
    check_counts,
    no_progress,
)
from vedette.errors import Warn, needing_torch, warn_caller, warn_of
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.errors import VedetteError
from vedette_training.fusion.recipes import find_recipe

if TYPE_CHECKING:
    from vedette_training.fusion.trainer import Observer


def train(
    rig: StrPath,
    labels: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    recipe: str = "default",
    seed: int = 0,
    epochs: int | None = None,
    device: str = "auto",
    display: "Callable[[int], AbstractContextManager[Observer]] | None" = None,
    progress: Progress = no_progress,
    warn: Warn = warn_caller,
) -> FusionModel:
    """Train on the bags that the labels file names, write the folder `out`, and return the model.

    `epochs` is the most, by default the recipe's. Test groups are never read. `display` is the
    command's: given the epochs, it makes an observer that takes the place of warnings.

    For a rig with no classes, `labels` is a bag or several. The model then judges health alone,
    `progress` counts the bags, and `warn` is told what was not learnt.
    """
    check_counts(0, seed=seed)
    check_counts(1, epochs=epochs)
    chosen = find_recipe(recipe)
    chosen = replace(chosen, epochs=epochs or chosen.epochs)
    loaded = load_rig(as_path("rig", rig))
    if not loaded.classes:
        if recipe != "default" or epochs:
            raise VedetteError("a rig with no `classes` takes no recipe or epochs; leave them out")
        from vedette_training.health import trainer as health

        bags, folder = as_bags(labels), as_path("out", out)
        model = health.train(loaded, bags, folder, seed=seed, progress=progress)
        warn_of(warn, *model.training["notes"])
        return model
    rows = load_labels(as_labels_file(labels), loaded.classes)
    with needing_torch():
        from vedette_training.fusion import trainer

    class Warner(trainer.Observer):
        def found(self, survey: Any, notes: Any) -> None:
            warn_of(warn_caller, *(f"unusable: {note}" for note in notes), *survey.warnings)

    with display(chosen.epochs) if display else nullcontext(Warner()) as observer:
        model = trainer.train(
            loaded, rows, as_path("out", out), chosen, seed=seed, device=device, observer=observer
        )
    if not display:
        warn_of(warn_caller, *model.event_warnings(model.rig))
    return model
