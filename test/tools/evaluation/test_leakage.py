import shutil
from dataclasses import replace

import pytest

from fusion_node.model import FusionModel
from vedette_core.datasets.labels import LabelRow, load_labels
from vedette_tools.evaluation.scores.leakage import seen_in_training
from vedette_tools.evaluation.study import Study

SURE = "ours had 1 of these groups, such as 'new', as its train data, so its scores are too high."


@pytest.fixture
def model(toy_model):
    return FusionModel.load(toy_model)


@pytest.fixture
def rows(toy_data, model):
    return {row.split: row for row in load_labels(toy_data[1], model.rig.classes)}


def notes(model, bag, group, start=None):
    by_bag = {bag: [LabelRow(bag, start, None, "any", group, "test")]}
    return seen_in_training({"ours": model}, Study(bag, bag, "test", model.rig, by_bag, [], 0))


def test_a_training_bag_is_known_when_copied_renamed_and_regrouped(model, rows, tmp_path):
    copy = shutil.copy(rows["train"].bag, tmp_path / "renamed.mcap")
    assert notes(model, copy, "new") == [SURE]
    assert notes(model, rows["validation"].bag, "new") == [SURE.replace("train", "validation")]
    assert notes(model, rows["test"].bag, "new") == []


def test_another_stretch_of_a_training_bag_is_not_training_data(model, rows):
    earlier = {content: [[0, 5]] for content in model.training["stretches"]["train"]}
    model = replace(model, training=model.training | {"stretches": {"train": earlier}})
    assert notes(model, rows["train"].bag, "new", start=4) == [SURE]
    assert notes(model, rows["train"].bag, "new", start=5) == []


def test_a_training_group_name_on_another_bag_is_noted(model, rows):
    (note,) = notes(model, rows["test"].bag, rows["train"].group)
    assert "If they are the same" in note


def test_a_model_with_group_names_only_is_checked_against_the_paths(model, rows):
    bag = rows["train"].bag
    model = replace(model, training={"groups": {"train": [f"../{bag.parent.name}/{bag.name}"]}})
    (note,) = notes(model, bag, "new")
    assert "such as 'new', as its train data" in note
    assert notes(model, rows["test"].bag, "new") == []
