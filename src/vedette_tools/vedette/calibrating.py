"""A model fitted to a changed robot, from bags with no labels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from fusion_node.model import FusionModel
from vedette.arguments import StrPath, as_list, as_path, check_counts
from vedette.errors import Warn, needing_torch, warn_caller, warn_of
from vedette.models import load_model
from vedette_core.config.rig import load_rig
from vedette_core.errors import VedetteError
from vedette_core.files.own_output import check_replaceable
from vedette_training.recalibration import calibrator
from vedette_training.recalibration.calibrator import Calibrated as Calibrated


def calibrate(
    model: StrPath | FusionModel,
    bag: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    rig: StrPath | None = None,
    seed: int = 0,
    warn: Warn = warn_caller,
) -> Calibrated:
    """Fit the model to a few healthy minutes in one bag or several, and write the folder `out`.

    `rig` is a file that may leave sensors out, or bring new ones, which alone need torch and use
    `seed`. The model that is given is never changed.
    """
    check_counts(0, seed=seed)
    paths = (as_path("bag", one) for one in as_list(bag))
    bags = list({path.resolve(): path for path in paths}.values())
    if not bags:
        raise VedetteError("the list of bags is empty; give at least one")
    loaded, folder = load_model(model), as_path("out", out)
    inputs = bags if isinstance(model, FusionModel) else [Path(model), *bags]
    for path in inputs:
        if folder.resolve().is_relative_to(path.resolve()):
            raise VedetteError(f"--out {folder} would alter {path}; choose another folder")

    def is_earlier_output(path: Path) -> bool:
        earlier = FusionModel.load(path)
        return "calibrated" in earlier.training and earlier.id != loaded.id

    check_replaceable(folder, "an earlier calibration's result", is_earlier_output)
    wanted = None if rig is None else load_rig(as_path("rig", rig))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with needing_torch(), threadpool_limits(1):
        result = calibrator.calibrate(loaded, bags, wanted, folder.parent, seed)
    result.model = replace(result.model, id=result.model.save(folder))
    warn_of(warn, *dict.fromkeys(result.warnings))
    return result
