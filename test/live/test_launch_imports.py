"""The launch file under the system's Python, which runs `ros2` and has none of Vedette's packages.

VEDETTE_SYSTEM_PYTHON names that interpreter. By default it is this one with site-packages off.
Nothing here needs `launch` itself; test_launch.py covers the rest where that is installed.
"""

import ast
import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from fusion_node.launching.plan import Request, make_plan
from vedette_core.launch.programs import LAUNCHER_VARIABLE
from vedette_core.resources import CONFIG, DEMO_MODEL

pytest.importorskip("vedette_msgs.msg", reason="run `make build`, and source install/setup.bash")

from ament_index_python.packages import get_package_prefix

PREFIX = get_package_prefix("fusion_node")
LAUNCH_FILE = Path(PREFIX, "share/fusion_node/launch/surveillance.launch.py")
ROS_PACKAGES = {"ament_index_python", "launch", "launch_ros"}
SYSTEM_PYTHON = os.environ.get("VEDETTE_SYSTEM_PYTHON")

# Runs the launch file's own code, less its imports from those of ROS's packages that are absent.
ASK = """
import __future__, ast, importlib.util, json, pathlib, sys
path, prefix, request, *ros_packages = sys.argv[1:]
specs = {name: importlib.util.find_spec(name) for name in ros_packages}
absent = {name for name, spec in specs.items() if not (spec and spec.origin)}
tree = ast.parse(pathlib.Path(path).read_text())
tree.body = [n for n in tree.body if getattr(n, "module", "").split(".")[0] not in absent]
names = {}
exec(compile(tree, path, "exec", __future__.annotations.compiler_flag), names)
if "ament_index_python" not in absent:
    prefix = names["get_package_prefix"](names["PACKAGE"])
try:
    print(json.dumps(names["_plan"](prefix, json.loads(request))))
except RuntimeError as error:
    sys.exit(str(error))
"""


def ask(request, **environment):
    python = [SYSTEM_PYTHON] if SYSTEM_PYTHON else [sys.executable, "-S"]
    arguments = [LAUNCH_FILE, PREFIX, json.dumps(request, default=str), *ROS_PACKAGES]
    return subprocess.run(
        [*python, "-c", ASK, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )


def refusal(ended):
    assert ended.returncode == 1
    [line] = ended.stderr.splitlines()
    return line


def test_it_imports_only_the_standard_library_and_ros():
    nodes = list(ast.walk(ast.parse(LAUNCH_FILE.read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == ROS_PACKAGES


def test_it_gets_the_one_plan(tmp_path):
    (bag := tmp_path / "day 1: 'é' [$HOME] #2").mkdir()
    request = {"bag": bag, "namespace": "yard", "loop": True, "autostart": False}
    ended = ask(request)
    assert ended.returncode == 0, ended.stderr
    plan = make_plan(Request(**request))
    assert json.loads(ended.stdout) == {
        "nodes": [asdict(node) for node in plan.nodes],
        "notes": plan.notes,
        "launcher_variable": LAUNCHER_VARIABLE,
    }


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"model": "absent"}, "absent is not a fusion model"),
        ({"rig": "absent.yaml"}, "absent.yaml"),
        ({"rig": CONFIG / "mex.yaml"}, "needs a model"),
        ({"rig": CONFIG / "mex.yaml", "model": DEMO_MODEL}, "mex.yaml: classes is"),
    ],
)
def test_a_wrong_rig_or_model_is_refused_in_one_line(wrong, cause):
    assert cause in refusal(ask(wrong))


def test_a_missing_package_gives_the_command_that_installs_it(tmp_path):
    (tmp_path / "pydantic.py").write_text("raise ModuleNotFoundError(name='pydantic')")
    line = refusal(ask({}, PYTHONPATH=f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"))
    assert "pydantic" in line
    assert "pip install" in line
