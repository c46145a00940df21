"""A subscription that is read in batches, outside rclpy's executor."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

Callback = Callable[[Any, int], object]
_Taken = list[tuple[Any, dict[str, Any]]]

_LONGEST_BATCH = 32


class NotForTheExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> Any:
        return False


class Inlet:
    """`lost` counts what was sent, but dropped by the network or the queue.

    With `follows_publishers`, it is reliable for as long as all of its publishers are. Best
    effort suits a sensor, but loses most frames of a VGA camera even within one computer.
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
        self.received = self.lost = 0
        self._batch_size = 0
        self._last: dict[str, Any] = {}
        self._retiring: Any = None
        self._expects_repeats = False

    def take(self) -> list[tuple[int, Callback, Any]]:
        """What is queued, as (wall time of receipt, callback, message)."""
        taken = self._drain(self.subscription)
        if self._expects_repeats:
            taken = self._hand_over(taken)
        batch, received = [], 0
        for message, info in taken:
            # Not every middleware gives times of receipt and sequence numbers.
            # Those that waited for a lost one to be sent again stay behind it.
            received = max(info.get("received_timestamp") or time.time_ns(), received)
            batch.append((received, self._callback, message))
            if previous := self._last.get("publication_sequence_number"):
                skipped = info["publication_sequence_number"] - previous - 1
                if skipped > 0 and info.get("publisher_gid") == self._last.get("publisher_gid"):
                    self.lost += skipped
            self._last = info
        self._batch_size = len(batch)
        self.received += len(batch)
        return batch

    def may_wait_ns(self, gathered_ns: int) -> int:
        """How long messages may queue, given how long the last batch took to gather."""
        room = min(self.subscription.qos_profile.depth // 4, _LONGEST_BATCH)
        if room < 2 or not self._last.get("received_timestamp"):
            return 0
        return gathered_ns * room // max(self._batch_size, 1)

    def follow_publishers(self) -> None:
        old = self.subscription
        publishers = self._node.get_publishers_info_by_topic(old.topic_name)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        reliable = ReliabilityPolicy.RELIABLE
        wanted = reliable if offered == {reliable} else ReliabilityPolicy.BEST_EFFORT
        if offered and wanted != old.qos_profile.reliability:
            self._retire()
            qos = QoSProfile(
                depth=old.qos_profile.depth,
                durability=old.qos_profile.durability,
                reliability=wanted,
            )
            self.subscription = self._subscribe(old.msg_type, qos, raw=old.raw)
            self._retiring, self._expects_repeats = old, True

    def close(self) -> None:
        self._retire()
        self._node.destroy_subscription(self.subscription)

    def _subscribe(self, message_type: Any, qos: QoSProfile, **options: Any) -> Any:
        group = NotForTheExecutor()
        return self._node.create_subscription(
            message_type, self._topic, lambda _: None, qos, callback_group=group, **options
        )

    def _drain(self, subscription: Any) -> _Taken:
        take, taken = subscription.handle.take_message, []
        for _ in range(subscription.qos_profile.depth or 1000):
            try:
                item = take(subscription.msg_type, subscription.raw)
            except (RuntimeError, ValueError, SystemError):  # Bytes that do not fit the type.
                self.lost += 1
                continue
            if item is None:
                break
            taken.append(item)
        return taken

    def _hand_over(self, fresh: _Taken) -> _Taken:
        """The old subscription lasts until the new one delivers, so nothing falls between them."""
        both = [*(self._drain(self._retiring) if self._retiring else ()), *fresh]
        by_time = {info["source_timestamp"]: (message, info) for message, info in both}
        seen_until = self._last.get("source_timestamp", -1)
        if fresh:
            self._retire()
            self._expects_repeats = fresh[-1][1]["source_timestamp"] < max(seen_until, *by_time)
        return [by_time[sent] for sent in sorted(by_time) if sent > seen_until]

    def _retire(self) -> None:
        if self._retiring:
            self._node.destroy_subscription(self._retiring)
            self._retiring = None
