"""Runs a bag's cameras through the face pipeline, as the node would if it dropped no frame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hfr_node.identity.records import Sighting
from hfr_node.streaming.stream import FaceStream
from vedette_core.bags import Bag
from vedette_core.names import suggest


def replay_faces(
    bag: Bag, stream: FaceStream, decisions: Iterable[tuple[int, str | None]] = ()
) -> Iterator[tuple[int, Sighting]]:
    """Each frame's log time and faces. `decisions` are fusion's times and labels, in order."""
    stream.reset()
    cameras = defaultdict(list)
    for name, feed in stream.feeds.items():
        cameras[feed.camera.bag_topic].append(name)
    coming = iter(decisions)
    upcoming = next(coming, None)
    for topic, log_ns, message in bag.messages(cameras):
        while upcoming and upcoming[0] <= log_ns:
            stream.decided(upcoming[1], upcoming[0])
            upcoming = next(coming, None)
        for name in cameras[topic]:
            stream.push(name, message, log_ns)
        for sighting in stream.advance(log_ns):
            yield log_ns, sighting


def replay_warnings(bag: Bag, stream: FaceStream) -> list[str]:
    """What the node's diagnostics would have said. Call it after `replay_faces` has ended."""
    recogniser, warnings = stream.recogniser, []
    if not recogniser.entries:
        warnings.append(
            stream.gallery_problem or f"nobody is enrolled in {recogniser.gallery.path}"
        )
    for name, feed in stream.feeds.items():
        topic, counts = feed.camera.bag_topic, feed.counts
        if not counts.received:
            said = [f"the bag has no {topic}; {suggest(topic, bag.topics)}"]
        else:
            said = [
                feed.health(feed.arrival_ns or 0)[1],
                f"{counts.invalid} images could not be read" if counts.invalid else "",
                stream.advice(name),
                stream.recogniser.caveat(feed.camera.modality),
            ]
        warnings += [f"camera {name!r}: {text}" for text in said if text]
    return warnings
