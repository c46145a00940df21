"""A Python package that is missing gives one line, with the command that installs it."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fusion_node.launching import programs
from vedette_core.launch.programs import CANNOT_START
from vedette_core.missing import DISTRIBUTIONS, explain_missing

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
COMMAND = "from vedette_tools.cli import main; main(['{}', '--help'])"
NODES = [one.entry_point for one in vars(programs).values() if isinstance(one, programs.Program)]


def without(module, code):
    script = f"import sys; sys.modules[{module!r}] = None; {code}"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    (line,) = done.stderr.splitlines()
    return done.returncode, shlex.split(line.partition("run: ")[2])


@pytest.mark.parametrize(
    ("module", "name", "verb"), [("typer", "typer", "--help"), ("yaml", "pyyaml", "inspect")]
)
def test_the_command_names_it_and_keeps_numpy(module, name, verb):
    pip = [sys.executable, "-m", "pip", "install", "--upgrade"]
    assert without(module, COMMAND.format(verb)) == (
        1,
        [*pip, name, f"numpy=={np.__version__[0]}.*"],
    )


@pytest.mark.parametrize("node", NODES)
def test_every_node_names_it_and_exits_as_unable_to_start(node):
    pytest.importorskip("vedette_msgs.msg")
    code, command = without(
        "pydantic", f"import pkgutil; sys.exit(pkgutil.resolve_name({node!r})())"
    )
    assert code == CANNOT_START
    assert "pydantic" in command


def test_every_dependency_has_a_floor_and_a_remedy():
    dependencies = re.search(r"^dependencies = (\[.*?^\])", PROJECT.read_text(), re.M | re.S)[1]
    names = {re.match(r"([\w-]+)>=", line)[1] for line in ast.literal_eval(dependencies)}
    assert names == set(DISTRIBUTIONS.values())


def test_the_systems_python_is_told_to_rebuild_not_to_use_pip(monkeypatch):
    monkeypatch.setattr(sys, "prefix", sys.base_prefix)
    line = explain_missing(ImportError("cannot import name", name="pydantic"))
    assert "-m colcon build" in line
    assert "pip" not in line


def test_any_other_import_error_keeps_its_traceback():
    with pytest.raises(ImportError, match="a typo"):
        explain_missing(ImportError("a typo", name="vedette_core.rigg"))
