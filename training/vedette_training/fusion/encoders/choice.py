"""Gives each sensor the encoder that its `encoder` key asks for."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from fusion_node.front_ends.choice import make_front_end
from fusion_node.front_ends.encoder import ImageEncoder
from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import EncoderInfo, Layout
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.models.engine import Engine
from vedette_core.models.pretrained import MissingPretrainedError
from vedette_training.fusion.encoders.mobilenet import CREDIT, mobilenet_graph

_MOST_BYTES, _MOST_FEATURES = 2**29, 4096
_TRIAL_SIZES = ((64, 96), (96, 64))
_CONTRACT = (
    "an encoder takes one float32 input, (batch, 3, height, width) RGB in 0..1, and its first "
    "output is (batch, features) or (batch, features, height, width)"
)


def front_ends_for(
    rig: Rig, layouts: Mapping[str, Layout]
) -> tuple[dict[str, FrontEnd], list[str]]:
    """Each sensor's front end, with its encoder if it can use one; and warnings."""
    encoders: dict[str, ImageEncoder | None] = {"none": None}
    front_ends, warnings = {}, []
    for name, layout in layouts.items():
        choice = rig.sensors[name].encoder
        if not layout.encodings and choice not in ("auto", "none"):
            raise VedetteError(f"sensors.{name}.encoder: this sensor can use none; remove the key")
        if layout.encodings and choice not in encoders:
            try:
                encoders[choice] = _load(choice)
            except MissingPretrainedError as error:
                encoders[choice] = None
                warnings.append(f"training goes on without the pretrained encoder: {error}")
            except VedetteError as error:
                raise VedetteError(f"sensors.{name}.encoder: {choice} {error}") from None
        encoder = encoders[choice] if layout.encodings else None
        info = encoder.info if encoder else None
        front_ends[name] = make_front_end(layout.with_encoder(info), encoder)
    return front_ends, warnings


def _load(choice: str) -> ImageEncoder:
    if choice == "auto":
        return _examine(mobilenet_graph(), CREDIT)
    path = Path(choice)
    if not path.is_file():
        raise VedetteError("is not a file; give auto, none, or an ONNX file's path from the rig")
    if path.stat().st_size > _MOST_BYTES:
        raise VedetteError(f"is over the limit of {_MOST_BYTES >> 20} MB; give a smaller network")
    try:
        model = onnx.load(path, "protobuf")  # With any weights that lie in a file beside it.
        credit = f"{path.name}, given by the rig. {model.doc_string}".strip()
        return _examine(model.SerializeToString(), credit)
    except VedetteError:
        raise
    except Exception as error:  # Neither protobuf's errors nor the runtime's share a base.
        cause = str(error).partition("\n")[0]
        raise VedetteError(f"cannot be run as ONNX ({cause}); {_CONTRACT}") from None


def _examine(graph: bytes, credit: str) -> ImageEncoder:
    """The encoder, after a trial on grey images. A VedetteError says why it is none."""
    engine = Engine(graph)
    shape = [side if isinstance(side, int) else None for side in engine.input_shape]
    if len(shape) != 4 or shape[0] not in (1, None) or shape[1] not in (3, None):
        raise VedetteError(f"takes {engine.input_shape}; {_CONTRACT}")
    height, width = shape[2] or shape[3], shape[3] or shape[2]
    size = (height, width) if height and width else None
    count = shape[0] or 2
    first, last = (
        engine.run(np.full((count, 3, *(size or trial)), 0.5, np.float32))[0]
        for trial in _TRIAL_SIZES
    )
    if first.ndim not in (2, 4) or not first.shape[:2] == last.shape[:2] == (count, last.shape[1]):
        raise VedetteError(f"gives {list(first.shape)} for {count} images; {_CONTRACT}")
    if first.shape[1] > _MOST_FEATURES:
        raise VedetteError(f"gives over the limit of {_MOST_FEATURES} features; pool its output")
    if not np.isfinite(first).all():
        raise VedetteError(f"gives NaN or infinity for a grey image; {_CONTRACT}")
    info = EncoderInfo(
        id=hashlib.sha256(graph).hexdigest()[:16],
        features=first.shape[1],
        size=size,
        one_at_a_time=count == 1,
        credit=credit,
    )
    return ImageEncoder(graph, info)
