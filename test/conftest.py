import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from vedette_tools.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _no_hub():
    """Pretrained files come from VEDETTE_MODELS or the hub's cache, and never from the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("VEDETTE_DATA"):
        pytest.skip("set VEDETTE_DATA to the folder of real recordings")
    return Path(os.environ["VEDETTE_DATA"]).resolve()


@pytest.fixture
def vedette(capsys):
    """Run the command in this process. Any exception but an exit fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        code = ended.value.code or 0
        return Outcome(1, out, err + code) if isinstance(code, str) else Outcome(code, out, err)

    return run


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """The rig and labels files of `support.toy`."""
    from support import toy

    return toy.write_data_set(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_model(toy_data):
    folder = toy_data[0].parent / "model"
    with pytest.raises(SystemExit) as ended:
        main(["train", *map(str, toy_data), "--out", str(folder), "--epochs", "15"])
    assert not ended.value.code
    return folder
