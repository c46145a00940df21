"""The baselines that have to be trained or fitted."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from fusion_node.hidden_space.readings import OK
from fusion_node.model import FusionModel
from vedette_core.config.readings import Reading
from vedette_core.config.rig import Rig
from vedette_core.datasets.labels import LabelRow
from vedette_core.errors import VedetteError
from vedette_core.models.folder import MANIFEST
from vedette_tools.evaluation.baselines.methods import Subspace
from vedette_tools.evaluation.outcome import PAPER, RIVAL, VEDETTE
from vedette_tools.evaluation.trials.conditions import HEALTHY
from vedette_tools.evaluation.trials.recording import Networks, Recording

# Recipe: the name that it goes by in a report.
TABLE_RECIPES = {
    "concatenation-faults": RIVAL,
    "concatenation": "concatenation",
    "no-adversary": "event-driven fusion, no adversary",
    "paper": PAPER,
}
ABLATIONS = {
    "paper-no-selection": "the paper, no selection loss",
    "paper-adversary-only": "the paper, adversarial loss only",
}
_FITTED_WINDOWS = 4096
_WIDEST = 2048  # Features of all the sensors together; CCA's cost grows with their cube.


def find_models(paths: Iterable[Path]) -> list[Path]:
    """Each path is a model folder, or a folder of them."""
    found: list[Path] = []
    for path in paths:
        inside = sorted(manifest.parent for manifest in path.glob(f"[!.]*/{MANIFEST}"))
        found += inside if inside and not (path / MANIFEST).exists() else [path]
    return found


def load_baselines(folders: Iterable[Path], model: FusionModel) -> dict[str, FusionModel]:
    """By the name that each goes by. All must read the windows that `model` reads."""
    baselines: dict[str, FusionModel] = {}
    for folder in folders:
        baseline = FusionModel.load(folder)
        if baseline.id in (model.id, *(one.id for one in baselines.values())):
            continue
        if not _comparable([model, baseline, *baselines.values()]):
            raise VedetteError(
                f"the baseline {folder} has other sensors, windows, encoders or classes than the "
                "model; train both from one rig file"
            )
        recipe = baseline.calibration.recipe
        name = (TABLE_RECIPES | ABLATIONS).get(recipe)
        baselines[name if name and name not in baselines else f"{recipe} in {folder}"] = baseline
    return baselines


def _comparable(models: Sequence[FusionModel]) -> bool:
    """Whether one front end serves them all: some may have dropped the encoder of the others."""
    return all(_windows_of(one) == _windows_of(models[0]) for one in models) and all(
        len({one.layouts[name].encoder for one in models} - {None}) <= 1
        for name in models[0].rig.sensors
    )


def _windows_of(model: FusionModel) -> object:
    rig = model.rig
    sensors = [(name, one.fields, rig.window_ns(name)) for name, one in rig.sensors.items()]
    # Markers only discard messages, so they change no window's meaning.
    readings = [
        (one.reading or Reading()).model_dump(exclude={"markers"}) for one in rig.sensors.values()
    ]
    return (
        rig.classes,
        rig.hop,
        readings,
        sensors,
        [one.with_encoder(None) for one in model.layouts.values()],
    )


def fit_subspaces(
    rig: Rig,
    models: Mapping[str, FusionModel],
    by_bag: Mapping[Path, Sequence[LabelRow]],
    seed: int,
) -> dict[str, Subspace]:
    """On healthy training windows.

    CCA, discriminant analysis and the dictionary read the concatenation's features, which no
    shared space has shaped, or else the model's own.
    """
    from vedette_tools.evaluation.baselines import subspaces  # scikit-learn is slow to import.

    source = "concatenation" if "concatenation" in models else VEDETTE
    networks = Networks(rig, [models[VEDETTE], models[source]])
    rng = np.random.default_rng(seed)
    parts, labels = [], []
    for path, rows in by_bag.items():
        recording = Recording(path, rows, networks, [HEALTHY], {}, seed)
        if not any(recording.labels):
            continue
        ours, theirs = recording.gather([HEALTHY])[0]
        usable = np.flatnonzero(
            [bool(row) for row in recording.labels] & (ours.status == OK).any(1)
        )
        kept = rng.permutation(usable)[: -(-_FITTED_WINDOWS // len(by_bag))]
        parts.append((ours.hidden[kept], theirs.hidden[kept], ours.status[kept] == OK))
        labels += [rig.classes.index(row.label) for at in kept if (row := recording.labels[at])]
    if len(set(labels)) < 2:
        raise VedetteError(
            "the labels have training windows of fewer than two classes; "
            "--train-baselines needs the labels that the model was trained on"
        )
    hidden, features, present = map(np.concatenate, zip(*parts, strict=True))
    truth = np.array(labels)
    fitted = {
        "hidden space alone": Subspace(VEDETTE, subspaces.hidden_space(hidden, present, truth))
    }
    if features[0].size <= _WIDEST:
        for name, fit in {
            "canonical correlation": subspaces.canonical_correlation,
            "discriminant analysis": subspaces.discriminant_analysis,
            "dictionary learning": subspaces.dictionary_learning,
        }.items():
            fitted[name] = Subspace(source, fit(features, present, truth))
    return fitted
