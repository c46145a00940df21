"""A camera alone on Halmstad's last clips: python benchmarks/rigs/cameras.py DATA BAGS WORK

DATA is the published `Data` folder, and BAGS holds halmstad_thermal/ and halmstad_visible/. The
boxes serve only to erase the target, and `pip install mcos-decoder` reads them.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import data_sets
import numpy as np
from mcos_decoder import load_groundtruth
from sklearn.metrics import balanced_accuracy_score

import vedette
from vedette_core.bags import Bag
from vedette_core.messages.images import decode_image

PREFIXES = {"thermal": "Video_IR/IR", "visible": "Video_V/V"}
FAULTY_FRAMES = 60
_RANDOM = np.random.default_rng(0)


def _erased(frame, box):
    """The box and a margin, painted over from their border."""
    if box is None:
        return frame
    x, y, width, height = np.rint(box).astype(int)
    mask = cv2.rectangle(
        np.zeros(frame.shape[:2], np.uint8), (x - 5, y - 5), (x + width + 4, y + height + 4), 1, -1
    )
    near = np.s_[max(y - 12, 0) : y + height + 12, max(x - 12, 0) : x + width + 12]
    frame = frame.copy()
    if mask[near].any():
        frame[near] = cv2.inpaint(frame[near], mask[near], 3, cv2.INPAINT_TELEA)
    return frame


def _grainy(frame, gain, deviation, level=0):
    noise = _RANDOM.standard_normal(frame.shape[:2], np.float32) * deviation + level
    noise = noise if frame.ndim == 2 else noise[..., None]
    return (frame * np.float32(gain) + noise).round().clip(0, 255).astype(np.uint8)


CHANGES = {
    "dusk": lambda frames, at: _grainy(frames[at], 0.2, 1),
    "covered": lambda frames, at: _grainy(frames[at], 0, 2, level=15),
    "blurred": lambda frames, at: cv2.GaussianBlur(frames[at], (0, 0), frames[at].shape[1] / 100),
    "frozen": lambda frames, at: frames[0],
}


def _decisions(model, name, stamps, frames):
    feed = vedette.Feed(model, unit="ns")
    for stamp, frame in zip(stamps, frames, strict=False):
        feed.push(name, stamp, frame)
    first, last = stamps[0] + model.rig.window_ns(name), stamps[len(frames) - 1]
    return [one for one in feed.finish() if first <= one.stamp_ns <= last]


def measure(name: str, data: data_sets.DataSet, published: Path) -> None:
    model, results = data.model(), defaultdict(list)
    for path, (row,) in data.scored.items():
        with Bag(path) as bag:
            messages = list(bag.messages())
        stamps = [stamp for _, stamp, _ in messages]
        frames = [decode_image(message) for _, _, message in messages]
        clip = published / f"{PREFIXES[name]}_{path.parent.name}_{path.name}"
        boxes = dict(enumerate(load_groundtruth(f"{clip}_LABELS.mat")))
        rate = cv2.VideoCapture(f"{clip}.mp4").get(cv2.CAP_PROP_FPS)
        own = [boxes.get(round((stamp - stamps[0]) * rate / 1e9)) for stamp in stamps]
        versions = {"as recorded": frames, "target erased": list(map(_erased, frames, own))}
        for kind, change in CHANGES.items():
            versions[kind] = [change(frames, at) for at in range(min(FAULTY_FRAMES, len(frames)))]
        for kind, version in versions.items():
            for one in _decisions(model, name, stamps, version):
                likeliest = max(one.probabilities, key=one.probabilities.get)
                flagged = one.sensors[name].state != "ok"
                results[kind].append((row.label, likeliest, one.label is None, flagged))
    print(f"{name:14} balanced accuracy  unknown  flagged")
    for kind, rows in results.items():
        truth, likeliest, unknown, flagged = zip(*rows, strict=True)
        accuracy = balanced_accuracy_score(truth, likeliest)
        print(f"{kind:14} {accuracy:17.1%} {np.mean(unknown):8.1%} {np.mean(flagged):8.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("data", "bags", "work"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--cameras", nargs="+", choices=PREFIXES, default=PREFIXES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.cameras:
        rig = f"halmstad_{name}"
        folder = options.work / rig / f"test_seed{options.seed}"
        data = data_sets.load(rig, options.bags / rig, None, folder, options.seed)
        measure(name, data, options.data)


if __name__ == "__main__":
    main()
