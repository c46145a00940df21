"""Face adapters for other modalities: their training pairs, their training and their report."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from hfr_node.embedding.backbone import Backbone, InputRange
from hfr_node.embedding.model import FaceModel
from vedette.arguments import (
    Progress,
    StrPath,
    as_list,
    as_path,
    check_choice,
    check_counts,
    no_progress,
    optional_path,
)
from vedette.errors import Warn, needing_torch, warn_caller, warn_of
from vedette_core.config.cameras import PALETTES, WRONG_NAME_RATE, Modality, Palette
from vedette_core.errors import VedetteError
from vedette_training.faces.data.dataset import load_dataset
from vedette_training.faces.recipes import Recipe, RecipeName

if TYPE_CHECKING:
    from vedette_training.faces.evaluate import Evaluation
    from vedette_training.faces.pairing.build import Summary
    from vedette_training.faces.train import Validation


def pair_faces(
    bags: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    rig: StrPath | None = None,
    visible: str | None = None,
    target: str | None = None,
    modality: Modality = "thermal",
    palette: Palette | None = None,
    face_model: StrPath | None = None,
    max_gap: float = 0.04,
    every: float = 0.2,
    per_person: int = 40,
    synthetic: bool = False,
    progress: Progress = no_progress,
    warn: Warn = warn_caller,
) -> "Summary":
    """Write a training set to `out` from bags of two cameras, as `vedette faces pair` does.

    Returns each person's count of `pairs`, and the `fit` between the cameras' views.
    """
    from vedette_core.bags import Bag
    from vedette_core.config.rig import load_rig
    from vedette_training.faces.data.layout import FEWEST_TO_CALIBRATE
    from vedette_training.faces.pairing.build import Source, build_pairs
    from vedette_training.faces.pairing.cameras import choose_cameras

    _check(modality, palette or "white_hot", per_person=per_person)
    if not (paths := [as_path("bag", bag) for bag in as_list(bags)]):
        raise VedetteError("the list of bags is empty; give at least one")
    loaded = load_rig(as_path("rig", rig)) if rig else None
    with Bag(paths[0]) as bag:
        cameras = choose_cameras(
            bag, loaded, modality, visible=visible, target=target, palette=palette
        )
    listed = loaded.faces.cameras if loaded and loaded.faces else {}
    progress(0, None)
    summary = build_pairs(
        Source(paths, *cameras, max_gap, every),
        as_path("out", out),
        FaceModel.load(optional_path("face_model", face_model)),
        camera=next((name for name in listed if listed[name] == cameras[0]), "VISIBLE_CAMERA"),
        per_person=per_person,
        synthetic=synthetic,
        progress=progress,
    )
    warn_of(warn, *summary.notes)
    if len(summary.pairs) < FEWEST_TO_CALIBRATE:
        warn(f"an adapter names nobody with fewer than {FEWEST_TO_CALIBRATE} people; record more")
    return summary


def train_faces(
    data: StrPath,
    out: StrPath,
    *,
    modality: Modality = "thermal",
    palette: Palette = "white_hot",
    recipe: RecipeName = "default",
    blocks: int | None = None,
    steps: int | None = None,
    face_model: StrPath | None = None,
    backbone: StrPath | None = None,
    input_range: InputRange | None = None,
    synthetic: bool = False,
    credit: str = "",
    seed: int = 0,
    device: str = "auto",
    progress: Progress = no_progress,
    warn: Warn = warn_caller,
) -> "tuple[FaceModel, Validation | None]":
    """Train and calibrate an adapter into the folder `out`, as `vedette faces train` does.

    Returns the model, and, if `people` were held out, their rank-1 rate `before` and `after`.
    """
    _check(modality, palette, recipe, seed, blocks=blocks, steps=steps)
    with needing_torch():
        from vedette_training.faces import train as training

    folder, start = as_path("out", out), optional_path("face_model", face_model)
    chosen = Backbone.from_file(as_path("backbone", backbone), input_range) if backbone else None
    model = training.starting_model(folder, start, chosen)
    dataset = load_dataset(as_path("data", data), modality, palette)
    warn_of(warn, *dataset.notes)
    progress(0, None)
    with needing_torch():
        checked = training.train(
            model,
            replace(dataset, synthetic=dataset.synthetic or synthetic),
            Recipe(recipe, blocks, steps),
            start=model.arrays.get(modality) if start else None,
            credit=credit,
            seed=seed,
            device=device,
            progress=progress,
        )
    model.save(folder)
    if calibration := model.calibration(modality):
        warn_of(warn, calibration.caveat(WRONG_NAME_RATE, 1))
    return model, checked


def evaluate_faces(
    data: StrPath,
    out: StrPath | None = None,
    *,
    face_model: StrPath | None = None,
    modality: Modality | None = None,
    palette: Palette = "white_hot",
    landmarks: bool = True,
    ablations: bool = False,
    recipe: RecipeName = "default",
    steps: int | None = None,
    seed: int = 0,
    announce: Callable[[str], object] = lambda text: None,
    warn: Warn = warn_caller,
) -> "Evaluation":
    """Compare no adapter, mean-centring and CAIM, as `vedette faces evaluate` does.

    Returns each method's figures, and writes the report to the folder `out`. `announce` is told
    of each ablation as it is trained.
    """
    from vedette_tools import face_report
    from vedette_training.faces.evaluate import evaluate

    _check(modality or "thermal", palette, recipe, seed, steps=steps)
    if folder := optional_path("out", out):
        face_report.check_destination(folder)
    model = FaceModel.load(optional_path("face_model", face_model))
    adapters = [name for name in model.branches if name != "visible"]
    modality = modality or (adapters[0] if len(adapters) == 1 else "thermal")
    with needing_torch():
        evaluation = evaluate(
            model,
            load_dataset(as_path("data", data), modality, palette, use_landmarks=landmarks),
            ablate=Recipe(recipe, steps=steps) if ablations else None,
            seed=seed,
            announce=lambda name: announce(f"training with {name}"),
        )
    if folder:
        face_report.write_report(evaluation, folder)
    warn_of(warn, *evaluation.notes)
    return evaluation


def _check(
    modality: str, palette: str, recipe: str = "default", seed: int = 0, **counts: Any
) -> None:
    check_choice("modality", modality, get_args(Modality))
    check_choice("palette", palette, PALETTES)
    check_choice("recipe", recipe, get_args(RecipeName))
    check_counts(0, seed=seed)
    check_counts(1, **counts)
