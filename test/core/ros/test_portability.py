"""What differs between distributions and middleware, as far as it can be tested with no ROS."""

import ast
import os
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette_core.launch.isolation import private_domain, use_plain_dds
from vedette_core.messages.loss import LossCounter
from vedette_tools.doctor.checkup import check_install

SOURCE = Path(__file__).parents[3] / "src"


def info(number, publisher=None):
    gid = {"publisher_gid": {"data": bytes([publisher] * 16)}} if publisher is not None else {}
    return {"publication_sequence_number": number} | gid


def counted(infos, publishers=1):
    losses = LossCounter(lambda: publishers)
    for one in infos:
        losses.note(one)
    return losses


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5))))
def test_loss_is_counted_for_each_of_interleaved_publishers(sends):
    numbers = [1, 500, 137_000]
    infos = [info(number, publisher) for publisher, number in enumerate(numbers)]
    for publisher, lost in sends:
        numbers[publisher] += lost + 1
        infos.append(info(numbers[publisher], publisher))
    assert counted(infos, publishers=3).figure() == sum(lost for _, lost in sends)


@pytest.mark.parametrize(
    ("numbers", "publishers", "figure"),
    [
        ([7, 8, 11, 12], 1, 2),
        ([7, 8, 9], 2, 0),
        ([7, 9000], 2, "unknown"),
        ([7, 9000, 8, 9], 1, "unknown"),  # The second publisher has already gone.
        ([None, None], 1, "unknown"),
    ],
)
def test_loss_among_unnamed_publishers(numbers, publishers, figure):
    assert counted(map(info, numbers), publishers).figure() == figure


def test_known_drops_are_a_lower_bound_and_count_once():
    assert counted([{}]).figure(3) == "at least 3"
    losses = counted([info(1)])
    losses.note_unreadable()
    assert losses.figure() == 1
    losses.note(info(3))
    assert losses.figure() == 1


def private_uses(code):
    """Private modules, handles, and private attributes that the file itself does not define."""
    nodes = list(ast.walk(ast.parse(code)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {"_replace", "_asdict", "_fields", "_exit"}  # Public in named tuples and `os`.
    names = {node.attr for node in attributes} - own
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and "rclpy" in (line := ast.unparse(node)):
            names |= set(line.replace(".", " ").split())
    private = {name for name in names if name.startswith("_") and not name.endswith("__")}
    return private | names & {"impl", "handle"}


def test_only_one_module_uses_private_names_of_rclpy():
    files = [
        file
        for file in SOURCE.rglob("*.py")
        if "ros" in file.relative_to(SOURCE).parts
        or "import rclpy" in file.read_text()
        or "from rclpy" in file.read_text()
    ]
    uses = {file.name: found for file in files if (found := private_uses(file.read_text()))}
    assert uses.pop("internals.py") == {"handle", "_parameter_overrides", "_state_machine"}
    assert not uses
    assert private_uses("from rclpy.impl import x; self._wake_executor()") == {
        "impl",
        "_wake_executor",
    }


@pytest.mark.parametrize(
    ("chosen", "used"), [("cyclonedds", "cyclonedds"), ("zenoh", "fastrtps"), ("new", "fastrtps")]
)
def test_isolation_leaves_nothing_that_names_another_computer(chosen, used, monkeypatch):
    site = ("CYCLONEDDS_URI", "ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS2_EASY_MODE")
    shell = {"ROS_DISTRO": "humble", "RMW_IMPLEMENTATION": f"rmw_{chosen}_cpp"}
    monkeypatch.setattr(os, "environ", shell | dict.fromkeys(site, "robot"))
    use_plain_dds()
    environment = os.environ | private_domain()
    assert "robot" not in environment.values()
    assert environment["RMW_IMPLEMENTATION"] == f"rmw_{used}_cpp"
    assert environment["ROS_LOCALHOST_ONLY"] == "1"


def test_doctor_takes_its_floors_from_the_installed_distribution(monkeypatch):
    required = ["numpy>=999", "scipy>=1", "absent-library", "other; extra == 'dev'"]
    monkeypatch.setattr(metadata, "requires", {"vedette": required}.get)
    found = {finding.subject: finding for finding in check_install()}
    assert found["numpy"].level == found["absent-library"].level == "problem"
    assert 'pip install "numpy>=999"' in found["numpy"].text
    assert found["scipy"].level == "ok"
    assert "other" not in found
