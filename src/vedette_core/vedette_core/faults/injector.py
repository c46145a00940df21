"""Faults in raw messages, one message at a time."""

import heapq
from collections.abc import Iterable, Iterator
from typing import Any

from vedette_core.config.rig import Rig
from vedette_core.errors import MessageError
from vedette_core.faults.active import ActiveFault
from vedette_core.faults.reading import read_donor
from vedette_core.faults.samples import Samples
from vedette_core.faults.spec import Fault
from vedette_core.messages.samples import sample_reader, sample_writer

Logged = tuple[str, int, Any]


class FaultInjector:
    """Faults on one sensor act in the order given. Their times count from `start_ns`.

    Where sensors share a topic, lost or late messages are lost or late for them all.
    """

    def __init__(self, faults: Iterable[Fault], rig: Rig, start_ns: int, seed: int = 0) -> None:
        self._rig = rig
        self._active: dict[str, list[tuple[str, ActiveFault]]] = {}
        for place, fault in enumerate(faults):
            fault.check(rig)
            for name in fault.sensors:
                donor = read_donor(fault.donor, name, rig.sensors[name]) if fault.donor else None
                active_fault = ActiveFault(fault, rig, name, start_ns, seed + place, donor)
                self._active.setdefault(name, []).append((fault.kind, active_fault))
        self.sensors = frozenset(self._active)
        self._readers = {name: sample_reader(rig.sensors[name]) for name in self.sensors}
        self._writers = {name: sample_writer(rig.sensors[name]) for name in self.sensors}

    def active(self, now_ns: int) -> dict[str, str]:
        """The kind of fault that each broken sensor has now."""
        return {
            name: kind
            for name, faults in self._active.items()
            for kind, active_fault in faults
            if active_fault.lasts_at(now_ns)
        }

    def apply(self, name: str, arrival_ns: int, message: Any) -> tuple[int, Any] | None:
        """When the message now arrives and what it says, or None if it is lost."""
        if name not in self._active:
            return arrival_ns, message
        try:
            values = self._readers[name](message)
        except MessageError:
            return arrival_ns, message  # Its generator reports it.
        # No fault reads or changes stamps, so the message keeps its own.
        samples = healthy = Samples.of(self._rig.sensors[name], [0], [arrival_ns], [values])
        for _, active_fault in self._active[name]:
            samples = active_fault.apply(samples)
        for _, arrival, changed in samples.messages():
            if samples.values is not healthy.values:
                message = self._writers[name](message, changed)
            return arrival, message
        return None

    def stream(self, messages: Iterable[Logged]) -> Iterator[Logged]:
        """A bag's (topic, log time, message), faulted and still in order of time."""
        names: dict[str, list[str]] = {}
        for name in self._active:
            names.setdefault(self._rig.sensors[name].bag_topic, []).append(name)
        late: list[tuple[int, int, str, Any]] = []
        for order, (topic, log_ns, message) in enumerate(messages):
            while late and late[0][0] <= log_ns:
                arrival_ns, _, late_topic, late_message = heapq.heappop(late)
                yield late_topic, arrival_ns, late_message
            result: tuple[int, Any] | None = log_ns, message
            for name in names.get(topic, ()):
                result = result and self.apply(name, *result)
            if result and result[0] > log_ns:
                heapq.heappush(late, (result[0], order, topic, result[1]))
            elif result:
                yield topic, *result
        for arrival_ns, _, topic, message in sorted(late):
            yield topic, arrival_ns, message
