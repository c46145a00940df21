"""A face model: a backbone, an adapter for each other modality, and their calibrations."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from hfr_node.embedding.backbone import Backbone, Embedder, InputRange
from hfr_node.embedding.caim import Block
from hfr_node.embedding.calibration import Calibration
from hfr_node.networks.graphs import Graph
from vedette_core.arrays import Array
from vedette_core.config.cameras import Modality
from vedette_core.config.settings import Settings
from vedette_core.errors import VedetteError
from vedette_core.models.folder import read_model_folder, write_model_folder

KIND, FORMAT = "face", 1
_BACKBONE_FILE = "backbone.onnx"
# Measured by benchmarks/accuracy/faces.py; docs/face_results.md gives the method.
SFACE_VISIBLE = Calibration(mean=0.172, spread=0.115, people=188)


class Branch(Settings):
    """How one modality is recognised. Visible light has no blocks."""

    blocks: tuple[Block, ...] = ()
    calibration: Calibration | None = None
    synthetic: bool = False
    recipe: str = ""
    credit: str = ""


class _Details(Settings):
    backbone: str
    sha256: str
    input_range: InputRange
    branches: dict[Modality, Branch]


@dataclass
class FaceModel:
    """The default is SFace alone, which names people in visible light only."""

    backbone: Backbone = field(default_factory=Backbone)
    branches: dict[Modality, Branch] = field(default_factory=dict)
    arrays: dict[Modality, dict[str, Array]] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path | None) -> "FaceModel":
        """Read a model folder. None gives the default model."""
        if folder is None:
            return cls()
        stored = read_model_folder(folder, kind=KIND, newest_format=FORMAT)
        try:
            details = _Details.model_validate(stored.details)
        except ValidationError as error:
            raise VedetteError(
                f"{folder} is a face model that this Vedette cannot read "
                f"({error.errors()[0]['msg']}); upgrade Vedette, or train again"
            ) from None
        content = stored.files.get(_BACKBONE_FILE)
        arrays = {
            modality: {
                name.removeprefix(f"{modality}."): array
                for name, array in stored.arrays.items()
                if name.startswith(f"{modality}.")
            }
            for modality in details.branches
        }
        backbone = Backbone(details.backbone, details.sha256, details.input_range, content)
        return cls(backbone, dict(details.branches), arrays)

    def save(self, folder: Path) -> None:
        """Write a model folder, which replaces only an earlier face model."""
        backbone = self.backbone
        details = _Details(
            backbone=backbone.name,
            sha256=backbone.sha256,
            input_range=backbone.input_range,
            branches=self.branches,
        )
        write_model_folder(
            folder,
            kind=KIND,
            format=FORMAT,
            details=details.model_dump(mode="json"),
            files={_BACKBONE_FILE: backbone.content} if backbone.content else {},
            arrays={
                f"{modality}.{name}": array
                for modality, arrays in self.arrays.items()
                for name, array in arrays.items()
            },
        )

    def calibration(self, modality: Modality) -> Calibration | None:
        """None if nobody can be named in this modality."""
        if modality in self.branches:
            return self.branches[modality].calibration
        return SFACE_VISIBLE if modality == "visible" and self.backbone == Backbone() else None

    def why_uncalibrated(self, modality: Modality) -> str:
        """The cause and the remedy, for a modality whose `calibration` is None."""
        if modality not in self.branches:
            cause = "no adapter" if modality != "visible" else "no calibration"
            return f"there is {cause} for {modality}; make one with `vedette faces train`"
        if self.branches[modality].synthetic:
            return f"the {modality} adapter saw only synthetic images; train it on real ones"
        return f"too few people were held out to calibrate {modality}; train with more people"

    def embedder(
        self, modality: Modality, graph: Graph, *, device: str = "cpu", threads: int = 1
    ) -> Embedder:
        """`graph` is the backbone's. The modality sets the gate."""
        blocks = self.branches.get(modality, Branch()).blocks
        return Embedder(graph, blocks, self.arrays.get(modality), device=device, threads=threads)
