"""Vedette's public API. It needs no ROS, and torch only to train. See docs/api.md.

Each name is imported when it is first used, so importing the package takes no time.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fusion_node.model import FusionModel as FusionModel
    from fusion_node.records import Event as Event
    from fusion_node.records import SensorHealth as SensorHealth
    from hfr_node.identity.enrolment import Outcome as Outcome
    from vedette.adapters import evaluate_faces as evaluate_faces
    from vedette.adapters import pair_faces as pair_faces
    from vedette.adapters import train_faces as train_faces
    from vedette.calibrating import Calibrated as Calibrated
    from vedette.calibrating import calibrate as calibrate
    from vedette.decisions import Decision as Decision
    from vedette.errors import VedetteWarning as VedetteWarning
    from vedette.evaluating import evaluate as evaluate
    from vedette.faces import Faces as Faces
    from vedette.feeding import Feed as Feed
    from vedette.models import load_model as load_model
    from vedette.replaying import Replay as Replay
    from vedette.replaying import replay as replay
    from vedette.sightings import Face as Face
    from vedette.sightings import Sighting as Sighting
    from vedette.training import train as train
    from vedette_core.errors import VedetteError as VedetteError
else:
    _MODULES = {
        "Calibrated": "vedette.calibrating",
        "Decision": "vedette.decisions",
        "Event": "fusion_node.records",
        "Face": "vedette.sightings",
        "Faces": "vedette.faces",
        "Feed": "vedette.feeding",
        "FusionModel": "fusion_node.model",
        "Outcome": "hfr_node.identity.enrolment",
        "Replay": "vedette.replaying",
        "SensorHealth": "fusion_node.records",
        "Sighting": "vedette.sightings",
        "VedetteError": "vedette_core.errors",
        "VedetteWarning": "vedette.errors",
        "calibrate": "vedette.calibrating",
        "evaluate": "vedette.evaluating",
        "evaluate_faces": "vedette.adapters",
        "load_model": "vedette.models",
        "pair_faces": "vedette.adapters",
        "replay": "vedette.replaying",
        "train": "vedette.training",
        "train_faces": "vedette.adapters",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'vedette' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
