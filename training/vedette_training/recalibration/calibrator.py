"""From a model and unlabelled bags to a model that suits the robot in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fusion_node.decision.decider import UNKNOWN_REASONS, Decider, Verdicts
from fusion_node.hidden_space.readings import DAMAGED, OK
from fusion_node.model import FusionModel
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_training.recalibration.assembling import assemble
from vedette_training.recalibration.limits import with_drift_limits, with_wider_limits
from vedette_training.recalibration.mounts import find_turns, turned_sensor
from vedette_training.recalibration.norms import only_sensors, with_newcomers, with_wider_norms
from vedette_training.recalibration.recording import Recording, Turntable, read_bags
from vedette_training.recalibration.screening import (
    check_enough,
    healthy_windows,
    unseen_classes,
)


@dataclass
class Calibrated:
    """A model, what was changed to make it, and what the user should know besides."""

    model: FusionModel
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def calibrate(
    model: FusionModel, bags: Sequence[Path], rig: Rig | None, scratch: Path, seed: int = 0
) -> Calibrated:
    """An unsaved model for `rig`, by default the model's own. Only a new sensor needs torch."""
    if model.calibration.as_published or not model.calibration.finds_damage:
        raise VedetteError(
            f"a model of the recipe {model.calibration.recipe!r} has no limits to calibrate; "
            "train one with the default recipe"
        )
    rig = rig or model.rig
    kept = _with_known_sensors(model, rig)
    new = {name: one for name, one in rig.sensors.items() if name not in kept.rig.sensors}
    if new and model.rig.classes:
        if model.calibration.novelty_limit is None:
            raise VedetteError(
                f"this model is too old to take a new sensor ({', '.join(new)}); train it again"
            )
        from vedette_training.recalibration.joining import train_newcomers

    result, recording = refit(kept, read_bags(kept, bags))
    gone = [name for name in model.rig.sensors if name not in rig.sensors]
    result.changes += [f"{name}: left out" for name in gone]
    if rig.hop != model.rig.hop:
        result.changes.append(f"hop: {model.rig.hop:g} s is now {rig.hop:g} s")
    base = result.model
    joining = base.rig.model_copy(update={"sensors": new})
    if new and not model.rig.classes:
        result.model = with_newcomers(base, joining, bags, seed)
        result.warnings += result.model.training["notes"]
        result.changes.append(f"{', '.join(new)}: added; every limit is now of these bags alone")
    elif new:
        pupil, warnings = train_newcomers(base, recording, joining, bags, scratch, seed)
        result.model = assemble(base, {one: pupil if one in new else base for one in rig.sensors})
        result.warnings += warnings
        result.changes += [
            f"{name}: {'replaced' if name in model.rig.sensors else 'added'}; alone, it gives the "
            f"others' label in {sensor.train_accuracy:.0%} of the windows that it learnt from"
            for name, sensor in pupil.calibration.sensors.items()
        ]
    record = {**result.model.training, "calibrated": {"from": model.id, "changes": result.changes}}
    result.model = replace(result.model, id="", training=record)
    return result


def refit(model: FusionModel, recording: Recording) -> tuple[Calibrated, Recording]:
    """The model with its mounts and limits fitted, and the recording as it now reads it."""
    check_enough(model, recording)
    before = Decider(model).weigh(recording.readings)
    result = Calibrated(model, warnings=list(recording.warnings))
    recording, unsettled = _undo_turns(result, recording)
    readings, verdicts = recording.readings, Decider(result.model).weigh(recording.readings)
    healthy, warnings = healthy_windows(model, recording, verdicts)
    if model.rig.classes:
        wider = with_wider_limits(result.model, readings, healthy)
    else:
        wider = with_wider_norms(result.model, readings, healthy)
    result.model = with_drift_limits(wider, readings, healthy, unsettled)
    after = Decider(result.model).weigh(readings)
    result.changes += _limit_changes(model, result.model, recording, before, after)
    result.warnings += warnings + _doubts(model, after)
    return result, recording


def _with_known_sensors(model: FusionModel, rig: Rig) -> FusionModel:
    """The model for those of the rig's sensors that its generators can read."""
    known, problems = {}, []
    for name, sensor in rig.sensors.items():
        try:
            model.rig_for(rig.model_copy(update={"sensors": {name: sensor}}))
            # The model holds its encoder, so a path on this computer is not kept.
            known[name] = sensor.model_copy(update={"encoder": model.rig.sensors[name].encoder})
        except VedetteError as error:
            problems += [error] * (name in model.rig.sensors)
    if not known:
        cause = problems[0] if problems else "the rig has none of the model's sensors"
        raise VedetteError(f"{cause} (at least one sensor must stay as it was)")
    wired = model.rig_for(rig.model_copy(update={"sensors": known}))
    if model.rig.classes:
        model = assemble(model, dict.fromkeys(wired.sensors, model))
    else:
        model = only_sensors(model, list(wired.sensors))
    return replace(model.at_hop(rig.hop), rig=wired)


def _undo_turns(result: Calibrated, recording: Recording) -> tuple[Recording, list[str]]:
    """Puts the turns in `result`. Also gives the sensors whose turn could not be found."""
    model, unsettled = result.model, list[str]()
    sensors, rows = dict(model.rig.sensors), np.arange(len(recording.ends))
    for finding in find_turns(model, recording):
        names, rotation = " and ".join(finding.sensors), finding.rotation
        if rotation is not None:
            for name in finding.sensors:
                readings = Turntable(model, recording, name).read(
                    recording.readings, rotation, rows
                )
                recording = replace(recording, readings=readings)
                vectors = recording.mounted[name].vectors
                sensors[name] = turned_sensor(sensors[name], vectors, rotation)
            vector = rotation.as_rotvec(degrees=True)
            result.changes.append(
                f"{names}: the mount has turned, so vectors are turned back by "
                f"{np.linalg.norm(vector):.0f} degrees about {_axis(vector)}"
            )
        if finding.free_axis is not None:
            outcome = "the model makes much the same of either"
            if rotation is None:
                outcome, unsettled = "so it was not turned back", unsettled + finding.sensors
            result.warnings.append(
                f"{names}: the mount looks turned, but the bags cannot fix the angle about "
                f"{_axis(finding.free_axis)}: another fits as well, and {outcome}; "
                "record more kinds of motion"
            )
    result.model = replace(model, rig=model.rig.model_copy(update={"sensors": sensors}))
    return recording, unsettled


def _axis(vector: Floats) -> str:
    unit = vector / np.linalg.norm(vector)
    if abs(unit[at := int(np.abs(unit).argmax())]) > 0.99:
        return f"{'-' * int(unit[at] < 0)}{'xyz'[at]}"
    return "({:.2f}, {:.2f}, {:.2f})".format(*unit.round(2) + 0.0)


def _limit_changes(
    old: FusionModel, new: FusionModel, recording: Recording, before: Verdicts, after: Verdicts
) -> list[str]:
    present, changes = recording.readings.status == OK, []
    for at, (name, sensor) in enumerate(new.calibration.sensors.items()):
        was, now = vars(old.calibration.sensors[name]), vars(sensor)
        moved = [
            f"; {key.replace('_', ' ')} from {was[key]:.2f} to {now[key]:.2f}"
            for key in ("distance_limit", "diagnosis_limit", "drift_limit")
            if was[key] != now[key]
        ]
        first, then = (
            np.mean(one.states[present[:, at], at] == DAMAGED) for one in (before, after)
        )
        changes.append(
            f"{name}: learnt what is healthy here{''.join(moved)}; "
            f"damaged in {then:.1%} of these windows, from {first:.1%}"
        )
    return changes


def _doubts(model: FusionModel, verdicts: Verdicts) -> list[str]:
    doubts = []
    if unseen := unseen_classes(model, verdicts):
        doubts.append(
            f"the bags show too little of {', '.join(unseen)}; there the model knows only what "
            "it was trained on, and a turned mount may have gone unnoticed"
        )
    if (share := np.mean(verdicts.reasons == UNKNOWN_REASONS.index("unfamiliar"))) > 0.5:
        doubts.append(
            f"{share:.0%} of the windows are still like none of the classes; if they are of "
            "those classes, label some and train again"
        )
    return doubts
