"""Faces against OpenCV's FaceDetectorYN and FaceRecognizerSF, each on one thread.

The people are ORL's if VEDETTE_DATA is set, and otherwise one portrait. Thermal is simulated.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "test"))

import cv2
import numpy as np
from harness import Row, interleaved, save

from hfr_node.detection.frames import Frame
from hfr_node.embedding.backbone import Backbone, unit
from hfr_node.embedding.model import FaceModel
from hfr_node.identity.enrolment import enrol
from hfr_node.identity.gallery import Gallery
from hfr_node.identity.recogniser import Recogniser
from hfr_node.networks.pretrained import YUNET
from hfr_node.streaming.stream import FaceStream
from support import face_scenes as scenes
from vedette_core.config.cameras import Camera
from vedette_core.config.rig import Rig
from vedette_training.faces.pairing.build import Source, build_pairs

VGA, FULL_HD = (640, 480), (1920, 1080)
FRAME_NS = 33_333_333
SPOTS = [(20, 20), (240, 30), (460, 20), (110, 260), (370, 270)]


class OpenCv:
    """As its own sample does it, with Vedette's detection score and OpenCV's match threshold."""

    def __init__(self, folder, people):
        (folder / "sface.onnx").write_bytes(Backbone().graph().to_bytes())
        self.detector = cv2.FaceDetectorYN.create(str(YUNET.path()), "", VGA, 0.7)
        self.embedder = cv2.FaceRecognizerSF.create(str(folder / "sface.onnx"), "")
        self.people = list(people)
        firsts = [scenes.scene([(photos[0], 90, 40, 1.4)]) for photos in people.values()]
        self.gallery = np.array([self.embeddings(image)[0] for image in firsts])

    def embeddings(self, image):
        if tuple(self.detector.getInputSize()) != image.shape[1::-1]:
            self.detector.setInputSize(image.shape[1::-1])
        faces = self.detector.detect(image)[1]
        crops = [self.embedder.alignCrop(image, face) for face in ([] if faces is None else faces)]
        return [unit(self.embedder.feature(crop)[0]) for crop in crops]

    def names(self, image):
        scores = [self.gallery @ embedding for embedding in self.embeddings(image)]
        return [self.people[row.argmax()] if row.max() >= 0.363 else None for row in scores]


def accuracy(truths, results):
    faces = sum(map(len, truths))
    pairs = list(zip(truths, results, strict=True))
    found = sum(min(len(truth), len(names)) for truth, names in pairs)
    named = sum(name in names for truth, names in pairs for name in truth)
    wrong = sum(bool(name) and name not in truth for truth, names in pairs for name in names)
    return f"found {found / faces:.1%}, named {named / faces:.1%}, {wrong} wrong"


def compare(work, truths, ours, theirs, note=""):
    """Each job gives the names in every frame, and its last run is the one that is scored."""
    results = {}
    times = interleaved(
        lambda: results.update(ours=ours()), lambda: results.update(theirs=theirs()), repeats=3
    )
    scored = f"{accuracy(truths, results['ours'])} (OpenCV: {accuracy(truths, results['theirs'])})"
    milliseconds = [1000 * seconds / len(truths) for seconds in times]
    return Row(work, "OpenCV", *milliseconds, "ms", scored + note)


def single_images(people, recogniser, opencv):
    probes = itertools.cycle([(name, people[name][n]) for n in range(1, 10) for name in people])
    for work, faces, scale, size, count in [
        ("a 640x480 image, 1 face", 1, 1.5, VGA, 50),
        ("a 640x480 image, 5 faces", 5, 1.5, VGA, 20),
        ("a 640x480 image, 5 faces of 35 pixels", 5, 0.42, VGA, 20),
        ("a 1920x1080 image, 5 faces", 5, 1.5, FULL_HD, 6),
    ]:
        casts = [list(itertools.islice(probes, faces)) for _ in range(count)]
        images = [
            scenes.scene(
                [(p, *spot, scale) for (_, p), spot in zip(cast, SPOTS, strict=False)], size
            )
            for cast in casts
        ]
        yield compare(
            work,
            [[name for name, _ in cast] for cast in casts],
            lambda images=images: [
                [face.verdict.name for face in recogniser.identify(Frame.of(image, "visible"))]
                for image in images
            ],
            lambda images=images: [opencv.names(image) for image in images],
        )


def walkers(people, count=120):
    """Four seconds in which someone new comes every 0.8 s, sways, and leaves after 1.6 s."""
    names = list(people)
    for index in range(count):
        present = [n for n in range(5) if 0 <= index - 24 * n - 1 < 48]
        placed = [
            (
                people[names[n % len(names)]][1 + n],
                SPOTS[n][0] + 18 * np.sin(index / 6),
                SPOTS[n][1] + 9 * np.cos(index / 5),
                1.4 + 0.1 * np.sin(index / 9),
            )
            for n in present
        ]
        yield [names[n % len(names)] for n in present], scenes.scene(placed, VGA, seed=index)


def streams(people, folder, opencv):
    truths, images = zip(*walkers(people), strict=True)
    times = [scenes.START_NS + index * FRAME_NS for index in range(len(images))]
    day = list(map(scenes.image_message, images, times))
    night = list(map(scenes.image_message, map(scenes.simulated_thermal, images), times))
    scenes.untrained_model().save(folder / "model")
    cameras = {"day": {"topic": "day"}, "night": {"topic": "night", "modality": "thermal"}}
    stream = FaceStream(Rig(faces={"cameras": cameras}), folder / "model", folder / "gallery.db")

    def play(**feeds):
        stream.reset()
        results = []
        for index, now in enumerate(times):
            for camera, messages in feeds.items():
                stream.push(camera, messages[index], now)
            results.append([face.verdict.name for face in stream.advance(now)[0].faces])
        return results

    named = play(day=day)
    first = {name: [name in truth for truth in truths].index(True) for name in set().union(*truths)}
    waits = [[name in names for names in named[at:]] + [True] for name, at in first.items()]
    yield compare(
        "a 640x480 stream, people coming and going",
        truths,
        lambda: play(day=day),
        lambda: [opencv.names(image) for image in images],
        f"; a new face is named by its frame {max(wait.index(True) for wait in waits) + 1}",
    )
    [both] = interleaved(lambda: play(day=day, night=night), repeats=3)
    yield Row(
        "visible and thermal 640x480 streams together",
        "one core at 30 Hz",
        1000 * both / len(times),
        FRAME_NS / 1e6,
        "ms",
    )


def gates():
    """Over several loads, because where the weights land in memory moves the time by a few %."""
    model, face = scenes.untrained_model(0.01), cv2.resize(scenes.head(), (112, 112))
    graph, loads = model.backbone.graph(), []
    for _ in range(4):
        embedders = [model.embedder(modality, graph) for modality in ("thermal", "visible")]
        jobs = [lambda e=embedder: e.embed_all([face] * 10) for embedder in embedders]
        loads.append(interleaved(*jobs, repeats=15))
    return Row("gate 1", "gate 0", *(100 * np.mean(loads, axis=0)).tolist(), "ms")


def large_gallery(folder):
    embeddings = unit(np.random.default_rng(0).standard_normal((100_000, 128), np.float32))
    gallery = Gallery(folder / "large.db")
    gallery.add("Everyone", embeddings, Backbone().id)
    recogniser = Recogniser(FaceModel(), gallery, ["visible"])
    probe, matrix = embeddings[7], recogniser.entries.embeddings
    times = interleaved(
        lambda: recogniser.judge("visible", probe), lambda: matrix @ probe, repeats=50
    )
    return Row("a gallery of 100,000", "one matrix product", *(1000 * t for t in times), "ms")


def growth(people, folder, photographs):
    """Ten times the input, against ten runs of the small one."""
    outputs = (folder / f"output_{number}" for number in itertools.count())
    jobs = [
        lambda n=n: enrol("Someone", photographs[:1] * n, Gallery(next(outputs)), FaceModel())
        for n in (50, 5)
    ]
    large, small = interleaved(*jobs, repeats=1)
    yield Row("enrol, 50 photographs", "10 times 5 photographs", large, 10 * small, "s")

    cameras = Camera(topic="day/image_raw"), Camera(topic="thermal/image_raw", modality="thermal")
    jobs = []
    for count in (40, 4):
        frames = scenes.visits(itertools.islice(itertools.cycle(people.values()), count))
        source = Source([scenes.write_camera_bag(next(outputs), frames)], *cameras)
        jobs.append(lambda source=source: build_pairs(source, next(outputs), FaceModel()))
    large, small = interleaved(*jobs, repeats=1)
    yield Row("pair, a bag of 100 s", "10 times a bag of 10 s", large, 10 * small, "s")


def main(folder):
    cv2.setNumThreads(1)
    data = os.environ.get("VEDETTE_DATA")
    people = scenes.read_orl(Path(data)) if data else {"Grace Hopper": [scenes.head()] * 10}
    gallery, photographs = Gallery(folder / "gallery.db"), []
    recogniser = Recogniser(FaceModel(), gallery, ["visible"])
    for name, photos in people.items():
        frame = Frame.of(scenes.scene([(photos[0], 90, 40, 1.4)]), "visible")
        face = frame.face(recogniser.detector.detect(frame)[0].landmarks)
        gallery.add(name, [recogniser.embed("visible", face)], Backbone().id)
        cv2.imwrite(str(folder / f"{name}.jpg"), frame.pixels)
        photographs.append(folder / f"{name}.jpg")
    recogniser.refresh()
    opencv = OpenCv(folder, people)
    rows = [*single_images(people, recogniser, opencv), *streams(people, folder, opencv)]
    save("faces", [*rows, gates(), large_gallery(folder), *growth(people, folder, photographs)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
