"""Which two cameras to pair."""

import re

from vedette_core.bags import Bag
from vedette_core.config.cameras import Camera, Modality, Palette
from vedette_core.config.rig import Rig, kind_of
from vedette_core.config.settings_types import absolute_topic
from vedette_core.errors import VedetteError
from vedette_core.names import suggest

_NOT_VISIBLE = re.compile(r"therm|infra|boson|lepton|optris|(?<![a-z])(lw|n)?ir(?![a-z])", re.I)


def choose_cameras(
    bag: Bag,
    rig: Rig | None,
    modality: Modality,
    *,
    visible: str | None = None,
    target: str | None = None,
    palette: Palette | None = None,
) -> tuple[Camera, Camera]:
    """`visible` and `target` are topics, or the rig's names. Left out, they must be evident."""
    if modality == "visible":
        raise VedetteError("--modality is that of the camera which is not visible")
    topics = [t for t, info in bag.topics.items() if info.count and kind_of(info.type) == "image"]
    cameras = rig.faces.cameras if rig and rig.faces else {}

    def choose(option: str, given: str | None, wanted: Modality, usual: list[str]) -> Camera:
        listed = {c.bag_topic: c for c in cameras.values() if c.modality == wanted}
        candidates = list(listed) or usual
        if given is None and len(candidates) != 1:
            raise VedetteError(
                f"cannot tell which topic of {bag.path} is the {wanted} camera; give {option}: "
                + suggest("", topics)
            )
        name = given or candidates[0]
        topic = cameras[name].bag_topic if name in cameras else absolute_topic(name)
        if topic not in topics:
            raise VedetteError(f"{bag.path} has no images on {topic}; {suggest(topic, topics)}")
        return listed.get(topic) or Camera.model_construct(topic=topic, modality=wanted)

    other = choose("--target", target, modality, list(filter(_NOT_VISIBLE.search, topics)))
    day = choose("--visible", visible, "visible", [t for t in topics if t != other.bag_topic])
    if day.bag_topic == other.bag_topic:
        raise VedetteError(f"--visible and --target are both {day.bag_topic}; give two topics")
    return day, other.model_copy(update={"palette": palette or other.palette})
