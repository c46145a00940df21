"""Which front end a sensor gets."""

from fusion_node.front_ends.encoder import ImageEncoder
from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.overview import Overview
from fusion_node.front_ends.series import LONGEST_SERIES, Series, series_layout
from fusion_node.front_ends.spectrum import Spectrum, spectrum_layout
from fusion_node.front_ends.thumbnails import IMAGE_PIXELS, Thumbnails, thumbnail_layout
from vedette_core.arrays import Array
from vedette_core.config.rig import Sensor
from vedette_core.units import SECOND

_NARROWEST_CAMERA = 16  # Pixels.


def choose_layout(sensor: Sensor, window_ns: int, example: Array) -> Layout:
    """The layout for a sensor, given the values of one of its messages."""
    samples = max(1, round(sensor.rate * window_ns / SECOND))
    if sensor.kind == "image":
        height, width = example.shape[:2]
        if height * width <= IMAGE_PIXELS or min(height, width) < _NARROWEST_CAMERA:
            return thumbnail_layout((height, width), samples)
        from fusion_node.front_ends.camera import camera_layout  # Only cameras pay for OpenCV.

        return camera_layout(example, samples)
    make = series_layout if samples <= LONGEST_SERIES else spectrum_layout
    return make(example.shape[-1], samples)


def make_front_end(layout: Layout, encoder: ImageEncoder | None = None) -> FrontEnd:
    """The front end that makes windows of this layout. `encoder` is the one that it names."""
    if layout.kind == "camera":
        from fusion_node.front_ends.camera import Camera

        return Camera(layout, encoder)
    if layout.kind == "image" and layout.features:
        return Overview(layout)
    return {"series": Series, "spectrum": Spectrum, "image": Thumbnails}[layout.kind](
        layout, encoder
    )
