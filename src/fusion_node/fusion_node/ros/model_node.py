"""What the generator and fusion nodes have in common: a model, and the rig that it runs on."""

from typing import Any

from fusion_node.model import FusionModel
from fusion_node.records import State
from vedette_core.errors import VedetteError
from vedette_core.ros.diagnostics import Level
from vedette_core.ros.node import ManagedNode

LEVELS: dict[State, Level] = {
    "ok": "OK",
    "never_seen": "WARN",
    "stale": "ERROR",
    "invalid": "ERROR",
    "damaged": "ERROR",
}


class ModelNode(ManagedNode):
    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.declare("model", "", "The model folder. Read on configure.")
        self.declare("rig", "", "A rig file; by default the model's own. Read on configure.")

    def load(self) -> None:
        if not (folder := self.path_setting("model")):
            raise VedetteError("set the `model` parameter to a folder that `vedette train` wrote")
        self.model = FusionModel.load(folder)
        self.rig = self.model.rig_for(self.path_setting("rig"))

    def unload(self) -> None:
        vars(self).pop("model", None)
