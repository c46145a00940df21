from support.live import until  # isort: skip

import array
import itertools
import json
import re
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from vedette_msgs.msg import Decision, Event, Faces

from fusion_node.launching import programs
from support import face_scenes as scenes
from support.faces import add_person, needs_models, orl
from vedette_core.config.settings_types import IMAGE
from vedette_core.launch.programs import CANNOT_START
from vedette_core.resources import CONFIG, DEMO_MODEL
from vedette_core.ros import vision
from vedette_core.ros.topics import new_message

pytestmark = needs_models

RIG = """
faces:
  cameras:
    day: {topic: day/image_raw}
    night: {topic: thermal/image_raw, modality: thermal%s}
    back door: {topic: door/compressed}
"""


def write_rig(folder, night="", more=""):
    (folder / "rig.yaml").write_text(RIG % night + more)
    return folder / "rig.yaml"


@contextmanager
def cameras(graph, picture):
    """Publishes `picture()` on the visible camera and, simulated, on the thermal one."""
    day, night = (
        graph.node.create_publisher(Image, f"{n}/image_raw", 1) for n in ("day", "thermal")
    )
    stop = threading.Event()

    def film():
        for step in itertools.count():
            frame = scenes.scene([(picture(), 60 + step % 40, 40, 1.4)], seed=step)
            stamp = graph.node.get_clock().now().to_msg()
            for publisher, image in [
                (day, frame),
                (night, scenes.simulated_thermal(frame, scenes.VIEW)),
            ]:
                message = new_message(IMAGE, **scenes.image_fields(image))
                message.header.stamp, message.header.frame_id = stamp, "lens"
                publisher.publish(message)
            if stop.wait(0.1):
                return

    thread = threading.Thread(target=film)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def sees(messages, status, name=""):
    def newest():
        return messages and [(f.status, f.name) for f in messages[-1].faces] == [(status, name)]

    until(newest, f"{status} {name}")


def test_visible_and_thermal_streams_while_the_gallery_changes(graph, tmp_path, vedette):
    gallery = tmp_path / "gallery.db"
    node = graph.start(programs.faces, rig=write_rig(tmp_path), gallery=gallery)
    day, night = (graph.collect(Faces, f"faces/{name}") for name in ("day", "night"))
    with cameras(graph, scenes.head):
        sees(day, "stranger")
        graph.status("/faces", "WARN", "there is no gallery")
        add_person(gallery, "Grace", scenes.head())
        sees(day, "known", "Grace")
        sees(night, "uncalibrated")
        assert day[-1].header.frame_id == "lens" and night[-1].modality == "thermal"
        graph.status("/faces: day", "OK")
        graph.status("/faces: night", "WARN", "no adapter for thermal")

        pictures = graph.collect(Image, "faces/night/annotated", 1)
        until(lambda: pictures)
        assert (pictures[0].encoding, pictures[0].width, pictures[0].height) == ("bgr8", 240, 180)
        if vision.AVAILABLE:
            boxes = graph.collect(vision.Detection2DArray, "faces/day/detections")
            assert until(lambda: boxes)[0].detections[0].results[0].hypothesis.class_id == "Grace"

        door = graph.node.create_publisher(CompressedImage, "door/compressed", 1)
        until(door.get_subscription_count)
        jpeg = scenes.jpeg_message(scenes.scene([(scenes.head(), 60, 40, 1.4)])).data.tobytes()
        for data, level, text in [(jpeg[:80], "ERROR", "cannot be decoded"), (jpeg, "OK", "")]:
            message = CompressedImage(format="jpeg", data=array.array("B", data))
            timer = graph.node.create_timer(0.2, lambda message=message: door.publish(message))
            graph.status("/faces: back door", level, text)
            timer.cancel()

        assert vedette("faces", "remove", "Grace", "--gallery", gallery).code == 0
        sees(day, "stranger")
        gallery.write_bytes(b"broken" * 100)
        graph.status("/faces", "ERROR", "gallery.db is damaged")
        node.send_signal(signal.SIGINT)
        assert node.wait(2) == 0 and "Traceback" not in node.output


def test_an_upside_down_camera_names_nobody_and_says_why(graph, tmp_path):
    gallery = add_person(tmp_path / "gallery.db", "Grace", scenes.head())
    graph.start(programs.faces, rig=write_rig(tmp_path), gallery=gallery)
    day = graph.collect(Faces, "faces/day")
    with cameras(graph, lambda: scenes.head()[::-1, ::-1].copy()):
        graph.status("/faces: day", "WARN", "rotation: 180")
        until(lambda: len(day) > 5)
    assert {face.status for message in day for face in message.faces} <= {"poor_quality"}


def test_only_while_fusion_reports_the_class(graph, tmp_path):
    rig = write_rig(tmp_path, more="  only_while: human\n")
    gallery = add_person(tmp_path / "gallery.db", "Grace", scenes.head())
    graph.start(programs.faces, rig=rig, gallery=gallery)
    day = graph.collect(Faces, "faces/day")
    decisions = graph.node.create_publisher(Decision, "fusion/decision", 10)
    with cameras(graph, scenes.head):
        graph.status("/faces", "OK", "waiting for fusion to report human")
        until(lambda: int(graph.status("/faces: day")["received"]) > 3)
        assert day == []
        until(lambda: decisions.publish(Decision(label="human")) or day)
        decisions.publish(Decision(label="vehicle"))
        time.sleep(0.7)
        count = len(day)
        time.sleep(0.5)
        assert len(day) == count


def test_a_thermal_camera_that_freezes_and_misbehaves(graph, tmp_path):
    graph.start(programs.faces, rig=write_rig(tmp_path), gallery=tmp_path / "g", use_sim_time=True)
    night = graph.collect(Faces, "faces/night")
    clock = graph.node.create_publisher(Clock, "/clock", 10)
    camera = graph.node.create_publisher(Image, "thermal/image_raw", 1)
    still = scenes.simulated_thermal(scenes.scene([(scenes.head(), 60, 40, 1.4)]))

    def show(seconds, image, state, text="", cut=None):
        fields = scenes.image_fields(image)
        message = new_message(IMAGE, **fields | {"data": fields["data"][:cut]})
        message.header.stamp.sec = 1000 + seconds
        graph.statuses.clear()

        def reported():
            clock.publish(Clock(clock=message.header.stamp))
            camera.publish(message)
            status = graph.statuses.get("/faces: night", {})
            handled = cut or (night and night[-1].header == message.header)
            return handled and status.get("state") == state and text in status["reason"]

        until(reported, f"{state} at {seconds} s")
        return len(night[-1].faces)

    assert show(0, still, "ok") == show(3, still, "ok") == 1
    assert show(30, still, "frozen", "frozen for") == 0
    show(31, still, "invalid", "bytes in rows", cut=-7)
    assert show(32, still[:, :300].astype("f4"), "ok", "to 300x240 grey float32") == 1


def test_names_reach_fusions_events(graph, tmp_path):
    rig = write_rig(tmp_path, more=(CONFIG / "demo.yaml").read_text())
    gallery = add_person(tmp_path / "gallery.db", "Grace", scenes.head())
    events = graph.collect(Event, "fusion/events")
    graph.vedette("run", rig, "--model", DEMO_MODEL, "--simulate", "--gallery", gallery)
    with cameras(graph, scenes.head):
        until(lambda: any(event.names == ["Grace"] for event in events), "a name", timeout=90)


def test_a_bad_gallery_stops_the_node_by_name(graph, tmp_path):
    (gallery := tmp_path / "people.db").write_text("not a database " * 50)
    node = graph.start(programs.faces, rig=write_rig(tmp_path), gallery=gallery)
    assert node.wait(30) == CANNOT_START
    assert "people.db is damaged" in node.output and "Traceback" not in node.output


def test_pair_train_evaluate_and_run_as_one_chain(graph, tmp_path, data_dir, vedette):
    """The thermal camera is simulated, and is not declared so, in order to reach calibration."""
    pytest.importorskip("torch")
    people = orl(data_dir)
    walk_past = scenes.visits(photographs[:5] for photographs in list(people.values())[:20])
    bag = scenes.write_camera_bag(tmp_path / "bag", walk_past)
    pairs, model, report = (tmp_path / name for name in ("pairs", "model", "report"))
    paired = vedette(
        "faces", "pair", bag, "--rig", write_rig(tmp_path), "--visible", "day", "--out", pairs
    )
    assert "of 20 people" in paired.out, paired
    assert vedette("faces", "train", pairs, "--out", model, "--steps", 40).code == 0
    evaluated = vedette(
        "faces", "evaluate", pairs, "--face-model", model, "--out", report, "--json"
    )
    methods = json.loads(evaluated.out)["methods"]
    assert methods["CAIM"]["auc"]["value"] > max(0.95, methods["no adapter"]["auc"]["value"])

    gallery = add_person(tmp_path / "gallery.db", "Ada", people["s1"][0])
    rig = write_rig(tmp_path, ", " + re.search("registered_to: .*", paired.out)[0])
    graph.vedette("run", rig, "--face-model", model, "--gallery", gallery)
    night, showing = graph.collect(Faces, "faces/night"), [people["s1"][0]]
    with cameras(graph, lambda: showing[0]):
        sees(night, "known", "Ada")
        showing[0] = people["s24"][0]
        sees(night, "stranger")
