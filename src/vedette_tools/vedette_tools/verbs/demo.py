"""`make demo`: the live graph on simulated sensors, one of which breaks half-way."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import yaml
from typer import Option

from fusion_node.launching.plan import Request, make_plan
from fusion_node.model import FusionModel
from fusion_node.offline.pipeline import Pipeline
from fusion_node.simulation import DEMO_SEED, PERIMETER, readings
from fusion_node.simulation.bags import reading_message
from vedette_core.errors import VedetteError
from vedette_core.faults import FaultInjector, parse_fault
from vedette_core.launch.isolation import private_domain, use_plain_dds
from vedette_core.launch.programs import Stopper, require_ros
from vedette_core.resources import DEMO_MODEL
from vedette_core.units import SECOND
from vedette_tools.demo import portrait
from vedette_tools.demo.score import Score
from vedette_tools.run.supervisor import Supervisor
from vedette_tools.terminal.dashboard import decision_line
from vedette_tools.verbs import new_app

_FACE_TOPIC = "door/image_raw"
app = new_app()


@app.command()
def demo(seconds: Annotated[int, Option(min=8, help="How long it lasts.")] = 44) -> None:
    """Run the demo, live if there is a ROS 2, and print how the decisions held up."""
    score = Score(seconds)
    use_plain_dds()
    try:
        require_ros()
    except VedetteError:
        print("There is no ROS 2 here, so the same pipeline replays the simulated sensors.")
        _replay(score)
    else:
        _run_live(score)
    if not score.decisions:
        raise VedetteError("no decision was made; the nodes' messages are above")
    print("", *score.lines(), sep="\n")


def _run_live(score: Score) -> None:
    os.environ.update(private_domain())
    from vedette_tools.ros.live_demo import watch_demo

    with tempfile.TemporaryDirectory() as scratch:
        request = Request(model=DEMO_MODEL, simulate=True, faults=(score.fault,))
        request = _with_faces(request, Path(scratch))
        nodes = make_plan(request).nodes
        print(f"Starting {len(nodes)} ROS 2 nodes on simulated sensors.", flush=True)
        quiet = ["--ros-args", "--log-level", "error"]
        with Stopper() as stopper, Supervisor(nodes, quiet) as supervisor:
            face_topic = _FACE_TOPIC if request.gallery else None
            watch_demo(score, face_topic, lambda: stopper.requested or bool(supervisor.poll()))
    if stopper.requested:
        sys.exit(0)


def _with_faces(request: Request, scratch: Path) -> Request:
    """Adds a door camera, and a gallery that lasts only as long as the demo."""
    from hfr_node.embedding.model import FaceModel
    from hfr_node.identity.enrolment import enrol
    from hfr_node.identity.gallery import Gallery

    gallery, rig = scratch / "gallery.db", scratch / "rig.yaml"
    try:
        enrol(portrait.NAME, [portrait.portrait_path()], Gallery(gallery), FaceModel())
    except VedetteError as error:
        print(f"Going on without faces: {error}")
        return request
    faces = {"faces": {"cameras": {"door": {"topic": _FACE_TOPIC}}}}
    sensors = PERIMETER.rig.model_dump(mode="json", exclude_defaults=True)
    rig.write_text(yaml.safe_dump(sensors | faces, sort_keys=False))
    return replace(request, rig=rig, gallery=gallery)


def _replay(score: Score) -> None:
    rig, score.start_ns = PERIMETER.rig, (start := 1000 * SECOND)
    messages = []
    for reading in readings(PERIMETER, DEMO_SEED, start):
        if reading.arrival_ns > start + (score.seconds + 1) * SECOND:
            break
        if (scene := (reading.truth.begin_ns, reading.truth.label)) not in score.scenes:
            score.scenes.append(scene)
        sensor = rig.sensors[reading.sensor]
        message = reading_message(sensor, reading)
        messages.append((sensor.bag_topic, reading.arrival_ns, message))
    faulted = FaultInjector([parse_fault(score.fault)], rig, start).stream(messages)
    pipeline = Pipeline(FusionModel.load(DEMO_MODEL), rig)
    score.decisions += (decision for _, decision in pipeline.decisions(faulted))
    print(*map(decision_line, score.decisions), sep="\n")


if __name__ == "__main__":
    try:
        app()
    except VedetteError as failure:
        sys.exit(f"error: {failure}")
