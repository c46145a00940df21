"""Each class left out of training in turn, and then shown to the model."""

from dataclasses import replace

import numpy as np
import torch
from data_sets import DataSet
from sklearn.metrics import roc_auc_score

from fusion_node.decision.decider import UNKNOWN, UNKNOWN_REASONS, Decider
from fusion_node.hidden_space.readings import DAMAGED
from vedette_tools.evaluation.trials.conditions import HEALTHY
from vedette_tools.evaluation.trials.recording import Networks, Recording
from vedette_training.fusion.data.cutting import cut_windows
from vedette_training.fusion.data.store import UNLABELLED, WindowStore
from vedette_training.fusion.recipes import RECIPES
from vedette_training.fusion.trainer import Observer, train_on_windows

SURE = 0.9


def without(store: WindowStore, label: int) -> WindowStore:
    """No window that touches the class is left, not even as an unlabelled one."""
    classes = store.rig.classes[:label] + store.rig.classes[label + 1 :]
    return replace(
        store,
        rig=store.rig.model_copy(update={"classes": classes}),
        labels=np.where(store.labels == label, UNLABELLED, store.labels - (store.labels > label)),
        overlaps=np.delete(store.overlaps, label, 1),
        splits=np.where(store.overlaps[:, label], "unused", store.splits),
    )


def measure(data: DataSet, epochs: int) -> dict[str, dict[str, float]]:
    store = cut_windows(data.rig, data.rows, data.folder, lambda done, bags: None)
    recipe, results = replace(RECIPES["default"], epochs=epochs), {}
    for label, name in enumerate(data.rig.classes):
        model = train_on_windows(
            without(store, label),
            recipe,
            seed=data.seed,
            device=torch.device("cpu"),
            observer=Observer(),
        )
        networks, parts = Networks(model.rig, [model]), []
        for path, rows in data.scored.items():
            recording = Recording(path, rows, networks, [HEALTHY], {}, 0)
            if labels := [row.label for row in recording.labels if row]:
                verdicts = Decider(model).weigh(recording.gather([HEALTHY])[0][0])
                columns = (
                    verdicts.novelty,
                    verdicts.reasons == UNKNOWN_REASONS.index("unfamiliar"),
                    verdicts.labels == UNKNOWN,
                    verdicts.probabilities.max(1) > SURE,
                    (verdicts.states == DAMAGED).any(1),
                )
                kept = [bool(row) for row in recording.labels]
                parts.append((np.array(labels) == name, *(one[kept] for one in columns)))
        new, novelty, unfamiliar, unknown, sure, blamed = map(
            np.concatenate, zip(*parts, strict=True)
        )
        results[name] = {
            "auroc": roc_auc_score(new, novelty),
            "known_refused": unfamiliar[~new].mean(),
            "unknown": unknown[new].mean(),
            "sure_without_refusal": sure[new].mean(),
            "sure": (sure & ~unknown)[new].mean(),
            "blamed": blamed[new].mean(),
        }
    return results
