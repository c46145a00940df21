"""The sensors over time, on the axis that labels use. Memory does not grow with the bag."""

import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import AutoMinorLocator, MaxNLocator

from vedette_core.arrays import Array
from vedette_core.bags import Bag
from vedette_core.config.rig import Sensor
from vedette_core.errors import MessageError, VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.messages.images import decode_image, read_grey
from vedette_core.messages.samples import check_publisher, sample_reader
from vedette_core.units import SECOND
from vedette_tools.inspection.outputs import seal

_COLUMNS = 1500
_THUMBNAILS = 14
_THUMBNAIL_PIXELS = 120
_MOST_LINES = 10
_MOST_PANELS = 24


class _Trace:
    """Each channel's lowest and highest value in each column of the picture."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._read = sample_reader(sensor)
        self._columns: list[tuple[float, Array, Array]] = []
        self._pending: list[Any] = []
        self._column = -1
        self._time = 0.0

    def add(self, seconds: float, share: float, message: Any) -> None:
        if (column := int(share * _COLUMNS)) != self._column:
            self._close_column()
            self._column, self._time = column, seconds
        self._pending.append(self._read(message))

    def draw(self, axes: Axes, duration: float) -> None:
        self._close_column()
        if not self._columns:
            return
        times, lows, highs = map(np.array, zip(*self._columns, strict=True))
        if lows.shape[1] > _MOST_LINES:
            axes.pcolormesh(times, np.arange(lows.shape[1]), (lows + highs).T / 2, rasterized=True)
            axes.set_ylabel("channel")
            return
        # A line is broken where the sensor was silent.
        steps = np.diff(times)
        gaps = np.flatnonzero(steps > 5 * (np.median(steps) if steps.size else 0)) + 1
        times, lows, highs = (np.insert(part, gaps, np.nan, 0) for part in (times, lows, highs))
        zigzag = np.stack([lows, highs], axis=1).reshape(-1, lows.shape[1])
        lines = axes.plot(np.repeat(times, 2), zigzag, linewidth=0.7, alpha=0.8)
        if len(self._sensor.fields) == len(lines):
            legend = axes.legend(
                lines, self._sensor.fields, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )
            for line in legend.get_lines():
                line.set_linewidth(2)

    def _close_column(self) -> None:
        pending, self._pending = self._pending, []
        try:
            join = np.concatenate if self._sensor.kind == "waveform" else np.array
            values = join(pending, dtype=float)
            extremes = values.min(axis=0), values.max(axis=0)
        except ValueError:
            return  # Nothing came, or messages of different lengths did.
        if pending and (not self._columns or extremes[0].shape == self._columns[0][1].shape):
            self._columns.append((self._time, *extremes))


class _Filmstrip:
    """A small copy of the first frame in each of a few equal stretches."""

    def __init__(self) -> None:
        self._frames: dict[int, Array] = {}

    def add(self, seconds: float, share: float, message: Any) -> None:
        if (slot := min(int(share * _THUMBNAILS), _THUMBNAILS - 1)) not in self._frames:
            image = decode_image(message)
            in_colour = image.ndim == 3 and image.dtype == np.uint8
            image = image[:, :, ::-1] if in_colour else read_grey(message)
            stride = -(-max(image.shape) // _THUMBNAIL_PIXELS)
            self._frames[slot] = image[::stride, ::stride].copy()

    def draw(self, axes: Axes, duration: float) -> None:
        low = min((frame.min() for frame in self._frames.values()), default=0)
        high = max((frame.max() for frame in self._frames.values()), default=1)
        width = duration / _THUMBNAILS
        for slot, frame in self._frames.items():
            extent = (slot * width, (slot + 0.97) * width, 0, 1)
            axes.imshow(frame, "gray", vmin=low, vmax=high, extent=extent, aspect="auto")
        axes.set_yticks([])
        axes.grid(visible=False, which="both")


def plot_sensors(bag: Bag, sensors: dict[str, Sensor], out: Path) -> None:
    """Draw a panel for each sensor into `out`, in the format that its suffix names."""
    if not 0 < len(sensors) <= _MOST_PANELS:
        raise VedetteError(
            f"{bag.path} has {len(sensors)} sensors, and a plot takes 1 to {_MOST_PANELS}; "
            "choose some with --topic"
        )
    panels = {
        name: _Filmstrip() if sensor.kind == "image" else _Trace(sensor)
        for name, sensor in sensors.items()
    }
    readers = defaultdict(list)
    for name, sensor in sensors.items():
        readers[sensor.bag_topic].append(name)
    duration = max(bag.end_ns - bag.start_ns, 1) / SECOND
    for topic, log_ns, message in bag.messages(readers):
        seconds = (log_ns - bag.start_ns) / SECOND
        for name in readers[topic]:
            with suppress(MessageError):
                check_publisher(sensors[name], message)
                panels[name].add(seconds, seconds / duration, message)
    with rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        height = 0.9 + 1.6 * len(panels)
        figure = Figure(figsize=(16, height))
        FigureCanvasAgg(figure)
        figure.subplots_adjust(0.045, 0.55 / height, 0.885, 1 - 0.35 / height, hspace=0.42)
        rows = figure.subplots(len(panels), squeeze=False)[:, 0]
        for axes, (name, panel) in zip(rows, panels.items(), strict=True):
            topic = sensors[name].bag_topic
            title = f"{topic} ({name})" if len(readers[topic]) > 1 else topic
            axes.set_title(title, loc="left", fontweight="bold", pad=3)
            axes.xaxis.set_major_locator(MaxNLocator(20, steps=[1, 2, 5, 10]))
            axes.xaxis.set_minor_locator(AutoMinorLocator(2))
            axes.grid(alpha=0.3)
            panel.draw(axes, duration)
            axes.set_xlim(0, duration)
        rows[-1].set_xlabel(f"seconds from the first message of {bag.path}")
        with atomic_path(out) as draft:
            figure.savefig(draft, dpi=110, bbox_inches="tight")
            seal(draft, "plot")
