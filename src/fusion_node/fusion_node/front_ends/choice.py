"""Which front end a sensor gets."""

from fusion_node.front_ends.camera import Camera, camera_layout
from fusion_node.front_ends.encoder import ImageEncoder
from fusion_node.front_ends.front_end import FrontEnd
from fusion_node.front_ends.layout import Layout
from fusion_node.front_ends.series import LONGEST_SERIES, Series, series_layout
from fusion_node.front_ends.spectrum import Spectrum, spectrum_layout
from vedette_core.arrays import Array
from vedette_core.config.rig import Sensor
from vedette_core.units import SECOND


def choose_layout(sensor: Sensor, window_ns: int, example: Array) -> Layout:
    """The layout for a sensor, given the values of one of its messages."""
    samples = max(1, round(sensor.rate * window_ns / SECOND))
    if sensor.kind == "image":
        return camera_layout(example, samples)
    make = series_layout if samples <= LONGEST_SERIES else spectrum_layout
    return make(example.shape[-1], samples)


def make_front_end(layout: Layout, encoder: ImageEncoder | None = None) -> FrontEnd:
    """The front end that makes windows of this layout. `encoder` is the one that it names."""
    return {"series": Series, "spectrum": Spectrum, "image": Camera}[layout.kind](layout, encoder)
