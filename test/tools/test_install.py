"""Installed outside the checkout, the command works and carries its own files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="needs git")
def test_a_wheel_from_the_git_url_simulates_trains_and_replays(tmp_path):
    """The libraries are this environment's, so that nothing large is downloaded."""
    site = tmp_path / "site"
    environment = os.environ | {"PYTHONPATH": str(site), "OMP_NUM_THREADS": "1"}
    environment.pop("AMENT_PREFIX_PATH", None)

    def python(*arguments, under=()):
        command = [*under, sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    python("-m", "pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    python("-m", "pip", "install", "--no-deps", "--target", site, *tmp_path.glob("*.whl"))
    config = python("-c", "from vedette_core.resources import CONFIG; print(CONFIG)")
    assert Path(config.strip()).is_relative_to(site)

    def vedette(*arguments):
        """Where strace is installed, it also shows that the command keeps off the network."""
        trace = tmp_path / "trace"
        trace.write_text("")
        strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto", "-o", trace]
        python(site / "bin" / "vedette", *arguments, under=strace if shutil.which("strace") else ())
        assert "AF_INET" not in trace.read_text()

    vedette("simulate", "--out", "bags", "--runs", 3, "--seconds", 20)
    vedette("inspect", "bags/run001")
    vedette("train", "bags/rig.yaml", "bags/labels.csv", "--out", "model", "--epochs", 1)
    vedette("replay", "model", "bags/run003", "--out", "own.jsonl")
    vedette("replay", Path(config.strip(), "demo_model"), "bags/run003", "--out", "a.mcap")
    assert len((tmp_path / "own.jsonl").read_text().splitlines()) > 30
    assert (tmp_path / "a.mcap").stat().st_size > 1000
