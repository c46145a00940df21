"""Trains the networks that a model is compared with, on its windows and with its trainer."""

from collections.abc import Callable, Sequence
from pathlib import Path

from fusion_node.model import FusionModel
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.files.own_output import check_replaceable
from vedette_training.devices import find_device
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.survey import survey
from vedette_training.fusion.recipes import Recipe
from vedette_training.fusion.trainer import Observer, train_on_windows


def train_baselines(
    rig: Rig,
    rows: Sequence[LabelRow],
    recipes: Sequence[Recipe],
    folder: Path,
    *,
    seed: int,
    on_recipe: Callable[[str], object],
    like: FusionModel | None = None,
) -> None:
    """Each goes into `folder`, under its recipe's name, as soon as it is done.

    They read the windows of the model `like`, if there is one.
    """
    for recipe in recipes:
        check_replaceable(folder / recipe.name, "an earlier baseline", _is_baseline)
    folder.mkdir(parents=True, exist_ok=True)
    device = find_device("auto")
    front_ends = {name: like.front_end(name) for name in rig.sensors} if like else None
    store = cut_windows(rig, rows, folder, lambda done, bags: None, front_ends)
    survey(store)  # It refuses data that cannot be trained on.
    for recipe in recipes:
        on_recipe(recipe.name)
        baseline = train_on_windows(store, recipe, seed=seed, device=device, observer=Observer())
        baseline.save(folder / recipe.name)


def _is_baseline(folder: Path) -> bool:
    return FusionModel.load(folder).calibration.recipe == folder.name
