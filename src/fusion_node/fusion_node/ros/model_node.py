"""What the generator and fusion nodes have in common: a model, and the rig that it runs on."""

from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from fusion_node.model import FusionModel
from fusion_node.records import State
from vedette_core.errors import VedetteError
from vedette_core.model_folder import MANIFEST
from vedette_core.ros.diagnostics import Level
from vedette_core.ros.node import ManagedNode

LEVELS: dict[State, Level] = {
    "ok": "OK",
    "never_seen": "WARN",
    "stale": "ERROR",
    "invalid": "ERROR",
    "damaged": "ERROR",
}
_LOADED: WeakValueDictionary[bytes, FusionModel] = WeakValueDictionary()


def _shared_model(folder: Path) -> FusionModel:
    """One copy for all the nodes in a process. A manifest holds the hash of every other file."""
    manifest = (folder / MANIFEST).read_bytes() if (folder / MANIFEST).is_file() else b""
    model = _LOADED[manifest] = _LOADED.get(manifest) or FusionModel.load(folder)
    return model


class ModelNode(ManagedNode):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.declare("model", "", "The model folder. Read on configure.")
        self.declare("rig", "", "A rig file; by default the model's own. Read on configure.")

    def load(self) -> None:
        if not (folder := self.path_setting("model")):
            raise VedetteError("set the `model` parameter to a folder that `vedette train` wrote")
        self.model = _shared_model(folder)
        self.rig = self.model.rig_for(self.path_setting("rig"))

    def unload(self) -> None:
        vars(self).pop("model", None)
