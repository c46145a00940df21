"""The node executables, and what a process needs before it imports anything heavy."""

import os
import queue
import signal
import sys
import threading
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from vedette_core.errors import VedetteError
from vedette_core.missing import explain_missing

# A node that cannot start exits with this (EX_CONFIG), which tells it from a crash.
CANNOT_START = 78
# Holds the id of the launcher, which its nodes must not outlive.
LAUNCHER_VARIABLE = "VEDETTE_LAUNCHER_PID"
_LONGEST_EXIT_S = 1.2


class Stopper:
    """Turns SIGINT, SIGTERM and the launcher's death into one request to stop."""

    def __init__(self) -> None:
        self.requested = False
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()  # Safe in a signal handler.
        self._parent = os.getppid()
        self._launcher = int(os.environ.get(LAUNCHER_VARIABLE, 0))
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup is respected.
            numbers.append(signal.SIGHUP)
        self._before = {n: signal.signal(n, lambda *_: self.request()) for n in numbers}

    def __enter__(self) -> "Stopper":
        return self

    def __exit__(self, *_: object) -> None:
        """After a request, a second signal must not cut the exit short."""
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_IGN if self.requested else handler)

    def request(self) -> None:
        self.requested = True
        self._wake.put(None)

    def wait(self, seconds: float) -> bool:
        """Whether to stop, after at most this long."""
        if not self.requested:
            try:
                self._wake.get(timeout=seconds)
            except queue.Empty:
                self.requested |= self._is_orphan()
        return self.requested

    def _is_orphan(self) -> bool:
        if not self._launcher:
            return False
        try:
            os.kill(self._launcher, 0)
        except OSError:
            return True
        return os.getppid() != self._parent


def exit_soon(code: int) -> threading.Timer:
    """Bound the time that a stuck callback or DDS's farewells can add to an exit."""
    timer = threading.Timer(_LONGEST_EXIT_S, os._exit, [code])
    timer.daemon = True
    timer.start()
    return timer


def cap_threads() -> None:
    """Call before NumPy is imported. Its arrays here are small, and idle BLAS threads spin."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def require_ros() -> None:
    try:
        import_module("rclpy")
        import_module("vedette_msgs.msg")
    except ImportError as error:
        raise VedetteError(
            f"this needs ROS 2 and Vedette's messages ({error}); in the checkout, run "
            "`make build`, then `source install/setup.bash`"
        ) from None


@dataclass(frozen=True)
class Program:
    """An executable of a ROS package. Calling it runs its node as the whole process."""

    package: str
    executable: str
    module: str
    node_class: str

    def load(self) -> Any:
        return getattr(import_module(f"{self.package}.ros.{self.module}"), self.node_class)

    def __call__(self) -> int:
        cap_threads()
        try:
            with Stopper() as stopper:
                process = import_module("vedette_core.ros.process")
                process.run_nodes([self.load()], sys.argv[1:], stopper)
        except VedetteError as error:
            print(f"error: {error}", file=sys.stderr)
            return CANNOT_START
        except ImportError as error:
            print(f"error: {explain_missing(error)}", file=sys.stderr)
            return CANNOT_START
        return 0


bag_player = Program("vedette_core", "bag_player", "player_node", "PlayerNode")
generator = Program("fusion_node", "generator", "generator_node", "GeneratorNode")
fusion = Program("fusion_node", "fusion", "fusion_node", "FusionNode")
simulated_sensors = Program("fusion_node", "simulated_sensors", "simulator_node", "SimulatorNode")
faces = Program("hfr_node", "faces", "face_node", "FaceNode")

if __name__ == "__main__":
    sys.exit(globals()[sys.argv.pop(1)]())
