"""A recording of the toy rig in which something passes that is none of its classes."""

from support import toy
from vedette_core.units import SECOND


def write_new_scene(path):
    """The first class for 20 s, but for the unknown thing from 5 s to 15 s."""
    pairs = zip(toy.messages(0, 7), toy.messages(len(toy.CLASSES), 7), strict=True)
    stream = (new if 5 < (new[1] - toy.START) / SECOND <= 15 else known for known, new in pairs)
    return toy.write_bag(path, stream)
