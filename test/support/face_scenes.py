"""Made-up camera frames and bags with real faces in them, for tests and benchmarks."""

import tarfile
from pathlib import Path

import cv2
import numpy as np

from hfr_node.embedding.backbone import Backbone
from hfr_node.embedding.caim import Block
from hfr_node.embedding.calibration import Calibration
from hfr_node.embedding.model import Branch, FaceModel
from hfr_node.networks.graphs import find_stages
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.settings_types import COMPRESSED_IMAGE, IMAGE
from vedette_tools.demo.portrait import portrait

FIXTURES = Path(__file__).parents[1] / "faces" / "fixtures"
START_NS = 1_700_000_000 * 10**9
# Where the simulated thermal camera sees a point of the visible image.
VIEW = np.array([[0.7, -0.03, 14.0], [0.03, 0.7, -6.0]])


def read_orl(data_dir):
    """Each person's ten BGR photographs."""
    with tarfile.open(data_dir / "faces" / "orl.tar.xz") as archive:
        files = {
            tuple(member.name.split("/")[-2:]): archive.extractfile(member).read()
            for member in archive
            if member.name.endswith(".pgm")
        }
    return {
        f"s{person}": [
            cv2.imdecode(np.frombuffer(files[f"s{person}", f"{n}.pgm"], "u1"), cv2.IMREAD_COLOR)
            for n in range(1, 11)
        ]
        for person in range(1, 26)
    }


def head():
    """The portrait, cut and sized like an ORL photograph."""
    return cv2.resize(portrait()[85:365, 150:380], (92, 112), interpolation=cv2.INTER_AREA)


def scene(placed, size=(320, 240), seed=0):
    """BGR, with each (picture, x, y, scale) on a wall, and a camera's noise."""
    frame = np.full((size[1], size[0], 3), 60, np.uint8)
    for picture, x, y, scale in placed:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        move = np.array([[1.0, 0, x], [0, 1, y]])
        cv2.warpAffine(picture, move, size, frame, borderMode=cv2.BORDER_TRANSPARENT)
    noise = np.random.default_rng(seed).integers(0, 4, (size[1], size[0], 1), np.uint8)
    return cv2.add(frame, np.repeat(noise, 3, axis=2))


def simulated_thermal(frame, view=None):
    """16-bit, with dark features warm. It exercises the code, and says nothing of real thermal."""
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if view is not None:
        size = (round(grey.shape[1] * 0.75), round(grey.shape[0] * 0.75))
        grey = cv2.warpAffine(grey, view, size, borderMode=cv2.BORDER_REPLICATE)
    return 30_000 - 4 * cv2.GaussianBlur(grey, (0, 0), 0.7).astype(np.uint16)


def image_fields(image):
    encoding = {"uint8": "mono8", "uint16": "mono16", "float32": "32FC1"}[image.dtype.name]
    return {
        "height": image.shape[0],
        "width": image.shape[1],
        "encoding": "bgr8" if image.ndim == 3 else encoding,
        "step": image[0].nbytes,
        "data": np.ascontiguousarray(image).view(np.uint8).ravel(),
    }


def image_message(image, stamp_ns=START_NS):
    return new_message(IMAGE, header=new_header(stamp_ns, "camera"), **image_fields(image))


def jpeg_message(image, stamp_ns=START_NS):
    data = cv2.imencode(".jpg", image)[1].ravel()
    return new_message(COMPRESSED_IMAGE, header=new_header(stamp_ns), format="jpeg", data=data)


def visits(people):
    """Frames in which each person in turn walks by, a photograph to a frame."""
    for number, photographs in enumerate(people):
        for index, photograph in enumerate(photographs):
            yield scene([(photograph, 40 + 14 * index, 40 + number % 5 * 6, 1.4)], seed=index)


def write_camera_bag(path, frames, *, period=0.25, thermal_clock_ns=0):
    """/day/image_raw, and a simulated /thermal/image_raw that lags by 10 ms and looks from VIEW."""
    with BagWriter(path) as bag:
        for index, frame in enumerate(frames):
            now = START_NS + round(index * period * 1e9)
            bag.write("/day/image_raw", IMAGE, now, image_message(frame, now))
            now += 10_000_000
            message = image_message(simulated_thermal(frame, VIEW), now + thermal_clock_ns)
            bag.write("/thermal/image_raw", IMAGE, now, message)
    return path


def untrained_model(scale=0.0):
    """A thermal adapter of the default shape with random weights, and a made-up calibration."""
    random, blocks, arrays = np.random.default_rng(0), [], {}
    for index, stage in enumerate(find_stages(Backbone().graph())[:4]):
        blocks.append(Block(tensor=stage.tensor, strides=(-(-stage.side // 4), 2)))
        head_shape = (stage.channels, 8)
        layers = {"first": (8, stage.channels, 3, 3), "second": (8, 8, 3, 3)}
        for name, shape in (layers | {"sigma": head_shape, "mu": head_shape}).items():
            arrays[f"{index}.{name}.weight"] = random.normal(0, scale, shape).astype(np.float32)
            arrays[f"{index}.{name}.bias"] = random.normal(0, scale, shape[0]).astype(np.float32)
    arrays["correction.weight"] = np.eye(128, dtype=np.float32)
    arrays["correction.bias"] = np.zeros(128, np.float32)
    branch = Branch(blocks=blocks, calibration=Calibration(mean=0.17, spread=0.11, people=50))
    return FaceModel(branches={"thermal": branch}, arrays={"thermal": arrays})
