import shutil
import subprocess
import sys

import pytest
import torch
import yaml

from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from support import toy
from vedette_training.fusion.recipes import RECIPES


def test_training_says_what_it_found_and_a_seed_gives_one_model(vedette, toy_data, tmp_path):
    def train(name, seed):
        outcome = vedette(
            "train", *toy_data, "--out", tmp_path / name, "--epochs", 1, "--seed", seed
        )
        assert outcome.code == 0, outcome.err
        return FusionModel.load(tmp_path / name).id, outcome.out

    first, said = train("a", 1)
    assert train("b", 1)[0] == first != train("c", 2)[0]
    assert ["=ånimal", "[b]", "114", "38"] in [line.split() for line in said.splitlines()]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "c"]


def test_the_model_records_its_groups_and_curves(toy_model):
    training = FusionModel.load(toy_model).training
    assert training["groups"] == {"train": ["run0", "run1", "run2"], "validation": ["run3"]}
    assert training["curves"][training["best_epoch"] - 1]["validation_accuracy"] == 1


@pytest.mark.parametrize("recipe", ["paper", "no-adversary", "concatenation-faults"])
def test_other_recipes_learn_and_run(vedette, toy_data, tmp_path, recipe):
    outcome = vedette("train", *toy_data, "--out", tmp_path, "--recipe", recipe, "--epochs", 2)
    assert outcome.code == 0, outcome.err
    model = FusionModel.load(tmp_path)
    decisions = [one for _, one in Pipeline(model, model.rig).decisions(toy.messages(2, 50))]
    assert sum(one.label == "vehicle" for one in decisions) > 0.8 * len(decisions)
    assert model.calibration.hidden_size == RECIPES[recipe].hidden
    if recipe == "paper":
        health, sensor = decisions[-1].sensors["left"], model.calibration.sensors["left"]
        assert health.doc == pytest.approx((1 - health.damage) * sensor.train_accuracy)  # Eq. 14.


def labels_for(toy_data, tmp_path, *rows):
    lines = [f"{toy_data[0].parent / bag}.mcap,{rest}" for bag, rest in rows]
    (tmp_path / "labels.csv").write_text("\n".join(["bag,start,end,label,group", *lines]))
    rig = toy.RIG | {"classes": ["no_target", "vehicle"]}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
    return tmp_path / "rig.yaml", tmp_path / "labels.csv"


def test_one_recording_trains_with_warnings(vedette, toy_data, tmp_path):
    rows = ("0_0", ",15,no_target,a"), ("0_2", ",,vehicle,a"), ("0_0", "17,17.4,vehicle,a")
    files = labels_for(toy_data, tmp_path, *rows)
    outcome = vedette("train", *files, "--out", tmp_path / "model", "--epochs", 1)
    assert outcome.code == 0, outcome.err
    for words in ("no group is held out", "too little data: 'vehicle'", "labels row 4: no 1 s"):
        assert words in outcome.out


def test_a_class_with_no_window_is_refused_and_nothing_is_written(vedette, toy_data, tmp_path):
    files = labels_for(toy_data, tmp_path, ("0_0", ",,no_target,a"))
    outcome = vedette("train", *files, "--out", tmp_path / "model")
    assert outcome.code
    assert "no training window is labelled 'vehicle'" in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.csv", "rig.yaml"]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        (("--recipe", "papr"), "choose from default, paper"),
        pytest.param(
            ("--device", "cuda"),
            "device 'cuda' is not available",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA is present"),
        ),
    ],
)
def test_wrong_options_list_the_choices(vedette, toy_data, tmp_path, option, words):
    assert words in vedette("train", *toy_data, "--out", tmp_path / "model", *option).err


def test_a_kill_during_training_leaves_the_earlier_model_whole(toy_data, toy_model, tmp_path):
    folder = shutil.copytree(toy_model, tmp_path / "model")
    command = [sys.executable, "-um", "vedette_tools.cli", "train", *toy_data, "--out", folder]
    with subprocess.Popen(
        [*command, "--epochs", "999"], stdout=subprocess.PIPE, text=True
    ) as process:
        assert any(line.startswith("epoch 1,") for line in process.stdout)
        process.kill()
    assert FusionModel.load(folder).id == FusionModel.load(toy_model).id
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
