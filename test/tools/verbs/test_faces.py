import json

import cv2
import numpy as np
import pytest
from PIL import Image

from hfr_node.embedding.model import FaceModel
from hfr_node.identity.enrolment import enrol
from hfr_node.identity.gallery import Gallery
from support import face_scenes as scenes
from support.faces import add_person, needs_models, orl, save, write_dataset
from vedette_core.bags import Bag
from vedette_tools.demo.portrait import portrait, portrait_path

pytestmark = needs_models


@pytest.fixture
def faces(vedette, tmp_path, monkeypatch):
    """The verb, with the default gallery in this test's folder."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    return lambda *arguments: vedette("faces", *arguments)


def lines(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_from_an_empty_gallery_and_back(faces):
    def identify():
        [line] = lines(faces("identify", portrait_path(), "--json"))
        return [(face["status"], face["name"]) for face in line["faces"]]

    assert identify() == [("stranger", None)]
    assert faces("enrol", "Grace", portrait_path()).code == 0
    assert faces("rename", "Grace", "[b]Höpper").code == 0
    assert identify() == [("known", "[b]Höpper")]
    assert faces("list").out == "[b]Höpper: 1 photograph\n"
    assert faces("remove", "[b]Höpper").code == 0
    assert faces("list", "--json").out == "" and identify() == [("stranger", None)]


def test_each_rejected_photograph_gets_its_reason(faces, tmp_path):
    image = portrait()
    photographs = {
        "no face": scenes.scene([]),
        "several faces": np.hstack([image, image]),
        "too small": cv2.resize(image, None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA),
        "blurred": cv2.GaussianBlur(image, (0, 0), 8),
    }
    paths = [save(tmp_path / f"{n}.png", photo) for n, photo in enumerate(photographs.values())]
    (text := tmp_path / "text.jpg").write_text("hello")
    done = faces("enrol", "Grace", *paths, text, tmp_path / "absent.jpg", "--json")
    reasons = [*photographs, "not a readable image", "No such file"]
    assert all(said in line["reason"] for said, line in zip(reasons, lines(done), strict=True))
    assert done.code == 1 and not Gallery().path.exists()


def test_a_phone_photograph_is_turned_upright(faces, tmp_path):
    sideways = Image.fromarray(portrait()[..., ::-1]).resize((3072, 3600)).rotate(90, expand=True)
    exif = sideways.getexif()
    exif[0x0112] = 6
    (tmp_path / "phone").mkdir()
    sideways.save(tmp_path / "phone" / "IMG_1.JPG", exif=exif)
    assert faces("enrol", "Grace", tmp_path / "phone").code == 0
    [line] = lines(faces("identify", portrait_path(), "--json"))
    assert line["faces"][0]["similarity"] > 0.9


def test_identify_goes_on_past_a_bad_file(faces, tmp_path):
    done = faces("identify", tmp_path / "absent.png", portrait_path(), "--json")
    assert done.code == 1 and [len(line["faces"]) for line in lines(done)] == [0, 1]


def test_someone_elses_photograph_is_not_enrolled(tmp_path, data_dir):
    people, gallery = orl(data_dir), Gallery(tmp_path / "gallery.db")
    photographs = [*people["s1"][:3], scenes.head()]
    paths = [save(tmp_path / f"{n}.png", photo) for n, photo in enumerate(photographs)]
    outcomes = enrol("Ada", paths, gallery, FaceModel())
    assert [bool(outcome.reason) for outcome in outcomes] == [False, False, False, True]
    assert "looks like Ada" in enrol("Bo", paths[:1], gallery, FaceModel())[0].warning


@pytest.mark.parametrize("enrolled", [17, 1])
def test_orl_with_strangers(faces, tmp_path, data_dir, enrolled):
    people = orl(data_dir)
    known = [name for number, name in enumerate(people) if number % 3 != 2][:enrolled]
    for name, photographs in people.items():
        if name in known:
            add_person(Gallery().path, name, photographs[0])
        for number in range(name in known, 10):
            save(tmp_path / "probes" / name / f"{number}.png", photographs[number])
    named = 0
    for line in lines(faces("identify", tmp_path / "probes", "--json")):
        names = {face["name"] for face in line["faces"]} - {None}
        assert names <= {line["image"].split("/")[-2]}
        named += len(names)
    assert named >= 0.95 * 9 * enrolled


def test_real_thermal_gets_boxes_and_no_names(faces, data_dir):
    folder = data_dir / "faces" / "thermal_pairs" / "p01"
    faces("enrol", "Ada", folder / "visible_1.png")
    done = faces("identify", folder / "thermal_1.png", "--modality", "thermal", "--json")
    [face] = lines(done)[0]["faces"]
    assert (face["status"], face["name"]) == ("uncalibrated", None) and "false colour" in done.err


def test_replay_of_a_rig_with_cameras_only(vedette, tmp_path):
    bag = scenes.write_camera_bag(tmp_path / "bag", scenes.visits([[scenes.head()] * 3]))
    (rig := tmp_path / "rig.yaml").write_text(
        "faces:\n  cameras:\n    day: {topic: day/image_raw}\n"
        "    night: {topic: thermal/image_raw, modality: thermal}\n    absent: {topic: nothing}\n"
    )
    gallery = add_person(tmp_path / "gallery.db", "Grace", scenes.head())
    for name in ("out.jsonl", "out.mcap"):
        done = vedette("replay", rig, bag, "--gallery", gallery, "--out", tmp_path / name)
        assert done.code == 0 and "no /nothing" in done.err and "no adapter" in done.err
    said = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    found = [(line["camera"], face["status"]) for line in said for face in line["faces"]]
    assert found == [("day", "known"), ("night", "uncalibrated")] * 3
    with Bag(tmp_path / "out.mcap") as written:
        assert [m.faces[0].name for _, _, m in written.messages(["/faces/day"])] == ["Grace"] * 3


@pytest.fixture
def pairs(tmp_path, data_dir):
    pytest.importorskip("torch")
    return write_dataset(tmp_path / "pairs", dict(list(orl(data_dir).items())[:12]), shots=1)


def test_synthetic_images_pre_train_and_never_calibrate(faces, pairs, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    done = faces("train", pairs, "--out", first, "--steps", 3, "--synthetic")
    assert "only synthetic" in done.out and FaceModel.load(first).calibration("thermal") is None
    done = faces("train", pairs, "--out", second, "--steps", 1, "--face-model", first)
    assert "calibrated on 5 people" in done.out and "too little data" in done.err
    before, after = (FaceModel.load(f).arrays["thermal"]["0.mu.bias"] for f in (first, second))
    assert np.corrcoef(before, after)[0, 1] > 0.9

    assert faces("train", pairs, "--out", second, "--modality", "visible").code == 0
    model = FaceModel.load(second)
    assert model.calibration("visible").people == 12 and model.calibration("thermal").people == 5


def test_evaluate_uses_only_unseen_people_and_runs_the_ablations(faces, pairs, tmp_path):
    model, out = tmp_path / "model", tmp_path / "report"
    faces("train", pairs, "--out", model, "--steps", 1)
    done = faces(
        "evaluate", pairs, "--face-model", model, "--out", out, "--ablations", "--steps", 1
    )
    report = json.loads((out / "report.json").read_text())
    assert report["people"] == 2 and list(report["methods"]) == [
        "no adapter",
        "mean-centring",
        "CAIM",
    ]
    assert {"1 block", "4 blocks, no correction", "unconditional AIM", "unconditional IN"} <= set(
        report["ablations"]
    )
    assert {path.name for path in out.iterdir()} == {
        "report.html",
        "report.json",
        "roc.png",
        "cmc.png",
    }

    (familiar := tmp_path / "familiar").mkdir()
    for number, person in enumerate(sorted(pairs.iterdir())[:3]):
        person.rename(familiar / f"renamed_{number}")
    done = faces("evaluate", familiar, "--face-model", model, "--out", out)
    assert done.code == 1 and "has not seen" in done.err


@pytest.mark.parametrize("name", ["report.json", "report.html", "roc.png", "cmc.png"])
def test_evaluate_replaces_no_other_file(faces, tmp_path, name):
    (theirs := tmp_path / name).write_text('{"format": 1}')
    done = faces("evaluate", tmp_path / "data", "--out", tmp_path)
    assert done.code == 1 and f"{name} already exists" in done.err
    assert theirs.read_text() == '{"format": 1}'


def test_evaluate_replaces_its_own_report(faces, tmp_path, data_dir):
    for count in (2, 3):
        data = write_dataset(tmp_path / "data", dict(list(orl(data_dir).items())[:count]), shots=1)
        assert faces("evaluate", data, "--out", tmp_path / "out").code == 0
        assert json.loads((tmp_path / "out" / "report.json").read_text())["people"] == count


@pytest.mark.parametrize("verb", ["train", "pair"])
def test_train_and_pair_replace_no_other_file(faces, tmp_path, verb):
    bag = scenes.write_camera_bag(tmp_path / "bag", [scenes.scene([])])
    (theirs := tmp_path / "manifest.json").write_text("{}")
    for out in (theirs, tmp_path):
        done = faces(verb, bag, "--out", out)
        assert done.code == 1 and f"{out}" in done.err and "folder" in done.err
    assert theirs.read_text() == "{}"
