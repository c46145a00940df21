import os
import signal
import time

import pytest

from fusion_node.simulation import PERIMETER
from fusion_node.simulation.bags import write_data_set
from support.commands import command, ending, workers_of
from vedette_core.errors import VedetteError
from vedette_core.resources import DEMO_MODEL
from vedette_tools.processes.workers import map_in_workers

WHILE_IMPORTING = """
def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(20)
def as_import_error():
    try: interrupt()
    except KeyboardInterrupt: raise ImportError("initialization failed")
def in_finalizer():
    type("Lock", (), dict(__del__=lambda _: interrupt()))()
    time.sleep(20)
class Finder:
    def find_spec(self, name, *_):
        if name == "typer": {}()
sys.meta_path.insert(0, Finder())
"""


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(tmp_path, number):
    with command("simulate", "--out", tmp_path / "set", "--runs", 2000) as run:
        wait_for(lambda: list(tmp_path.glob(".set.*/set/run001")))
        run.send_signal(number)
        assert ending(run) == ("", 128 + number)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("how", ["interrupt", "as_import_error", "in_finalizer"])
def test_ctrl_c_during_an_import_is_quiet(how):
    with command("import", "--help", first=WHILE_IMPORTING.format(how)) as run:
        assert ending(run) == ("", 130)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals") / "set"
    write_data_set(PERIMETER, folder, runs=5, seconds=8, seed=7)
    return folder / "labels.csv"


@pytest.fixture
def evaluating(labels, tmp_path):
    options = ("--out", tmp_path / "report", "--split", "all", "--jobs", 2)
    with command("evaluate", DEMO_MODEL, labels, *options) as run:

        def both_workers():
            found = workers_of(run.pid, b"numpy")
            return len(found) == 2 and found

        yield run, wait_for(both_workers)
    assert not list(tmp_path.iterdir())


def test_ctrl_c_ends_evaluate_and_its_workers_quietly(evaluating):
    run, _ = evaluating
    os.killpg(run.pid, signal.SIGINT)
    assert ending(run) == ("", 130)


def test_a_killed_evaluate_leaves_no_workers(evaluating):
    run, _ = evaluating
    run.kill()
    assert ending(run) == ("", -signal.SIGKILL)


def test_a_killed_worker_is_one_line_with_the_remedy(evaluating):
    run, workers = evaluating
    os.kill(workers[0], signal.SIGKILL)
    message, code = ending(run)
    assert (code, message.count("\n")) == (1, 1)
    assert "lower --jobs" in message


def test_workers_answer_in_order_and_pass_errors_on(tmp_path):
    assert list(map_in_workers(abs, range(0, -9, -1), 2)) == list(range(9))
    with pytest.raises(FileNotFoundError):
        list(map_in_workers(os.stat, [tmp_path, tmp_path / "absent"], 2))
    with pytest.raises(VedetteError, match="killed"):
        list(map_in_workers(os._exit, [1, 1], 2))
