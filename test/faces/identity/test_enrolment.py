import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from hfr_node.embedding.model import FaceModel
from hfr_node.identity.enrolment import enrol
from hfr_node.identity.gallery import Gallery
from hfr_node.imaging.photographs import read_image
from support.face_scenes import head, scene, write_camera_bag
from support.faces import needs_models, orl, save, write_dataset
from vedette_core.errors import VedetteError
from vedette_tools.demo.portrait import portrait, portrait_path
from vedette_training.faces.data.dataset import load_dataset

pytestmark = needs_models


@pytest.fixture
def enrolled(tmp_path, data_dir):
    """Enrols ORL's (person, photograph) pairs, and says which were taken."""

    def run(*shots):
        paths = [save(tmp_path / f"{p}_{n}.png", orl(data_dir)[f"s{p}"][n]) for p, n in shots]
        outcomes = enrol("Ada", paths, Gallery(tmp_path / "gallery.db"), FaceModel())
        return [not outcome.reason for outcome in outcomes]

    return run


def test_new_photographs_do_not_vouch_for_each_other(enrolled, tmp_path):
    assert enrolled((1, 0)) == [True]
    assert enrolled((3, 0), (3, 1), (3, 2), (1, 2)) == [False, False, False, True]
    assert Gallery(tmp_path / "gallery.db").people() == {"Ada": 2}


@pytest.mark.parametrize(("people", "each"), [(2, 1), (2, 3), (4, 1), (4, 2)])
def test_several_people_do_not_enrol_as_one(enrolled, tmp_path, people, each):
    assert not any(enrolled(*((p + 1, n) for p in range(people) for n in range(each))))
    assert not (tmp_path / "gallery.db").exists()


def test_a_new_name_goes_to_the_majority(enrolled):
    assert enrolled((2, 0), (2, 1), (1, 0), (1, 1), (1, 2)) == [False, False, True, True, True]


@pytest.mark.parametrize("name", ["cut.png", "cut.webp", "cut.tiff", "palette.png"])
def test_what_is_transparent_is_not_seen(tmp_path, name):
    pixels = np.zeros((8, 16, 4), np.uint8)
    pixels[:, :8], pixels[:, 8:] = (200, 100, 50, 255), (255, 255, 255, 0)
    image = Image.fromarray(pixels)
    (image.quantize() if "palette" in name else image).save(tmp_path / name, lossless=True)
    seen = read_image(tmp_path / name)
    assert (seen[:, :8] == (50, 100, 200)).all() and (seen[:, 8:] == 128).all()


def test_a_cut_out_is_turned_by_its_exif_tag(tmp_path):
    image = Image.new("RGBA", (16, 8))
    image.putpixel((0, 0), (255, 255, 255, 255))
    exif = image.getexif()
    exif[0x0112] = 6
    image.save(tmp_path / "cut.png", exif=exif)
    assert np.argwhere(read_image(tmp_path / "cut.png")[..., 0] == 255).tolist() == [[0, 7]]


@pytest.mark.parametrize("side", [8193, 10_000, 60_000])
def test_a_huge_photograph_is_refused_by_its_header(tmp_path, side):
    content = bytearray(cv2.imencode(".png", np.zeros((4, 4), np.uint8))[1])
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    (tmp_path / "huge.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    for path in tmp_path.iterdir():
        with pytest.raises(VedetteError, match="more than 67,108,864 pixels"):
            read_image(path)


def test_every_file_in_a_folder_is_read_or_mentioned(vedette, tmp_path):
    folder = tmp_path / "photos"
    save(folder / "a.jpg", portrait()).rename(folder / "a.jfif")
    for name in ("b.avif", "c.heic"):
        (folder / name).write_bytes(b"not an image")
    done = vedette("faces", "enrol", "Grace", folder, "--gallery", tmp_path / "gallery.db")
    assert "a.jfif: enrolled" in done.out and "b.avif: rejected" in done.out
    assert "c.heic" in done.err


def test_a_data_set_names_what_it_leaves_out(tmp_path, data_dir):
    people = dict(list(orl(data_dir).items())[:2])
    write_dataset(tmp_path, people, shots=1)
    save(tmp_path / "s1" / "stray.png", head())
    save(tmp_path / "s1/visible/two.png", scene([(head(), 20, 40, 1.3), (head(), 170, 40, 1.3)]))
    (tmp_path / "s1" / "visible" / "phone.heic").touch()
    data = load_dataset(tmp_path, "thermal")
    names = [note.rsplit("/", 1)[1] for note in data.notes]
    assert len(data.visible) == 2 and names == ["two.png", "phone.heic", "stray.png"]


def test_a_mistyped_gallery_is_an_error(vedette, tmp_path):
    bag, out = write_camera_bag(tmp_path / "bag", [scene([])]), tmp_path / "out.jsonl"
    (rig := tmp_path / "rig.yaml").write_text("faces: {cameras: {day: {topic: day/image_raw}}}")
    for command in [
        ("faces", "identify", portrait_path()),
        ("faces", "list"),
        ("replay", rig, bag, "--out", out),
    ]:
        done = vedette(*command, "--gallery", tmp_path / "galery.db")
        assert done.code == 1 and "there is no gallery" in done.err
    assert not out.exists()


@pytest.mark.parametrize("content", [b"x", b"my notes\n"])
def test_enrol_leaves_another_file_alone(vedette, tmp_path, content):
    (path := tmp_path / "notes.txt").write_bytes(content)
    assert vedette("faces", "enrol", "Grace", portrait_path(), "--gallery", path).code == 1
    assert path.read_bytes() == content
