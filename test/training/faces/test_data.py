import shutil
from collections import Counter

import numpy as np
import pytest

from support.face_scenes import head
from support.faces import needs_models, save, write_dataset
from vedette_core.errors import VedetteError
from vedette_training.faces.data.dataset import load_dataset
from vedette_training.faces.data.landmarks import read_landmarks
from vedette_training.faces.data.layout import list_items, split_people

HEADER = "file,x1,y1,x2,y2,x3,y3,x4,y4,x5,y5\n"
POINTS = "30.5,40,70,40,50,60,35,80,65,80"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    "names",
    [
        ("Ada/visible/1.jpg", "Ada/Thermal/1.PNG"),
        ("visible/Ada/1.jpg", "thermal/Ada/1.png"),
        ("Ada/visible_1.jpg", "Ada/thermal_1.png"),
        ("test/Ada/visible/1.jpg", "test/Ada/thermal/1.png"),
    ],
)
def test_layouts(tmp_path, names):
    touch(tmp_path, *names, "overview.png", "Ada/thermal/._1.png", "Ada/sketch/1.png")
    items, _ = list_items(tmp_path, "thermal")
    found = sorted((item.person, item.modality, item.shot.strip()) for item in items)
    assert found == [("Ada", "thermal", "1"), ("Ada", "visible", "1")]


def test_a_person_cannot_be_in_two_splits(tmp_path):
    touch(tmp_path, "train/Ada/visible/1.jpg", "test/Ada/thermal/1.png")
    with pytest.raises(VedetteError, match="'Ada' is in both test and train"):
        list_items(tmp_path, "thermal")


@pytest.mark.parametrize(
    ("people", "expected"), [(7, (7, 0, 0)), (8, (3, 5, 0)), (12, (5, 5, 2)), (100, (64, 16, 20))]
)
def test_splits(people, expected):
    names = [f"p{number}" for number in range(people)]
    splits = split_people(names, {})
    counts = Counter(splits.values())
    assert (counts["train"], counts["validation"], counts["test"]) == expected
    assert split_people(names[::-1], {}) == splits


def test_landmarks_from_a_european_spreadsheet(tmp_path):
    touch(tmp_path, "a/1.png")
    text = "My faces\n" + HEADER.upper() + f"a\\1.png,{POINTS}\n\na/unmarked.png,,,,,,,,,,\n"
    text = text.replace(",", ";").replace("30.5", "30,5").replace("\n", "\r\n")
    (tmp_path / "landmarks.csv").write_bytes(text.encode("utf-8-sig"))
    [(path, points)] = read_landmarks(tmp_path / "landmarks.csv").items()
    assert path == tmp_path / "a" / "1.png" and points[0].tolist() == [30.5, 40]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (f"b.png,{POINTS}", "no image 'b.png'"),
        (f"a.png,{POINTS[:-3]}", "y5 is ''"),
        (f"a.png,{POINTS.replace('.', ',')}", "more cells than columns"),
        ("a.png,.3,.4,.7,.4,.5,.6,.35,.8,.65,.8", "not fractions"),
        ("a.png,70,40,30,40,50,60,65,80,35,80", "mirror order"),
    ],
)
def test_bad_landmarks_name_the_row(tmp_path, row, said):
    touch(tmp_path, "a.png")
    (tmp_path / "landmarks.csv").write_text(HEADER + row)
    with pytest.raises(VedetteError, match=f"row 2: .*{said}"):
        read_landmarks(tmp_path / "landmarks.csv")


@needs_models
def test_loading(tmp_path):
    write_dataset(tmp_path, {"a": [head()], "b": [head()[:, ::-1]], "c": [head() // 2]})
    save(tmp_path / "c" / "thermal" / "0.png", np.zeros((100, 100), np.uint8))
    data = load_dataset(tmp_path, "thermal")
    assert list(data.splits) == [0, 1] and "no face" in data.notes[0] and "'c'" in data.notes[1]
    (tmp_path / "landmarks.csv").write_text(f"{HEADER}c/thermal/0.png,{POINTS}\n")
    assert len(load_dataset(tmp_path, "thermal").target) == 3
    shutil.copytree(tmp_path / "a", tmp_path / "d")
    with pytest.raises(VedetteError, match="is a copy of"):
        load_dataset(tmp_path, "thermal")
