"""The tutorial's commands, as they are written, on a part of BorealTC."""

import glob
import re
import shlex
import signal
from pathlib import Path

import pytest

from support.live import assert_ends_cleanly, until
from support.recordings import unpack_borealtc
from vedette_core.datasets.labels import load_labels
from vedette_core.resources import CONFIG

pytest.importorskip("torch")

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
SHORTENED = {"tutorial/model": ["--epochs", "3"], "watch": ["--duration", "6"]}
LIVE_VERBS = ("doctor", "watch", "record")


def arguments_of(line):
    words = [name for word in shlex.split(line)[1:] for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    return words + SHORTENED.get(words[-1], [])


def edit_rig(lines):
    rig = Path("tutorial/rig.yaml")
    for line in lines:
        text, count = re.subn(rf"(?m)^{line.partition(':')[0]}:.*", line, rig.read_text())
        assert count == 1
        rig.write_text(text)


def test_the_tutorial(data_dir, vedette, graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config").symlink_to(CONFIG)
    Path("build/BorealTC/data").mkdir(parents=True)
    unpack_borealtc(data_dir, tmp_path / "csv", "00|02|03").rename("build/BorealTC/data/borealtc")

    printed, running = {}, None
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "yaml":
            edit_rig(block.splitlines())
        elif language == "text":
            assert block == printed["inspect"]
        for line in re.findall(r"(?m)^vedette .*", block):
            arguments = arguments_of(line)
            if (verb := arguments[0]) == "run":
                if running:
                    assert_ends_cleanly(running, signal.SIGINT)
                running = graph.vedette(*arguments)
                graph.status("/bag_player", text="playing")
            elif verb in LIVE_VERBS:
                process = graph.vedette(*arguments)
                until(lambda: process.poll() is not None, line)  # noqa: B023
                assert process.returncode == 0, process.output
                printed[verb] = process.output
            else:
                code, printed[verb], error = vedette(*arguments)
                assert code == 0, error

    assert running.poll() is None
    assert "imu_gyro" in printed["watch"]
    assert "of 4 sensors work" in printed["watch"]
    assert Path("tutorial/faults/report.html").exists()
    assert Path("tutorial/report/report.html").exists()
    assert len(Path("tutorial/snow.csv").read_text().splitlines()) > 40
    (recorded,) = load_labels(Path("tutorial/recordings/labels.csv"), ["flooring"])
    assert recorded.bag.name == "first"
