"""What every method said about one recording, in every trial."""

from dataclasses import dataclass

from fusion_node.offline.event_scores import ClassEvents
from fusion_node.records import Event
from vedette_core.arrays import Bools, Floats, Ints

# What a window's signal looks like.
MOVING, FLAT, ZERO = range(3)
UNLABELLED = -1

VEDETTE = "Vedette"
LIKELIEST = "Vedette, likeliest class"
ORACLE = "oracle"
FIXED_DOC = "fixed DoC"
RIVAL = "concatenation trained with faults"
PAPER = "the paper as written"
NOT_BASELINES = (VEDETTE, LIKELIEST, ORACLE)


@dataclass(frozen=True)
class Span:
    """When a recording's faults last, in seconds from its start, and the windows concerned.

    `first` is the first window with faulty samples, `inside` those with no others, and `clear`
    the first after them with none.
    """

    start: float
    end: float
    first: int
    inside: Bools
    clear: int


@dataclass
class Outcome:
    """Arrays are (windows,), (trials, windows) or (trials, windows, sensors). Trial 0 is healthy.

    `seconds` are the windows' ends. `confidence`, `reasons` (for an unknown label), `damage` (NaN
    with no estimate) and `states` are Vedette's. `changed` says that a fault altered a window, and
    `looks` what it is like. `tried` (trials,) is false where a fault could not be made. `targets`
    and `events`, each with its window, are of the healthy trial.
    """

    bag: str
    span: Span
    seconds: Floats
    truth: Ints
    groups: Ints
    tried: Bools
    predictions: dict[str, Ints]
    confidence: Floats
    reasons: Ints
    damage: Floats
    states: Ints
    changed: Bools
    looks: Ints
    targets: dict[str, ClassEvents]
    events: list[tuple[int, Event]]
