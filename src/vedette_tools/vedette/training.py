"""A fusion model from labelled bags."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fusion_node.model import FusionModel
from vedette.arguments import StrPath, as_path, check_counts
from vedette.errors import needing_torch, warn_caller, warn_of
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_training.fusion.recipes import find_recipe

if TYPE_CHECKING:
    from vedette_training.fusion.trainer import Observer


def train(
    rig: StrPath,
    labels: StrPath,
    out: StrPath,
    *,
    recipe: str = "default",
    seed: int = 0,
    epochs: int | None = None,
    device: str = "auto",
    display: "Callable[[int], AbstractContextManager[Observer]] | None" = None,
) -> FusionModel:
    """Train on the bags that the labels file names, write the folder `out`, and return the model.

    `epochs` is the most, by default the recipe's. Test groups are never read. `display` is the
    command's: given the epochs, it makes an observer that takes the place of warnings.
    """
    check_counts(0, seed=seed)
    check_counts(1, epochs=epochs)
    chosen = find_recipe(recipe)
    chosen = replace(chosen, epochs=epochs or chosen.epochs)
    loaded = load_rig(as_path("rig", rig))
    rows = load_labels(as_path("labels", labels), loaded.classes)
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
