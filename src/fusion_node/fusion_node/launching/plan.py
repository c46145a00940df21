"""The one node plan. The launch file and `vedette run` both start what it lists."""

from dataclasses import dataclass, replace
from pathlib import Path

from fusion_node.launching import programs
from fusion_node.model import FusionModel
from vedette_core.config.rig import Rig, load_rig
from vedette_core.errors import VedetteError
from vedette_core.faults import parse_fault
from vedette_core.launch.command import NodeSpec, Parameter, check_namespace
from vedette_core.names import suggest, topic_token
from vedette_core.resources import DEMO_MODEL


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
    simulate: bool = False


@dataclass(frozen=True)
class Plan:
    """`notes` are for the user, who should see them before the nodes start."""

    nodes: list[NodeSpec]
    notes: list[str]


def _resolve_rig(rig_path: Path | None, model_path: Path | None) -> tuple[Rig, list[str]]:
    """The rig to run, and the model's warnings about it."""
    if model_path:
        model = FusionModel.load(model_path)
        rig = model.rig_for(rig_path)
        return rig, model.event_warnings(rig)
    assert rig_path is not None
    rig = load_rig(rig_path)
    if rig.sensors:
        raise VedetteError(
            f"{rig_path} has sensors, so it needs a model; give the folder that "
            "`vedette train` wrote, with --model (model:= in the launch file)"
        )
    return rig, []


def make_plan(request: Request) -> Plan:
    """Raises VedetteError for whatever can be known to be wrong before a node starts."""
    notes = []
    simulated = request.simulate or not (request.rig or request.model or request.bag)
    if not (request.rig or request.model):
        request = replace(request, model=DEMO_MODEL)
        source = "simulated sensors" if simulated else str(request.bag)
        notes.append(f"No rig or model was given: running the demo rig on {source}.")
    rig, warnings = _resolve_rig(request.rig, request.model)
    _check(request, rig, simulated)

    files = _paths(rig=request.rig, model=request.model)
    device: dict[str, Parameter] = {"device": request.device} if request.device else {}

    def runs_here(name: str, host: str | None) -> bool:
        if request.host or not host:
            return (host or "") == request.host
        if not request.bag:  # A bag is played here, so everything that reads it runs here.
            notes.append(f"{name} is on another computer: start it there with host {host}.")
        return bool(request.bag)

    nodes = []
    for name, sensor in rig.sensors.items():
        if runs_here(name, sensor.host):
            own: dict[str, Parameter] = {"sensor": name, "reliable": bool(request.bag)}
            node_name = f"generator_{topic_token(name)}"
            nodes.append(NodeSpec(programs.generator, node_name, files | device | own))
    if rig.sensors and not request.host:
        nodes.append(NodeSpec(programs.fusion, "fusion", files))
        notes += [f"warning: {text}" for text in warnings]
    if rig.faces and runs_here("faces", rig.faces.host):
        own = _paths(face_model=request.face_model, gallery=request.gallery)
        nodes.append(NodeSpec(programs.faces, "faces", files | device | own))
    if not nodes:
        raise VedetteError(" ".join(notes) or f"{request.rig} needs `sensors` or `faces`; add one")

    own_clock = bool(request.bag) and request.clock
    sim_time = own_clock if request.use_sim_time is None else request.use_sim_time
    shared: dict[str, Parameter] = {"use_sim_time": sim_time, "autostart": request.autostart}
    if own_clock:
        shared["pace_player"] = True
    nodes = [replace(node, parameters=node.parameters | shared) for node in nodes]
    faults: dict[str, Parameter] = {"faults": list(request.faults)} if request.faults else {}
    if simulated:
        parameters = faults | {"use_sim_time": sim_time}
        nodes.append(NodeSpec(programs.simulated_sensors, "simulated_sensors", parameters))
    if request.bag:
        nodes.append(_player(request, files | faults, [node.name for node in nodes]))
    # Two rigs that each play a bag must not share a clock.
    remappings = {"/clock": "clock"} if own_clock else {}
    placed = [replace(node, namespace=request.namespace, remappings=remappings) for node in nodes]
    return Plan(placed, notes)


def _player(request: Request, parameters: dict[str, Parameter], others: list[str]) -> NodeSpec:
    playing: dict[str, Parameter] = {
        "rate": float(request.rate),
        "loop": request.loop,
        "paused": request.paused,
        "clock": request.clock,
        "wait_for": others,
    }
    parameters = parameters | playing | _paths(bag=request.bag)
    return NodeSpec(programs.bag_player, "bag_player", parameters, respawn=False)


def _paths(**paths: Path | None) -> dict[str, Parameter]:
    return {name: str(path.absolute()) for name, path in paths.items() if path}


def _check(request: Request, rig: Rig, simulated: bool) -> None:
    check_namespace(request.namespace)
    hosts = {part.host for part in (*rig.sensors.values(), rig.faces) if part and part.host}
    if request.host and request.host not in hosts:
        raise VedetteError(
            f"nothing in the rig has `host: {request.host}`; {suggest(request.host, hosts)} "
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
    if request.bag and request.use_sim_time and not request.clock:
        raise VedetteError("the nodes would wait for a /clock that is not played; drop one option")
    if request.simulate and request.bag:
        raise VedetteError("choose between simulated sensors and a bag")
    if rig.faces and rig.faces.only_while and not rig.sensors:
        raise VedetteError(
            f"{request.rig}: `faces.only_while` needs fusion's decisions, but the rig has no "
            "sensors; add some, or remove the key"
        )
    if (request.face_model or request.gallery) and not rig.faces:
        raise VedetteError(
            "a face model or gallery was given, but the rig has no cameras for faces; "
            "add a `faces` section to it"
        )
