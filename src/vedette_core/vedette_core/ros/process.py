"""Runs nodes in this process until it is told to stop."""

import gc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import rclpy
from rclpy.exceptions import InvalidNamespaceException, ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from vedette_core.errors import VedetteError
from vedette_core.launch.command import check_namespace
from vedette_core.launch.programs import Stopper
from vedette_core.ros import internals
from vedette_core.ros.node import ManagedNode
from vedette_core.ros.pump import Pump

# Bounds the time that a stuck callback or DDS's shutdown can add to an exit.
_LONGEST_EXIT_S = 1.2


@contextmanager
def ros_context(arguments: Sequence[str] = ()) -> Iterator[None]:
    """rclpy, with signals left to the caller and bad arguments as a VedetteError."""
    try:
        rclpy.init(args=["vedette", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise VedetteError(f"ROS 2 cannot start: {error}") from None
    try:
        yield
    except (ParameterException, InvalidNamespaceException) as error:
        raise VedetteError(" ".join(map(str, error.args))) from None
    finally:
        rclpy.try_shutdown()


def run_nodes(
    makers: Sequence[Callable[[], ManagedNode]], arguments: Sequence[str], stopper: Stopper
) -> None:
    """Raises VedetteError if a node cannot start. A node ends the process by calling `finish`."""
    nodes: list[ManagedNode] = []
    with ExitStack() as afterwards, ros_context(arguments):
        executor = SingleThreadedExecutor()
        services = threading.Thread(target=_serve, args=[executor, stopper], daemon=True)
        try:
            for make in makers:
                if stopper.requested:
                    break
                nodes.append(node := make())
                node.finish = stopper.request
                executor.add_node(node)
                if node.setting("autostart"):
                    node.start()
            gc.freeze()  # Collections then skip all that was imported, and stay short.
            services.start()
            while not stopper.wait(0.5):
                pass
        finally:
            if stopper.requested:
                watchdog = threading.Timer(_LONGEST_EXIT_S, os._exit, [0])
                watchdog.daemon = True
                watchdog.start()
                afterwards.callback(watchdog.cancel)
            if services.is_alive():
                stopper.request()
                executor.create_task(lambda: None)  # A mere wake does not end spin_once.
                services.join()
            for node in reversed(nodes):
                node.destroy_node()
    if problem := next((node.failure for node in nodes if node.failure), None):
        raise VedetteError(problem)


def _serve(executor: SingleThreadedExecutor, stopper: Stopper) -> None:
    while not stopper.requested:
        try:
            executor.spin_once()
        except RuntimeError as error:
            # Humble raises on a request for a transition that the state does not allow.
            rclpy.logging.get_logger("vedette").error(str(error))


@contextmanager
def observer(name: str, namespace: str = "", *, sim_time: bool = False) -> Iterator[Pump]:
    """A plain node for a command that only listens. Several may run at once."""
    check_namespace(namespace)
    with ros_context():
        node = rclpy.create_node(
            f"vedette_{name}_{os.getpid()}",
            namespace=f"/{namespace.strip('/')}",
            start_parameter_services=False,
        )
        try:
            internals.check(node)
            yield Pump(node, sim_time=sim_time)
        finally:
            node.destroy_node()
