"""Every kind of sensor goes through train, replay and the live nodes, with the same decisions.

The audio and custom types are built here, since two packages share the name audio_common_msgs.
"""

import json
import os
import subprocess
import sys
from functools import cache

import pytest

from support.live import until
from support.sensor_kinds import CUSTOM_DEFINITION, KINDS, write_recordings

# isort: split
from vedette_msgs import msg

from fusion_node.messages import read_decision
from vedette_core.messages.message_types import AUDIO_LAYOUTS
from vedette_core.resources import MESSAGE_DEFINITIONS

pytest.importorskip("torch")

HEADERLESS = ["array", "bare_audio"]
STAMPED = [name for name in KINDS if name not in (*HEADERLESS, "typed_audio")]


def build_messages(folder, definitions):
    """Gives the set-up script of a workspace with these messages."""
    package = folder / "audio_common_msgs"
    (package / "msg").mkdir(parents=True)
    for name in ("CMakeLists.txt", "package.xml"):
        text = (MESSAGE_DEFINITIONS.parent / name).read_text()
        (package / name).write_text(text.replace("vedette_msgs", package.name))
    for name, text in definitions.items():
        (package / "msg" / f"{name}.msg").write_text(text)
    prefixes = os.pathsep.join([os.environ.get("CMAKE_PREFIX_PATH", ""), sys.prefix])
    subprocess.run(
        [
            sys.executable,
            "-m",
            "colcon",
            "build",
            "--cmake-args",
            f"-DPython3_EXECUTABLE={sys.executable}",
        ],
        cwd=folder,
        env=os.environ | {"CMAKE_PREFIX_PATH": prefixes},
        check=True,
        timeout=200,
    )
    return folder / "install/local_setup.bash"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    @cache
    def build(layout):
        definitions = AUDIO_LAYOUTS[layout] | {"Probe": CUSTOM_DEFINITION}
        return build_messages(tmp_path_factory.mktemp("workspace"), definitions)

    return build


# A message with no header is timed by /clock, which DDS may deliver a tick before or after it.
@pytest.mark.parametrize(
    ("names", "layout", "tolerance"),
    [
        pytest.param(STAMPED, 0, 1e-3, id="stamped"),
        pytest.param(["typed_audio", "imu"], 1, 1e-3, id="typed_audio"),
        pytest.param(HEADERLESS, 0, 0.1, id="headerless"),
    ],
)
def test_live_decisions_equal_replay(names, layout, tolerance, workspace, vedette, graph, tmp_path):
    setup = workspace(layout)
    rig, labels = write_recordings(tmp_path, names)
    model, bag, out = tmp_path / "model", tmp_path / "run5", tmp_path / "replay.jsonl"
    trained = vedette("train", rig, labels, "--out", model, "--epochs", 2)
    assert trained.code == 0, trained.err
    assert vedette("replay", model, bag, "--out", out).code == 0
    replayed = {line["stamp"]: line for line in map(json.loads, out.read_text().splitlines())}

    heard = graph.collect(msg.Decision, "fusion/decision")
    command = [sys.executable, "-m", "vedette_tools.cli", "run", "--model", model, "--bag", bag]
    run = graph.spawn("bash", "-c", 'source "$0" && exec "$@"', setup, *command)
    until(lambda: run.poll() is not None, "the bag's end", timeout=120)
    assert run.returncode == 0
    live = {line["stamp"]: line for line in (read_decision(one).as_json() for one in heard)}

    whole_windows = sorted(replayed)[2:15]
    assert len(whole_windows) == 13
    for stamp in whole_windows:
        ours, theirs = live[stamp], replayed[stamp]
        assert (ours["label"], ours["reason"]) == (theirs["label"], theirs["reason"])
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=tolerance)
        for name in names:
            health, expected = ours["sensors"][name], theirs["sensors"][name]
            assert {health["state"], expected["state"]} <= {"ok", "damaged"}, name
            if name not in HEADERLESS:
                assert health == pytest.approx(expected, abs=tolerance), name
