from types import SimpleNamespace

import numpy as np
import pytest

from support.meanings import detections, learnt
from vedette_core.bags import message_type
from vedette_core.config.rig import DETECTIONS
from vedette_core.messages.samples import sample_reader, sample_writer

PERSON, CAR = ("person", 0.75, 20, 60), ("car", 0.5, 100, 40)


@pytest.fixture(scope="module")
def detector():
    return learnt(DETECTIONS, [detections(), detections(PERSON)], [detections(CAR)])


def test_classes_are_learnt_from_every_recording_and_new_ones_share_a_place(detector):
    read = sample_reader(detector)
    assert detector.reading.class_ids == ("car", "person")
    assert list(read(detections())) == [0] * 6
    seen = detections(PERSON, CAR, PERSON, ("kite", 0.25, 2, 4))
    assert list(read(seen)) == [0.5, 70, 1.5, 80, 0.25, 3]


def test_written_totals_survive_encoding(detector):
    known, totals = message_type(DETECTIONS), np.array([0, 0, 0.5, 9, -1, 3])
    written = sample_writer(detector)(detections(CAR), totals)
    assert list(sample_reader(detector)(known.decode(known.encode(written)))) == list(totals)


def test_the_older_definition_with_numbered_classes_is_read():
    box = SimpleNamespace(size_x=2, size_y=4)
    found = SimpleNamespace(results=[SimpleNamespace(id=17, score=0.5)], bbox=box)
    message = SimpleNamespace(detections=[found])
    assert list(sample_reader(learnt(DETECTIONS, [message]))(message)) == [0.5, 3, 0, 0]
