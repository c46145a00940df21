"""Checks on what callers pass. Each failure is a VedetteError that names the argument."""

import os
from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from vedette_core.arrays import Array
from vedette_core.errors import VedetteError

StrPath = str | os.PathLike[str]
# Told how much is done, and of how much if that is known.
Progress = Callable[[int, int | None], object]
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_BAGS = (".mcap", ".db3", ".bag", ".zstd")


def no_progress(done: int, total: int | None) -> None:
    """The Progress that shows nothing."""


def as_path(name: str, value: object) -> Path:
    """The argument called `name`, as a path."""
    if not isinstance(value, str | os.PathLike):
        raise VedetteError(f"{name} is of type {type(value).__name__}; give a path")
    return Path(value)


def optional_path(name: str, value: object) -> Path | None:
    """As `as_path`, and None for None."""
    return None if value is None else as_path(name, value)


def as_list(values: object) -> list[Any]:
    """The items of a collection, or a list of the one text, path or array that was given."""
    if isinstance(values, str | np.ndarray) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def as_bags(values: object) -> list[Path]:
    """The distinct bags that stand in place of a labels file when the rig has no classes."""
    paths = {path.resolve(): path for path in (as_path("bag", one) for one in as_list(values))}
    if not paths:
        raise VedetteError("no bag was given; give one or more in which the sensors work")
    for path in paths.values():
        if path.suffix.lower() in _TABLES:
            raise VedetteError(
                f"{path} is not a bag, and the rig has no `classes`; name its classes to use "
                "labels, or give bags for health alone"
            )
    return list(paths.values())


def as_labels_file(values: object) -> Path:
    """The one labels file that a rig with classes needs."""
    paths = [as_path("labels", one) for one in as_list(values)]
    if len(paths) != 1 or paths[0].is_dir() or paths[0].suffix.lower() in _BAGS:
        raise VedetteError(
            "a rig with `classes` takes one labels file, which names the bags; give that, or "
            "remove `classes` and train on the bags for health alone"
        )
    return paths[0]


def as_numbers(name: str, values: object) -> Array:
    """An array of real numbers, which may share the caller's memory."""
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise VedetteError(f"{name} has masked values; fill them, or leave those samples out")
    try:
        array = np.asarray(values)
    except ValueError:
        raise VedetteError(f"{name} has rows of different lengths; give one array") from None
    if array.dtype.kind not in "biuf":
        raise VedetteError(f"{name} has the dtype {array.dtype}; give integers or floats")
    return array


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise unless `value` is one of `choices`."""
    if value not in choices:
        raise VedetteError(f"{name} is {value!r}; choose from {', '.join(map(repr, choices))}")


def check_counts(least: int, **counts: int | None) -> None:
    """Raise unless each is None or a whole number from `least` up."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and count >= least):
            raise VedetteError(f"{name} is {count!r}; give a whole number from {least} up")


def check_pixels(name: str, image: Array, floats_remedy: str | None) -> None:
    """Raise unless the dtype is a camera's. Floats pass only with no `floats_remedy`."""
    if image.dtype in (np.uint8, np.uint16) or (image.dtype.kind == "f" and not floats_remedy):
        return
    raise VedetteError(
        f"{name} has {image.dtype} pixels, whose range is unknown; give uint8 (0 to 255) or "
        f"uint16, as the camera does{floats_remedy or ''}"
    )
