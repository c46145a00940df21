"""Everything that Vedette uses of rclpy beyond its public interface.

These names are the same from Humble to Kilted, but any release may change them. `check` finds
that out at start-up, and this is then the only module to mend.
"""

from collections.abc import Container, Iterable
from operator import attrgetter
from typing import Any

import rclpy
from rclpy.lifecycle import LifecycleNode

from vedette_core.errors import VedetteError

Taken = tuple[Any, dict[str, Any]]
_BINDINGS = "impl.implementation_singleton.rclpy_implementation"
_WAIT_SET_METHODS = ("clear_entities", "add_guard_condition", "add_subscription", "wait")
_OF_RCLPY = (
    "context.Context.handle",
    "guard_condition.GuardCondition.handle",
    "subscription.Subscription.handle",
    f"{_BINDINGS}.Subscription.take_message",
    *(f"{_BINDINGS}.WaitSet.{method}" for method in _WAIT_SET_METHODS),
)
_OF_A_LIFECYCLE_NODE = ("_parameter_overrides", "_state_machine.current_state")


def check(node: Any) -> None:
    """Raises VedetteError if this rclpy lacks something that `node` will need."""
    missing = [f"rclpy.{name}" for name in _OF_RCLPY if not _has(rclpy, name)]
    if isinstance(node, LifecycleNode):
        missing += [f"LifecycleNode.{one}" for one in _OF_A_LIFECYCLE_NODE if not _has(node, one)]
    if missing:
        raise VedetteError(
            f"this ROS 2 has no {', '.join(missing)}, which Vedette needs; update Vedette, or "
            "build it on a distribution that docs/install.md lists"
        )


def take(subscription: Any) -> Taken | None:
    """The oldest queued message and its message info, whose keys vary with the distribution."""
    taken: Taken | None = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    return taken


def overridden_parameters(node: Any) -> Container[str]:
    """The names that were given values at start-up, whether or not they are declared yet."""
    names: Container[str] = node._parameter_overrides
    return names


def lifecycle_state(node: Any) -> str:
    """The state's label, such as `inactive`."""
    return str(node._state_machine.current_state[1])


class Waiter:
    """A wait set for one guard condition and up to `room` subscriptions."""

    def __init__(self, node: Any, guard: Any, room: int) -> None:
        self._guard = guard
        self._set = attrgetter(_BINDINGS)(rclpy).WaitSet(room, 1, 0, 0, 0, 0, node.context.handle)

    def wait(self, subscriptions: Iterable[Any], timeout_ns: int) -> None:
        self._set.clear_entities()
        self._set.add_guard_condition(self._guard.handle)
        for subscription in subscriptions:
            self._set.add_subscription(subscription.handle)
        self._set.wait(max(timeout_ns, 0))


def _has(owner: object, dotted_name: str) -> bool:
    try:
        attrgetter(dotted_name)(owner)
    except AttributeError:
        return False
    return True
