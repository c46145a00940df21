"""What a program sets up before it imports anything heavy: signals, threads and ROS."""

import os
import queue
import signal
from contextlib import AbstractContextManager
from importlib import import_module

from vedette_core.errors import VedetteError

# A node that cannot start exits with this (EX_CONFIG), which tells it from a crash.
CANNOT_START = 78
# Holds the id of the launcher, which its nodes must not outlive.
LAUNCHER_VARIABLE = "VEDETTE_LAUNCHER_PID"


class Stopper(AbstractContextManager["Stopper"]):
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


def cap_threads() -> None:
    """Call before NumPy is imported. Its arrays here are small, and idle BLAS threads spin."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def require_ros() -> None:
    """Raises VedetteError unless rclpy and Vedette's messages can be imported."""
    try:
        import_module("rclpy")
        import_module("vedette_msgs.msg")
    except ImportError as error:
        raise VedetteError(
            f"this needs ROS 2 and Vedette's messages ({error}); in the checkout, run "
            "`make build`, then `source install/setup.bash`"
        ) from None
