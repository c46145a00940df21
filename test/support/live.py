"""Real processes on a DDS domain of their own, and a probe that listens to them."""

import itertools
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from vedette_core.launch.command import NodeSpec
from vedette_core.launch.isolation import private_domain, use_plain_dds
from vedette_core.launch.programs import LAUNCHER_VARIABLE

# The middleware is chosen before rclpy is imported.
# ruff: noqa: E402
use_plain_dds()
pytest.importorskip("vedette_msgs.msg", reason="run `make build`, and source install/setup.bash")

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

# Waits end as soon as they can, so this costs time only when a test fails.
PATIENCE = 40


def until(condition, what="", timeout=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


class Process(subprocess.Popen):
    """In a session of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as output:
            options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | options
            super().__init__(list(map(str, command)), start_new_session=True, **options)

    @property
    def output(self):
        return self.log.read_text()

    def end(self):
        """Ask first: a killed process leaves DDS's shared memory behind."""
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(self.pid, signal.SIGCONT)
            os.killpg(self.pid, signal.SIGTERM)
            self.wait(3)
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Graph:
    """Use as a context manager. `node` is the probe, for publishers and anything not here."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self.statuses = {}
        self._numbers = itertools.count()

    def __enter__(self):
        loaded = rclpy.get_rmw_implementation_identifier()
        assert loaded == os.environ["RMW_IMPLEMENTATION"], "import support.live before rclpy"
        self._environment = dict(os.environ)
        os.environ.update(private_domain(), ROS_LOG_DIR=str(self.folder / "ros_log"))
        os.environ[LAUNCHER_VARIABLE] = str(os.getpid())  # Nodes end if this process is killed.
        self.context = rclpy.Context()
        self.context.init()
        self.node = rclpy.create_node("probe", context=self.context, start_parameter_services=False)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_statuses, 100)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        for process in self.processes:
            process.end()
            if "PYTEST_CURRENT_TEST" in os.environ:
                print(f"--- {' '.join(process.args)}\n{process.output[-3000:]}")
        self._open = False
        self._executor.create_task(lambda: None)  # A mere wake does not end spin_once.
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()
        os.environ.clear()
        os.environ.update(self._environment)

    def spawn(self, *command, **options):
        log = self.folder / f"process_{next(self._numbers)}.log"
        self.processes.append(Process(command, log, **options))
        return self.processes[-1]

    def vedette(self, *arguments, **options):
        return self.spawn(sys.executable, "-m", "vedette_tools.cli", *arguments, **options)

    def start(self, program, name=None, *, namespace="", ros_args=(), **parameters):
        """One node in its own process. `program` is from fusion_node.launching.programs."""
        values = {k: str(v) if isinstance(v, os.PathLike) else v for k, v in parameters.items()}
        node = NodeSpec(program, name or program.executable, values, namespace)
        return self.spawn(*node.command(), *ros_args)

    def collect(self, message_type, topic, qos=1000):
        """A list that fills as messages come."""
        messages = []
        self.node.create_subscription(message_type, topic, lambda m: messages.append(m), qos)
        return messages

    def status(self, name, level=None, text="", **values):
        """Wait for /diagnostics to say this, and give the status's values and message."""

        def matching():
            status = self.statuses.get(name)
            fits = status and level in (None, status["level"]) and text in status["message"]
            return status if fits and values.items() <= status.items() else None

        try:
            return until(matching)
        except AssertionError:
            raise AssertionError(
                f"no {name} {level} {text!r} {values} in {self.statuses}"
            ) from None

    def call(self, service_type, name, **fields):
        client = self.node.create_client(service_type, name)
        assert client.wait_for_service(PATIENCE), f"no service {name}"
        future = client.call_async(service_type.Request(**fields))
        until(future.done, name)
        self.node.destroy_client(client)
        return future.result()

    def transition(self, node, label):
        transition = ChangeState.Request().transition
        transition.label = label
        return self.call(ChangeState, f"{node}/change_state", transition=transition).success

    def state(self, node):
        return self.call(GetState, f"{node}/get_state").current_state.label

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def _spin(self):
        while self._open:
            self._executor.spin_once()

    def _note_statuses(self, message):
        for status in message.status:
            level = ("OK", "WARN", "ERROR", "STALE")[ord(status.level)]
            values = {pair.key: pair.value for pair in status.values}
            self.statuses[status.name] = values | {"level": level, "message": status.message}


def session_members(process):
    """{process id: command line} of all that is still running of what `process` started."""
    members = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, _, session = (folder / "stat").read_text().rpartition(")")[2].split()[:4]
            if int(session) == process.pid and state != "Z":
                members[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
    return members


def node_pid(process, name):
    members = session_members(process)
    return next((pid for pid, line in members.items() if f"__node:={name} " in line), None)


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def megabytes(pid, key="VmRSS"):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def assert_ends_cleanly(process, number):
    """Within 2 s of the signal, nothing that the process started is left."""
    process.send_signal(number)
    until(lambda: not session_members(process), "every process to end", timeout=2)
    assert "Traceback" not in process.output
