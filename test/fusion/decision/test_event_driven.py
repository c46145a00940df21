import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_node.decision.event_driven import fuse
from fusion_node.hidden_space.classifiers import reconstruct, sensor_probabilities


def fuse_one(probabilities, doc, rho=0.0):
    fused = fuse(np.array([probabilities], float), np.array([doc], float), rho)
    return fused.probabilities[0], fused.doc[0], fused.conflict[0]


def test_two_independent_sensors_follow_equation_13():
    # Reports by eq. 10: (0.64, 0.16, 0.2) and (0.3, 0.2, 0.5).
    first = 0.64 * 0.3 + 0.2 * 0.3 + 0.64 * 0.5
    second = 0.16 * 0.2 + 0.2 * 0.2 + 0.16 * 0.5
    probabilities, doc, conflict = fuse_one([[0.8, 0.2], [0.6, 0.4]], [0.8, 0.5])
    assert probabilities == pytest.approx(np.array([first, second]) / (first + second))
    assert doc == pytest.approx(1 - 0.2 * 0.5)
    assert conflict == pytest.approx(0.64 * 0.2 + 0.16 * 0.3)


def test_rho_mixes_in_the_greedy_coupling():
    # Likeliest events first: (a, unc) 0.5, (unc, a) 0.2, (b, b) 0.16, (a, a) 0.1, (a, b) 0.04.
    reports = [[0.8, 0.2], [0.6, 0.4]], [0.8, 0.5]
    probabilities, doc, conflict = fuse_one(*reports, rho=1)
    assert probabilities == pytest.approx(np.array([0.8, 0.16]) / 0.96)
    assert (doc, conflict) == pytest.approx((1, 0.04))
    mixed = 0.25 * np.array([0.8, 0.16]) + 0.75 * np.array([0.572, 0.152])
    probabilities, doc, _ = fuse_one(*reports, rho=0.25)
    assert probabilities == pytest.approx(mixed / mixed.sum())
    assert doc == pytest.approx(1 - 0.75 * 0.1)


@given(st.integers(1, 4), st.integers(2, 4), st.integers(0, 10**6))
def test_the_closed_form_equals_the_sum_of_equation_12(sensors, classes, seed):
    random = np.random.default_rng(seed)
    reports, docs = random.dirichlet(np.ones(classes), sensors), random.uniform(0.05, 1, sensors)
    events = np.column_stack([reports * docs[:, None], 1 - docs])
    mass = np.zeros(classes)
    for cell in itertools.product(range(classes + 1), repeat=sensors):
        if len(said := set(cell) - {classes}) == 1:
            mass[said.pop()] += events[np.arange(sensors), cell].prod()
    probabilities, doc, conflict = fuse_one(reports, docs)
    assert probabilities == pytest.approx(mass / mass.sum())
    assert conflict == pytest.approx(doc - mass.sum(), abs=1e-9)


@pytest.mark.parametrize("rho", [0, 0.5, 1])
def test_identical_sure_reports_do_not_conflict(rho):
    probabilities, _, conflict = fuse_one([[1, 0]] * 3, [0.9] * 3, rho)
    assert probabilities == pytest.approx([1, 0])
    assert conflict == pytest.approx(0)


@pytest.mark.parametrize("rho", [0, 0.5])
def test_many_sensors_and_classes_neither_underflow_nor_explode(rho):
    reports = np.random.default_rng(0).dirichlet(np.ones(100), 64) * 0.9
    reports[:, 7] += 0.1
    probabilities, doc, _ = fuse_one(reports, [0.99] * 64, rho)
    assert probabilities.argmax() == 7
    assert (probabilities.sum(), doc) == pytest.approx((1, 1))


def test_a_sensor_with_no_confidence_changes_nothing():
    alone = fuse_one([[0.7, 0.3]], [0.9])
    joined = fuse_one([[0.7, 0.3], [0, 1]], [0.9, 0])
    assert joined[0] == pytest.approx(alone[0]) == [0.7, 0.3]


def test_no_confidence_at_all_is_uniform_with_no_doc():
    probabilities, doc, conflict = fuse_one([[1, 0], [1, 0]], [0, 0])
    assert (*probabilities, doc, conflict) == pytest.approx((0.5, 0.5, 0, 0))


def test_classifiers_follow_equation_3():
    arrays = {"class_weights": np.array([[[1.0, 0], [0, 2]]]), "class_biases": np.array([[0, -1]])}
    probabilities = sensor_probabilities(arrays, np.array([[[1.0, 2]]]))
    assert probabilities[0, 0] == pytest.approx(np.exp([1, 3]) / np.exp([1, 3]).sum())


def test_reconstruction_follows_equation_18_and_survives_no_working_sensor():
    hidden, doc = np.array([[[1.0, 0], [0, 1], [9, 9]]]), np.array([[0.9, 0.3, 0.1]])
    rebuilt = reconstruct(hidden, doc, np.array([[True, True, False]]))
    assert rebuilt[0] == pytest.approx(np.array([[1, 0], [0, 1], [0.75, 0.25]]))
    assert (reconstruct(hidden, doc, np.zeros((1, 3), bool)) == hidden).all()
