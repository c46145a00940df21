"""Gives rows of labels the splits and groups that a description asks for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from vedette_core.datasets.labels import LabelRow
from vedette_core.datasets.splits import Split
from vedette_core.errors import VedetteError
from vedette_core.names import natural_order
from vedette_tools.importing.description import Description


def with_splits(file: Path, description: Description, rows: list[LabelRow]) -> list[LabelRow]:
    """Rows are left with no split unless the description, read from `file`, gives one."""
    splits: dict[str, str] = {}
    for groups in _groups_by_class(rows):
        if description.split_cycle:
            groups.sort(key=natural_order)
        for group, split in zip(groups, _in_order(description, len(groups)), strict=False):
            splits.setdefault(group, split)
    if description.splits:
        for group in dict.fromkeys(row.group for row in rows):
            if len(listed := description.listed_splits(group)) != 1:
                where = " and ".join(listed) or "none of them"
                problem = f"the group {group!r} is in {where}; list it once"
                raise VedetteError(f"{file}: splits: {problem}")
            splits[group] = listed[0]
    return [replace(row, split=splits.get(row.group, "")) for row in rows]


def with_neighbours_joined(rows: list[LabelRow], size: int) -> list[LabelRow]:
    """Each class's groups, in order, joined into runs of about `size` that stay in one split."""
    split_of = {row.group: row.split for row in rows}
    joined: dict[str, str] = {}
    for groups in _groups_by_class(rows):
        for _, same_split in groupby(groups, split_of.get):
            free = [group for group in same_split if group not in joined]
            for run in np.array_split(free, max(1, round(len(free) / size))):
                if len(run) > 1:
                    joined |= dict.fromkeys(run.tolist(), f"{run[0]} to {run[-1]}")
    return [replace(row, group=joined.get(row.group, row.group)) for row in rows]


def _groups_by_class(rows: list[LabelRow]) -> Iterator[list[str]]:
    groups_of: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        groups_of[row.label].add(row.group)
    return (sorted(groups, key=_neighbourly_order) for groups in groups_of.values())


def _neighbourly_order(name: str) -> list[tuple[str, int]]:
    """Text counts before the number after it, so that north/1 and north/2 precede south/1."""
    return [(text, number) for number, text in natural_order(name)]


def _in_order(description: Description, count: int) -> list[Split]:
    """The splits of a class's `count` sorted groups; none if order does not decide them."""
    if cycle := description.split_cycle:
        return [cycle[position % len(cycle)] for position in range(count)]
    if not (shares := description.split_shares):
        return []
    ends = np.cumsum(list(shares.values())) / sum(shares.values())
    names = list(shares)
    return [names[at] for at in np.searchsorted(ends, (np.arange(count) + 0.5) / count)]
