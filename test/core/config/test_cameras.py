import pytest

from vedette_core.config.rig import load_rig
from vedette_core.errors import VedetteError


def load(tmp_path, night):
    path = tmp_path / "rig.yaml"
    path.write_text(f"faces:\n  cameras:\n    day: {{topic: a/compressed}}\n    night: {night}\n")
    return load_rig(path).faces.cameras


def test_short_forms(tmp_path):
    cameras = load(tmp_path, "{topic: b, modality: thermal, registered_to: day}")
    assert cameras["day"].type == "sensor_msgs/msg/CompressedImage"
    assert cameras["night"].registered_to.camera == "day" and cameras["night"].bag_topic == "/b"


@pytest.mark.parametrize(
    ("night", "said"),
    [
        ("{topic: b, modality: thermal, registered_to: dya}", "'dya' is not a visible camera"),
        ("{topic: b, palette: iron}", "add `modality: thermal`"),
        ("{topic: b, registered_to: day}", "not visible"),
        ("{topic: b, type: sensor_msgs/msg/Imu}", "`type` must be"),
        ("{topic: b, modality: termal}", "thermal"),
    ],
)
def test_mistakes_are_named(tmp_path, night, said):
    with pytest.raises(VedetteError, match=said):
        load(tmp_path, night)
