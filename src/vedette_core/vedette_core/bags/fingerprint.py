"""Tells a recording by its content, wherever it lies and whatever it is called."""

import hashlib

from vedette_core.bags.reader import Bag
from vedette_core.config.rig import Rig

_BYTES_READ = 2**20


def fingerprint(bag: Bag, rig: Rig) -> str:
    """A hash of the bag's length and of the first megabyte that the rig's sensors sent.

    Models store it, so the same bag must give the same value in every release.
    """
    digest = hashlib.sha256(str(bag.end_ns - bag.start_ns).encode())
    size = 0
    for _, log_ns, data in bag.raw(sensor.bag_topic for sensor in rig.sensors.values()):
        digest.update(str(log_ns - bag.start_ns).encode())
        digest.update(data)
        size += len(data)
        if size >= _BYTES_READ:
            break
    return digest.hexdigest()[:16]
