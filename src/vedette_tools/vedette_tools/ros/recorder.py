"""Records a rig's topics, unopened, with the labels that keys or a topic set."""

import sys
import time
from functools import partial
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text
from std_msgs.msg import String

from vedette_core.bags import BagWriter, message_type
from vedette_core.bags.writer import FLUSH_INTERVAL_S
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Stopper
from vedette_core.names import fold, printable, suggest
from vedette_core.ros.diagnostics import RateMeter
from vedette_core.ros.pump import Pump
from vedette_core.ros.stalls import RESEND_NS
from vedette_core.ros.topics import (
    RELIABLE,
    input_topics,
    may_share_topic,
    message_class,
    mismatch,
    sensor_qos,
)
from vedette_core.units import SECOND
from vedette_tools.record.label_log import LabelLog
from vedette_tools.terminal.keyboard import key_presses

LABEL_TOPIC = "record/label"
_CLASS_KEYS = "123456789abcdefghijklmnoprstuvwxyz"
# A node's queue holds a second. These hold a stall of 4 s, as on a slow disk, and what comes while
# the middleware waits to send the backlog again.
_QUEUE_FACTOR = 4 + RESEND_NS // SECOND


def class_named(name: str, rig: Rig) -> str:
    """The rig's spelling of a class. Raises ValueError for a name that is none of them."""
    known = {fold(one): one for one in ("", *rig.classes)}
    if fold(name) not in known:
        raise ValueError(f"{name!r} is not one of the rig's classes; {suggest(name, rig.classes)}")
    return known[fold(name)]


class Recorder:
    """Writes the rig's topics to `bag`, and their labels to `labels`, starting with `label`."""

    def __init__(self, pump: Pump, rig: Rig, bag: BagWriter, labels: LabelLog, label: str) -> None:
        self._pump, self._rig, self._bag, self._labels = pump, rig, bag, labels
        self._console = Console()
        self._label = label
        self._keys = dict(zip(_CLASS_KEYS, rig.classes, strict=False)) | {" ": "", "0": ""}
        self.first_ns: int | None = None
        self._last_ns = self._clock_ns = 0
        self._logged_ns: dict[str, int] = {}
        self._conflicts: dict[str, str] = {}
        self._flushed = time.monotonic()
        self._inlets = {}
        sources = input_topics(rig)
        for topic, source in sources.items():
            message_type(source.type)  # With no definition, the bag could not be read.
            qos = sensor_qos(source)
            qos.depth *= _QUEUE_FACTOR
            write = partial(self._write, topic, source.type)
            wanted = message_class(source.type)
            self._inlets[topic] = pump.listen(wanted, source.topic, write, qos, raw=True)
            self._inlets[topic].follows_publishers = True
            # Messages stay unopened, so publishers that rightly share would seem to conflict.
            self._inlets[topic].is_input = not may_share_topic(source)
        self._rates = {topic: RateMeter() for topic in sources}
        pump.batching_until_ns = sys.maxsize
        pump.listen(String, LABEL_TOPIC, self._on_label, RELIABLE)
        pump.undo_stalls()

    @property
    def seconds(self) -> float:
        return 0.0 if self.first_ns is None else (self._last_ns - self.first_ns) / SECOND

    def run(self, stopper: Stopper, duration: float | None) -> None:
        """Record until stopped, `q` is pressed, or `duration` seconds have passed."""
        ends = time.monotonic() + (duration or float("inf"))
        live = Live(console=self._console, auto_refresh=False, transient=True)

        def poll() -> None:
            for key in pressed():
                if key == "q":
                    stopper.request()
                elif key in self._keys:
                    self._set_label(self._keys[key], self._pump.now_ns() or 0)
            if stopper.requested or time.monotonic() >= ends:
                self._pump.stop()
            if time.monotonic() - self._flushed >= FLUSH_INTERVAL_S:
                self._bag.flush()
                self._flushed = time.monotonic()
                for topic, inlet in self._inlets.items():
                    if conflict := inlet.describe_conflict():
                        self._conflicts[topic] = conflict
                if self._console.is_terminal:
                    live.update(self._view(), refresh=True)

        with key_presses() as pressed, live:
            self._pump.run(None, poll, period=0.1)
            self._pump.drain()
        # A label that was set after the last message covers nothing.
        if self._labels.current and (self._labels.rows[-1].start or 0) >= self.seconds:
            self._labels.set("", 0)

    def warnings(self) -> list[str]:
        """After `run`: a line for each topic that was silent, lossy or mixed."""
        found = list(self._conflicts.values())
        for topic, inlet in self._inlets.items():
            if not inlet.received:
                why = mismatch(self._pump.node, inlet.subscription)
                found.append(why or f"nothing came on {inlet.subscription.topic_name}")
            elif lost := inlet.losses.count:
                found.append(
                    f"{topic} lost {lost} of {inlet.received + lost} messages; "
                    "have its driver publish reliably with a queue of a second, or lower its rate"
                )
            if inlet.received and inlet.stalls and inlet.stalls.is_overdue:
                found.append(
                    f"nothing new came on {topic} after the recording stood still, so its end may "
                    "be missing; check it with `vedette inspect`"
                )
            if why := inlet.losses.why_unknown:
                found.append(f"the loss on {topic} is unknown: {why}")
        return found

    def _write(self, topic: str, type_name: str, cdr: bytes, arrival_ns: int) -> None:
        now_ns = self._pump.now_ns() or 0
        if now_ns < self._clock_ns - SECOND:
            raise VedetteError(
                f"the clock jumped back, so {self._bag.path} ends there, with its labels; "
                "record again for the rest"
            )
        self._clock_ns = max(self._clock_ns, now_ns)
        # After a stall, one topic's backlog may follow another's. Readers merge them by log time.
        log_ns = max(arrival_ns, self._logged_ns.get(topic, self.first_ns or 0))
        self._logged_ns[topic], self._last_ns = log_ns, max(self._last_ns, log_ns)
        self._bag.write_raw(topic, type_name, log_ns, cdr)
        if self.first_ns is None:
            self.first_ns = arrival_ns
            self._set_label(self._label, arrival_ns)

    def _on_label(self, message: Any, arrival_ns: int) -> None:
        try:
            label = class_named(message.data, self._rig)
        except ValueError as error:
            # Whatever is there now, it is no longer the last label.
            label = ""
            self._console.print(Text(printable(f"warning: {error} This stretch is unlabelled.")))
        self._set_label(label, arrival_ns)

    def _set_label(self, label: str, now_ns: int) -> None:
        self._label = label
        if self.first_ns is not None:
            self._labels.set(label, max(now_ns - self.first_ns, 0) / SECOND)

    def _view(self) -> RenderableType:
        table = Table("topic", "messages", "Hz", "lost", box=None)
        for topic, inlet in self._inlets.items():
            rate = self._rates[topic].read(inlet.received, self._pump.now_ns())
            cells = (topic, str(inlet.received), f"{rate:.1f}", str(inlet.losses.figure()))
            table.add_row(*cells, style="" if rate else "red")
        title = Text.assemble(
            f"Recording {self.seconds:.0f} s, label: ", (printable(self._label or "none"), "bold")
        )
        keys = [f"{key}={printable(name)}" for key, name in self._keys.items() if name]
        return Group(title, table, Text("  ".join([*keys, "space=none", "q=stop"]), "dim"))
