"""Whatever runs a rig says when its `false_events_per_hour` cannot be kept."""

import pytest

import vedette as api
from fusion_node.launching.plan import Request, make_plan
from support import toy
from vedette_core.resources import CONFIG, DEMO_MODEL

WARNING = "too little background to support 0.5 false events an hour"


def with_rate(rig, folder, rate=0.5):
    (path := folder / f"{rate}.yaml").write_text(f"{rig.read_text()}false_events_per_hour: {rate}")
    return path


@pytest.fixture
def rig(tmp_path):
    return with_rate(CONFIG / "demo.yaml", tmp_path)


@pytest.mark.parametrize("driver", [api.Feed, api.Replay])
def test_the_library_warns_its_caller(driver, rig, tmp_path):
    with pytest.warns(api.VedetteWarning, match=WARNING) as caught:
        driver(DEMO_MODEL, rig=rig)
    assert [one.filename for one in caught] == [__file__]
    driver(DEMO_MODEL, rig=with_rate(CONFIG / "demo.yaml", tmp_path, 100), warn=pytest.fail)


def test_doctor_and_the_node_plan_warn(vedette, rig):
    outcome = vedette("doctor", rig, "--model", DEMO_MODEL, "--no-live")
    assert outcome.code == 0
    assert f"warning events: {WARNING}" in outcome.out
    [note] = make_plan(Request(rig=rig, model=DEMO_MODEL)).notes
    assert WARNING in note


def test_train_prints_each_threshold_and_warns_as_replay_does(vedette, toy_data, tmp_path):
    pytest.importorskip("torch")
    rig, out = with_rate(toy_data[0], tmp_path), tmp_path / "model"
    said = vedette("train", rig, toy_data[1], "--out", out, "--epochs", 1).out
    assert said.count(f"warning: {WARNING}") == 1
    model = api.load_model(out)
    thresholds = model.event_thresholds(model.rig)
    assert list(thresholds) == toy.CLASSES[1:]
    for name, threshold in thresholds.items():
        assert f"{name} {threshold:.4f}" in " ".join(said.split())
    bags = [toy_data[0].parent / "4_1.mcap"] * 2
    assert vedette("replay", out, *bags, "--out", tmp_path / "a.csv").err.count(WARNING) == 1


def test_the_librarys_train_warns(toy_data, tmp_path):
    pytest.importorskip("torch")
    with pytest.warns(api.VedetteWarning) as caught:
        api.train(with_rate(toy_data[0], tmp_path), toy_data[1], tmp_path / "model", epochs=1)
    assert sum(WARNING in str(one.message) for one in caught) == 1
