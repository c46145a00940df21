"""Replay's results, gathered into a line for each decision."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from fusion_node.records import Decision, Event

if TYPE_CHECKING:
    from hfr_node.identity.records import Sighting

Seen = TypeVar("Seen")


def by_decision(
    results: "Iterable[Decision | Event | Sighting]", keep: "Callable[[Sighting], Seen]"
) -> Iterator[tuple[Decision, list[Event], list[Seen]]]:
    """Each decision of one bag, with the events and the images with faces since the last.

    `keep` takes what is wanted of an image, so that its pixels are not held.
    """
    events: list[Event] = []
    seen: list[Seen] = []
    line = None
    for result in results:
        if isinstance(result, Event):
            events.append(result)
        elif isinstance(result, Decision):
            if line:
                yield line
            line, events, seen = (result, events, seen), [], []
        elif result.faces:
            seen.append(keep(result))
    if line:
        line[2].extend(seen)  # A camera may go on after the sensors' last window.
        yield line


def json_line(
    bag: str | None, decision: dict[str, Any], events: list[Event], faces: list[Any] | None
) -> dict[str, Any]:
    """A decision's JSON with its bag and events, and with `faces` unless that is None."""
    line = {"bag": bag, **decision, "events": [event.as_json() for event in events]}
    return line if faces is None else line | {"faces": faces}
