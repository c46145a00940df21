"""The examples of docs/api.md, run as a user would."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vedette
from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from support.faces import needs_models
from vedette_core.resources import DEMO_MODEL
from vedette_tools.demo.portrait import portrait_path

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.S)
REFUSE = """import sys
class Refuse:
    def find_spec(self, name, *_):
        if name in {!r}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Refuse())
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    write_data_set(PERIMETER, folder / "bags", runs=3, seconds=20, seed=0)
    shutil.copytree(DEMO_MODEL, folder / "model")
    shutil.copy(portrait_path(), folder / "grace.jpg")

    def run(*code, without=("rclpy", "torch")):
        command = [sys.executable, "-c", "\n".join([REFUSE.format(without), *code])]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def examples(*words):
    return [code for code in EXAMPLES if any(word in code for word in words)]


def test_replay_and_feeding_need_no_ros_torch_or_matplotlib(run):
    code = [one for one in EXAMPLES if one not in examples("Faces(", "train(")]
    assert "sensor_failed camera damaged" in run(*code, without=("rclpy", "torch", "matplotlib"))


@needs_models
def test_faces_need_no_ros_or_torch(run):
    assert run("import vedette", *examples("Faces(")).startswith("known")


def test_training_and_evaluating_print_nothing_of_their_own(run):
    pytest.importorskip("torch")
    assert 0 <= float(run("import vedette", *examples("train("), without=("rclpy",))) <= 1


def test_training_without_torch_names_the_remedy(run):
    call = "try: vedette.train('bags/rig.yaml', 'bags/labels.csv', 'out')"
    said = run("import vedette", call, "except vedette.VedetteError as error: print(error)")
    assert "EXTRAS=train" in said


def test_the_import_loads_nothing_until_a_name_is_used(run):
    assert run("import vedette; print('numpy' in sys.modules)") == "False\n"


def test_every_name_exists_is_typed_and_is_documented():
    typed = re.findall(r" as (\w+)$", Path(vedette.__file__).read_text(), re.M)
    assert sorted(typed) == dir(vedette)
    assert all(getattr(vedette, name).__doc__ for name in typed)
