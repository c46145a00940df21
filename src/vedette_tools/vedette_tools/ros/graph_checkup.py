"""Listens to a rig's topics for a few seconds, for `vedette doctor`."""

import time
from collections.abc import Iterator, Mapping

from std_msgs.msg import Header
from vedette_msgs import msg

from fusion_node.messages import estimate_topic, faces_topic
from fusion_node.ros.model_node import PRESENCE_TOPIC
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Stopper
from vedette_core.names import suggest
from vedette_core.ros.inlet import Inlet
from vedette_core.ros.process import observer
from vedette_core.ros.pump import Pump
from vedette_core.ros.topics import (
    NEWEST_ONLY,
    RELIABLE,
    camera_sensors,
    input_topics,
    may_share_topic,
    message_class,
    mismatch,
    sensor_qos,
)
from vedette_tools.doctor.checkup import Finding, TopicSurvey

_DISCOVERY_S = 4.0
# Further time to hear whether publishers that are listed together both send.
_CONFLICT_S = 4.0


def check_graph(
    rig: Rig,
    channels: Mapping[str, int],
    *,
    namespace: str,
    seconds: float | None,
    sim_time: bool | None,
    stopper: Stopper,
) -> Iterator[Finding]:
    """With `sim_time` None, /clock is followed if it is published."""
    with observer("doctor", namespace) as pump:
        node = pump.node
        topics = [node.resolve_topic_name(one.topic) for one in input_topics(rig).values()]
        gives_up = time.monotonic() + _DISCOVERY_S
        while not all(map(node.count_publishers, topics)) and time.monotonic() < gives_up:
            if stopper.wait(0.1):
                return

        def has_clock() -> bool:
            return bool(node.count_publishers("/clock")) if sim_time is None else sim_time

        # Discovery may find the clock only while the topics are being listened to.
        early = has_clock()
        found = [] if early else list(_listen(pump, rig, channels, seconds, stopper))
        if early or has_clock():
            found = [Finding("ok", "clock", "following /clock; start the nodes with use_sim_time")]
            found += _listen(Pump(node, sim_time=True), rig, channels, seconds, stopper)
        yield from found


def _listen(
    pump: Pump, rig: Rig, channels: Mapping[str, int], seconds: float | None, stopper: Stopper
) -> Iterator[Finding]:
    surveys = [TopicSurvey(name, one, channels.get(name)) for name, one in rig.sensors.items()]
    for name, sensor in camera_sensors(rig).items():
        surveys.append(TopicSurvey(f"faces: {name}", sensor, rate_is_known=False))
    listening = []
    for survey in surveys:
        sensor = survey.sensor
        try:
            wanted = message_class(sensor.type)
        except VedetteError as error:
            yield Finding("problem", survey.name, str(error))
            continue
        inlet = pump.listen(wanted, sensor.topic, survey.add, sensor_qos(sensor))
        inlet.follows_publishers = (sensor.kind, sensor.qos.reliability) == ("image", "best_effort")
        inlet.conflict.allow_for(1 / sensor.rate)
        inlet.conflict.may_be_shared = may_share_topic(sensor)
        listening.append((survey, inlet))
    outputs = _listen_to_nodes(pump, rig)
    for inlet in pump.inlets:
        inlet.conflict.lease_s = 0  # A process that died earlier is not listed to a newcomer.
    conflicts: dict[Inlet, str] = {}
    slowest = min((sensor.rate for sensor in rig.sensors.values()), default=1.0)
    seconds = seconds or max(3.0, 2.5 / slowest)
    ends = time.monotonic() + seconds

    def poll() -> None:
        conflicts.update({one: text for one in pump.inlets if (text := one.describe_conflict())})
        in_doubt = any(one.conflict.is_possible and one not in conflicts for one in pump.inlets)
        if stopper.requested or time.monotonic() >= ends + in_doubt * _CONFLICT_S:
            pump.stop()

    pump.run(None, poll, period=0.1)
    if pump.now_ns() is None:
        yield Finding("problem", "clock", "/clock is silent; start it, or use --no-use-sim-time")
        return
    for survey, inlet in listening:
        survey.error = conflicts.get(inlet, survey.error)
        if inlet.received:
            yield from survey.findings(rig, inlet.losses)
        else:
            yield Finding("problem", survey.name, _why_silent(pump, survey, inlet, seconds))
    for node, inlet in outputs.items():
        if inlet in conflicts:
            yield Finding("problem", node, f"it runs more than once: {conflicts[inlet]}")


def _listen_to_nodes(pump: Pump, rig: Rig) -> dict[str, Inlet]:
    """A topic of each of Vedette's own nodes, if they run."""
    topics = {"fusion": (Header, PRESENCE_TOPIC, RELIABLE)}
    for name in rig.sensors:
        topics[f"{name}'s generator"] = msg.HiddenEstimate, estimate_topic(name), RELIABLE
    for name in camera_sensors(rig):
        topics[f"{name}'s face node"] = msg.Faces, faces_topic(name), NEWEST_ONLY
    return {
        node: pump.listen(wanted, topic, lambda *_: None, qos, raw=True)
        for node, (wanted, topic, qos) in topics.items()
    }


def _why_silent(pump: Pump, survey: TopicSurvey, inlet: Inlet, seconds: float) -> str:
    node, topic = pump.node, inlet.subscription.topic_name
    if node.count_publishers(topic):
        silent = f"{topic} has a publisher, but nothing came in {seconds:g} s; check its driver"
        return mismatch(node, inlet.subscription) or silent
    alike = [
        name
        for name, types in node.get_topic_names_and_types()
        if survey.sensor.type in types and node.count_publishers(name)
    ]
    fix = "start its driver, and check that it has this ROS_DOMAIN_ID"
    if alike:
        fix = f"mend `topic` or --namespace: {suggest(topic, alike)}"
    elif survey.sensor.host:
        fix += f", or run this on {survey.sensor.host}"
    return f"nothing publishes {topic}; {fix}"
