"""From bags of sound to decisions, where only a fine spectrogram tells the classes apart."""

import numpy as np
import pytest

import vedette
from vedette_core.bags import BagWriter, new_header, new_message
from vedette_core.config.rig import SAMPLE_BLOCK
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.units import SECOND

RATE, SECONDS, START = 8000, 12, 1_700_000_000 * SECOND
# The signal's own frames, of 56 ms, average both of these beats away.
BEATS_HZ = {"no_target": 64, "drone": 96}


def write_bag(path, beat_hz, seed):
    random, time = np.random.default_rng(seed), np.arange(RATE * SECONDS) / RATE
    sound = random.normal(0, 0.1, len(time)) * (1 + np.sin(2 * np.pi * beat_hz * time))
    with BagWriter(path) as bag:
        for index, block in enumerate(np.split(sound.astype("f4"), 10 * SECONDS)):
            stamp = START + index * SECOND // 10
            keys = {"header": new_header(stamp), "rate": RATE, "channels": 1}
            message = new_message(SAMPLE_BLOCK, **keys, data=block)
            bag.write("/mic", SAMPLE_BLOCK, stamp + SECOND // 10, message)
    return path


def test_texture_decides_with_no_encoder_to_be_had(tmp_path, monkeypatch):
    monkeypatch.setenv("VEDETTE_MODELS", str(tmp_path))
    rows = [
        LabelRow(
            write_bag(tmp_path / f"{name}{run}.mcap", hz, run + hz), None, None, name, one, one
        )
        for run, one in enumerate(["train", "validation", "test"])
        for name, hz in BEATS_HZ.items()
    ]
    write_labels(tmp_path / "labels.csv", rows)
    (tmp_path / "rig.yaml").write_text(
        f"classes: [no_target, drone]\nsensors:\n"
        f"  mic: {{topic: mic, type: {SAMPLE_BLOCK}, rate: {RATE}}}"
    )
    with pytest.warns(Warning) as caught:
        model = vedette.train(
            tmp_path / "rig.yaml", tmp_path / "labels.csv", tmp_path / "model", epochs=2
        )
    assert any("without the pretrained encoder" in str(one.message) for one in caught)
    for row in rows[-2:]:
        chances = [one.probabilities[row.label] for one in vedette.replay(model, row.bag)]
        assert min(chances[3:-1]) > 0.8
