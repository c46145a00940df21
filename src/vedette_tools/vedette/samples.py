"""A caller's arrays as copies of what a sensor's messages would have held."""

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from fusion_node.front_ends.layout import Layout
from vedette.arguments import check_pixels
from vedette_core.arrays import Array, Floats
from vedette_core.config.rig import SAMPLE_BLOCK, Sensor
from vedette_core.errors import VedetteError


def as_rows(name: str, values: Array, layout: Layout, count: int | None) -> Floats:
    """(count, channels) as float32. An axis of length one may be left out. None is any count."""
    channels = layout.source[0]
    if values.ndim < 2 and (channels == 1 or values.size == channels):
        rows = values.reshape(-1, channels)
    else:
        rows = values
    if rows.shape[1:] != (channels,) or count not in (None, len(rows)):
        raise VedetteError(
            f"{name!r} was given values of shape {values.shape}; give "
            f"({'n' if count is None else count}, {channels}): a row for each "
            f"{'sample' if count is None else 'stamp'}, and a column for each channel"
        )
    if rows.dtype == np.float32:
        return rows.copy()
    with np.errstate(over="ignore"):  # The window that holds an infinity is reported as invalid.
        return rows.astype(np.float32)


def as_waveform(name: str, sensor: Sensor, values: Array, layout: Layout, stamps: int) -> Floats:
    """(n, channels), for one stamp or for n."""
    if values.dtype.kind != "f" and sensor.type != SAMPLE_BLOCK:
        raise VedetteError(
            f"{name!r} was given {values.dtype} audio; scale it to floats from -1 to 1, as by "
            "dividing int16 by 32768"
        )
    return as_rows(name, values, layout, None if stamps == 1 else stamps)


def as_frames(name: str, values: Array, layout: Layout, count: int, floats: bool) -> list[Array]:
    """`count` images, from grey or BGR ones. One image needs no first axis."""
    remedy = f", or, if the camera sends floats, use Feed(..., float_cameras=[{name!r}])"
    check_pixels(f"the image of {name!r}", values, None if floats else remedy)
    shapes: Sequence[tuple[int, ...]] = [layout.source]
    if values.dtype.kind != "f":
        shapes = [layout.source, (*layout.source, 3)]
    frames = values[None] if values.shape in shapes else values
    if frames.shape[1:] not in shapes or len(frames) != count:
        raise VedetteError(
            f"{name!r} was given the shape {values.shape} for {count} stamp(s); give an image of "
            f"{' or BGR '.join(map(str, shapes))} for each, the size that the model was trained on"
        )
    return [_as_read(frame, layout) for frame in frames]


def _as_read(image: Array, layout: Layout) -> Array:
    from vedette_core.messages.images import encoding_of, read_grey, read_picture

    pixels = np.ascontiguousarray(image, np.float32 if image.dtype.kind == "f" else None)
    message = SimpleNamespace(
        height=pixels.shape[0],
        width=pixels.shape[1],
        step=pixels[0].nbytes,
        encoding=encoding_of(pixels),
        is_bigendian=False,
        data=pixels.ravel().view(np.uint8),
    )
    picture = read_picture(message) if layout.colour else read_grey(message)
    return picture.copy() if np.may_share_memory(picture, image) else picture
