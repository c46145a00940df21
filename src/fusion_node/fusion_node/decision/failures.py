"""Follows a sensor's state from window to window, and says when it fails and recovers."""

import math
from collections import deque

from fusion_node.records import SensorHealth
from vedette_core.config.rig import Rig

# Thermal cameras freeze for up to this many seconds at each shutter correction.
_SHUTTER = 3
# A sensor gets this many seconds, and a window, to start.
_START_UP = 5
# However often it has relapsed, a sensor that works for this many seconds has recovered.
_LONGEST_PROBATION = 60
# Of that time, since a healthy sensor has a false alarm now and then.
_WORKING_SHARE = 0.95
# A window counts toward an earlier recovery only if it is clearly healthy.
_CLEAN_DAMAGE = 0.25


class FailureTracker:
    """One sensor. Each relapse doubles the time that it must work to recover, so it cannot flap."""

    def __init__(self, rig: Rig, name: str) -> None:
        self._hold = rig.hysteresis
        # A single jolt shows in every window that overlaps it, and damage has to outlast those.
        blink = rig.window_of(name) + _SHUTTER * (rig.sensors[name].kind == "image")
        self._hold_damage = rig.hysteresis + math.ceil(blink / rig.hop)
        self._longest = max(math.ceil(_LONGEST_PROBATION / rig.hop), rig.hysteresis)
        self._start_up = math.ceil((rig.window + _START_UP) / rig.hop)
        self._works, self._run, self._clean, self._probation = True, 0, 0, 0
        self._since_failure: deque[bool] = deque(maxlen=self._longest)
        self.failed = False

    def changes(self, health: SensorHealth) -> bool:
        """Take one window's health, and say whether `failed` has now changed."""
        state = health.state
        self._start_up = self._start_up - 1 if state in ("never_seen", "stale") else -1
        if self._start_up >= 0:
            return False
        if (state == "ok") != self._works:
            if self._works:
                relapse = 2 * self._probation * (self._run < self._longest)
                self._probation = min(max(relapse, self._hold), self._longest)
            self._works, self._run = not self._works, 0
        self._run += 1
        doubtful = health.reason or (health.damage or 0) > _CLEAN_DAMAGE
        self._clean = 0 if doubtful or not self._works else self._clean + 1
        if self.failed:
            self._since_failure.append(self._works)
        if self._works:
            recent = self._since_failure
            steady = len(recent) == self._longest and sum(recent) >= _WORKING_SHARE * len(recent)
            settled = self._clean >= self._probation or steady
        else:
            settled = self._run >= (self._hold_damage if state == "damaged" else self._hold)
        if self._works != self.failed or not settled:
            return False
        self.failed = not self._works
        self._since_failure.clear()
        return True
