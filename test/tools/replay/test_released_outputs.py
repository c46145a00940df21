"""What release 0.1.0 wrote, before decisions had a reason."""

import json

import pytest

from support import toy
from vedette_core.bags import Bag, BagWriter, message_type, new_header
from vedette_tools.replay.output import find_writer

DECISION = message_type(
    "vedette_msgs/msg/Decision",
    "std_msgs/Header header\nstring label\nfloat64 doc\nfloat64 conflict\nstring[] classes\n"
    "float64[] probabilities\nSensorHealth[] sensors",
)
LINE = {"bag": "a", "stamp": 1, "label": None, "doc": 0, "conflict": 0}
TEXTS = {
    "out.jsonl": json.dumps(LINE | {"probabilities": {}, "sensors": {}, "events": []}),
    "out.csv": "bag,stamp,label,doc,conflict,p(human),state(imu),damage(imu),doc(imu),names",
}


@pytest.fixture
def results(tmp_path):
    with BagWriter(path := tmp_path / "out.mcap") as bag:
        bag.define(DECISION.name, DECISION.definition)
        for time in range(toy.START, toy.START + 10**10, 10**9):
            message = DECISION.new(header=new_header(time), label="human", doc=0.75)
            bag.write("/fusion/decision", DECISION.name, time, message)
    return path


def test_a_bag_of_decisions_opens_whole(results, vedette):
    with Bag(results) as bag:
        assert [(one.label, one.doc) for _, _, one in bag.messages()] == [("human", 0.75)] * 10
    outcome = vedette("inspect", results)
    assert outcome.code == 0, outcome.err
    assert "/fusion/decision" in outcome.out


def test_replay_takes_them_for_its_own(results, tmp_path):
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text + "\n")
    assert len({find_writer(path) for path in tmp_path.iterdir()}) == 3
