"""From a data set to a face model: train on some people, and calibrate on others."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hfr_node.embedding.backbone import Backbone, Embedder
from hfr_node.embedding.caim import Block
from hfr_node.embedding.calibration import MIN_PEOPLE, Calibration
from hfr_node.embedding.model import FORMAT, KIND, Branch, FaceModel
from vedette_core.arrays import Array
from vedette_core.errors import VedetteError
from vedette_core.models.folder import MANIFEST, check_destination
from vedette_training.faces.data.dataset import Dataset, FaceSet
from vedette_training.faces.metrics import rank_one
from vedette_training.faces.recipes import Recipe

# Keys of a modality's arrays that only training and evaluation read.
SEEN = "seen"
TRAINED_ON = "trained_on"
MEANS = "means"
_MOST_IMAGES_A_PERSON = 20
_MOST_IMAGES = 4000


@dataclass(frozen=True)
class Validation:
    """Rank-1 on the calibration people, without the adapter and with it."""

    people: int
    before: float
    after: float


def starting_model(out: Path, earlier: Path | None, backbone: Backbone | None) -> FaceModel:
    """The model that training adds to. The other adapters in `out` are kept."""
    check_destination(out, kind=KIND, format=FORMAT)
    found = {
        folder: FaceModel.load(folder)
        for folder in (out if (out / MANIFEST).exists() else None, earlier)
        if folder
    }
    model = FaceModel(backbone or next((m.backbone for m in found.values()), Backbone()))
    for folder, other in found.items():
        if other.backbone.id != model.backbone.id:
            raise VedetteError(
                f"{folder} uses the backbone {other.backbone.name}, not {model.backbone.name}; "
                "give another folder"
            )
        model.branches, model.arrays = other.branches | model.branches, other.arrays | model.arrays
    return model


def train(
    model: FaceModel,
    data: Dataset,
    recipe: Recipe,
    *,
    start: dict[str, Array] | None = None,
    credit: str = "",
    seed: int = 0,
    device: str = "cpu",
    progress: Callable[[int, int], object] = lambda step, steps: None,
) -> Validation | None:
    """Set the model's branch for the data's modality. Visible light is only calibrated."""
    graph = model.backbone.graph()
    plain = adapted = Embedder(graph)
    nothing = np.empty(0, np.int64)
    before = {key: (start or {}).get(key, nothing) for key in (SEEN, TRAINED_ON)}
    arrays: dict[str, Array] = {}
    blocks: list[Block] = []
    if data.modality == "visible":
        held_out = data.people("train", "validation") if data.splits_given else list(data.splits)
        if len(held_out) < MIN_PEOPLE or data.synthetic:
            raise VedetteError(f"calibration needs real photographs of {MIN_PEOPLE} people or more")
    else:
        from vedette_training.faces.fitting.fit import fit_adapter

        # Whoever an earlier round learnt from cannot calibrate this one.
        familiar = set(data.visible.people[np.isin(data.visible.fingerprints, before[TRAINED_ON])])
        held_out = [person for person in data.people("validation") if person not in familiar]
        learners = [p for p in data.people("train", "validation") if p not in held_out]
        if len(learners) < 2:
            raise VedetteError("training needs at least 2 people outside validation and test")
        visible, target = data.visible.of(learners), data.target.of(learners)
        blocks, arrays = fit_adapter(
            graph, visible, target, recipe, seed=seed, device=device, start=start, progress=progress
        )
        adapted = Embedder(graph, blocks, arrays)
        arrays[MEANS] = modality_means(plain, visible, target)
        arrays[TRAINED_ON] = np.union1d(before[TRAINED_ON], visible.fingerprints)
    seen = [before[SEEN], arrays.get(TRAINED_ON, nothing), data.visible.of(held_out).fingerprints]
    arrays[SEEN] = np.unique(np.concatenate(seen))

    calibration = validation = None
    if len(held_out) > 1:
        gallery, probes = (_some(side.of(held_out)) for side in (data.visible, data.target))
        entries = plain.embed_all(gallery.faces)
        scores = adapted.embed_all(probes.faces) @ entries.T
        if not data.synthetic:
            calibration = Calibration.fit(scores, probes.people, gallery.people)
        if data.modality != "visible":
            unadapted = plain.embed_all(probes.faces) @ entries.T
            ranks = (rank_one(s, probes.people, gallery.people) for s in (unadapted, scores))
            validation = Validation(len(held_out), *ranks)
    model.arrays[data.modality] = arrays
    model.branches[data.modality] = Branch(
        blocks=tuple(blocks),
        calibration=calibration,
        synthetic=data.synthetic,
        recipe=recipe.name if data.modality != "visible" else "",
        credit=credit,
    )
    return validation


def modality_means(plain: Embedder, visible: FaceSet, target: FaceSet) -> Array:
    """(2, d): the untouched backbone's mean embedding in each, for the mean-centring baseline."""
    return np.array([plain.embed_all(_some(side).faces).mean(0) for side in (visible, target)])


def _some(faces: FaceSet) -> FaceSet:
    """Evenly spread images of each person, so that nobody outweighs the rest."""
    order = np.random.default_rng(0).permutation(len(faces))
    people = np.unique(faces.people)
    each = min(_MOST_IMAGES_A_PERSON, max(1, _MOST_IMAGES // len(people)))
    return faces.rows(np.concatenate([order[faces.people[order] == p][:each] for p in people]))
