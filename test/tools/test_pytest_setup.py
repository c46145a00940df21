"""The project's pytest settings: undeclared skips fail, and ROS 2's own plugins stay out."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SETTINGS = Path(__file__).parents[2] / "pyproject.toml"
SKIPS = {
    "test_a.py::test_a": "def test_a(): pytest.skip('no lidar')",
    "test_b.py::test_b": "@pytest.mark.skipif(True, reason='no lidar')\ndef test_b(): pass",
    "test_c.py::test_c": "def test_c(): pytest.xfail('no lidar')",
    "test_d.py": "pytest.importorskip('absent', reason='no lidar')",
}


def run_pytest(folder, *options):
    (folder / "test_fine.py").write_text("def test_fine(): pass")
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-c", SETTINGS, "--rootdir", folder, *options, folder],
        env=os.environ | {"PYTHONPATH": str(folder)},
        cwd=folder,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("line", "code"), [("{} no lidar", 0), ("{} no radar", 1), ("# {} no lidar", 1)]
)
def test_a_skip_passes_only_if_declared_with_its_reason(tmp_path, line, code):
    for test, source in SKIPS.items():
        (tmp_path / test.partition("::")[0]).write_text(f"import pytest\n{source}\n")
    (tmp_path / "allowed.txt").write_text("\n".join(map(line.format, SKIPS)))
    done = run_pytest(tmp_path, "--allowed-skips=allowed.txt")
    assert done.returncode == code, done.stdout + done.stderr
    assert [f"{test}: " in done.stdout for test in SKIPS] == [bool(code)] * len(SKIPS)


def test_an_installed_plugin_that_cannot_load_is_left_alone(tmp_path):
    """Like Humble's launch_testing, it asks for a hook argument that pytest no longer has."""
    (tmp_path / "old_plugin.py").write_text("def pytest_pycollect_makemodule(gone, parent): pass")
    (info := tmp_path / "old_plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: old_plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[pytest11]\nold = old_plugin\n")
    assert run_pytest(tmp_path).returncode == 0
    assert "PluginValidationError" in run_pytest(tmp_path, "-o", "addopts=").stderr
