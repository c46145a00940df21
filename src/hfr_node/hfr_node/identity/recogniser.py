"""Names faces, or says why it will not."""

from collections.abc import Iterable

import cv2

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import FALSE_COLOUR, Frame
from hfr_node.detection.yunet import Detection
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.gallery import NOBODY, Entries, Gallery
from hfr_node.identity.quality import defect
from hfr_node.identity.records import Face, Verdict
from vedette_core.arrays import Array, Floats
from vedette_core.config.cameras import WRONG_NAME_RATE, Modality


class Recogniser:
    """Loads what the given modalities need. An uncalibrated one needs only the detector."""

    def __init__(
        self,
        model: FaceModel,
        gallery: Gallery,
        modalities: Iterable[Modality],
        *,
        wrong_name_rate: float = WRONG_NAME_RATE,
        device: str = "cpu",
        threads: int = 1,
    ) -> None:
        cv2.setNumThreads(threads)
        self.model, self.gallery, self.wrong_name_rate = model, gallery, wrong_name_rate
        self.entries: Entries = NOBODY
        self._revision: tuple[int, ...] | None = None
        self._calibrations = {modality: model.calibration(modality) for modality in modalities}
        self.refresh()
        self.detector = Detector(device=device, threads=threads)
        named = [modality for modality, fitted in self._calibrations.items() if fitted]
        graph = model.backbone.graph() if named else None
        self._embedders = {
            modality: model.embedder(modality, graph, device=device, threads=threads)
            for modality in named
            if graph
        }

    def refresh(self) -> bool:
        """Read the gallery if it changed, and say so. If that raises, nobody is known."""
        revision = self.gallery.revision()
        if revision == self._revision:
            return False
        self._revision, self.entries = revision, NOBODY
        self.entries = self.gallery.entries(self.model.backbone.id)
        return True

    def threshold(self, modality: Modality) -> float | None:
        """The similarity that a name needs at the gallery's size. None if uncalibrated."""
        fitted = self._calibrations[modality]
        return fitted.threshold(self.wrong_name_rate, len(self.entries)) if fitted else None

    def caveat(self, modality: Modality) -> str:
        """Why nobody is named in this modality, or why its threshold is less than sure."""
        if fitted := self._calibrations[modality]:
            return fitted.caveat(self.wrong_name_rate, len(self.entries))
        return f"nobody is named, as {self.model.why_uncalibrated(modality)}"

    def identify(self, frame: Frame) -> list[Face]:
        """The faces in a lone image, from the left, in the published image's pixels."""
        faces = []
        for detection in self.detector.detect(frame):
            aligned = frame.face(detection.landmarks)
            verdict = self.refusal(frame, detection, aligned, self.detector.roll(frame, detection))
            verdict = verdict or self.judge(frame.modality, self.embed(frame.modality, aligned))
            faces.append(Face(frame.as_published(detection), verdict))
        return sorted(faces, key=lambda face: face.detection.box[0])

    def refusal(
        self, frame: Frame, detection: Detection, aligned: Array, roll: float
    ) -> Verdict | None:
        """The verdict for a face that must not be compared with anyone. See `Detector.roll`."""
        if not self._calibrations[frame.modality]:
            return Verdict("uncalibrated", reason=self.model.why_uncalibrated(frame.modality))
        reason = FALSE_COLOUR if frame.false_colour else defect(frame, detection, aligned, roll)
        return Verdict("poor_quality", reason=reason) if reason else None

    def embed(self, modality: Modality, aligned: Array) -> Floats:
        """An aligned BGR face (112, 112, 3) of a calibrated modality, as a unit vector."""
        return self._embedders[modality].embed(aligned)

    def judge(self, modality: Modality, evidence: Floats, tolerance: float = 0.0) -> Verdict:
        """`evidence` is a unit embedding, or the plain mean of several.

        A mean that is not made unit again scores the average of its looks. Strangers' scores
        then only narrow, so a threshold calibrated on single images still holds.
        """
        threshold = self.threshold(modality)
        if not self.entries or threshold is None:
            return Verdict("stranger")
        row, similarity = self.entries.nearest(evidence)
        if similarity < threshold - tolerance:
            return Verdict("stranger", similarity=similarity)
        return Verdict("known", self.entries.names[row], min(similarity, 1.0))
