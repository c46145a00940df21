"""The one node plan. The launch file and `vedette run` both start what it lists."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from fusion_node.model import FusionModel
from vedette_core import programs
from vedette_core.errors import VedetteError
from vedette_core.faults import parse_fault
from vedette_core.names import suggest, topic_token
from vedette_core.plan import Launch, Parameter
from vedette_core.resources import DEMO_MODEL
from vedette_core.rig import Rig, load_rig


@dataclass(frozen=True)
class Request:
    """What the user asked for. `use_sim_time` defaults to whether a bag plays with /clock."""

    rig: Path | None = None
    model: Path | None = None
    face_model: Path | None = None
    gallery: Path | None = None
    bag: Path | None = None
    namespace: str = ""
    host: str = ""
    use_sim_time: bool | None = None
    autostart: bool = True
    device: str = ""
    rate: float = 1.0
    loop: bool = False
    paused: bool = False
    clock: bool = True
    faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """`notes` are for the user, who should see them before the nodes start."""

    rig: Rig
    nodes: list[Launch]
    notes: list[str] = field(default_factory=list)


def resolve_rig(rig_path: Path | None, model_path: Path | None) -> Rig:
    rig = load_rig(rig_path) if rig_path else None
    if model_path:
        model = FusionModel.load(model_path)
        try:
            return model.rig_for(rig)
        except VedetteError as error:
            raise VedetteError(f"{rig_path}: {error}") from None
    assert rig is not None
    if rig.sensors:
        raise VedetteError(
            f"{rig_path} has sensors, so it needs a model; give the folder that "
            "`vedette train` wrote, with --model (model:= in the launch file)"
        )
    return rig


def make_plan(request: Request) -> Plan:
    """Raises VedetteError for whatever can be known to be wrong before a node starts."""
    notes = []
    simulated = not (request.rig or request.model or request.bag)
    if not (request.rig or request.model):
        request = replace(request, model=DEMO_MODEL)
        source = "simulated sensors" if simulated else str(request.bag)
        notes.append(f"No rig or model was given: running the demo rig on {source}.")
    rig = resolve_rig(request.rig, request.model)
    _check(request, rig, simulated)

    files = _paths(rig=request.rig, model=request.model)
    device: dict[str, Parameter] = {"device": request.device} if request.device else {}
    nodes = []
    for name, sensor in rig.sensors.items():
        # A bag is played here, so every generator runs here.
        if (sensor.host or "") == request.host or (request.bag and not request.host):
            own: dict[str, Parameter] = {"sensor": name, "reliable": bool(request.bag)}
            node_name = f"generator_{topic_token(name)}"
            nodes.append(Launch(programs.generator, node_name, files | device | own))
        elif sensor.host and not request.host:
            notes.append(f"{name} is on another computer: start it there with host {sensor.host}.")
    if rig.sensors and not request.host:
        nodes.append(Launch(programs.fusion, "fusion", files))
    if rig.faces and not request.host:
        own = _paths(face_model=request.face_model, gallery=request.gallery)
        nodes.append(Launch(programs.faces, "faces", files | device | own))
    if not nodes:
        raise VedetteError(f"{request.rig} has no sensors and no cameras; add `sensors` or `faces`")

    own_clock = bool(request.bag) and request.clock
    sim_time = own_clock if request.use_sim_time is None else request.use_sim_time
    shared: dict[str, Parameter] = {"use_sim_time": sim_time, "autostart": request.autostart}
    nodes = [replace(node, parameters=node.parameters | shared) for node in nodes]
    faults: dict[str, Parameter] = {"faults": list(request.faults)} if request.faults else {}
    if simulated:
        parameters = faults | {"use_sim_time": sim_time}
        nodes.append(Launch(programs.simulated_sensors, "simulated_sensors", parameters))
    if request.bag:
        nodes.append(_player(request, files | faults, [node.name for node in nodes]))
    # Two rigs that each play a bag must not share a clock.
    remappings = {"/clock": "clock"} if own_clock else {}
    placed = [replace(node, namespace=request.namespace, remappings=remappings) for node in nodes]
    return Plan(rig, placed, notes)


def _player(request: Request, parameters: dict[str, Parameter], others: list[str]) -> Launch:
    playing: dict[str, Parameter] = {
        "rate": float(request.rate),
        "loop": request.loop,
        "paused": request.paused,
        "clock": request.clock,
        "wait_for": others,
    }
    parameters = parameters | playing | _paths(bag=request.bag)
    return Launch(programs.bag_player, "bag_player", parameters, respawn=False)


def _paths(**paths: Path | None) -> dict[str, Parameter]:
    return {name: str(path.absolute()) for name, path in paths.items() if path}


def _check(request: Request, rig: Rig, simulated: bool) -> None:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*/?)?", request.namespace, re.ASCII):
        raise VedetteError(
            f"{request.namespace!r} is not a ROS namespace; use letters, digits and _ between "
            "slashes, as in robot_1/front"
        )
    hosts = {sensor.host for sensor in rig.sensors.values() if sensor.host}
    if request.host and request.host not in hosts:
        raise VedetteError(
            f"no sensor in the rig has `host: {request.host}`; {suggest(request.host, hosts)} "
            "(on the computer that runs fusion, give no host)"
        )
    if request.faults and not (request.bag or simulated):
        raise VedetteError("faults go into a bag or the demo, not into real sensors; add --bag")
    for text in request.faults:
        parse_fault(text).check(rig)
    playing = (request.rate, request.loop, request.paused, request.clock)
    if not request.bag and playing != (1.0, False, False, True):
        raise VedetteError("rate, loop, paused and clock are about playing a bag; add --bag")
    if request.bag and not request.bag.exists():
        raise VedetteError(f"{request.bag} does not exist; give a bag's file or folder")
    if not 0.01 <= request.rate <= 1000:
        raise VedetteError(f"a rate of {request.rate} is outside 0.01 to 1000")
    if (request.face_model or request.gallery) and not rig.faces:
        raise VedetteError(
            "a face model or gallery was given, but the rig has no cameras for faces; "
            "add a `faces` section to it"
        )
