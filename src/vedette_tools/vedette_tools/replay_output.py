"""Replay's results as JSON lines, a spreadsheet or a bag. The file appears whole or not at all."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from fusion_node import messages
from fusion_node.records import Decision, Event
from vedette_core.atomic import atomic_path
from vedette_core.bags import BagWriter, new_message
from vedette_core.errors import VedetteError
from vedette_core.rig import Rig, absolute_topic
from vedette_core.tables import escape_cell
from vedette_tools.replay import Result

# The bag as the user named it, the log time, and the result.
Results = Iterable[tuple[str, int, Result]]
Writer = Callable[[Path, Rig, Results], None]

_FACE_COLUMNS = ("track", "status", "name", "similarity")


def find_writer(path: Path) -> Writer:
    writers = {".jsonl": _write_jsonl, ".csv": _write_csv, ".mcap": _write_mcap}
    if path.suffix.lower() not in writers:
        raise VedetteError(f"{path}: give --out a name that ends in {', '.join(writers)}")
    return writers[path.suffix.lower()]


def _lines(rig: Rig, results: Results) -> Iterator[dict[str, Any]]:
    """A line for each decision, with what came since the last. With no fusion, for each image."""
    events: list[dict[str, Any]] = []
    faces: list[dict[str, Any]] = []
    current = None
    for bag, _, result in results:
        if bag != current:
            current, faces = bag, []
        if isinstance(result, Event):
            events.append(result.as_json())
        elif isinstance(result, Decision):
            seen = {"faces": faces} if rig.faces else {}
            yield {"bag": bag, **result.as_json(), "events": events, **seen}
            events, faces = [], []
        elif not rig.sensors:
            yield {"bag": bag, **result.as_json()}
        elif result.faces:
            faces.append(result.as_json())


def _write_jsonl(path: Path, rig: Rig, results: Results) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(line, ensure_ascii=False) + "\n" for line in _lines(rig, results)
        )


def _decision_rows(rig: Rig, lines: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    fused, health = ("bag", "stamp", "label", "doc", "conflict"), ("state", "damage", "doc")
    yield [
        *fused,
        *(f"p({name})" for name in rig.classes),
        *(f"{key}({name})" for name in rig.sensors for key in health),
        *(["names"] if rig.faces else []),
    ]
    for line in lines:
        names = {face["name"] for image in line.get("faces", ()) for face in image["faces"]}
        yield [
            *(line[key] for key in fused),
            *line["probabilities"].values(),
            *(sensor[key] for sensor in line["sensors"].values() for key in health),
            *(["; ".join(sorted(names - {None}))] if rig.faces else []),
        ]


def _face_rows(lines: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    yield ["bag", "stamp", "camera", "x", "y", "width", "height", *_FACE_COLUMNS]
    for line in lines:
        for face in line["faces"]:
            place = [line["bag"], line["stamp"], line["camera"], *face["box"]]
            yield place + [face.get(key) for key in _FACE_COLUMNS]


def _write_csv(path: Path, rig: Rig, results: Results) -> None:
    lines = _lines(rig, results)
    rows = _decision_rows(rig, lines) if rig.sensors else _face_rows(lines)
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _write_mcap(path: Path, rig: Rig, results: Results) -> None:
    with BagWriter(path.with_suffix(".mcap")) as bag:
        for _, time, result in results:
            if isinstance(result, Decision):
                topic, kind = messages.DECISION_TOPIC, messages.DECISION
                message = messages.decision_message(new_message, result)
            elif isinstance(result, Event):
                topic, kind = messages.EVENT_TOPIC, messages.EVENT
                message = messages.event_message(new_message, result)
            else:
                from hfr_node.messages import FACES, faces_message

                topic, kind = messages.faces_topic(result.camera), FACES
                message = faces_message(new_message, result)
            bag.write(absolute_topic(topic), kind, time, message)
