"""Replay's results as JSON lines, a spreadsheet or a bag. The file appears whole or not at all."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import Any

from mcap.reader import make_reader

from fusion_node import messages
from fusion_node.records import Decision, Event
from vedette_core.bags import BagWriter, new_message
from vedette_core.config.rig import Rig, absolute_topic
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.files.own_output import check_replaceable
from vedette_core.files.tables import escape_cell
from vedette_tools.replay.lines import by_decision, json_line
from vedette_tools.replay.steps import Result

# The bag as the user named it, the log time, and the result.
Results = Iterable[tuple[str, int, Result]]
Writer = Callable[[Path, Rig, Results], None]

_FUSED_COLUMNS = ("bag", "stamp", "label", "doc", "conflict")
_HEALTH_COLUMNS = ("state", "damage", "doc")
_IMAGE_COLUMNS = ("bag", "stamp", "camera", "x", "y", "width", "height")
_FACE_COLUMNS = ("track", "status", "name", "similarity")
_RIG_COLUMN = re.compile(rf"(p|{'|'.join(_HEALTH_COLUMNS)})\(.*\)|names|reason", re.DOTALL)
_LONGEST_LINE = 2**24


def find_writer(path: Path) -> Writer:
    """The writer for the path's ending. Refuses a path that holds anything but replay's output."""
    formats = {
        ".jsonl": (_write_jsonl, _is_own_jsonl),
        ".csv": (_write_csv, _is_own_csv),
        ".mcap": (_write_mcap, _is_own_mcap),
    }
    if path.suffix.lower() not in formats:
        raise VedetteError(f"{path}: give --out a name that ends in {', '.join(formats)}")
    write, is_own = formats[path.suffix.lower()]
    check_replaceable(path, "an earlier output of replay", is_own)
    return write


def _is_own_jsonl(path: Path) -> bool:
    with path.open("rb") as file:
        keys = set(json.loads(file.readline(_LONGEST_LINE)).keys())
    decision = {*_FUSED_COLUMNS, "probabilities", "sensors", "events"}
    return keys >= decision or keys >= {"bag", "stamp", "camera", "faces"}


def _is_own_csv(path: Path) -> bool:
    """A column that someone added makes the file theirs."""
    with path.open(newline="", encoding="utf-8") as file:
        header = tuple(next(csv.reader(file)))
    fused, rest = header[: len(_FUSED_COLUMNS)], header[len(_FUSED_COLUMNS) :]
    if fused == _FUSED_COLUMNS:
        return bool(rest) and all(map(_RIG_COLUMN.fullmatch, rest))
    return header == _IMAGE_COLUMNS + _FACE_COLUMNS


def _is_own_mcap(path: Path) -> bool:
    """A live recording of the same topics has another writer, and its publishers' QoS."""
    from hfr_node.streaming.messages import FACES

    with path.open("rb") as file:
        reader = make_reader(file)
        library, summary = reader.get_header().library, reader.get_summary()
    return (
        "python" in library
        and summary is not None
        and {one.name for one in summary.schemas.values()}
        <= {messages.DECISION, messages.EVENT, FACES}
        and all(one.metadata == {"offered_qos_profiles": ""} for one in summary.channels.values())
    )


def _lines(rig: Rig, results: Results) -> Iterator[dict[str, Any]]:
    """A line for each decision, with what came since the last. With no fusion, for each image."""
    for bag, of_bag in groupby(results, itemgetter(0)):
        found = map(itemgetter(2), of_bag)
        if rig.sensors:
            for decision, events, faces in by_decision(found, methodcaller("as_json")):
                yield json_line(bag, decision.as_json(), events, faces if rig.faces else None)
        else:
            yield from ({"bag": bag, **image.as_json()} for image in found)


def _write_jsonl(path: Path, rig: Rig, results: Results) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(
            json.dumps(line, ensure_ascii=False) + "\n" for line in _lines(rig, results)
        )


def _decision_rows(rig: Rig, lines: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    yield [
        *_FUSED_COLUMNS,
        *(f"p({name})" for name in rig.classes),
        *(f"{key}({name})" for name in rig.sensors for key in _HEALTH_COLUMNS),
        *(["names"] if rig.faces else []),
        "reason",
    ]
    for line in lines:
        names = {face["name"] for image in line.get("faces", ()) for face in image["faces"]}
        yield [
            *(line[key] for key in _FUSED_COLUMNS),
            *line["probabilities"].values(),
            *(sensor[key] for sensor in line["sensors"].values() for key in _HEALTH_COLUMNS),
            *(["; ".join(sorted(names - {None}))] if rig.faces else []),
            line["reason"],
        ]


def _face_rows(lines: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    yield [*_IMAGE_COLUMNS, *_FACE_COLUMNS]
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
    with atomic_path(path) as draft, BagWriter(draft) as bag:
        for _, time, result in results:
            if isinstance(result, Decision):
                topic, kind = messages.DECISION_TOPIC, messages.DECISION
                message = messages.decision_message(new_message, result)
            elif isinstance(result, Event):
                topic, kind = messages.EVENT_TOPIC, messages.EVENT
                message = messages.event_message(new_message, result)
            else:
                from hfr_node.streaming.messages import FACES, faces_message

                topic, kind = messages.faces_topic(result.camera), FACES
                message = faces_message(new_message, result)
            bag.write(absolute_topic(topic), kind, time, message)
