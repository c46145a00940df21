"""The node plan, and what `vedette run` refuses before any node starts."""

import pytest
import yaml

from fusion_node.launching import programs
from fusion_node.launching.plan import Request, make_plan
from vedette_core.launch.command import NodeSpec
from vedette_core.resources import CONFIG, DEMO_MODEL
from vedette_tools.run.remote_plan import plan_apart

GENERATORS = ["generator_geophone", "generator_microphone", "generator_camera"]


@pytest.fixture
def spread_rig(tmp_path):
    rig = yaml.safe_load((CONFIG / "demo.yaml").read_text())
    rig["sensors"]["camera"]["host"] = "mast"
    rig["faces"] = {"cameras": {"door": {"topic": "door/image"}}, "host": "gate"}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
    return tmp_path / "rig.yaml"


def names(**request):
    return [node.name for node in make_plan(Request(**request)).nodes]


def test_only_the_bare_demo_gets_simulated_sensors():
    assert names() == [*GENERATORS, "fusion", "simulated_sensors"]
    assert names(model=DEMO_MODEL) == [*GENERATORS, "fusion"]


def test_each_node_runs_on_exactly_one_host(spread_rig):
    files = {"rig": spread_rig, "model": DEMO_MODEL}
    assert names(**files) == [*GENERATORS[:2], "fusion"]
    assert names(**files, host="mast") == ["generator_camera"]
    assert names(**files, host="gate") == ["faces"]


def test_a_bag_brings_every_node_here_and_onto_its_clock(spread_rig, tmp_path):
    *nodes, player = make_plan(Request(rig=spread_rig, model=DEMO_MODEL, bag=tmp_path)).nodes
    assert [node.name for node in nodes] == [*GENERATORS, "fusion", "faces"]
    assert all(node.parameters["use_sim_time"] for node in nodes)
    assert "use_sim_time" not in player.parameters
    assert not player.respawn


def test_the_plan_is_the_same_from_another_process(spread_rig, tmp_path):
    pytest.importorskip(
        "vedette_msgs.msg", reason="run `make build`, and source install/setup.bash"
    )
    options = {"rig": spread_rig, "model": DEMO_MODEL, "bag": tmp_path, "gallery": None}
    options |= {"rate": 2.0, "faults": ("camera:covered@1-2",)}
    plan = make_plan(Request(**options))
    assert plan_apart(options) == (plan.nodes, plan.notes)


def test_a_rig_of_cameras_alone_needs_no_model(tmp_path):
    (tmp_path / "rig.yaml").write_text("faces: {cameras: {door: {topic: door/image}}}")
    assert names(rig=tmp_path / "rig.yaml") == ["faces"]


@pytest.mark.parametrize("name", ["on", "7", "null", "a: b", 'say "é"', "[x]"])
def test_names_stay_text_on_a_command_line(name):
    argument = NodeSpec(programs.generator, "node", {"sensor": name}).ros_arguments()[-1]
    assert yaml.safe_load(argument.removeprefix("sensor:=")) == name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([CONFIG / "mex.yaml"], "needs a model"),
        ([CONFIG / "mex.yaml", "--model", DEMO_MODEL], "mex.yaml: classes is"),
        (["--model", "absent"], "absent is not a fusion model"),
        (["--model", "absent", "--processes"], "absent is not a fusion model"),
        (["--bag", "absent"], "absent does not exist"),
        (["--namespace", "my robot"], "not a ROS namespace"),
        (["--host", "mast"], "nothing in the rig has `host: mast`"),
        (["--fault", "lidar:noise"], "no such sensor"),
        (["--model", DEMO_MODEL, "--fault", "camera:covered"], "not into real sensors"),
        (["--loop"], "add --bag"),
        (["--gallery", "people.db"], "no cameras for faces"),
    ],
)
def test_run_refuses_with_the_cause(vedette, arguments, cause):
    outcome = vedette("run", *arguments)
    assert outcome.code == 1
    assert cause in outcome.err
