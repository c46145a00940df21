"""Follows the label from window to window, and says when a target begins and ends."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from vedette_core.config.rig import Rig

Value = TypeVar("Value")


@dataclass
class Debounced(Generic[Value]):
    """A value that changes only once a new one has held for some windows in a row."""

    value: Value
    candidate: Value
    count: int = 0

    def changes_to(self, new: Value, windows: int) -> bool:
        """Take one window's value, and say whether `value` has now changed to it."""
        self.count = self.count + 1 if new == self.candidate else 1
        self.candidate = new
        if new == self.value or self.count < windows:
            return False
        self.value = new
        return True


class TargetTracker:
    """A target begins once its label has held for the rig's `hysteresis`, at its threshold or over.

    `thresholds` are probabilities by class, and 0 where absent. `peak` is the highest threshold
    that the current target would have passed.
    """

    def __init__(self, rig: Rig, thresholds: Mapping[str, float]) -> None:
        self._background, self._hold = rig.background_classes, rig.hysteresis
        self._thresholds = thresholds
        self._label: Debounced[str | None] = Debounced(None, None)
        self._recent: deque[float] = deque(maxlen=rig.hysteresis)
        self._absent = 0
        self.target: str | None = None
        self.peak = 0.0

    def update(self, label: str | None, probability: float) -> tuple[str | None, str | None]:
        """The target that ends with this window, and the one that begins."""
        label = None if label in self._background else label
        self._recent.append(probability)
        changed = self._label.changes_to(label, self._hold)
        self._absent = 0 if label == self._label.value else self._absent + 1
        ended = None
        # A target also ends when others take turns and none of them holds.
        if changed or self._absent >= 2 * self._hold:
            ended, self.target, self.peak = self.target, None, 0.0
            self._label.value, self._absent = label if changed else None, 0
        if label is None or label != self._label.value or self._label.count < self._hold:
            return ended, None
        self.peak = max(self.peak, min(self._recent))
        if self.target is not None or self.peak <= self._thresholds.get(label, 0):
            return ended, None
        self.target = label
        return ended, label
