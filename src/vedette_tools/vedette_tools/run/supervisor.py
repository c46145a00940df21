"""Runs a node plan with a process for each node, and starts again any that dies."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

from vedette_core.launch.command import NodeSpec
from vedette_core.launch.programs import CANNOT_START, LAUNCHER_VARIABLE, Stopper

_RESPAWN_DELAY_S = 1.0
_EXIT_TIMEOUT_S = 1.5
# Until a node sets its own handler, Ctrl-C would end its interpreter's start-up in a traceback.
_IGNORE_SIGINT = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]


class Supervisor:
    """A context manager: no node outlives it."""

    def __init__(self, nodes: Sequence[NodeSpec], extra_arguments: Sequence[str] = ()) -> None:
        self._nodes, self._extra = nodes, extra_arguments
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._respawn_at: dict[str, float] = {}

    def __enter__(self) -> "Supervisor":
        for node in self._nodes:
            self._spawn(node)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.terminate()
        deadline = time.monotonic() + _EXIT_TIMEOUT_S
        for process in self._processes.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            process.kill()
            process.wait()

    def poll(self) -> int | None:
        """An exit code once the run is over: a bag has ended, or a node could never start."""
        for node in self._nodes:
            code = self._processes[node.name].poll()
            if code is None:
                continue
            if not node.respawn or (code == CANNOT_START and node.name not in self._respawn_at):
                return int(code != 0)
            if not self._respawn_at.get(node.name):
                print(f"{node.name} ended with code {code}; starting it again", file=sys.stderr)
                self._respawn_at[node.name] = time.monotonic() + _RESPAWN_DELAY_S
            elif time.monotonic() >= self._respawn_at[node.name]:
                self._respawn_at[node.name] = 0
                self._spawn(node)
        return None

    def run(self, stopper: Stopper) -> int:
        """Keep the nodes alive until the run is over or stopped, and return its exit code."""
        while not stopper.wait(0.2):
            if (code := self.poll()) is not None:
                return code
        return 0

    def _spawn(self, node: NodeSpec) -> None:
        self._processes[node.name] = subprocess.Popen(
            [*_IGNORE_SIGINT, *node.command(), *self._extra],
            stdin=subprocess.DEVNULL,
            env=os.environ | {LAUNCHER_VARIABLE: str(os.getpid())},
        )
