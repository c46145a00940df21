import struct

import cv2
import numpy as np
import pytest

from vedette_core.bags import message_type, new_message
from vedette_core.config.rig import COMPRESSED_IMAGE, IMAGE
from vedette_core.errors import MessageError
from vedette_core.messages.images import check_declared_size, decode_image, read_grey, with_picture

BGR = (40, 120, 200)
BAYER = ("rggb", "bggr", "gbrg", "grbg")
LAYOUTS = {
    **{
        f"{name}{8 * size}": (f"u{size}", len(name))
        for name in ("rgb", "bgr", "rgba", "bgra")
        for size in (1, 2)
    },
    **{f"bayer_{name}{8 * size}": (f"u{size}", 1) for name in BAYER for size in (1, 2)},
    "mono8": ("u1", 1),
    "mono16": ("u2", 1),
    "16UC1": ("u2", 1),
    "16SC1": ("i2", 1),
    "32FC1": ("f4", 1),
    "64FC1": ("f8", 1),
    "8UC3": ("u1", 3),
    "yuv422": ("u1", 2),
}


def image(encoding, pixels, padding=0, big_endian=False, height=None):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"), order="C")
    rows = np.pad(rows.view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    size = {"height": height or len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return new_message(IMAGE, encoding=encoding, is_bigendian=big_endian, data=rows, **size)


def noise(encoding):
    dtype, channels = LAYOUTS[encoding]
    top = 256 if dtype == "u1" else 30_000
    pixels = np.random.default_rng(0).integers(top, size=(6, 8, channels)).astype(dtype)
    return pixels[:, :, 0] if channels == 1 else pixels


def compressed(format_name, data):
    return new_message(COMPRESSED_IMAGE, format=format_name, data=bytes(data))


@pytest.mark.parametrize("encoding", LAYOUTS)
def test_padding_and_byte_order_change_nothing(encoding):
    pixels = noise(encoding)
    plain = decode_image(image(encoding, pixels))
    assert (plain.shape[:2], plain.dtype) == ((6, 8), pixels.dtype)
    for padding, big_endian in [(8, False), (3, False), (0, True), (5, True)]:
        message = image(encoding, pixels, padding, big_endian)
        np.testing.assert_array_equal(decode_image(message), plain)
        np.testing.assert_array_equal(read_grey(message), read_grey(image(encoding, pixels)))


@pytest.mark.parametrize("name", ["rgb", "bgr", "rgba", "bgra", *BAYER])
def test_colours_land_in_bgr_order(name):
    values = np.array([dict(zip("bgra", (*BGR, 255), strict=True))[c] for c in name], np.uint8)
    if name in BAYER:
        message = image(f"bayer_{name}8", np.tile(values.reshape(2, 2), (3, 4)))
    else:
        message = image(f"{name}8", np.tile(values, (6, 8, 1)))
    assert (decode_image(message) == BGR).all()
    assert (read_grey(message) == round(0.114 * 40 + 0.587 * 120 + 0.299 * 200)).all()


@pytest.mark.parametrize(
    ("encoding", "order"),
    [
        ("yuv422", "uyvy"),
        ("uyvy", "uyvy"),
        ("yuv422_yuy2", "yuyv"),
        ("yuyv", "yuyv"),
        ("nv12", "uv"),
        ("nv21", "vu"),
    ],
)
def test_yuv_red_is_red(encoding, order):
    values = np.array([{"y": 81, "u": 90, "v": 240}[c] for c in order], np.uint8)
    if len(order) == 2:
        planes = np.vstack([np.full((4, 4), 81, np.uint8), np.tile(values, (2, 2))])
        message = image(encoding, planes, padding=2, height=4)
    else:
        message = image(encoding, np.tile(values, (4, 2)).reshape(4, 4, 2))
    np.testing.assert_allclose(decode_image(message), np.tile([0, 0, 255], (4, 4, 1)), atol=2)
    assert (read_grey(message) == 81).all()


@pytest.mark.parametrize("encoding", LAYOUTS)
def test_results_equal_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    message = image(encoding, noise(encoding))
    ours = decode_image(message)
    message.data = message.data.tobytes()
    in_colour = ours.ndim == 3 and encoding.islower()
    wanted = f"bgr{8 * ours.itemsize}" if in_colour else "passthrough"
    np.testing.assert_array_equal(ours, bridge.imgmsg_to_cv2(message, wanted))


@pytest.mark.parametrize("encoding", ["mono8", "mono16", "bgr8"])
def test_png_keeps_every_bit(encoding):
    message = compressed("png", cv2.imencode(".png", noise(encoding))[1])
    np.testing.assert_array_equal(decode_image(message), noise(encoding))
    assert read_grey(message).shape == (6, 8)


def test_jpeg():
    data = cv2.imencode(".jpg", np.full((16, 16, 3), BGR, np.uint8))[1]
    decoded = decode_image(compressed("rgb8; jpeg compressed bgr8", data))
    np.testing.assert_allclose(decoded[8, 8], BGR, atol=2)


def test_compressed_depth():
    png = cv2.imencode(".png", np.array([[0, 4950]], np.uint16))[1].tobytes()
    data = struct.pack("<iff", 0, 10_000, -50) + png
    assert read_grey(compressed("16UC1; compressedDepth png", data)).tolist() == [[0, 4950]]
    assert read_grey(compressed("32FC1; compressedDepth png", data)).tolist() == [[0, 2]]


def test_holes_in_depth_read_zero_but_an_image_of_holes_is_invalid():
    depth = np.array([[np.nan, 2, np.inf]], np.float32)
    assert read_grey(image("32FC1", depth)).tolist() == [[0, 2, 0]]
    with pytest.raises(MessageError, match="every pixel is NaN"):
        read_grey(image("32FC1", depth * np.nan))


@pytest.mark.parametrize("encoding", [*LAYOUTS, "jpeg"])
def test_grey_can_be_written_back(encoding):
    if encoding == "jpeg":
        message = compressed("jpeg", cv2.imencode(".jpg", noise("bgr8"))[1])
    else:
        message = image(encoding, noise(encoding), padding=3, big_endian=True)
    before = read_grey(message).copy()
    known = message_type(message.__msgtype__)
    changed = known.decode(known.encode(with_picture(message, before[::-1].astype(float))))
    np.testing.assert_array_equal(read_grey(changed), before[::-1])
    np.testing.assert_array_equal(read_grey(message), before)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"encoding": "yuv411"}, "'yuv411' is not supported"),
        ({"encoding": "h264"}, "'h264' is video"),
        ({"height": 7}, "48 bytes in rows of 8 are not a 8x7 mono8"),
        ({"encoding": "rgb8"}, "not a 8x6 rgb8"),
        ({"width": 0}, "must have 1 to"),
        ({"width": 10_000, "height": 10_000}, "16,777,216 pixels"),
        ({"encoding": "yuv422", "width": 3}, "does not suit its encoding"),
    ],
)
def test_a_wrong_image_says_why(changes, problem):
    message = image("mono8", noise("mono8"))
    vars(message).update(changes)
    with pytest.raises(MessageError, match=problem):
        decode_image(message)


def test_a_wrong_compressed_image_says_why():
    png = bytearray(cv2.imencode(".png", noise("mono8"))[1])
    jpeg = bytearray(cv2.imencode(".jpg", noise("mono8"))[1])
    for data in (b"", b"not a picture", png[:40]):
        with pytest.raises(MessageError, match="cannot be decoded"):
            decode_image(compressed("png", data))
    struct.pack_into(">II", png, 16, 30_000, 30_000)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30_000, 30_000)
    for data in (png, jpeg):
        with pytest.raises(MessageError, match="30000x30000"):
            decode_image(compressed("png", data))


@pytest.mark.parametrize(
    ("encoding", "codec"),
    [(name, "tiff") for name in LAYOUTS if name not in ("yuv422", "64FC1", "16SC1")]
    + [(name, "png") for name in LAYOUTS if name.startswith(("bayer", "mono"))],
)
def test_pixels_compressed_as_they_are_read_as_the_raw_image_does(encoding, codec):
    raw = image(encoding, noise(encoding))
    data = cv2.imencode(f".{codec}", noise(encoding))[1]
    message = compressed(f"{encoding}; {codec} compressed ", data)
    np.testing.assert_array_equal(decode_image(message), decode_image(raw))
    np.testing.assert_allclose(read_grey(message), read_grey(raw), atol=1)


@pytest.mark.parametrize(
    ("name", "stored", "wanted"),
    [
        ("mono16; jpeg compressed mono8", 100, 25_600),
        ("rgb16; jpeg compressed bgr8", (100,) * 3, (25_600,) * 3),
        ("bayer_rggb8; jpeg compressed mono8", 100, 100),
        ("rgba8; png compressed bgr8", BGR, BGR),
    ],
)
def test_pixels_converted_before_compression_regain_only_their_depth(name, stored, wanted):
    pixels = np.full((16, 16, np.size(stored)), stored, np.uint8)
    message = compressed(name, cv2.imencode(f".{name.split()[1]}", pixels)[1])
    assert np.array_equal(decode_image(message)[8, 8], wanted)


@pytest.mark.parametrize("name", ["h264", "H.265", "bgr8; hevc_nvenc", "vp9", "av1"])
def test_video_is_named_as_video(name):
    with pytest.raises(MessageError, match=r"is video.*republish"):
        decode_image(compressed(name, b"\0\0\0\1\x67 a packet"))


@pytest.mark.parametrize(
    ("suffix", "channels", "options"),
    [
        *((suffix, 3, []) for suffix in (".png", ".jpg", ".tiff", ".bmp", ".webp")),
        *((".webp", channels, [cv2.IMWRITE_WEBP_QUALITY, 50]) for channels in (3, 4)),
    ],
)
def test_a_file_over_the_limit_is_refused_by_its_header(monkeypatch, suffix, channels, options):
    data = cv2.imencode(suffix, np.full((20, 30, channels), 9, np.uint8), options)[1].tobytes()
    check_declared_size(data)
    monkeypatch.setattr("vedette_core.messages.images.MAX_IMAGE_PIXELS", 599)
    with pytest.raises(MessageError, match="30x20"):
        check_declared_size(data)
