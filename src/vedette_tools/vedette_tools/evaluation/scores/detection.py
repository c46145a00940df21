"""How well Vedette tells a broken sensor from a healthy one, with one sensor broken at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fusion_node.hidden_space.readings import DAMAGED, OK
from vedette_core.arrays import Floats
from vedette_core.config.rig import Rig
from vedette_tools.evaluation.outcome import FLAT, UNLABELLED, ZERO, Outcome
from vedette_tools.evaluation.scores import metrics
from vedette_tools.evaluation.trials.conditions import Condition, Trial

SOON = 3  # Windows.
# A sensor that is flat, or zero, in this share of its healthy windows does so by nature.
_BY_NATURE = 0.01


@dataclass(slots=True)
class _Case:
    """One fault on one sensor of one recording. Waits are in windows, and infinite for never."""

    condition: Condition
    sensor: int
    group: int
    changed: bool
    look: int
    wait: float
    rejoin_wait: float | None
    damage: Floats
    flagged: int
    blamed: int


class DetectionTally:
    def __init__(self, rig: Rig, trials: Sequence[Trial], groups: int, seed: int) -> None:
        self._sensors, self._hop, self._trials = list(rig.sensors), rig.hop, trials
        self._groups, self._bootstrap = groups, metrics.Bootstrap(groups, seed)
        self._cases: list[_Case] = []
        self._healthy_damage: list[Floats] = []
        shape = (groups, len(rig.sensors))
        self._estimated, self._alarmed, self._alarms = (np.zeros(shape) for _ in range(3))
        self._looks = np.zeros((3, len(rig.sensors)))
        self._windows = self._all_alarmed = 0

    def add(self, outcome: Outcome) -> None:
        labelled = outcome.truth != UNLABELLED
        damage, states = outcome.damage[0, labelled], outcome.states[0, labelled]
        estimated, alarmed = np.isin(states, (OK, DAMAGED)), states == DAMAGED
        groups = outcome.groups[labelled]
        for group in np.unique(groups):
            self._estimated[group] += estimated[groups == group].sum(0)
            self._alarmed[group] += alarmed[groups == group].sum(0)
            self._alarms[group] += metrics.count_onsets(alarmed[groups == group])
        for look, counts in enumerate(self._looks):
            counts += (estimated & (outcome.looks[0, labelled] == look)).sum(0)
        self._healthy_damage.append(np.where(estimated, damage, np.nan))
        self._windows += len(states)
        self._all_alarmed += int(alarmed.all(1).sum())
        for index, trial in enumerate(self._trials):
            if len(trial.broken) == 1 and outcome.tried[index] and outcome.span.inside.any():
                self._add_case(outcome, index, int(groups[0]))

    def _add_case(self, outcome: Outcome, index: int, group: int) -> None:
        trial, span = self._trials[index], outcome.span
        assert trial.condition
        [sensor] = trial.broken
        well, flagged = outcome.states[0] == OK, outcome.states[index, :, sensor] != OK
        soon = slice(span.first, span.first + SOON)
        if not well[soon, sensor].all():
            return  # It is flagged without the fault, so this would prove nothing.
        rejoined = ~flagged[span.clear :][well[span.clear :, sensor]]
        blamed = well & (outcome.states[index] == DAMAGED)
        self._cases.append(
            _Case(
                condition=trial.condition,
                sensor=sensor,
                group=group,
                changed=bool(outcome.changed[index, soon, sensor].any()),
                look=int(outcome.looks[index, span.inside.argmax(), sensor]),
                wait=metrics.windows_until(flagged[span.first : span.clear]),
                rejoin_wait=metrics.windows_until(rejoined) if len(rejoined) >= SOON else None,
                # A sensor with no estimate is known to be broken.
                damage=np.nan_to_num(outcome.damage[index, span.inside, sensor], nan=1.0),
                flagged=int(flagged[span.inside].sum()),
                blamed=int(np.delete(blamed[span.inside], sensor, axis=1).any(1).sum()),
            )
        )

    def _differs(self, case: _Case) -> bool:
        """Whether anyone could tell this fault from the sensor's healthy data."""
        if case.condition.kind in ("stuck", "zeros") and case.look in (FLAT, ZERO):
            looks = self._looks[:, case.sensor]
            if looks[case.look] >= _BY_NATURE * looks.sum():
                return False
        return case.changed

    def _score(self, everything: list[_Case], healthy: Floats) -> dict[str, Any]:
        cases = [case for case in everything if self._differs(case)]
        waits = np.array([case.wait for case in cases])
        rejoins = np.array([case.rejoin_wait for case in cases if case.rejoin_wait])
        windows = sum(len(case.damage) for case in everything)
        groups = np.array([case.group for case in cases], np.intp)
        areas = []
        for sensor in sorted({case.sensor for case in cases}):
            faulty = np.concatenate([case.damage for case in cases if case.sensor == sensor])
            areas.append(metrics.auroc(healthy[~np.isnan(healthy[:, sensor]), sensor], faulty))
        known = [area for area in areas if area is not None]
        return {
            "windows_flagged": metrics.share(sum(case.flagged for case in everything), windows),
            "peers_blamed": metrics.share(sum(case.blamed for case in everything), windows),
            "cases": len(cases),
            "cases_like_healthy_data": len(everything) - len(cases),
            "auroc": metrics.share(sum(known), len(known)),
            "first_window": metrics.share((waits <= 1).sum(), len(cases)),
            "within_3_windows": metrics.share((waits <= SOON).sum(), len(cases)),
            "interval": self._bootstrap.interval(
                np.bincount(groups, waits <= SOON, self._groups),
                np.bincount(groups, None, self._groups),
            ),
            "within_3_windows_of_all_cases": metrics.share(
                sum(case.wait <= SOON for case in everything), len(everything)
            ),
            "rejoined_within_3_windows": metrics.share((rejoins <= SOON).sum(), len(rejoins)),
        }

    def summary(self) -> dict[str, Any]:
        healthy = np.concatenate(self._healthy_damage)

        def with_sensors(cases: list[_Case]) -> dict[str, Any]:
            by_sensor = {
                name: self._score(own, healthy)
                for index, name in enumerate(self._sensors)
                if (own := [case for case in cases if case.sensor == index])
            }
            return self._score(cases, healthy) | {"by_sensor": by_sensor}

        by_fault: dict[str, list[_Case]] = {}
        for case in self._cases:
            by_fault.setdefault(case.condition.name, []).append(case)
        return {
            "detection": {name: with_sensors(cases) for name, cases in by_fault.items()},
            "severe": with_sensors([case for case in self._cases if case.condition.severe]),
            "false_alarms": {
                name: self._false_alarms(index) for index, name in enumerate(self._sensors)
            },
            "every_sensor_alarmed": metrics.share(self._all_alarmed, self._windows),
        }

    def _false_alarms(self, sensor: int) -> dict[str, Any]:
        alarmed, estimated = self._alarmed[:, sensor], self._estimated[:, sensor]
        hours = estimated.sum() * self._hop / 3600
        return {
            "share": metrics.share(alarmed.sum(), estimated.sum()),
            "interval": self._bootstrap.interval(alarmed, estimated),
            "an_hour": metrics.share(self._alarms[:, sensor].sum(), hours),
            "no_estimate": metrics.share(self._windows - estimated.sum(), self._windows),
        }
