"""What the nodes, replay and the bag player make of a gap between messages."""

from vedette_core.units import SECOND

# A longer gap is a jump in time, not a silence to report window by window.
LONGEST_GAP = 600 * SECOND


def grace_ns(hop_ns: int) -> int:
    """How long past the usual delay a generator waits for a window's last samples."""
    return min(max(hop_ns // 2, SECOND // 4), SECOND)
