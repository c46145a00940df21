"""What the generator and fusion nodes have in common: a model, and the rig that it runs on."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from fusion_node.model import FusionModel
from fusion_node.records import State
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.models.folder import MANIFEST
from vedette_core.ros.diagnostics import Level
from vedette_core.ros.node import ManagedNode

# Once a second, a Header: fusion's model as `frame_id`, and the time of its activation.
PRESENCE_TOPIC = "fusion/presence"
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


def _stored_id(folder: Path) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / MANIFEST).read_bytes())["id"])
    return ""


class ModelNode(ManagedNode):
    """A subclass notes in `peers` the id of the model that each of its peers runs.

    After training in place, a node that is started again runs the new model. The others then
    find that model in their own folders, and follow.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.declare("model", "", "The model folder. Read on configure.")
        self.declare("rig", "", "A rig file; by default the model's own. Read on configure.")
        self.peers: dict[str, str] = {}

    def load(self) -> None:
        if not (folder := self.path_setting("model")):
            raise VedetteError("set the `model` parameter to a folder that `vedette train` wrote")
        self._folder, self._rig_path = folder, self.path_setting("rig")
        self._load_model()

    def prepare(self, model: FusionModel, rig: Rig) -> None:
        """Get ready to run this model, or raise VedetteError having changed nothing."""

    def problems(self) -> list[str]:
        others = set(self.peers.values()) - {self.model.id, ""}
        if others and (stored := _stored_id(self._folder)) in others:
            try:
                self._load_model()
            except (VedetteError, OSError) as error:
                return [f"cannot follow the other nodes to model {stored}: {error}"]
            self.get_logger().info(f"following the other nodes to model {stored} in {self._folder}")
            self.reconnect()
        return []

    def unload(self) -> None:
        vars(self).pop("model", None)

    def _load_model(self) -> None:
        model = _shared_model(self._folder)
        rig = model.rig_for(self._rig_path)
        self.prepare(model, rig)
        self.model, self.rig = model, rig
