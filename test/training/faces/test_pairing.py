import json
import re
import stat

import cv2
import numpy as np
import pytest

from hfr_node.detection.frames import Frame
from hfr_node.detection.yunet import Detection
from hfr_node.embedding.backbone import unit
from hfr_node.imaging.alignment import placement
from hfr_node.imaging.photographs import read_image
from hfr_node.streaming.registration import carry
from support import face_scenes as scenes
from support.faces import needs_models, orl, recogniser
from vedette_core.bags import Bag, BagWriter
from vedette_core.config.settings_types import IMAGE
from vedette_core.errors import VedetteError
from vedette_training.faces.data.dataset import load_dataset
from vedette_training.faces.pairing.moments import moments
from vedette_training.faces.pairing.people import group_people
from vedette_training.faces.pairing.register import Match, fit_registration, locate

MS = 1_000_000


def test_frames_pair_by_stamp_despite_lag_and_not_while_frozen(tmp_path):
    events = [(t, "/a", t, t // 30) for t in range(0, 900, 30)]
    events += [(t + 200, "/b", t, min(t, 400) if t < 800 else t) for t in range(0, 900, 100)]
    with BagWriter(tmp_path / "bag") as writer:
        for log, topic, stamp, shade in sorted(events):
            image = np.full((2, 2), shade, np.uint16)
            message = scenes.image_message(image, scenes.START_NS + stamp * MS)
            writer.write(topic, IMAGE, scenes.START_NS + log * MS, message)
    with Bag(tmp_path / "bag") as bag:
        found = moments(bag, ("/a", "/b"), max_gap_ns=15 * MS, every_ns=0)
        stamps = [tuple(m.header.stamp.nanosec // MS for m in pair) for pair in found]
    assert stamps == [(0, 0), (90, 100), (210, 200), (300, 300), (390, 400), (810, 800)]


def random_face(random):
    size, corner = random.uniform(50, 200), random.uniform(0, 400, 2)
    return Detection(np.append(corner, [size, size]), corner + size * random.random((5, 2)), 1)


def test_registration_finds_parallax_among_wrong_matches():
    random, matches = np.random.default_rng(0), []
    for moment in range(40):
        face = random_face(random)
        points = face.moved(scenes.VIEW).landmarks + np.array([0.2, 0]) * face.size
        matches.append(Match(moment, face, points + random.normal(0, 1, (5, 2))))
        matches.append(Match(moment, face, random_face(random).landmarks))
    fit = fit_registration(matches, "day")
    errors = [
        carry(m.face, fit.registration, (1, 1), (1, 1)).landmarks - m.points for m in matches[::2]
    ]
    assert fit.matches == 40 and np.abs(errors).mean() < 1.2
    for hopeless in (matches[1::2], []):
        with pytest.raises(VedetteError, match="cannot be registered"):
            fit_registration(hopeless, "day")


@needs_models
@pytest.mark.parametrize("person", ["p01", "p02"])
def test_edges_line_up_real_thermal_and_visible_faces(data_dir, person):
    folder = data_dir / "faces" / "thermal_pairs" / person
    view = placement(np.array([230.0, 170]), 0.7, 3, np.array([150.0, 125]))
    visible = Frame.of(read_image(folder / "visible_1.png"), "visible")
    moved = cv2.warpAffine(read_image(folder / "thermal_1.png"), view, (320, 240))
    target = Frame.of(moved, "thermal", "iron")
    [face], [other] = (recogniser().detector.detect(frame) for frame in (visible, target))
    truth = face.moved(view)
    assert np.abs(locate(visible, face, target, other) - truth.landmarks).mean() < 0.04 * truth.size


def test_lookalikes_seen_together_stay_apart_and_doubtful_groups_go():
    random, axes = np.random.default_rng(0), np.eye(64)
    centres = [axes[0], axes[0], axes[1], 0.47 * axes[1] + 0.88 * axes[2], axes[3]]
    times = [range(6), range(6), range(10, 20), range(20, 24), range(30, 32)]
    rows = sorted((moment, person) for person, span in enumerate(times) for moment in span)
    moment, person = np.array(rows).T
    embeddings = unit(np.array(centres)[person] + random.normal(0, 0.01, (len(rows), 64)))
    groups = group_people(embeddings, moment, 0.5)
    assert [len(group) for group in groups] == [6, 6, 10]
    assert all(len(set(moment[group])) == len(group) for group in groups)


@needs_models
def test_pair_groups_people_and_carries_landmarks(tmp_path, data_dir, vedette):
    people = orl(data_dir)
    visits = [people["s1"][:5], people["s2"][:5], people["s3"][:5], people["s1"][5:]]
    bag = scenes.write_camera_bag(tmp_path / "bag", scenes.visits(visits), thermal_clock_ns=10**12)
    out = tmp_path / "pairs"
    done = vedette("faces", "pair", bag, "--out", out, "--synthetic")
    assert "of 3 people" in done.out and "log times" in done.err and "names nobody" in done.err
    registration = json.loads(re.search("registered_to: (.*)", done.out)[1])
    corner = [160, 120, 1]
    assert registration["matrix"] @ np.array(corner) == pytest.approx(scenes.VIEW @ corner, abs=3)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700 and (out / "overview.png").exists()

    data = load_dataset(out, "thermal")
    assert data.synthetic and np.bincount(data.visible.people).tolist() == [10, 5, 5]
    carried = data.target.rows(~data.target.second_view)
    for visible, target in zip(data.visible.faces, carried.faces, strict=True):
        assert (
            np.corrcoef(visible[20:100, 25:87].ravel(), target[20:100, 25:87].ravel())[0, 1] < -0.9
        )
    assert "not empty" in vedette("faces", "pair", bag, "--out", out).err


@needs_models
@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--thermal", "thermal/image"], "did you mean '/thermal/image_raw'"),
        (["--max-gap", "0.001"], "raise --max-gap"),
        ([], "no clear face"),
    ],
)
def test_pair_says_what_is_wrong(tmp_path, vedette, options, said):
    bag = scenes.write_camera_bag(tmp_path / "bag", (scenes.scene([], seed=n) for n in range(3)))
    done = vedette("faces", "pair", bag, "--out", tmp_path / "pairs", *options)
    assert done.code == 1 and said in done.err and not (tmp_path / "pairs").exists()
