"""Finds faces, registers the views and chooses pairs: a pass each, so that memory stays low."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import RotationWatch, is_upright
from hfr_node.detection.yunet import Detection, overlap
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.quality import defect
from hfr_node.streaming.registration import between_published, carry
from vedette_core.arrays import Floats
from vedette_core.bags import Bag
from vedette_core.config.cameras import WRONG_NAME_RATE, Camera
from vedette_core.errors import MessageError, VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.messages.images import decode_image
from vedette_core.units import to_ns
from vedette_training.faces.data.layout import SYNTHETIC_MARK
from vedette_training.faces.pairing.moments import moments, share_a_clock
from vedette_training.faces.pairing.people import group_people, most_varied
from vedette_training.faces.pairing.register import Fit, Match, fit_registration, locate
from vedette_training.faces.pairing.writing import Pair, write_pairs

_MOMENTS_TO_REGISTER = 60
_FACES_TO_REGISTER = 3
# A poster, or a face behind glass, is seen by the visible camera alone.
_LEAST_SEEN_BY_BOTH = 0.25
# What a moment counts as, in pacing the checks of each camera's rotation.
_MOMENT_NS = to_ns(0.5)


@dataclass(frozen=True)
class Source:
    """`max_gap` and `every` are in seconds: between a pair's stamps, and between pairs."""

    bags: Sequence[Path]
    visible: Camera
    target: Camera
    max_gap: float = 0.04
    every: float = 0.2

    @property
    def topics(self) -> tuple[str, str]:
        """The visible topic, then the target one."""
        return self.visible.bag_topic, self.target.bag_topic

    def moments(self) -> Iterator[tuple[Any, Any]]:
        """Each pair of messages that were taken together, through all of the bags."""
        gap_ns, every_ns = to_ns(self.max_gap), to_ns(self.every)
        for path in self.bags:
            with Bag(path) as bag:
                yield from moments(bag, self.topics, max_gap_ns=gap_ns, every_ns=every_ns)

    def frames(self, messages: tuple[Any, Any]) -> tuple[Frame, Frame]:
        """A pair of messages as upright frames. Raises MessageError if one is unreadable."""
        visible, target = (
            Frame.of(decode_image(message), camera.modality, camera.palette).turned(camera.rotation)
            for message, camera in zip(messages, (self.visible, self.target), strict=True)
        )
        if target.false_colour:
            raise VedetteError(f"{self.topics[1]} is in false colour; name it with --palette")
        return visible, target


@dataclass
class _Seen:
    """A usable visible face, and the faces that the target camera found at that moment."""

    moment: int
    face: Detection
    embedding: Floats
    others: list[Detection]
    carried: Detection = field(init=False)  # `face` in the target frame, once that is registered.


@dataclass
class Summary:
    """The registration, how many moments were read, and the pairs written for each person."""

    fit: Fit
    moments: int
    pairs: dict[str, int]
    notes: list[str]


@dataclass
class _Survey:
    seen: list[_Seen] = field(default_factory=list)
    frames: tuple[Frame, ...] = ()
    moments: int = 0
    unreadable: int = 0
    unusable: int = 0
    advice: list[str] = field(default_factory=list)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return [frame.shape for frame in self.frames]


def build_pairs(
    source: Source,
    out: Path,
    model: FaceModel,
    *,
    camera: str = "visible",
    per_person: int = 40,
    synthetic: bool = False,
    progress: Callable[[int, None], object] = lambda done, total: None,
) -> Summary:
    """Write a data set for `faces train`. `camera` is the visible camera's name in the rig."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise VedetteError(f"{out} is not empty; give a new folder, so that no two people mix")
    calibration = model.calibration("visible")
    if calibration is None:
        raise VedetteError(f"people cannot be grouped, as {model.why_uncalibrated('visible')}")
    notes = _check_bags(source)
    survey = _survey(source, model, progress)
    try:
        if not survey.seen:
            raise VedetteError(
                f"no clear face is on {source.topics[0]}; record people close, in light"
            )
        fit = fit_registration(_matches(source, survey.seen), camera)
    except VedetteError as error:
        raise VedetteError("; ".join(survey.advice) or str(error)) from None
    notes += survey.advice
    for seen in survey.seen:
        seen.carried = carry(seen.face, fit.registration, *survey.shapes)
    usable = [seen for seen in survey.seen if _lines_up(seen, survey.shapes[1])]
    people = _people(usable, calibration.threshold(WRONG_NAME_RATE, 0))
    if not people:
        raise VedetteError("nobody was seen by both cameras for long enough; record for longer")
    chosen = {
        f"person_{number:03}": [
            faces[row] for row in most_varied(np.array([s.embedding for s in faces]), per_person)
        ]
        for number, faces in enumerate(people, 1)
    }
    with atomic_path(out) as draft:
        draft.mkdir(mode=0o700)
        write_pairs(draft, list(chosen), _pairs(source, list(chosen.values())))
        if synthetic:
            (draft / SYNTHETIC_MARK).write_text(
                "These images are simulated, and never calibrate.\n"
            )
    if survey.unreadable:
        notes.append(f"{survey.unreadable} pairs of frames could not be read")
    if survey.unusable:
        notes.append(f"{survey.unusable} faces were left out: small, unclear or not upright")
    if left_out := len(survey.seen) - sum(map(len, people)):
        notes.append(
            f"{left_out} faces were left out: seen by one camera only, or of doubtful person"
        )
    fit = replace(fit, registration=between_published(fit.registration, *survey.frames))
    return Summary(fit, survey.moments, {name: len(faces) for name, faces in chosen.items()}, notes)


def _check_bags(source: Source) -> list[str]:
    notes = []
    for path in source.bags:
        with Bag(path) as bag:
            if absent := [topic for topic in source.topics if topic not in bag.topics]:
                raise VedetteError(f"{path} has no {absent[0]}; give bags of the same two cameras")
            if not share_a_clock(bag, source.topics):
                notes.append(f"{path}: the stamps are on different clocks, so log times were used")
    return notes


def _survey(source: Source, model: FaceModel, progress: Callable[[int, None], object]) -> _Survey:
    detector, embedder = Detector(), model.embedder("visible", model.backbone.graph())
    survey, watches = _Survey(), [RotationWatch(detector) for _ in source.topics]
    for moment, messages in enumerate(source.moments()):
        progress(moment, None)
        try:
            visible, target = source.frames(messages)
        except MessageError:
            survey.unreadable += 1
            continue
        if survey.moments and survey.shapes != [visible.shape, target.shape]:
            raise VedetteError("a camera's image size changes in these bags; pair each size apart")
        survey.moments, survey.frames = survey.moments + 1, (visible, target)
        for watch, frame in zip(watches, survey.frames, strict=True):
            watch.see(frame, moment * _MOMENT_NS)
        others = None
        for face in detector.detect(visible):
            aligned = visible.face(face.landmarks)
            if defect(visible, face, aligned, detector.roll(visible, face), enrolling=True):
                survey.unusable += 1
                continue
            if others is None:
                others = [
                    f for f in detector.detect(target) if is_upright(detector.roll(target, f))
                ]
            survey.seen.append(_Seen(moment, face, embedder.embed(aligned), others))
    if not survey.moments:
        raise VedetteError(
            f"no readable frames of {' and '.join(source.topics)} are within "
            f"{source.max_gap:g} s of each other; check the stamps, or raise --max-gap"
        )
    survey.advice = [
        f"{topic}: {watch.advice}, and give --rig"
        for topic, watch in zip(source.topics, watches, strict=True)
        if watch.advice
    ]
    return survey


def _revisit(source: Source, wanted: Sequence[_Seen]) -> Iterator[tuple[int, Frame, Frame]]:
    """The index into `wanted`, and its moment's frames."""
    indices = defaultdict(list)
    for index, seen in enumerate(wanted):
        indices[seen.moment].append(index)
    for moment, messages in enumerate(source.moments()):
        if moment in indices:
            frames = source.frames(messages)
            yield from ((index, *frames) for index in indices.pop(moment))
        if not indices:
            return


def _matches(source: Source, faces: list[_Seen]) -> list[Match]:
    both = [seen for seen in faces if seen.others]
    wanted = both[:: max(1, math.ceil(len(both) / _MOMENTS_TO_REGISTER))]
    matches = []
    for index, visible, target in _revisit(source, wanted):
        seen = wanted[index]
        matches += [
            Match(seen.moment, seen.face, locate(visible, seen.face, target, other))
            for other in seen.others[:_FACES_TO_REGISTER]
        ]
    return matches


def _best_overlap(seen: _Seen) -> float:
    return max((overlap(seen.carried.box, other.box) for other in seen.others), default=0)


def _lines_up(seen: _Seen, shape: tuple[int, int]) -> bool:
    """A face that the target camera found well to one side had moved between the two frames."""
    inside = ((seen.carried.landmarks >= 0) & (seen.carried.landmarks < shape[::-1])).all()
    return bool(inside) and not 0.05 < _best_overlap(seen) < 0.4


def _people(faces: list[_Seen], threshold: float) -> list[list[_Seen]]:
    if not faces:
        return []
    embeddings = np.array([seen.embedding for seen in faces])
    groups = group_people(embeddings, np.array([seen.moment for seen in faces]), threshold)
    confirmed = np.array([_best_overlap(seen) >= 0.4 for seen in faces])
    return [
        [faces[row] for row in rows]
        for rows in groups
        if confirmed[rows].mean() >= _LEAST_SEEN_BY_BOTH
    ]


def _pairs(source: Source, people: list[list[_Seen]]) -> Iterator[Pair]:
    places = [(person, n) for person, faces in enumerate(people) for n in range(len(faces))]
    wanted = [seen for faces in people for seen in faces]
    for index, visible, target in _revisit(source, wanted):
        yield *places[index], [(visible, wanted[index].face), (target, wanted[index].carried)]
