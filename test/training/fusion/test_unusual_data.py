"""Training on simulated data that is small, lopsided or of an unusual shape."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fusion_node.front_ends.choice import choose_layout, make_front_end
from vedette_core.config.rig import Rig
from vedette_core.models.engine import Engine
from vedette_training.devices import one_thread
from vedette_training.fusion.calibration import assembly
from vedette_training.fusion.calibration.feature_votes import with_feature_vote
from vedette_training.fusion.calibration.novelty import with_misfit
from vedette_training.fusion.data.store import UNLABELLED, Mount, WindowStore
from vedette_training.fusion.data.survey import survey
from vedette_training.fusion.fitting.batches import load_batch, make_views
from vedette_training.fusion.fitting.steps import JointStepper
from vedette_training.fusion.networks.export import export_generator
from vedette_training.fusion.networks.modules import FusionNetwork
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import Observer, train_on_windows

ARRAY, IMU, IMAGE = "std_msgs/Float32MultiArray", "sensor_msgs/Imu", "sensor_msgs/Image"
# The type, the rate, the shape of a sample, and what becomes of readings near 1 or 2.
KINDS = {
    "plain": (ARRAY, 10, (2,), np.asarray),
    "imu": (IMU, 10, (6,), np.asarray),
    "fast_imu": (IMU, 600, (6,), np.asarray),
    "constant": (ARRAY, 10, (2,), lambda values: np.zeros_like(values) + np.array([0, 7])),
    "binary": (ARRAY, 10, (1,), lambda values: values > 1.5),
    "one_sample": (ARRAY, 1, (1,), np.asarray),
    "wide": (ARRAY, 4, (360,), np.asarray),
    "waveform": ("vedette_msgs/SampleBlock", 2000, (1,), np.asarray),
    "camera": (IMAGE, 3, (6, 9), np.asarray),
    "one_frame": (IMAGE, 1, (4, 16), np.asarray),
}
WINDOWS, CPU = 80, torch.device("cpu")


def store_of(*names):
    """Four runs: each of two classes for training, then each for validation."""
    sensors = {
        name: {"topic": name, "type": KINDS[name][0], "rate": KINDS[name][1]} for name in names
    }
    rig, random = Rig(classes=["no_target", "busy"], sensors=sensors), np.random.default_rng(0)
    runs = np.arange(WINDOWS) * 4 // WINDOWS
    labels, layouts, values = runs % 2, [], []
    for name in names:
        _, rate, shape, change = KINDS[name]
        layout = choose_layout(rig.sensors[name], rig.window_ns(name), np.zeros(shape))
        samples = (change(random.normal(1 + label, 0.1, (rate, *shape))) for label in labels)
        values.append(
            np.array([make_front_end(layout).window(one.astype("f4")) for one in samples])
        )
        layouts.append(layout)
    return WindowStore(
        rig=rig,
        layouts=layouts,
        mounts=[Mount([[0, 1, 2], [3, 4, 5]] * ("imu" in name), 15) for name in names],
        values=values,
        present=np.ones((WINDOWS, len(names)), bool),
        coverage=np.ones((WINDOWS, len(names)), np.float32),
        labels=labels,
        overlaps=np.eye(2, dtype=bool)[labels],
        splits=np.where(runs < 2, "train", "validation"),
        groups=runs.astype(str),
        runs=runs,
        notes=[],
        stretches={},
    )


def trained(store, recipe="default", epochs=3):
    """A quickly trained model, after a check that all its numbers are finite."""
    survey(store)
    quick = replace(RECIPES[recipe], epochs=epochs, batch=16, hidden=32)
    model = train_on_windows(store, quick, seed=0, device=CPU, observer=Observer())
    assert all(np.isfinite(array).all() for array in model.arrays.values())
    for sensor in model.calibration.sensors.values():
        assert np.isfinite([sensor.doc, sensor.distance_limit, sensor.diagnosis_limit]).all()
    return model


def validation_accuracy(model):
    return model.training["curves"][-1]["validation_accuracy"]


def remove(store, rows, sensor):
    store.present[rows, sensor] = store.coverage[rows, sensor] = store.values[sensor][rows] = 0


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_trains_on_one_sensor(recipe):
    assert validation_accuracy(trained(store_of("imu"), recipe)) > 0.9


@pytest.mark.parametrize(
    "names",
    [
        ("constant", "binary", "one_sample"),
        ("wide", "waveform"),
        ("fast_imu",),
        ("camera", "one_frame"),
    ],
    ids="+".join,
)
def test_unusual_sensors_train(names):
    assert validation_accuracy(trained(store_of(*names))) > 0.9


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_sensor_that_validation_lacks_trains_with_a_warning(recipe):
    store = store_of("plain", "imu")
    remove(store, store.rows("validation"), 1)
    assert any("sensors.imu has no validation window" in one for one in survey(store).warnings)
    assert validation_accuracy(trained(store, recipe)) > 0.9


def test_a_sensor_that_a_class_lacks_trains_with_a_warning():
    store = store_of("plain", "imu")
    remove(store, store.labels == 1, 1)
    assert any(
        "sensors.imu has no training window of 'busy'" in one for one in survey(store).warnings
    )
    assert validation_accuracy(trained(store)) > 0.9


def test_a_sensor_that_is_nearly_always_absent_trains(monkeypatch):
    monkeypatch.setattr(assembly, "TREE_POINTS", 5)  # As if the store were too large to use whole.
    store = store_of("plain", "imu")
    remove(store, np.arange(WINDOWS) != 1, 1)
    assert trained(store).training["validation"]["sensor_accuracy"]["plain"] > 0.9


def test_with_no_validation_group_the_end_of_each_class_validates():
    store = store_of("plain")
    store.splits[:] = "train"
    assert trained(store, epochs=1).training["validation"]["windows"] == WINDOWS // 5


@one_thread()
def test_a_batch_with_no_label_teaches_health_and_no_class():
    torch.manual_seed(0)
    store, recipe = store_of("plain", "imu"), RECIPES["default"]
    network = FusionNetwork(make_views(store), 2, recipe)
    store.labels[:] = UNLABELLED
    stepper, taught = JointStepper(network, recipe, 10), []
    for _ in range(6):
        errors = stepper.step(load_batch(store, np.arange(16), CPU))
        assert all(values.isfinite().all() for values in [errors, *network.parameters()])
        assert not network.joint.second.weight.grad.any()
        taught.append(bool(network.generators[0].symptoms.weight.grad.any()))
    # Not at first, when the diagnosis could not tell a sensor that was broken.
    assert (taught[0], taught[-1]) == (False, True)


@pytest.mark.parametrize(
    ("name", "recipe"),
    [(name, "default") for name in KINDS]
    + [(name, "paper") for name in ("imu", "waveform", "camera")],
)
@one_thread()
@torch.no_grad()
def test_the_exported_graph_equals_torch(name, recipe):
    torch.manual_seed(0)
    store = store_of(name)
    network = FusionNetwork(make_views(store.signals()), 2, RECIPES[recipe]).eval()
    generator = with_feature_vote(network, store, 0)[0]
    if recipe == "default":
        generator = with_misfit(generator, store, 0, store.rows("train"), store.rows("validation"))
    engine = Engine(export_generator(generator, store.values[0][:4]))
    windows = np.concatenate([store.values[0][::9], 0 * store.values[0][:1]])
    for found, expected in zip(
        engine.run(windows), generator(torch.from_numpy(windows)), strict=True
    ):
        assert found == pytest.approx(expected.numpy(), rel=2e-3, abs=2e-3)
