"""The published files, through import, train and replay with default settings."""

import json

import pytest

from support.recordings import import_borealtc, import_mex
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    ("prepare", "everything", "least"),
    [(import_mex, {"people": r"\d+"}, 0.95), (import_borealtc, {"runs": r"\d+"}, 0.78)],
)
def test_accuracy_on_unseen_people_and_runs(
    vedette, data_dir, tmp_path, prepare, everything, least
):
    rig, labels = prepare(data_dir, tmp_path, **everything)
    assert vedette("train", rig, labels, "--out", tmp_path / "model").code == 0
    rows = load_labels(labels, load_rig(rig).classes)
    truth = {str(row.bag): row.label for row in rows if row.split == "test"}
    assert vedette("replay", tmp_path / "model", *truth, "--out", tmp_path / "out.jsonl").code == 0
    lines = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    # A bag's first windows begin before it does, and have no label.
    partial, seen, right = (
        round(load_rig(rig).window / load_rig(rig).hop) + 1,
        dict.fromkeys(truth, 0),
        [],
    )
    for line in lines:
        seen[line["bag"]] += 1
        if seen[line["bag"]] > partial:
            right.append(line["label"] == truth[line["bag"]])
    assert len(right) > 1000
    assert sum(right) / len(right) >= least
