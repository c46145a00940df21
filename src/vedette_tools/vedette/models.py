"""Fusion models, from their folders."""

from fusion_node.model import FusionModel
from vedette.arguments import StrPath, as_path


def load_model(model: StrPath | FusionModel) -> FusionModel:
    """The model in a folder that `train` wrote. One that is already loaded is returned as it is."""
    return model if isinstance(model, FusionModel) else FusionModel.load(as_path("model", model))
