"""Learns from the training bags how each sensor's messages are to be read."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vedette_core.bags import Bag
from vedette_core.config.rig import Rig, Sensor
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.learning.reading import learn_reading


def learn_readings(rig: Rig, bags: Sequence[Path]) -> tuple[Rig, list[str]]:
    """The rig with a `reading` for each sensor, and notes on what is not read as it stands."""
    sensors, notes = {}, []
    for name, sensor in rig.sensors.items():
        try:
            sensors[name], remark = learn_reading(
                sensor, partial(_recordings, rig, sensor, bags), len(bags)
            )
        except MessageError as error:
            raise VedetteError(f"sensors.{name}: {error}") from None
        notes += [f"sensors.{name}: {remark}"] if remark else []
    return rig.model_copy(update={"sensors": sensors}), notes


def _recordings(rig: Rig, sensor: Sensor, bags: Sequence[Path]) -> Iterator[Iterator[Any]]:
    is_found = False
    for path in bags:
        with Bag(path) as bag:
            if sensor.bag_topic in bag.topics:
                bag.check_rig(rig)
                is_found |= bag.topics[sensor.bag_topic].count > 0
                yield (message for _, _, message in bag.messages([sensor.bag_topic]))
    if not is_found:
        raise MessageError(
            f"no bag has messages on {sensor.bag_topic}; `vedette inspect` lists a bag's topics"
        )
