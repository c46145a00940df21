import numpy as np
import pytest

from vedette_core.bags import Bag, new_message
from vedette_core.config.rig import SAMPLE_BLOCK, Sensor
from vedette_core.errors import MessageError
from vedette_core.messages.samples import sample_reader, sample_writer

BYTES = "audio_common_msgs/msg/AudioData"
TYPED = "audio_common_msgs/msg/AudioStamped"
STEREO = np.array([[0, 0.5], [-0.5, -1]], np.float32)


def check(sensor, message):
    read = sample_reader(sensor)
    assert read(message).dtype == np.float32
    np.testing.assert_array_equal(read(message), STEREO)
    np.testing.assert_array_equal(read(sample_writer(sensor)(message, STEREO / 2)), STEREO / 2)
    np.testing.assert_array_equal(read(message), STEREO)


@pytest.mark.parametrize(
    ("sample_format", "data"),
    [
        ("U8", "80 c0 40 00"),
        ("S8", "00 40 c0 80"),
        ("S16LE", "0000 0040 00c0 0080"),
        ("S16BE", "0000 4000 c000 8000"),
        ("S24LE", "000000 000040 0000c0 000080"),
        ("S32LE", "00000000 00000040 000000c0 00000080"),
        ("F32LE", STEREO.astype("<f4").tobytes().hex()),
        ("F64LE", STEREO.astype("<f8").tobytes().hex()),
    ],
)
def test_bare_pcm_in_each_format(sample_format, data):
    keys = {"topic": "a", "rate": 16000, "channels": 2, "sample_format": sample_format}
    content = {"data": bytes.fromhex(data)}
    check(Sensor(type=BYTES, **keys), new_message(BYTES, **content))
    check(Sensor(type=f"{BYTES}Stamped", **keys), new_message(f"{BYTES}Stamped", audio=content))


@pytest.mark.parametrize(
    "data",
    [
        {"int16_data": STEREO * 2**15},
        {"int32_data": STEREO * 2**31},
        {"uint8_data": STEREO * 128 + 128},
        {"float32_data": STEREO},
    ],
)
def test_audio_that_describes_itself(data):
    audio = {"audio_data": data, "info": {"channels": 2, "rate": 48000}}
    check(Sensor(topic="a", type=TYPED, rate=48000), new_message(TYPED, audio=audio))


def test_a_sample_block():
    message = new_message(SAMPLE_BLOCK, rate=200.0, channels=2, data=STEREO)
    check(Sensor(topic="a", type=SAMPLE_BLOCK, rate=200), message)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ({"rate": 100.0, "channels": 1}, "rate is 100 Hz, but the rig says 200"),
        ({"rate": float("nan"), "channels": 1}, "rate is nan"),
        ({"rate": 200.0, "channels": 0}, "0 channels"),
        ({"rate": 200.0, "channels": 3}, "4 samples do not make 3 channels"),
    ],
)
def test_a_wrong_block_says_why(content, problem):
    read = sample_reader(Sensor(topic="a", type=SAMPLE_BLOCK, rate=200))
    with pytest.raises(MessageError, match=problem):
        read(new_message(SAMPLE_BLOCK, data=STEREO, **content))


@pytest.mark.parametrize(
    ("header", "length"), [("fffb9064", 417), ("fffb9264", 418), ("fff3c8c4", 576)]
)
@pytest.mark.parametrize("frames", [1, 4])
def test_mp3_is_refused_with_the_driver_setting(header, length, frames):
    data = bytes.fromhex(header).ljust(length, b"U") * frames
    with pytest.raises(MessageError, match="MP3; start audio_capture with format:=wave"):
        sample_reader(Sensor(topic="a", type=BYTES, rate=16000))(new_message(BYTES, data=data))


def test_pcm_that_starts_like_mp3_is_read():
    message = new_message(BYTES, data=bytes.fromhex("fffb9064").ljust(640, b"\1"))
    assert sample_reader(Sensor(topic="a", type=BYTES, rate=16000))(message).shape == (320, 1)


def test_real_applause(data_dir):
    read = sample_reader(Sensor(topic="audio", type=BYTES, rate=44100, channels=2))
    with Bag(data_dir / "bags/audio_ros1/applause.bag") as bag:
        sound = np.concatenate([read(message) for _, _, message in bag.messages()])
    assert len(sound) / 44100 == pytest.approx(16.03, abs=0.01)
    # With the wrong byte order or channel count, neighbouring samples would be unrelated.
    assert np.corrcoef(sound[1:, 0], sound[:-1, 0])[0, 1] > 0.8
