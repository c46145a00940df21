"""The import description: where a set of CSV recordings keeps each of a rig's sensors."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from vedette_core.config.rig import IMAGE, SAMPLE_BLOCK, Rig, Sensor, load_rig
from vedette_core.config.settings import Settings
from vedette_core.config.settings_file import load_settings
from vedette_core.config.settings_types import Name, one_or_many
from vedette_core.datasets.splits import Split
from vedette_core.errors import VedetteError
from vedette_core.limits import MAX_CHANNELS
from vedette_core.names import fold, suggest
from vedette_tools.importing.encoding import Encoder

PLACEHOLDER = re.compile(r"\{(\w+)\}")
NO_TIME = "none"
_MOST_COLUMNS = 512 * 512
_RANGE = re.compile(r"(\d{1,8})-(\d{1,8})")


def _check_pattern(pattern: str) -> str:
    pattern = pattern.replace("\\", "/")
    if pattern.startswith("/") or ".." in pattern.split("/") or not pattern.strip("./"):
        raise ValueError(f"{pattern!r} must be a path inside the folder")
    return pattern


def _expand_ranges(columns: tuple[str, ...]) -> tuple[str, ...]:
    expanded: list[str] = []
    for column in columns:
        if match := _RANGE.fullmatch(column):
            numbers = range(int(match[1]), int(match[2]) + 1)
            if not 0 < len(numbers) <= _MOST_COLUMNS - len(expanded):
                raise ValueError(f"the range {column} is empty or too long")
            expanded += map(str, numbers)
        else:
            expanded.append(column)
    return tuple(expanded)


Pattern = Annotated[str, AfterValidator(_check_pattern)]
Texts = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]


class Source(Settings):
    """One sensor's files. A column is a name from the header, or a number counted from 1."""

    files: Pattern
    time: str
    columns: Annotated[Texts, AfterValidator(_expand_ranges), Field(min_length=1)]
    label_column: str | None = None
    empty_labels: Literal["unlabelled", "repeat"] | None = None
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    time_format: str | None = None
    scale: float = 1.0
    shape: tuple[PositiveInt, PositiveInt] | None = None

    @model_validator(mode="after")
    def _check(self) -> "Source":
        if self.shape and self.shape[0] * self.shape[1] != len(self.columns):
            raise ValueError(
                f"the shape {list(self.shape)} does not hold {len(self.columns)} columns"
            )
        if not self.shape and len(self.columns) > MAX_CHANNELS:
            raise ValueError(f"{len(self.columns)} columns are over the limit of {MAX_CHANNELS}")
        if self.empty_labels and not self.label_column:
            raise ValueError("`empty_labels` needs a `label_column`")
        if "0" in self.used_columns:
            raise ValueError("columns are counted from 1")
        if len({fold(column) for column in self.used_columns}) < len(self.used_columns):
            raise ValueError("a column is used twice")
        return self

    @property
    def has_time(self) -> bool:
        return self.time != NO_TIME

    @property
    def used_columns(self) -> list[str]:
        time, label = [self.time] * self.has_time, [self.label_column or ""]
        return [*time, *self.columns, *filter(None, label)]


class Description(Settings):
    """`bag`, `label` and `group` are filled in from the placeholders in the files' paths."""

    version: int = Field(default=1, ge=1, le=1)
    rig: str
    sensors: dict[Name, Source] = Field(min_length=1)
    bag: Pattern
    label: str | None = None
    label_names: dict[str, Name] = Field(default_factory=dict)
    group: str | None = None
    splits: dict[Split, Texts] = Field(default_factory=dict)
    split_cycle: tuple[Split, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> "Description":
        first, *others = self.sensors
        known = set(PLACEHOLDER.findall(self.sensors[first].files))
        for name in others:
            if set(PLACEHOLDER.findall(self.sensors[name].files)) != known:
                raise ValueError(f"sensors.{name}.files: use the same placeholders as {first!r}")
        for key in ("bag", "label", "group"):
            for used in set(PLACEHOLDER.findall(getattr(self, key) or "")) - known:
                raise ValueError(f"{key}: no path has {{{used}}}; {suggest(used, sorted(known))}")
        labelled = [source for source in self.sensors.values() if source.label_column]
        if len(labelled) + (self.label is not None) != 1:
            raise ValueError("give either `label`, or `label_column` for one sensor")
        if self.splits and self.split_cycle:
            raise ValueError("give `splits` or `split_cycle`, not both")
        return self

    def listed_splits(self, group: str) -> list[Split]:
        """The splits that name the group, or hold its number in a range such as 1-18."""

        def covers(entry: str) -> bool:
            bounds = _RANGE.fullmatch(f"{entry}-{entry}" if entry.isdecimal() else entry)
            if bounds and group.isdecimal():
                return int(bounds[1]) <= int(group) <= int(bounds[2])
            return fold(entry) == fold(group)

        return [split for split, entries in self.splits.items() if any(map(covers, entries))]


def load_description(path: Path) -> tuple[Description, Rig]:
    """The import file and the rig that it names, checked against each other."""
    description = load_settings(path, Description)
    rig = load_rig(path.parent / description.rig)
    owners: dict[str, str] = {}
    for name, source in description.sensors.items():
        try:
            if not (sensor := rig.sensors.get(name)):
                raise VedetteError(f"the rig has no such sensor; {suggest(name, rig.sensors)}")
            _check_kind(sensor, source)
            if (owner := owners.setdefault(sensor.bag_topic, name)) != name:
                raise VedetteError(f"{owner!r} has the same topic; give each its own in the rig")
            Encoder(sensor, len(source.columns), source.shape)
        except VedetteError as error:
            raise VedetteError(f"{path}: sensors.{name}: {error}") from None
    return description, rig


def _check_kind(sensor: Sensor, source: Source) -> None:
    if sensor.kind != "numbers" and sensor.type not in (IMAGE, SAMPLE_BLOCK):
        better = IMAGE if sensor.kind == "image" else SAMPLE_BLOCK
        raise VedetteError(f"a table cannot become a {sensor.type}; make it a {better} in the rig")
    if (sensor.kind == "image") != (source.shape is not None):
        raise VedetteError("an image needs `shape: [rows, columns]`, and other sensors take none")
