import csv
import json
import shutil
from types import SimpleNamespace

import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import Writer

from fusion_node.model import FusionModel
from support import toy
from support.new_scene import write_new_scene
from vedette_core.bags import Bag
from vedette_tools.replay.output import find_writer
from vedette_tools.replay.steps import Replayer


@pytest.fixture
def bag(toy_data):
    return toy_data[0].parent / "4_1.mcap"


@pytest.fixture
def replay(vedette, toy_model, tmp_path):
    def run(*arguments, out="out.jsonl"):
        outcome = vedette("replay", toy_model, *arguments, "--out", tmp_path / out)
        assert outcome.code == 0, outcome.err
        return tmp_path / out

    return run


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_line_holds_the_documented_fields(replay, bag):
    line = lines(replay(bag))[-1]
    assert (line["bag"], line["stamp"], line["label"]) == (str(bag), 1_700_000_020, toy.CLASSES[1])
    assert line["reason"] == ""
    assert list(line["probabilities"]) == toy.CLASSES
    assert 0 <= line["conflict"] < line["doc"] <= 1
    assert line["sensors"]["left"].keys() >= {"state", "damage", "doc"}


def test_each_bag_starts_from_a_clean_state(replay, bag):
    twice = lines(replay(bag, bag))
    assert twice[:40] == twice[40:]
    assert [event["kind"] for line in twice for event in line["events"]] == ["target_began"] * 2


def test_a_spreadsheet_gets_names_as_text(replay, bag):
    with replay(bag, out="out.CSV").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows[-1]["label"] == "'=ånimal [b]"
    assert float(rows[-1]["p(=ånimal [b])"]) > 0.8
    assert rows[-1]["state(camera)"] == "ok"


def test_a_bag_of_results_lines_up_with_its_input(replay, bag):
    with Bag(replay(bag, out="out.mcap")) as results, Bag(bag) as source:
        assert results.topics["/fusion/decision"].count == 40
        assert results.topics["/fusion/events"].count == 1
        assert results.end_ns == source.end_ns


def test_every_format_says_that_a_scene_is_unfamiliar(replay, tmp_path):
    bag, kinds = write_new_scene(tmp_path / "new.mcap"), ["unfamiliar_began", "unfamiliar_ended"]
    written = lines(replay(bag))
    assert {(line["label"], line["reason"]) for line in written[13:29]} == {(None, "unfamiliar")}
    assert [event["kind"] for line in written for event in line["events"]] == kinds
    reasons = [line["reason"] for line in written]
    with replay(bag, out="out.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[:6] == ["bag", "stamp", "label", "doc", "conflict", "p(no_target)"]
    assert [row[-1] for row in [header, *rows]] == ["reason", *reasons]
    with Bag(replay(bag, out="out.mcap")) as results:
        assert [one.reason for _, _, one in results.messages(["/fusion/decision"])] == reasons
        assert [one.kind for _, _, one in results.messages(["/fusion/events"])] == kinds


def test_a_fault_is_injected_for_its_span(replay, bag):
    states = [
        line["sensors"]["left"]["state"]
        for line in lines(replay(bag, "--fault", "left:stuck@5-10"))
    ]
    assert (states[5], states[16], states[30]) == ("ok", "damaged", "ok")


def test_a_topic_that_the_bag_lacks_is_named(vedette, toy_model, bag, tmp_path):
    sensors = toy.RIG["sensors"] | {"left": toy.RIG["sensors"]["left"] | {"topic": "lef"}}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(toy.RIG | {"sensors": sensors}))
    out = tmp_path / "out.jsonl"
    outcome = vedette("replay", toy_model, bag, "--rig", tmp_path / "rig.yaml", "--out", out)
    assert "has no /lef" in outcome.err
    assert lines(out)[-1]["sensors"]["left"]["state"] == "never_seen"


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.mcap"])
def test_a_bad_second_bag_leaves_the_earlier_output_alone(
    vedette, replay, toy_model, bag, tmp_path, name
):
    path = replay(bag, out=name)
    earlier = path.read_bytes()
    outcome = vedette("replay", toy_model, bag, bag, tmp_path / "absent", "--out", path)
    assert "absent" in outcome.err
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


def test_the_input_is_never_overwritten(vedette, toy_model, bag, tmp_path):
    copy = shutil.copy(bag, tmp_path)
    assert "would alter the bag" in vedette("replay", toy_model, copy, "--out", copy).err


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.mcap", "OUT.MCAP"])
def test_an_earlier_output_is_replaced(replay, bag, tmp_path, name):
    size = replay(bag, out=name).stat().st_size
    assert replay(bag, bag, out=name).stat().st_size > size
    assert [file.name for file in tmp_path.iterdir()] == [name]


def as_recorded_live(results, target):
    with results.open("rb") as source, target.open("wb") as file:
        schema, channel, message = next(make_reader(source).iter_messages())
        writer = Writer(file)
        writer.start(profile="ros2", library="libmcap 1.3.0")
        schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
        qos = {"offered_qos_profiles": "- history: keep_last"}
        channel_id = writer.register_channel(channel.topic, "cdr", schema_id, qos)
        writer.add_message(channel_id, message.log_time, message.data, message.log_time)
        writer.finish()


def test_nothing_else_is_replaced(vedette, replay, toy_data, toy_model, bag, tmp_path):
    folder = tmp_path / "theirs"
    folder.mkdir()
    shutil.copy(toy_data[1], folder)
    shutil.copy(bag, folder)
    (folder / "killed.mcap").write_bytes(bag.read_bytes()[:5000])
    (folder / "log.jsonl").write_text('{"bag": "a", "stamp": 1}\n')
    (folder / "utf16.csv").write_text("bag,label\n", "utf-16")
    table = replay(bag, out="out.csv").read_bytes()
    (folder / "annotated.csv").write_bytes(table.replace(b"\r\n", b",checked\r\n"))
    as_recorded_live(replay(bag, out="out.mcap"), folder / "live.mcap")
    for file in folder.iterdir():
        before = file.read_bytes()
        outcome = vedette("replay", toy_model, bag, "--out", file)
        assert "is not an earlier output of replay" in outcome.err
        assert file.read_bytes() == before


def test_faces_after_the_last_decision_are_kept(toy_model, bag, tmp_path):
    model = FusionModel.load(toy_model)
    results = [("a", *result) for result in Replayer(model, model.rig).results(bag)]
    late = SimpleNamespace(faces=["one"], as_json=lambda: {"camera": "door"})
    rig, out = model.rig.model_copy(update={"faces": True}), tmp_path / "out.jsonl"
    find_writer(out)(out, rig, [*results, ("a", results[-1][1] + 1, late)])
    assert [line["faces"] for line in lines(out)] == [[]] * 39 + [[{"camera": "door"}]]


def test_wrong_arguments_name_the_remedy(vedette, toy_data, toy_model, bag, tmp_path):
    assert ".jsonl, .csv, .mcap" in vedette("replay", toy_model, bag, "--out", "out.txt").err
    out = ("--out", tmp_path / "out.csv")
    assert "give the model folder" in vedette("replay", toy_data[0], bag, *out).err
    assert "has no manifest.json" in vedette("replay", tmp_path, bag, *out).err
