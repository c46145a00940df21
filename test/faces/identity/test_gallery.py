import resource
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from hfr_node.embedding.backbone import unit
from hfr_node.identity.gallery import Gallery
from support.face_scenes import FIXTURES
from vedette_core.errors import VedetteError


def vectors(count, seed=0):
    return unit(np.random.default_rng(seed).standard_normal((count, 128), np.float32))


@pytest.fixture
def gallery(tmp_path):
    made = Gallery(tmp_path / "odd #name?" / "gallery.db")
    made.add("Ada", vectors(2), "net")
    return made


def test_a_missing_file_is_empty_and_stays_missing(tmp_path):
    gallery = Gallery(tmp_path / "none.db")
    assert gallery.people() == {} and len(gallery.entries("net")) == 0
    with pytest.raises(VedetteError, match="'Ada' is not in"):
        gallery.remove("Ada")
    assert list(tmp_path.iterdir()) == []


def test_the_file_is_private(gallery, tmp_path):
    (made_by_hand := tmp_path / "touched.db").touch(0o644)
    assert Gallery(made_by_hand).people() == {}
    Gallery(made_by_hand).add("Ada", vectors(1), "net")
    assert {stat.S_IMODE(p.stat().st_mode) for p in (gallery.path, made_by_hand)} == {0o600}


def test_nearest_and_no_repeats(gallery):
    name = "Zoë O'Neil\"; DROP TABLE faces --"
    gallery.add(name, vectors(3, 1), "net")
    gallery.add(name, vectors(3, 1), "net")
    assert gallery.people() == {"Ada": 2, name: 3}
    entries = gallery.entries("net")
    row, similarity = entries.nearest(vectors(3, 1)[2])
    assert entries.names[row] == name and similarity == pytest.approx(1)


def test_renaming_never_merges_people(gallery):
    gallery.add("Bo", vectors(1, 1), "net")
    for taken in ("Bo", "bo"):
        with pytest.raises(VedetteError, match="'Bo' is already in"):
            gallery.rename("Ada", taken)
    with pytest.raises(VedetteError, match="did you mean 'Ada'"):
        gallery.rename("Adaa", "Cy")
    gallery.rename("Ada", "ADA")
    assert gallery.people() == {"ADA": 2, "Bo": 1}


@pytest.mark.parametrize("name", ["", "  ", "x" * 101, "a\x1b[2Jb", "a\nb", "\udcff"])
def test_bad_names(gallery, name):
    with pytest.raises(VedetteError, match="name"):
        gallery.add(name, vectors(1), "net")


def test_remove_leaves_no_trace_under_any_name(gallery):
    secret = vectors(40, 1)
    for number, embedding in enumerate(secret):
        gallery.add("Mallory Secret", [embedding], "net")
        gallery.add(f"Other {number}", vectors(1, 100 + number), "net")
    gallery.rename("Mallory Secret", "Renamed to something a good deal longer")
    gallery.remove("Renamed to something a good deal longer")
    left = b"".join(path.read_bytes() for path in gallery.path.parent.iterdir())
    assert b"Mallory" not in left and b"Renamed" not in left
    assert not any(embedding.tobytes()[200:232] in left for embedding in secret)
    assert len(gallery.entries("net")) == 42


def test_another_backbone_is_refused(gallery):
    for use in (lambda: gallery.entries("other"), lambda: gallery.add("Bo", vectors(1), "other")):
        with pytest.raises(VedetteError, match=r"gallery\.db was made with another backbone"):
            use()


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda path: path.write_text("name,face\n" * 50), "is not a gallery"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: execute(path, "UPDATE faces SET embedding = zeroblob(512)"), "damaged"),
        (lambda path: execute(path, "UPDATE faces SET embedding = x'01'"), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "format 2.*upgrade"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "another program's"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_left_alone(gallery, harm, said):
    harm(gallery.path)
    before = gallery.path.read_bytes()
    with pytest.raises(VedetteError, match=rf"gallery\.db.*{said}"):
        gallery.entries("net")
    assert gallery.path.read_bytes() == before


def test_the_first_format_still_opens(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    shutil.copy(FIXTURES / "gallery_format_1.db", gallery.path)
    entries = gallery.entries("fb143eea07838aa5-bytes")
    assert entries.names == ["Ada", "Zoë"]
    assert np.array_equal(entries.embeddings, np.eye(2, 128))


def large_write(path):
    code = f"""
import numpy as np, pathlib
from hfr_node.identity.gallery import Gallery
rows = np.random.default_rng(0).standard_normal((60_000, 128))
Gallery(pathlib.Path({str(path)!r})).add("Bo", rows / np.linalg.norm(rows, axis=1)[:, None], "net")
"""
    return [sys.executable, "-c", code]


def test_a_kill_in_mid_write_leaves_the_old_gallery(gallery):
    with subprocess.Popen(large_write(gallery.path)) as writer:
        while gallery.path.stat().st_size < 1_000_000 and writer.poll() is None:
            time.sleep(0.001)
        writer.kill()
    assert writer.returncode == -signal.SIGKILL
    assert gallery.people() in ({"Ada": 2}, {"Ada": 2, "Bo": 60_000})
    assert np.array_equal(gallery.entries("net").embeddings[:2], vectors(2))


def test_a_full_disk_leaves_the_old_gallery(gallery):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    ended = subprocess.run(large_write(gallery.path), preexec_fn=limit, capture_output=True)
    assert b"is unchanged" in ended.stderr
    assert gallery.people() == {"Ada": 2}
