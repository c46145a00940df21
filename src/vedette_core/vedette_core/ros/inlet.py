"""A subscription that is read in batches, outside rclpy's executor."""

import time
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from vedette_core.messages.loss import LossCounter
from vedette_core.ros import internals
from vedette_core.ros.conflicts import PublisherConflict
from vedette_core.ros.stalls import Stalls

Callback = Callable[[Any, int], object]

_LONGEST_BATCH = 32


class NotForTheExecutor(ReentrantCallbackGroup):
    """A callback group whose entities rclpy's executor leaves to the pump."""

    def can_execute(self, entity: object) -> Any:
        return False


class Inlet:
    """`losses` counts what was sent, but dropped by the network or the queue.

    With `follows_publishers`, it is reliable for as long as all of its publishers are. Best
    effort suits a sensor, but loses most frames of a VGA camera even within one computer.

    A callback returns False for a message that is another's, on a topic that is rightly shared.
    """

    def __init__(
        self,
        node: Node,
        message_type: Any,
        topic: str,
        callback: Callback,
        qos: QoSProfile,
        **options: Any,
    ) -> None:
        self._node, self._topic, self._callback = node, topic, callback
        self.subscription = self._subscribe(message_type, qos, **options)
        self.follows_publishers = False
        # Whether the topic is an input, which needs a publisher and should have only one.
        self.is_input = True
        self.conflict = PublisherConflict()
        self.stalls: Stalls | None = None
        self.received = 0
        self.losses = LossCounter(lambda: node.count_publishers(self.subscription.topic_name))
        self._stamps_receipt = False
        self._batch_size = 0
        self._last_sent = -1
        self._retiring: Any = None
        self._expects_repeats = False

    def take(self) -> list[tuple[int, Callback, Any]]:
        """What is queued, as (wall time of receipt, callback, message).

        Where the middleware does not note the time of receipt, the time is that of this call.
        """
        began = time.time_ns()
        taken = self._drain(self.subscription)
        if self._expects_repeats:
            taken = self._hand_over(taken)
        if taken:
            # What was waiting came before `began`. Cyclone DDS gives the time of the take, or 0.
            self._stamps_receipt = 0 < taken[0][1]["received_timestamp"] < began
            self._last_sent = taken[-1][1]["source_timestamp"]
        if self.stalls:
            self.stalls.note_running()
        batch, latest, contested = [], 0, self.conflict.is_possible
        for message, info in taken:
            received = info["received_timestamp"] or time.time_ns()
            if self.stalls:
                received = self.stalls.arrival_ns(info, received)
            # Those that waited for a lost one to be sent again stay behind it.
            latest = max(received, latest)
            callback = partial(self._note_sender, info) if contested else self._callback
            batch.append((latest, callback, message))
            self.losses.note(info)
        self._batch_size = len(batch)
        self.received += len(batch)
        return batch

    def may_wait_ns(self, gathered_ns: int) -> int:
        """How long messages may queue, given how long the last batch took to gather.

        Not at all, if waiting would lose their times of arrival.
        """
        room = min(self.subscription.qos_profile.depth // 4, _LONGEST_BATCH)
        if room < 2 or not self._stamps_receipt:
            return 0
        return gathered_ns * room // max(self._batch_size, 1)

    def check_publishers(self) -> None:
        """Call about once a second."""
        if self.is_input:
            self.conflict.note_listed(self._node.count_publishers(self.subscription.topic_name))
        if self.follows_publishers:
            self._follow_publishers()

    def describe_conflict(self) -> str:
        """Which publishers are mixing their messages, with the fix; or nothing."""
        if not self.conflict.is_confirmed:
            return ""
        topic = self.subscription.topic_name
        names = sorted(
            f"{one.node_namespace.rstrip('/')}/{one.node_name}"
            for one in self._node.get_publishers_info_by_topic(topic)
        )
        return (
            f"{topic} has several publishers ({', '.join(names)}), whose messages are mixed; "
            "stop all but one, or give each its own topic or namespace"
        )

    def close(self) -> None:
        self._retire()
        self._node.destroy_subscription(self.subscription)

    def _note_sender(self, info: dict[str, Any], message: Any, arrival_ns: int) -> None:
        if self._callback(message, arrival_ns) is not False:
            self.conflict.note(info)

    def _follow_publishers(self) -> None:
        old = self.subscription
        publishers = self._node.get_publishers_info_by_topic(old.topic_name)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        reliable = ReliabilityPolicy.RELIABLE
        wanted = reliable if offered == {reliable} else ReliabilityPolicy.BEST_EFFORT
        if offered and wanted != old.qos_profile.reliability:
            self._retire()
            qos = copy(old.qos_profile)
            qos.reliability = wanted
            self.subscription = self._subscribe(old.msg_type, qos, raw=old.raw)
            self._retiring, self._expects_repeats = old, True

    def _subscribe(self, message_type: Any, qos: QoSProfile, **options: Any) -> Any:
        group = NotForTheExecutor()
        return self._node.create_subscription(
            message_type, self._topic, lambda _: None, qos, callback_group=group, **options
        )

    def _drain(self, subscription: Any) -> list[internals.Taken]:
        taken = []
        for _ in range(subscription.qos_profile.depth or 1000):
            try:
                item = internals.take(subscription)
            except (RuntimeError, ValueError, SystemError):  # Bytes that do not fit the type.
                self.losses.note_unreadable()
                continue
            if item is None:
                break
            taken.append(item)
        return taken

    def _hand_over(self, fresh: list[internals.Taken]) -> list[internals.Taken]:
        """The old subscription lasts until the new one delivers, so nothing falls between them."""
        both = [*(self._drain(self._retiring) if self._retiring else ()), *fresh]
        by_time = {info["source_timestamp"]: (message, info) for message, info in both}
        seen_until = self._last_sent
        if fresh:
            self._retire()
            self._expects_repeats = fresh[-1][1]["source_timestamp"] < max(seen_until, *by_time)
        return [by_time[sent] for sent in sorted(by_time) if sent > seen_until]

    def _retire(self) -> None:
        if self._retiring:
            self._node.destroy_subscription(self._retiring)
            self._retiring = None
