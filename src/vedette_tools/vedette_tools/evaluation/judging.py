"""Every trial of one recording, put before every method."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fusion_node.decision.decider import UNKNOWN, Decider
from fusion_node.decision.events import EventTracker
from fusion_node.model import FusionModel
from fusion_node.offline.event_scores import score_events
from fusion_node.records import Event
from vedette_core.arrays import Array
from vedette_tools.evaluation.baselines.methods import Methods
from vedette_tools.evaluation.outcome import UNLABELLED, VEDETTE, Outcome
from vedette_tools.evaluation.trials.conditions import Trial
from vedette_tools.evaluation.trials.recording import Recording

# Trials go to the fusion stage together, up to this many numbers at a time.
_BATCH_VALUES = 2_000_000


def judge(
    name: str,
    recording: Recording,
    trials: Sequence[Trial],
    methods: Methods,
    groups: Sequence[str],
) -> Outcome:
    model, rig = methods.models[VEDETTE], recording.rig
    span, rows = recording.span, recording.labels
    windows, sensors = len(rows), len(rig.sensors)
    truth = np.array([rig.classes.index(row.label) if row else UNLABELLED for row in rows])
    during = np.zeros(windows, np.bool_)
    # The window that ends as the fault begins may hold its first sample.
    during[max(span.first - 1, 0) : span.clear] = True
    widest = max(one.calibration.hidden_size for one in methods.models.values())
    step = max(1, _BATCH_VALUES // (windows * sensors * (widest + len(rig.classes))))
    parts: dict[str, list[Array]] = defaultdict(list)
    predictions: dict[str, list[Array]] = defaultdict(list)
    for begin in range(0, len(trials), step):
        batch = trials[begin : begin + step]
        readings, changed, looks = recording.gather(batch)
        broken = np.zeros((len(batch), windows, sensors), np.bool_)
        for mask, trial in zip(broken, batch, strict=True):
            mask[:, list(trial.broken)] = during[:, None]
        scored = np.concatenate([span.inside | (not trial.broken) for trial in batch])
        scored[0] = True  # No method is given an empty batch.
        verdicts, labels = methods.decide(readings, broken.reshape(-1, sensors), scored)
        for method, found in labels.items():
            predictions[method].append(np.full(len(scored), UNKNOWN, np.int16))
            predictions[method][-1][scored] = found
        predictions[VEDETTE][-1][:] = verdicts.labels
        parts["confidence"].append(verdicts.probabilities.max(1))
        parts["reasons"].append(verdicts.reasons.astype(np.int8))
        parts["damage"].append(verdicts.damage.astype(np.float32))
        parts["states"].append(verdicts.states.astype(np.int8))
        parts["changed"].append(changed)
        parts["looks"].append(looks)

    def by_trial(batches: list[Array]) -> Array:
        return np.concatenate(batches).reshape(len(trials), windows, *batches[0].shape[1:])

    targets = score_events(
        rig,
        model.event_thresholds(rig),
        labels=predictions[VEDETTE][0][:windows],
        confidence=parts["confidence"][0][:windows],
        fresh=np.array([frame.fresh for frame in recording.frames]),
        overlaps=recording.overlaps,
    )
    return Outcome(
        bag=name,
        span=span,
        seconds=recording.seconds,
        truth=truth,
        groups=np.array([groups.index(row.group) if row else -1 for row in rows]),
        tried=np.array([recording.can_try(trial) for trial in trials]),
        predictions={method: by_trial(batches) for method, batches in predictions.items()},
        targets=targets,
        events=_healthy_events(model, recording),
        **{field: by_trial(batches) for field, batches in parts.items()},
    )


def _healthy_events(model: FusionModel, recording: Recording) -> list[tuple[int, Event]]:
    """What the fusion node would have published, and at which window."""
    tracker = EventTracker(recording.rig, model.event_thresholds(recording.rig))
    decisions = enumerate(Decider(model).decide(recording.frames))
    return [(window, event) for window, one in decisions for event in tracker.update(one)]
