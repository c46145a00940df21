"""Sounds and videos, alone and matched by class."""

import cv2
import numpy as np
import pytest
import soundfile

from vedette_core.bags import Bag
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.messages.audio import read_waveform
from vedette_core.messages.images import decode_image
from vedette_core.messages.samples import stamp_ns
from vedette_core.resources import CONFIG
from vedette_tools.importing import sound
from vedette_tools.importing.streams import RELATIVE_START_NS

MICROPHONE = "type: vedette_msgs/SampleBlock, rate: 16000"
CAMERA = "type: sensor_msgs/CompressedImage, rate: 15"


def write_sound(path, samples, rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate)


def write_video(path, colours, rate=30, codec="mp4v"):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, (64, 48))
    for colour in colours:
        writer.write(np.full((48, 64, 3), colour, np.uint8))
    writer.release()


def messages(path, topic="/probe"):
    with Bag(path) as bag:
        return [message for _, _, message in bag.messages([topic])]


@pytest.fixture
def run(vedette, tmp_path):
    def run(sensor, source=""):
        (tmp_path / "rig.yaml").write_text(f"sensors:\n  probe: {{topic: probe, {sensor}}}")
        (tmp_path / "import.yaml").write_text(
            f"rig: rig.yaml\nbag: '{{run}}'\nsensors:\n  probe: {{files: '{{run}}.*', {source}}}"
        )
        paths = tmp_path / "import.yaml", tmp_path / "in"
        return vedette("import", *paths, "--out", tmp_path / "out")

    return run


def heard(folder, bag="a"):
    sensor = load_rig(folder / "rig.yaml").sensors["probe"]
    return np.concatenate([read_waveform(sensor, one) for one in messages(folder / "out" / bag)])


def tone(hertz, rate):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


@pytest.mark.parametrize(
    ("suffix", "rate"), [("wav", 44_100), ("FLAC", 16_000), ("ogg", 48_000), ("wav", 8_000)]
)
def test_a_sound_keeps_its_pitch_level_and_channels(run, tmp_path, suffix, rate):
    stereo = np.stack([tone(440, rate) / 2, tone(1000, rate) / 4], 1)
    write_sound(tmp_path / f"in/a.{suffix}", stereo, rate)
    assert ("lacks every frequency above 4000 Hz" in run(MICROPHONE).err) == (rate == 8_000)
    expected = np.stack([tone(440, 16_000) / 2, tone(1000, 16_000) / 4], 1)
    assert np.abs(heard(tmp_path) - expected).mean() < 0.01


def test_what_the_rate_cannot_hold_is_not_folded_down(run, tmp_path):
    write_sound(tmp_path / "in/a.wav", 0.25 + tone(12_000, 44_100) / 2, 44_100)
    run(MICROPHONE, "scale: 2")
    assert heard(tmp_path)[20:-20] == pytest.approx(0.5, abs=0.01)


def test_files_with_unlike_channels_must_be_mixed(run, tmp_path):
    write_sound(tmp_path / "in/a.wav", np.tile([0.5, 0.0], (1600, 1)))
    write_sound(tmp_path / "in/b.wav", np.zeros(1600))
    assert "give the sensor 'probe' `channels: mix`" in run(MICROPHONE).err
    run(MICROPHONE, "channels: mix")
    assert heard(tmp_path).tolist() == [[0.25]] * 1600


def test_a_sound_over_the_limit_is_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "MAX_SAMPLES", 1000)
    write_sound(tmp_path / "in/a.wav", np.zeros(1600))
    assert "the limit of 1,000 samples" in run(MICROPHONE).err


@pytest.mark.parametrize("own_rate", [15, 25, 29.97, 60])
@pytest.mark.parametrize("kind", ["Image", "CompressedImage"])
def test_frames_are_dropped_to_the_rate_and_keep_their_times(run, tmp_path, kind, own_rate):
    write_video(tmp_path / "in/a.mp4", np.arange(round(2 * own_rate)) * 100 / own_rate, own_rate)
    assert not run(f"type: sensor_msgs/{kind}, rate: 15").err
    frames = messages(tmp_path / "out/a")
    seconds = np.array([stamp_ns(frame) - RELATIVE_START_NS for frame in frames]) / 1e9
    assert seconds == pytest.approx(np.arange(30) / 15, abs=0.51 / own_rate)
    pictures = np.array([decode_image(frame) for frame in frames])
    assert pictures.shape == (30, 48, 64)
    assert pictures.mean((1, 2)) == pytest.approx(100 * seconds, abs=6)


@pytest.mark.parametrize("kind", ["Image", "CompressedImage"])
def test_a_colour_video_that_starts_black_is_in_colour_throughout(run, tmp_path, kind):
    write_video(tmp_path / "in/a.avi", [0, 0, (200, 100, 20), (200, 100, 20)], codec="MJPG")
    run(f"type: sensor_msgs/{kind}, rate: 15")
    black, blue = (decode_image(frame)[9, 9] for frame in messages(tmp_path / "out/a"))
    assert [*black, *blue] == pytest.approx([0, 0, 0, 200, 100, 20], abs=6)


@pytest.mark.parametrize("kind", ["Image", "CompressedImage"])
def test_sixteen_bit_grey_is_kept_exactly(run, tmp_path, kind):
    (tmp_path / "in").mkdir()
    picture = (7000 + np.arange(48 * 64, dtype=np.uint16)).reshape(48, 64)
    options = [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
    codec = cv2.VideoWriter.fourcc(*"FFV1")
    writer = cv2.VideoWriter(str(tmp_path / "in/a.mkv"), codec, 15, (64, 48), options)
    writer.write(picture)
    writer.release()
    run(f"type: sensor_msgs/{kind}, rate: 15")
    assert np.array_equal(decode_image(messages(tmp_path / "out/a")[0]), picture)


def test_a_wav_that_was_cut_short_is_named(run, tmp_path):
    write_sound(file := tmp_path / "in/a.wav", np.zeros(16_000))
    file.write_bytes(file.read_bytes()[:16_044])
    assert "a.wav is shorter than its header says: 0.5 s" in run(MICROPHONE).err


def test_a_slow_video_and_one_cut_short_are_named(run, tmp_path):
    write_video(tmp_path / "in/slow.mp4", range(10), 5)
    write_video(file := tmp_path / "in/cut.avi", range(200), codec="MJPG")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    said = run(CAMERA).err
    assert "slow.mp4 has 5 frames a second, but the rig says 15" in said
    assert "s of its 6.7 s" in said


@pytest.mark.parametrize(("sensor", "what"), [(MICROPHONE, "sound"), (CAMERA, "video")])
@pytest.mark.parametrize("content", ["", "time,a\n0,1\n"])
def test_a_file_of_another_kind_is_named_and_leaves_nothing(run, tmp_path, sensor, what, content):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.dat").write_text(content)
    assert f"a.dat cannot be read as {what}" in run(sensor).err
    assert not (tmp_path / "out").exists()


def test_esc10_with_all_five_folds(vedette, tmp_path):
    for fold in range(1, 6):
        write_sound(tmp_path / f"in/010 - Fire crackling/{fold}-17808-A.ogg", np.zeros(1600))
    vedette("import", CONFIG / "esc10.import.yaml", tmp_path / "in", "--out", tmp_path / "out")
    rows = load_labels(tmp_path / "out/labels.csv", load_rig(CONFIG / "esc10.yaml").classes)
    assert {row.label for row in rows} == {"fire_crackling"}
    assert [row.group for row in rows] == list("12345")
    assert [row.split for row in rows] == ["train", "train", "validation", "test", "train"]


@pytest.fixture
def halmstad(vedette, tmp_path):
    """Each sound's level is its number, in 64ths, and above 32 for a drone."""
    for target, sound_name, base in (("BIRD", "BACKGROUND", 0), ("DRONE", "DRONE", 32)):
        for n in range(1, 9):
            write_video(tmp_path / f"in/Video_IR/IR_{target}_{n:03}.mp4", [n] * 12)
            write_video(tmp_path / f"in/Video_V/V_{target}_{n:03}.mp4", [n] * 20)
        for n in range(1, 5):
            level = np.full((16_000, 2), (base + n) / 64)
            write_sound(tmp_path / f"in/Audio/{sound_name}_{n:03}.wav", level)
    return lambda name: vedette(
        "import", CONFIG / f"{name}.import.yaml", tmp_path / "in", "--out", tmp_path / name
    )


def test_matched_clips_keep_their_class_and_split_and_end_together(halmstad, tmp_path):
    assert not halmstad("sky_watch").err
    rig, sounds = load_rig(CONFIG / "sky_watch.yaml"), {}
    for row in load_labels(tmp_path / "sky_watch/labels.csv", rig.classes):
        ends = [messages(row.bag, sensor.bag_topic)[-1] for sensor in rig.sensors.values()]
        assert np.ptp([stamp_ns(message) for message in ends]) < 0.2e9
        sounds.setdefault((row.label, row.split), []).append(round(ends[-1].data[0] * 64))
    assert sounds == {
        ("bird", "train"): [1, 2, 1, 2, 1],
        ("bird", "validation"): [3],
        ("bird", "test"): [4, 4],
        ("drone", "train"): [33, 34, 33, 34, 33],
        ("drone", "validation"): [35],
        ("drone", "test"): [36, 36],
    }


def test_matched_clips_that_are_lacking_spare_or_cut_are_named(halmstad, tmp_path):
    (tmp_path / "in/Audio/DRONE_004.wav").unlink()
    assert "no clip of 'drone' falls in validation" in halmstad("sky_watch").err
    write_sound(tmp_path / "in/Audio/DRONE_004.wav", np.zeros(64_000))
    write_sound(tmp_path / "in/Audio/HELICOPTER_001.wav", np.zeros(1600))
    said = halmstad("sky_watch").err
    assert "1 clips for 'microphone' are not imported" in said
    assert "DRONE_004.wav is cut by over a window" in said


@pytest.mark.parametrize("name", ["halmstad_thermal", "halmstad_visible"])
def test_halmstad_is_split_in_consecutive_blocks(halmstad, tmp_path, name):
    halmstad(name)
    rows = load_labels(tmp_path / name / "labels.csv", load_rig(CONFIG / f"{name}.yaml").classes)
    splits = [row.split for row in rows if row.label == "drone"]
    assert splits == ["train"] * 5 + ["validation"] + ["test"] * 2
