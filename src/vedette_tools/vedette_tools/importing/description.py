"""The import description: where a set of recordings keeps each of a rig's sensors."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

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
_TABLE_KEYS = {"label_column", "empty_labels", "time_unit", "time_format", "shape"}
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
    """One sensor's files: tables if it has `columns`, and otherwise sounds or videos.

    A column is a name from the header, or a number counted from 1.
    """

    files: Pattern
    time: str | None = None
    columns: Annotated[Texts, AfterValidator(_expand_ranges)] = ()
    label_column: str | None = None
    empty_labels: Literal["unlabelled", "repeat"] | None = None
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    time_format: str | None = None
    scale: float = 1.0
    shape: tuple[PositiveInt, PositiveInt] | None = None
    channels: Literal["keep", "mix"] = "keep"
    matched_by_class: bool = False
    stand_ins: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> "Source":
        if bool(self.columns) != bool(self.time):
            raise ValueError("a table needs `time` and `columns`; a sound or a video takes neither")
        if not self.columns and (keys := sorted(self.model_fields_set & _TABLE_KEYS)):
            raise ValueError(f"`{keys[0]}` is for a table, which needs `time` and `columns`")
        if self.stand_ins and not self.matched_by_class:
            raise ValueError("`stand_ins` needs `matched_by_class: true`")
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
        return self.time not in (None, NO_TIME)

    @property
    def used_columns(self) -> list[str]:
        time = self.time if self.has_time else None
        return [column for column in (time, *self.columns, self.label_column) if column]


class Intervals(Settings):
    """Files with a row for each labelled interval. `placeholders` has the column of each."""

    files: Pattern
    start: str
    end: str
    label: str
    placeholders: dict[str, str] = Field(default_factory=dict)
    time_unit: Literal["s", "ms", "us", "ns", "rows"] = "s"
    time_format: str | None = None

    @model_validator(mode="after")
    def _check(self) -> "Intervals":
        if "0" in (self.start, self.end, self.label, *self.placeholders.values()):
            raise ValueError("columns are counted from 1")
        return self


class Description(Settings):
    """`bag`, `label` and `group` are filled in from the placeholders in the files' paths."""

    version: int = Field(default=1, ge=1, le=1)
    rig: str
    sensors: dict[Name, Source] = Field(min_length=1)
    bag: Pattern
    label: str | None = None
    intervals: Intervals | None = None
    label_names: dict[str, Name] = Field(default_factory=dict)
    other_labels: Texts = ()
    group: str | None = None
    group_size: PositiveInt = 1
    splits: dict[Split, Texts] = Field(default_factory=dict)
    split_cycle: tuple[Split, ...] = ()
    split_shares: dict[Split, PositiveFloat] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_placeholders(self) -> "Description":
        first, *others = self.sensors
        known = set(PLACEHOLDER.findall(self.sensors[first].files))
        for name in others:
            if set(PLACEHOLDER.findall(self.sensors[name].files)) != known:
                raise ValueError(f"sensors.{name}.files: use the same placeholders as {first!r}")
        uses = {
            key: PLACEHOLDER.findall(getattr(self, key) or "") for key in ("bag", "label", "group")
        }
        if layout := self.intervals:
            uses["intervals"] = [*PLACEHOLDER.findall(layout.files), *layout.placeholders]
        for key, names in uses.items():
            for used in set(names) - known:
                raise ValueError(f"{key}: no path has {{{used}}}; {suggest(used, sorted(known))}")
        return self

    @model_validator(mode="after")
    def _check_labels(self) -> "Description":
        if self._label_sources > 1:
            raise ValueError("give only one of `label`, `intervals`, and one `label_column`")
        rules = sum(map(bool, (self.splits, self.split_cycle, self.split_shares)))
        if rules > 1:
            raise ValueError("give only one of `splits`, `split_cycle` and `split_shares`")
        if not self.has_labels and (rules or self.group or self.label_names):
            raise ValueError("give `label`, `intervals`, or `label_column` for one sensor")
        if not self.recorded_together:
            raise ValueError("leave `matched_by_class` off one sensor, to match the others to")
        if len(self.recorded_together) < len(self.sensors) and not (self.label and rules):
            raise ValueError(
                "`matched_by_class` needs `label`, and `splits`, `split_cycle` or `split_shares`, "
                "so that no clip falls in two splits"
            )
        first = next(iter(self.sensors.values()))
        if self.intervals and self.intervals.time_unit == "rows" and first.time != NO_TIME:
            raise ValueError("intervals in `rows` need a first sensor with `time: none`")
        return self

    @property
    def _label_sources(self) -> int:
        columns = [source.label_column for source in self.sensors.values()]
        return sum(given is not None for given in (self.label, self.intervals, *columns))

    @property
    def has_labels(self) -> bool:
        return self._label_sources > 0

    @property
    def recorded_together(self) -> list[str]:
        """The sensors whose files make the recordings."""
        return [name for name, source in self.sensors.items() if not source.matched_by_class]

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
            if source.columns:
                Encoder(sensor, len(source.columns), source.shape)
        except VedetteError as error:
            raise VedetteError(f"{path}: sensors.{name}: {error}") from None
    return description, rig


def _check_kind(sensor: Sensor, source: Source) -> None:
    if source.channels == "mix" and (source.columns or sensor.kind != "waveform"):
        raise VedetteError("`channels` is only for sound files")
    if not source.columns:
        if sensor.kind == "numbers":
            raise VedetteError(f"a {sensor.type} comes from a table; give `time` and `columns`")
        if sensor.kind == "image":
            if source.scale != 1:
                raise VedetteError("a video takes no `scale`")
            return
    if sensor.kind != "numbers" and sensor.type not in (IMAGE, SAMPLE_BLOCK):
        what = "table" if source.columns else "sound file"
        better = IMAGE if sensor.kind == "image" else SAMPLE_BLOCK
        raise VedetteError(f"a {what} cannot become a {sensor.type}; make it a {better} in the rig")
    if (sensor.kind == "image") != (source.shape is not None):
        raise VedetteError("an image needs `shape: [rows, columns]`, and other sensors take none")
