"""The decisions that the live graph would make on some bags."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from fusion_node import records
from fusion_node.model import FusionModel
from vedette.arguments import StrPath, as_list, as_path, check_counts, optional_path
from vedette.decisions import Decision
from vedette.errors import Warn, warn_caller, warn_of
from vedette.models import load_model
from vedette_core.config.rig import Rig, load_rig
from vedette_core.errors import VedetteError
from vedette_core.faults import parse_fault
from vedette_tools.replay.lines import by_decision
from vedette_tools.replay.steps import Replayer, Result

if TYPE_CHECKING:
    from vedette.sightings import Sighting

Bags = StrPath | Iterable[StrPath]


def replay(
    model: StrPath | FusionModel,
    bag: Bags,
    *,
    rig: StrPath | None = None,
    face_model: StrPath | None = None,
    gallery: StrPath | None = None,
    faults: str | Iterable[str] = (),
    seed: int = 0,
    device: str = "cpu",
) -> Iterator[Decision]:
    """A decision for each window of a bag, or of several. The options are `Replay`'s."""
    return Replay(
        model,
        rig=rig,
        face_model=face_model,
        gallery=gallery,
        faults=faults,
        seed=seed,
        device=device,
    ).decisions(bag)


class Replay:
    """A model that is ready for bags. Each bag starts from a clean state.

    `model` is a model, its folder, or the file of a rig with cameras only. `rig` is a file with
    other topics than the model's, or with cameras for faces. `faults` are texts such as
    "imu:stuck@5-10", drawn with `seed`. `warn` gets the rig's warnings now, a bag's at its end.
    """

    def __init__(
        self,
        model: StrPath | FusionModel,
        *,
        rig: StrPath | None = None,
        face_model: StrPath | None = None,
        gallery: StrPath | None = None,
        faults: str | Iterable[str] = (),
        seed: int = 0,
        device: str = "cpu",
        warn: Warn = warn_caller,
    ) -> None:
        check_counts(0, seed=seed)
        loaded, self._rig = _model_and_rig(model, rig)
        if (face_model or gallery) and not self._rig.faces:
            raise VedetteError("faces need cameras; give --rig a rig that has a `faces` section")
        self._warn = warn
        self._replayer = Replayer(
            loaded,
            self._rig,
            face_model=optional_path("face_model", face_model),
            gallery=optional_path("gallery", gallery),
            faults=[parse_fault(str(text)) for text in as_list(faults)],
            seed=seed,
            device=device,
        )
        if loaded:
            warn_of(warn, *loaded.event_warnings(self._rig))

    def decisions(self, bags: Bags) -> Iterator[Decision]:
        """A decision for each window, in order. The bags are read as the decisions are taken."""
        if not self._rig.sensors:
            raise VedetteError("a rig with cameras only makes no decisions; use Replay.sightings")
        return (
            Decision.of(fused, events=events, bag=bag, faces=faces if self._rig.faces else None)
            for bag in _names(bags)
            for fused, events, faces in by_decision(
                (result for _, result in self._results(bag)), partial(_sighting, bag)
            )
        )

    def sightings(self, bags: Bags) -> "Iterator[Sighting]":
        """The faces in each image of the rig's cameras, in order."""
        if not self._rig.faces:
            raise VedetteError("faces need cameras; give a rig that has a `faces` section")
        return (
            _sighting(bag, result)
            for bag in _names(bags)
            for _, result in self._results(bag)
            if not isinstance(result, records.Decision | records.Event)
        )

    def write(self, bags: Bags, out: StrPath) -> None:
        """Save the results as .jsonl, .csv or .mcap. Only an earlier replay's file is replaced."""
        from vedette_tools.replay.output import find_writer

        names, path = _names(bags), as_path("out", out)
        for bag in names:
            inside = path.resolve().is_relative_to(as_path("bag", bag).resolve())
            if inside and path.suffix.lower() == ".mcap":
                raise VedetteError(f"--out {path} would alter the bag {bag}; choose another path")
        results = ((bag, *result) for bag in names for result in self._results(bag))
        find_writer(path)(path, self._rig, results)

    def _results(self, bag: str) -> Iterator[tuple[int, Result]]:
        yield from self._replayer.results(as_path("bag", bag))
        warnings, self._replayer.warnings = self._replayer.warnings, []
        for text in dict.fromkeys(warnings):
            self._warn(text)


def _model_and_rig(
    model: StrPath | FusionModel, rig: StrPath | None
) -> tuple[FusionModel | None, Rig]:
    path = None if isinstance(model, FusionModel) else as_path("model", model)
    if path and path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        cameras = load_rig(path)
        if cameras.sensors or not cameras.faces:
            raise VedetteError(
                f"{path} is a rig; give the model folder here, and the rig with --rig"
            )
        return None, cameras
    loaded = load_model(model)
    return loaded, loaded.rig_for(optional_path("rig", rig))


def _names(bags: Bags) -> list[str]:
    if not (given := as_list(bags)):
        raise VedetteError("the list of bags is empty; give at least one")
    return [bag if isinstance(bag, str) else os.fspath(as_path("bag", bag)) for bag in given]


def _sighting(bag: str, seen: Any) -> "Sighting":
    from vedette.sightings import Sighting  # Only rigs with faces pay for OpenCV.

    return Sighting.of(bag, seen)
