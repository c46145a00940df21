"""Runs a bag through fusion and the face pipeline, as the live graph would."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from threadpoolctl import ThreadpoolController

from fusion_node.decision.events import EventTracker
from fusion_node.health.drift import drift_warning
from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from fusion_node.records import Decision, Event
from vedette_core.bags import Bag
from vedette_core.config.rig import Rig
from vedette_core.faults import Fault, FaultInjector

if TYPE_CHECKING:
    from hfr_node.identity.records import Sighting

Result: TypeAlias = "Decision | Event | Sighting"
_BATCH = 64


class Replayer:
    """`model` is None for a rig with cameras only. `warnings` gathers what the nodes would say."""

    def __init__(
        self,
        model: FusionModel | None,
        rig: Rig,
        *,
        face_model: Path | None = None,
        gallery: Path | None = None,
        faults: Sequence[Fault] = (),
        seed: int = 0,
        device: str = "cpu",
    ) -> None:
        self.warnings: list[str] = []
        self._rig, self._faults, self._seed = rig, faults, seed
        self._pipeline = Pipeline(model, rig, device) if model else None
        self._threads = ThreadpoolController()
        self._thresholds = model.event_thresholds(rig) if model else {}
        self._faces = None
        if rig.faces:
            from hfr_node.identity.gallery import Gallery
            from hfr_node.networks.pretrained import MissingPretrainedError
            from hfr_node.streaming.stream import FaceStream

            Gallery.existing(gallery)
            try:
                self._faces = FaceStream(rig, face_model, gallery, device=device)
            except MissingPretrainedError as error:
                if model is None or face_model or gallery:
                    raise
                self.warnings.append(f"going on without faces: {error}")

    def results(self, path: Path) -> Iterator[tuple[int, Result]]:
        """(log time, result), in order of time. A decision's events come just before it."""
        tracker = EventTracker(self._rig, self._thresholds)
        decisions = self._decisions(path)
        merged: Iterator[tuple[int, Decision | Sighting]] = decisions
        if self._faces:
            labels: Iterable[tuple[int, str | None]] = ()
            if self._rig.faces and self._rig.faces.only_while:
                decisions, for_faces = tee(decisions)
                labels = ((time, decision.label) for time, decision in for_faces)
            merged = heapq.merge(self._sightings(path, labels), decisions, key=itemgetter(0))
        for time, result in merged:
            if isinstance(result, Decision):
                yield from ((time, event) for event in tracker.update(result))
            else:
                for name in result.names:
                    tracker.saw(name)
            yield time, result

    def _decisions(self, path: Path) -> Iterator[tuple[int, Decision]]:
        if self._pipeline is None:
            return
        invalid: Counter[str] = Counter()
        reasons, count = {}, 0
        with Bag(path) as bag:
            absent = bag.check_rig(self._rig)
            messages = bag.messages({sensor.bag_topic for sensor in self._rig.sensors.values()})
            if self._faults:
                injector = FaultInjector(self._faults, self._rig, bag.start_ns, seed=self._seed)
                messages = injector.stream(messages)
            for time, decision in self._on_one_thread(self._pipeline.decisions(messages)):
                count += 1
                for name, health in decision.sensors.items():
                    if health.state == "invalid":
                        invalid[name] += 1
                        reasons[name] = health.reason
                yield time, decision
            self.warnings += [*bag.warnings, *absent]
        self.warnings += [
            f"{path}: {name} is invalid in {windows} of {count} windows: {reasons[name]}"
            for name, windows in invalid.items()
        ]
        self.warnings += map(drift_warning, sorted(self._pipeline.drifted))

    def _on_one_thread(
        self, decisions: Iterator[tuple[int, Decision]]
    ) -> Iterator[tuple[int, Decision]]:
        """Further BLAS threads would only spin. The caller's own code keeps its threads."""
        while True:
            with self._threads.limit(limits=1):
                batch = list(islice(decisions, _BATCH))
            if not batch:
                return
            yield from batch

    def _sightings(
        self, path: Path, labels: Iterable[tuple[int, str | None]]
    ) -> Iterator[tuple[int, "Sighting"]]:
        from hfr_node.streaming.playback import replay_faces, replay_warnings

        assert self._faces is not None
        with Bag(path) as bag:
            yield from replay_faces(bag, self._faces, labels)
            self.warnings += bag.warnings
            self.warnings += [f"{path}: {text}" for text in replay_warnings(bag, self._faces)]
