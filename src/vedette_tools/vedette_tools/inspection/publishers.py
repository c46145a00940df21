"""Tells a topic's publishers apart by their messages, since a bag does not record who sent one."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

# A message's frame_id and joints.
Origin = tuple[bytes, frozenset[str]]


class Publisher(NamedTuple):
    """`frame_id` is None, and `joints` empty, where they are not needed to pick its messages."""

    frame_id: str | None
    joints: tuple[str, ...]
    origins: list[Origin]


def find_publishers(spans: dict[Origin, tuple[int, int]]) -> list[Publisher]:
    """The publishers, given each origin's first and last time. Empty if the topic has only one."""
    # A frame_id that takes over from another is one sensor renamed, and a joint needs no frame.
    needs_frames = any(
        one[0] != other[0]
        and (one[1] & other[1] or not one[1] | other[1])
        and spans[one][0] < spans[other][1]
        and spans[other][0] < spans[one][1]
        for one, other in combinations(spans, 2)
    )
    by_frame = defaultdict(list)
    for origin in spans:
        by_frame[origin[0].decode(errors="replace") if needs_frames else None].append(origin)
    publishers = []
    for frame_id, origins in by_frame.items():
        # Joints that always come together are one sensor, so a message has all of them or none.
        together = defaultdict(list)
        for joint in sorted({joint for _, joints in origins for joint in joints}):
            together[tuple(origin for origin in origins if joint in origin[1])].append(joint)
        publishers += [
            Publisher(frame_id, tuple(joints), list(carriers))
            for carriers, joints in together.items()
        ] or [Publisher(frame_id, (), origins)]
    return publishers if len(publishers) > 1 else []
