"""The commands that make and judge adapters for other modalities."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from vedette_core.config.cameras import Modality, Palette
from vedette_tools.verbs.faces.options import (
    AsJson,
    Data,
    ModalityName,
    ModelFolder,
    PaletteName,
    RecipeChoice,
    Seed,
    Steps,
)
from vedette_tools.verbs.faces.printing import note, say
from vedette_tools.verbs.progress import progress_bar


def pair(
    bags: Annotated[list[Path], typer.Argument(help="Recordings of people before both cameras.")],
    out: Annotated[Path, typer.Option(help="A new folder for the training set.")],
    rig: Annotated[Path | None, typer.Option(help="A rig file that lists the cameras.")] = None,
    visible: Annotated[str | None, typer.Option(help="The visible camera's topic.")] = None,
    target: Annotated[
        str | None, typer.Option("--target", "--thermal", help="The other camera's topic.")
    ] = None,
    modality: ModalityName = "thermal",
    palette: Annotated[
        Palette | None, typer.Option(help="[default: the rig's, or white_hot]")
    ] = None,
    face_model: ModelFolder = None,
    max_gap: Annotated[
        float, typer.Option(min=0, max=1, help="Seconds allowed between a pair's stamps.")
    ] = 0.04,
    every: Annotated[float, typer.Option(min=0, max=3600, help="Seconds between pairs.")] = 0.2,
    per_person: Annotated[int, typer.Option(min=1, help="The most pairs kept of each.")] = 40,
    synthetic: Annotated[bool, typer.Option("--synthetic", help="The bags are simulated.")] = False,
) -> None:
    """Make a training set from bags of two cameras."""
    from vedette.adapters import pair_faces
    from vedette_training.faces.data.layout import OVERVIEW

    with progress_bar("Pairing") as progress:
        summary = pair_faces(
            bags,
            out,
            rig=rig,
            visible=visible,
            target=target,
            modality=modality,
            palette=palette,
            face_model=face_model,
            max_gap=max_gap,
            every=every,
            per_person=per_person,
            synthetic=synthetic,
            progress=progress,
            warn=note,
        )
    people, fit = len(summary.pairs), summary.fit
    say(f"Wrote {sum(summary.pairs.values())} pairs of {people} people to {out}.")
    say(f"Check {out / OVERVIEW}: a row should show one person, and nobody have two rows.")
    say(
        f"The views agree to {fit.error:.1%} of a face's size over {fit.matches} faces. "
        f"To use that, add to the {modality} camera in the rig:"
    )
    say(f"  registered_to: {json.dumps(fit.registration.model_dump(), ensure_ascii=False)}")
    say(f"Next: vedette faces train {shlex.quote(str(out))} --modality {modality} --out face_model")


def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The face model's folder. Other adapters in it stay.")],
    modality: ModalityName = "thermal",
    palette: PaletteName = "white_hot",
    recipe: RecipeChoice = "default",
    blocks: Annotated[
        int | None, typer.Option(min=1, help="Stages that get a block. [default: 4; paper: 3]")
    ] = None,
    steps: Steps = None,
    face_model: Annotated[
        Path | None, typer.Option(help="Go on from this model and its adapter.")
    ] = None,
    backbone: Annotated[Path | None, typer.Option(help="An ONNX file. [default: SFace]")] = None,
    input_range: Annotated[
        Literal["bytes", "unit", "signed"] | None,
        typer.Option(help="The backbone's RGB range: 0..255, 0..1 or -1..1. [default: inferred]"),
    ] = None,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="The images are simulated: do not calibrate.")
    ] = False,
    credit: Annotated[str, typer.Option(help="The data's source, kept in the model.")] = "",
    seed: Seed = 0,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train and calibrate an adapter for a modality."""
    from vedette.adapters import train_faces

    with progress_bar("Training") as progress:
        model, checked = train_faces(
            data,
            out,
            modality=modality,
            palette=palette,
            recipe=recipe,
            blocks=blocks,
            steps=steps,
            face_model=face_model,
            backbone=backbone,
            input_range=input_range,
            synthetic=synthetic,
            credit=credit,
            seed=seed,
            device=device,
            progress=progress,
            warn=note,
        )
    if checked:
        say(
            f"Rank-1 on {checked.people} held-out people: {checked.before:.1%} without the "
            f"adapter, {checked.after:.1%} with it."
        )
    if calibration := model.calibration(modality):
        say(f"Wrote {out}, with {modality} calibrated on {calibration.people} people.")
    else:
        say(f"Wrote {out}. It is uncalibrated, as {model.why_uncalibrated(modality)}.")


def evaluate(
    data: Data,
    out: Annotated[Path, typer.Option(help="A folder for report.html and report.json.")],
    face_model: ModelFolder = None,
    modality: Annotated[
        Modality | None, typer.Option(help="[default: the model's only adapter, or thermal]")
    ] = None,
    palette: PaletteName = "white_hot",
    landmarks: Annotated[
        bool, typer.Option(help="Use landmarks.csv; without it, faces are found as in the dark.")
    ] = True,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also train and test the paper's variants.")
    ] = False,
    recipe: RecipeChoice = "default",
    steps: Steps = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare no adapter, mean-centring and CAIM."""
    from vedette.adapters import evaluate_faces
    from vedette_tools import face_report

    evaluation = evaluate_faces(
        data,
        out,
        face_model=face_model,
        modality=modality,
        palette=palette,
        landmarks=landmarks,
        ablations=ablations,
        recipe=recipe,
        steps=steps,
        seed=seed,
        announce=note,
        warn=note,
    )
    if as_json:
        return say("", face_report.as_json(evaluation))
    kind = "simulated " * evaluation.synthetic + evaluation.modality
    say(f"{evaluation.probes} {kind} probes of {evaluation.people} people, with 95% intervals:")
    for name, result in (evaluation.methods | evaluation.ablations).items():
        rank, rate = result.figures["rank_1"], result.figures["vr_at_far_1%"]
        say(f"  {name:<24} rank-1 {rank}   VR at 1% FAR {rate}")
    say(f"Wrote {out / 'report.html'}.")
