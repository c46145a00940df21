"""The figures in docs/face_results.md. Each verb takes a data set's folder, as published."""

import re
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer

from hfr_node.detection.detector import Detector
from hfr_node.detection.frames import Frame
from hfr_node.detection.upright import is_upright
from hfr_node.detection.yunet import overlap
from hfr_node.embedding.backbone import Backbone, Embedder
from hfr_node.embedding.calibration import Calibration
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.enrolment import enrol
from hfr_node.identity.gallery import Gallery
from hfr_node.identity.recogniser import Recogniser
from hfr_node.imaging.alignment import placement
from hfr_node.imaging.photographs import image_files, read_image
from vedette_core.names import natural_order
from vedette_tools.face_report import write_report
from vedette_training.faces.data.dataset import load_dataset
from vedette_training.faces.data.landmarks import read_landmarks
from vedette_training.faces.evaluate import evaluate
from vedette_training.faces.recipes import Recipe, RecipeName
from vedette_training.faces.train import train

app = typer.Typer(add_completion=False)
cv2.setNumThreads(1)


def load_cuhk(folder):
    """From `Training photo`, `Testing sketch` and so on."""
    with tempfile.TemporaryDirectory() as scratch:
        for path in image_files(folder):
            split, kind = path.parent.name.lower().split()
            person = re.sub(r"^([fm])2", r"\1", path.stem.lower().removesuffix("-sz1"))
            modality = "visible" if kind == "photo" else "sketch"
            place = Path(scratch, split.removesuffix("ing"), person)
            place.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, place / f"{modality}{path.suffix}")
        return load_dataset(Path(scratch), "sketch")


def show(results):
    for name, result in results.items():
        print(f"  {name}:", *(f"{key} {figure};" for key, figure in result.figures.items()))


@app.command()
def sketches(folder: Path, recipe: RecipeName = "default", seeds: int = 3, out: Path | None = None):
    """CUHK: train on the 88 training people, and test on the other 100."""
    data = load_cuhk(folder)
    for seed in range(seeds):
        model, began = FaceModel(), time.process_time()
        train(model, data, Recipe(recipe), seed=seed)
        print(f"seed {seed}: trained in {time.process_time() - began:.0f} processor seconds")
        evaluation = evaluate(model, data)
        show(evaluation.methods if seed == 0 else {"CAIM": evaluation.methods["CAIM"]})
        if out:
            write_report(evaluation, out)


@app.command()
def ablations(folder: Path):
    """CUHK: the number of blocks, and unconditional AIM and IN."""
    show(evaluate(FaceModel(), load_cuhk(folder), ablate=Recipe()).ablations)


@app.command()
def calibration(folder: Path):
    """CUHK's photographs: how alike different people are to SFace in visible light."""
    faces = load_cuhk(folder).visible
    embeddings = Embedder(Backbone().graph()).embed_all(faces.faces)
    fitted = Calibration.fit(embeddings @ embeddings.T, faces.people, faces.people)
    print(fitted, {size: round(fitted.threshold(0.01, size), 3) for size in 10 ** np.arange(1, 6)})


@app.command()
def orl(folder: Path):
    """Each third of the people are strangers in turn. The rest enrol their first photograph."""
    people = sorted(
        (p for p in folder.iterdir() if p.is_dir()), key=lambda p: natural_order(p.name)
    )
    for third in range(3):
        strangers = people[third::3]
        with tempfile.TemporaryDirectory() as scratch:
            gallery = Gallery(Path(scratch, "gallery.db"))
            for person in set(people) - set(strangers):
                enrol(person.name, [person / "1.pgm"], gallery, FaceModel())
            recogniser = Recogniser(FaceModel(), gallery, ["visible"])
        named, wrong, tried, stranger_scores = 0, 0, 0, []
        for path in image_files(folder):
            is_stranger = path.parent in strangers
            if path.stem == "1" and not is_stranger:
                continue
            faces = recogniser.identify(Frame.of(read_image(path), "visible"))
            names = [face.verdict.name for face in faces if face.verdict.name]
            tried += not is_stranger
            named += path.parent.name in names
            wrong += any(name != path.parent.name for name in names)
            stranger_scores += [face.verdict.similarity or 0 for face in faces if is_stranger]
        print(
            f"{len(recogniser.entries)} enrolled: {named} of {tried} named, {wrong} named wrongly; "
            f"{len(stranger_scores)} strangers' faces reach {max(stranger_scores):.3f}, "
            f"threshold {recogniser.threshold('visible'):.3f}"
        )


@app.command()
def roll(folder: Path):
    """How many of ORL's photographs pass as upright when they are turned."""
    detector, images = Detector(), [read_image(path) for path in image_files(folder)]
    for degrees in (0, 20, 40, 90, 180):
        rolls = []
        for image in images:
            matrix = placement(np.array(image.shape[1::-1]) / 2, 1.5, -degrees, 112)
            frame = Frame.of(cv2.warpAffine(image, matrix, (224, 224), borderValue=50), "visible")
            rolls += [detector.roll(frame, face) for face in detector.detect(frame)[:1]]
        print(f"{degrees} degrees: {len(rolls)} found, {sum(map(is_upright, rolls))} pass")


@app.command()
def drivers(folder: Path, people: str = "3", every: int = 5):
    """Thermal detection on the driver frames. Settings were chosen on `--people 12`."""
    detector, random = Detector(), np.random.default_rng(0)
    labels = sorted(folder.glob(f"[{people}]_*/*/labels/*.txt"))[::every]
    layouts = {
        "as recorded": None,
        "anywhere in the frame": (1, 320, 240),
        "anywhere in 640x480": (1, 640, 480),
        "a third of the size, anywhere": (1 / 3, 320, 240),
    }
    for name, layout in layouts.items():
        found = false = 0
        for label in labels:
            path = label.parents[2] / "Jpg" / f"{label.stem}.jpg"
            image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            box = np.array(label.read_text().split()[1:5], float) * np.tile(image.shape[::-1], 2)
            box[:2] -= box[2:] / 2
            if layout:
                scale, *size = layout
                box *= scale
                shift = random.uniform(0, size - box[2:]) - box[:2]
                box[:2] += shift
                matrix = np.column_stack([np.eye(2) * scale, shift])
                image = cv2.warpAffine(image, matrix, size, borderValue=np.median(image[:30]))
            hits = [overlap(f.box, box) >= 0.4 for f in detector.detect(Frame.of(image, "thermal"))]
            found += any(hits)
            false += len(hits) - any(hits)
        print(f"{name}: {found} of {len(labels)} ({found / len(labels):.1%}), {false} false boxes")


@app.command()
def pairs(folder: Path):
    """Real registered pairs: thermal detection against the visible face, and naming unadapted."""
    detector, given = Detector(), read_landmarks(folder / "landmarks.csv")
    files, errors, false = sorted(folder.glob("*/thermal*.png")), [], 0
    for path in files:
        partner = path.with_name(path.name.replace("thermal", "visible"))
        truth = detector.detect(Frame.of(read_image(partner), "visible"))[0]
        faces = detector.detect(Frame.of(read_image(path), "thermal", "iron"))
        hits = [face for face in faces if overlap(face.box, truth.box) >= 0.4][:1]
        false += len(faces) - len(hits)
        for face in hits:
            distances = np.linalg.norm(face.landmarks - given[path.absolute()], axis=1)
            errors.append(distances.mean() / truth.size)
    print(
        f"{len(errors)} of {len(files)} found, {false} false boxes, "
        f"median landmark error {np.median(errors):.2f} of the face's size"
    )
    data = load_dataset(folder, "thermal", "iron")
    everyone = replace(data, splits=dict.fromkeys(data.splits, "test"), splits_given=True)
    show(evaluate(FaceModel(), everyone).methods)


if __name__ == "__main__":
    app()
