"""Compares no adapter, mean-centring and CAIM on people that the model has never seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hfr_node.embedding.backbone import Embedder, unit
from hfr_node.embedding.model import FaceModel
from hfr_node.networks.graphs import Graph, find_stages
from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import WRONG_NAME_RATE
from vedette_core.errors import VedetteError
from vedette_training.faces.data.dataset import Dataset, FaceSet
from vedette_training.faces.metrics import Comparison, Figure
from vedette_training.faces.recipes import Recipe
from vedette_training.faces.train import MEANS, SEEN, modality_means

_MOST_BLOCKS = 5


@dataclass(frozen=True)
class Result:
    """One method's scores, and the figures drawn from them."""

    comparison: Comparison
    figures: dict[str, Figure]


@dataclass(frozen=True)
class Evaluation:
    """Results by method and by ablation. `threshold` is None if the model names nobody."""

    modality: str
    backbone: str
    synthetic: bool
    people: int
    probes: int
    threshold: float | None
    methods: dict[str, Result]
    ablations: dict[str, Result]
    notes: list[str]


class _TestSet:
    """Each person is enrolled from their first visible image. Their target images are probes."""

    def __init__(self, data: Dataset, people: list[int]) -> None:
        visible, target = data.visible.of(people), data.target.of(people)
        self.gallery = visible.rows(np.unique(visible.people, return_index=True)[1])
        enrolled = np.isin(target.fingerprints, self.gallery.fingerprints)
        self.probes: FaceSet = target.rows(~target.second_view & ~enrolled)
        if not len(self.probes):
            raise VedetteError("nobody has a second photograph to be recognised in; add some")
        self._truth = np.searchsorted(self.gallery.people, self.probes.people)

    def result(self, probes: Floats, entries: Floats, threshold: float | None = None) -> Result:
        comparison = Comparison(probes @ entries.T, self._truth)
        return Result(comparison, comparison.figures(threshold))


def evaluate(
    model: FaceModel,
    data: Dataset,
    *,
    ablate: Recipe | None = None,
    seed: int = 0,
    announce: Callable[[str], object] = lambda name: None,
) -> Evaluation:
    """With `ablate`, variants of that recipe are trained on the data's training people."""
    arrays = model.arrays.get(data.modality, {})
    people = _test_people(data, arrays, trains=ablate is not None)
    test, graph, notes = _TestSet(data, people), model.backbone.graph(), list(data.notes)
    plain = Embedder(graph)
    entries, probes = plain.embed_all(test.gallery.faces), plain.embed_all(test.probes.faces)
    calibration = model.calibration(data.modality)
    threshold = calibration.threshold(WRONG_NAME_RATE, len(people)) if calibration else None
    if calibration is None:
        notes.append(f"the node names nobody, as {model.why_uncalibrated(data.modality)}")
    elif caveat := calibration.caveat(WRONG_NAME_RATE, len(people)):
        notes.append(caveat)

    is_visible = data.modality == "visible"
    methods = {"no adapter": test.result(probes, entries, threshold if is_visible else None)}
    others = [person for person in data.splits if person not in people]
    means = arrays.get(MEANS)
    if means is None and others and not is_visible:
        means = modality_means(plain, data.visible.of(others), data.target.of(others))
    if means is not None:
        methods["mean-centring"] = test.result(unit(probes - means[1]), unit(entries - means[0]))
    if data.modality in model.branches and not is_visible:
        adapted = model.embedder(data.modality, graph).embed_all(test.probes.faces)
        methods["CAIM"] = test.result(adapted, entries, threshold)

    ablations: dict[str, Result] = {}
    for name, recipe in _variants(ablate, graph) if ablate else ():
        announce(name)
        ablations |= _ablation(name, recipe, graph, data, test, entries, seed)
    return Evaluation(
        data.modality,
        model.backbone.name,
        data.synthetic,
        len(people),
        len(test.probes),
        threshold,
        methods,
        ablations,
        notes,
    )


def _test_people(data: Dataset, arrays: dict[str, Array], *, trains: bool) -> list[int]:
    seen = set(data.visible.people[np.isin(data.visible.fingerprints, arrays.get(SEEN, []))])
    people = data.people("test")
    if not trains and not (data.splits_given and people):
        everyone = list(data.splits)
        # With no model, mean-centring needs some of the people to take its means from.
        halve = not arrays and data.modality != "visible" and len(everyone) >= 4
        people = everyone[::2] if halve else everyone
    people = [person for person in people if person not in seen]
    if len(people) < 2:
        raise VedetteError(
            f"evaluation needs 2 or more test people that the model has not seen, and there are "
            f"{len(people)}; give a folder of other people"
        )
    return people


def _variants(recipe: Recipe, graph: Graph) -> Iterator[tuple[str, Recipe]]:
    fewest = 1 if recipe.name == "paper" else 0
    for count in range(fewest, min(_MOST_BLOCKS, len(find_stages(graph))) + 1):
        yield f"{count} block{'s' * (count != 1)}", replace(recipe, blocks=count)
    yield "unconditional AIM", replace(recipe, conditional=False)
    yield "unconditional IN", replace(recipe, conditional=False, adaptive=False)


def _ablation(
    name: str,
    recipe: Recipe,
    graph: Graph,
    data: Dataset,
    test: _TestSet,
    entries: Floats,
    seed: int,
) -> dict[str, Result]:
    from vedette_training.faces.fitting.fit import fit_adapter

    people = data.people("train")
    if len(people) < 2 or data.modality == "visible":
        raise VedetteError("ablations train adapters, so need training people in two modalities")
    visible, target = data.visible.of(people), data.target.of(people)
    blocks, arrays = fit_adapter(graph, visible, target, recipe, seed=seed)
    uncorrected = {key: value for key, value in arrays.items() if not key.startswith("correction")}
    blocks_alone = Embedder(graph, blocks, uncorrected)
    if not recipe.conditional:
        entries = blocks_alone.embed_all(test.gallery.faces)
    faces = test.probes.faces
    results = {name: test.result(Embedder(graph, blocks, arrays).embed_all(faces), entries)}
    if recipe == Recipe(blocks=Recipe().block_count, steps=recipe.steps):
        results[f"{name}, no correction"] = test.result(blocks_alone.embed_all(faces), entries)
    return results
