"""`vedette faces`: the gallery, lone images, and adapters for other modalities."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import Console
from rich.progress import Progress

from hfr_node.identity.gallery import Gallery
from vedette_core.config.cameras import WRONG_NAME_RATE, Modality, Palette
from vedette_core.errors import VedetteError
from vedette_core.names import printable
from vedette_tools.verbs import new_app
from vedette_training.faces.recipes import Recipe, RecipeName

app = new_app()
app.info.help = "Enrol and identify people; train and evaluate adapters."
app.info.no_args_is_help = True

Images = Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")]
Data = Annotated[Path, typer.Argument(help="A folder of PERSON/visible/* and PERSON/MODALITY/*.")]
GalleryFile = Annotated[
    Path | None,
    typer.Option(
        "--gallery", help="The gallery file. [default: ~/.local/share/vedette/gallery.db]"
    ),
]
ModelFolder = Annotated[
    Path | None, typer.Option("--face-model", help="A folder made by `vedette faces train`.")
]
ModalityName = Annotated[Modality, typer.Option("--modality", help="What the images show.")]
PaletteName = Annotated[Palette, typer.Option("--palette", help="How thermal images show warmth.")]
Rotation = Annotated[
    Literal["0", "90", "180", "270"],
    typer.Option("--rotation", help="The clockwise turn that makes the images upright."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, a line for each item.")]
RecipeChoice = Annotated[RecipeName, typer.Option("--recipe", help="The paper's is slower.")]
Steps = Annotated[int | None, typer.Option(min=1, help="Training steps. [default: by the data]")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1)]


@app.command()
def enrol(
    name: str,
    images: Images,
    gallery: GalleryFile = None,
    face_model: ModelFolder = None,
    modality: ModalityName = "visible",
    rotation: Rotation = "0",
    as_json: AsJson = False,
) -> None:
    """Add a person, or more photographs of one."""
    from hfr_node.embedding.model import FaceModel
    from hfr_node.identity import enrolment

    if modality != "visible":
        raise VedetteError("enrol from visible photographs; that one gallery serves every modality")
    store = Gallery(gallery)
    files, model = _files(images), FaceModel.load(face_model)
    outcomes = enrolment.enrol(name, files, store, model, int(rotation))
    for outcome in outcomes:
        text = f"rejected: {outcome.reason}" if outcome.reason else "enrolled"
        record = vars(outcome) | {"image": str(outcome.image), "enrolled": not outcome.reason}
        _say(f"{outcome.image}: {text}", record if as_json else None)
        _note(outcome.warning and f"{outcome.image} {outcome.warning}")
    if not (count := sum(not outcome.reason for outcome in outcomes)):
        raise VedetteError(f"no photograph of {name!r} could be used; the gallery is unchanged")
    if not as_json:
        _say(f"Enrolled {name} from {count} of {len(outcomes)} photographs, in {store.path}.")


@app.command("list")
def list_people(
    gallery: GalleryFile = None, face_model: ModelFolder = None, as_json: AsJson = False
) -> None:
    """Show who is enrolled."""
    store = Gallery.existing(gallery)
    if face_model:
        from hfr_node.embedding.model import FaceModel

        store.entries(FaceModel.load(face_model).backbone.id)
    people = store.people()
    for name, count in people.items():
        record = {"name": name, "photographs": count}
        _say(f"{name}: {count} photograph{'s' * (count != 1)}", record if as_json else None)
    _note("" if people else f"nobody is enrolled in {store.path}")


@app.command()
def rename(old: str, new: str, gallery: GalleryFile = None, as_json: AsJson = False) -> None:
    """Change a person's name."""
    Gallery.existing(gallery).rename(old, new)
    _say(f"{old} is now {new}.", {"renamed": old, "to": new} if as_json else None)


@app.command()
def remove(name: str, gallery: GalleryFile = None, as_json: AsJson = False) -> None:
    """Erase a person."""
    store = Gallery.existing(gallery)
    store.remove(name)
    _say(f"Erased {name} from {store.path}.", {"removed": name} if as_json else None)


@app.command()
def identify(
    images: Images,
    gallery: GalleryFile = None,
    face_model: ModelFolder = None,
    modality: ModalityName = "visible",
    palette: PaletteName = "white_hot",
    rotation: Rotation = "0",
    wrong_name_rate: Annotated[
        float, typer.Option(min=1e-9, max=0.2, help="The share of strangers that may get a name.")
    ] = WRONG_NAME_RATE,
    as_json: AsJson = False,
) -> None:
    """Say who is in each image."""
    from hfr_node.detection.detector import CROWDED, MAX_FACES
    from hfr_node.detection.frames import FALSE_COLOUR, Frame
    from hfr_node.detection.upright import photograph_advice
    from hfr_node.embedding.model import FaceModel
    from hfr_node.identity.recogniser import Recogniser
    from hfr_node.imaging.photographs import read_image

    files, store = _files(images), Gallery.existing(gallery)
    model = FaceModel.load(face_model)
    recogniser = Recogniser(model, store, [modality], wrong_name_rate=wrong_name_rate)
    _note("" if recogniser.entries else f"nobody is enrolled in {store.path}")
    _note(recogniser.caveat(modality))
    failures = []
    for path in files:
        try:
            frame = Frame.of(read_image(path), modality, palette).turned(int(rotation))
        except VedetteError as error:
            failures.append(str(error))
            _say(
                str(error),
                {"image": str(path), "faces": [], "error": str(error)} if as_json else None,
            )
            continue
        _note(f"{path}: {FALSE_COLOUR}" if frame.false_colour else "")
        faces = recogniser.identify(frame)
        _note(f"{path}: {CROWDED}" if len(faces) >= MAX_FACES else "")
        if all(face.verdict.similarity is None for face in faces):
            advice = photograph_advice(recogniser.detector, frame)
            _note(advice and f"{path}: {advice}")
        record = {"image": str(path), "faces": [face.as_json() for face in faces]}
        _say(f"{path}: {'; '.join(map(str, faces)) or 'no face'}", record if as_json else None)
    if failures:
        raise VedetteError(printable(f"{len(failures)} of {len(files)} failed: {failures[0]}"))


@app.command()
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
    from hfr_node.embedding.model import FaceModel
    from vedette_core.bags import Bag
    from vedette_core.config.rig import load_rig
    from vedette_training.faces.data.layout import FEWEST_TO_CALIBRATE, OVERVIEW
    from vedette_training.faces.pairing.build import Source, build_pairs
    from vedette_training.faces.pairing.cameras import choose_cameras

    loaded = load_rig(rig) if rig else None
    with Bag(bags[0]) as bag:
        cameras = choose_cameras(
            bag, loaded, modality, visible=visible, target=target, palette=palette
        )
    listed = loaded.faces.cameras if loaded and loaded.faces else {}
    with _progress("Pairing") as progress:
        summary = build_pairs(
            Source(bags, *cameras, max_gap, every),
            out,
            FaceModel.load(face_model),
            camera=next((name for name in listed if listed[name] == cameras[0]), "VISIBLE_CAMERA"),
            per_person=per_person,
            synthetic=synthetic,
            progress=progress,
        )
    _note(*summary.notes)
    people, fit = len(summary.pairs), summary.fit
    if people < FEWEST_TO_CALIBRATE:
        _note(f"an adapter names nobody with fewer than {FEWEST_TO_CALIBRATE} people; record more")
    _say(f"Wrote {sum(summary.pairs.values())} pairs of {people} people to {out}.")
    _say(f"Check {out / OVERVIEW}: a row should show one person, and nobody have two rows.")
    _say(
        f"The views agree to {fit.error:.1%} of a face's size over {fit.matches} faces. "
        f"To use that, add to the {modality} camera in the rig:"
    )
    _say(f"  registered_to: {json.dumps(fit.registration.model_dump(), ensure_ascii=False)}")
    _say(
        f"Next: vedette faces train {shlex.quote(str(out))} --modality {modality} --out face_model"
    )


@app.command()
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
    from hfr_node.embedding.backbone import Backbone
    from vedette_training.faces import train as training
    from vedette_training.faces.data.dataset import load_dataset

    chosen = Backbone.from_file(backbone, input_range) if backbone else None
    model = training.starting_model(out, face_model, chosen)
    dataset = load_dataset(data, modality, palette)
    _note(*dataset.notes)
    with _progress("Training") as progress:
        checked = training.train(
            model,
            replace(dataset, synthetic=dataset.synthetic or synthetic),
            Recipe(recipe, blocks, steps),
            start=model.arrays.get(modality) if face_model else None,
            credit=credit,
            seed=seed,
            device=device,
            progress=progress,
        )
    model.save(out)
    if checked:
        _say(
            f"Rank-1 on {checked.people} held-out people: {checked.before:.1%} without the "
            f"adapter, {checked.after:.1%} with it."
        )
    if calibration := model.calibration(modality):
        _say(f"Wrote {out}, with {modality} calibrated on {calibration.people} people.")
        _note(calibration.caveat(WRONG_NAME_RATE, 1))
    else:
        _say(f"Wrote {out}. It is uncalibrated, as {model.why_uncalibrated(modality)}.")


@app.command()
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
    from hfr_node.embedding.model import FaceModel
    from vedette_tools import face_report
    from vedette_training.faces import evaluate as evaluating
    from vedette_training.faces.data.dataset import load_dataset

    face_report.check_destination(out)
    model = FaceModel.load(face_model)
    adapters = [name for name in model.branches if name != "visible"]
    modality = modality or (adapters[0] if len(adapters) == 1 else "thermal")
    evaluation = evaluating.evaluate(
        model,
        load_dataset(data, modality, palette, use_landmarks=landmarks),
        ablate=Recipe(recipe, steps=steps) if ablations else None,
        seed=seed,
        announce=lambda name: _note(f"training with {name}"),
    )
    face_report.write_report(evaluation, out)
    _note(*evaluation.notes)
    if as_json:
        return _say("", face_report.as_json(evaluation))
    kind = "simulated " * evaluation.synthetic + modality
    _say(f"{evaluation.probes} {kind} probes of {evaluation.people} people, with 95% intervals:")
    for name, result in (evaluation.methods | evaluation.ablations).items():
        rank, rate = result.figures["rank_1"], result.figures["vr_at_far_1%"]
        _say(f"  {name:<24} rank-1 {rank}   VR at 1% FAR {rate}")
    _say(f"Wrote {out / 'report.html'}.")


def _files(paths: Iterable[Path]) -> list[Path]:
    from hfr_node.imaging.photographs import NOT_IMAGES, image_files, left_out, other_files

    files = []
    for path in paths:
        _note(left_out(other_files(path), NOT_IMAGES) if path.is_dir() else "")
        if not (found := image_files(path) if path.is_dir() else [path]):
            raise VedetteError(f"{path} holds no images")
        files += found
    return files


def _say(text: str, record: object = None) -> None:
    print(printable(text) if record is None else json.dumps(record))


def _note(*texts: str) -> None:
    for text in filter(None, texts):
        print(f"note: {printable(text)}", file=sys.stderr)


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int, int | None], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
