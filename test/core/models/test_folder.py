import json
from pathlib import Path

import numpy as np
import pytest

from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.models.folder import read_model_folder, write_model_folder


def write(folder, graph=b"one", **keys):
    contents = {"details": {"a": 1}, "files": {"g.onnx": graph}, "arrays": {"x": np.arange(3)}}
    return write_model_folder(folder, **({"kind": "fusion", "format": 1} | keys), **contents)


def read(folder):
    return read_model_folder(folder, kind="fusion", newest_format=1)


def test_a_model_reads_back_under_an_id_of_its_content(tmp_path):
    first = write(tmp_path / "a")
    model = read(tmp_path / "a")
    assert (model.id, model.details, model.files) == (first, {"a": 1}, {"g.onnx": b"one"})
    assert model.arrays["x"].tolist() == [0, 1, 2]
    assert write(tmp_path / "b") == first != write(tmp_path / "c", b"two")


def test_replacing_a_model_removes_its_old_files_and_keeps_the_users(tmp_path):
    write(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    write(tmp_path, b"two")
    assert read(tmp_path).files == {"g.onnx": b"two"}
    assert len(list(tmp_path.glob("g.*"))) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("renames", range(3))
def test_stopping_at_any_step_leaves_the_old_model_whole(tmp_path, monkeypatch, renames):
    old, rename, allowed = write(tmp_path / "m"), Path.replace, iter(range(renames))

    def rename_until_full(path, target):
        if next(allowed, None) is None:
            raise OSError("No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", rename_until_full)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path / "m", b"two")
    assert read(tmp_path / "m").id == old


def edit_manifest(**keys):
    def edit(folder):
        path = folder / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | keys))

    return edit


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: next(folder.glob("g.*")).write_bytes(b"on"), r"g\.\w+\.onnx is damaged"),
        (lambda folder: next(folder.glob("arrays.*")).unlink(), r"arrays\.\w+\.npz is missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: (folder / "manifest.json").unlink(), "has no manifest.json"),
        (edit_manifest(format=2), "format 2.*upgrade Vedette"),
        (edit_manifest(kind="face"), "holds a face model"),
        (edit_manifest(details={"a": 2}), "was changed after training"),
        (edit_manifest(files={"../secret": "0"}), "is damaged"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(tmp_path, damage, words):
    write(tmp_path)
    damage(tmp_path)
    with pytest.raises(VedetteError, match=words):
        read(tmp_path)


def test_another_programs_manifest_is_never_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(VedetteError, match="give another folder"):
        write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["manifest.json"]


def test_output_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(RuntimeError), atomic_path(tmp_path / "out.txt") as draft:
        draft.write_text("half")
        raise RuntimeError
    assert not list(tmp_path.iterdir())
