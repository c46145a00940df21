import pytest

from vedette_core.config.rig import Rig, load_rig
from vedette_core.errors import VedetteError
from vedette_core.resources import CONFIG

RIG = """\
window: 5.0
hop: 2.0
classes: [no_target, human, vehicle]
sensors:
  chassis: {topic: imu/data, type: sensor_msgs/msg/Imu, rate: 100,
            fields: [linear_acceleration.x, linear_acceleration.y]}
  camera: {topic: /camera/image_raw, type: sensor_msgs/msg/Image, rate: 10}
faces:
  cameras:
    night: {topic: thermal/image_raw, modality: thermal}
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rig.yaml").write_bytes(text.encode(encoding))
        return load_rig(tmp_path / "rig.yaml")

    return load


def test_a_rig_loads_and_survives_json(load):
    rig = load(RIG)
    assert [(s.kind, s.bag_topic) for s in rig.sensors.values()] == [
        ("numbers", "/imu/data"),
        ("image", "/camera/image_raw"),
    ]
    assert (rig.hop_ns, rig.window_ns("camera")) == (2_000_000_000, 5_000_000_000)
    assert rig.background_classes == ("no_target",)
    assert Rig.model_validate_json(rig.model_dump_json()) == rig


@pytest.mark.parametrize("name", ["mex", "borealtc"])
def test_the_data_sets_rigs_have_four_sensors_and_a_credit(name):
    rig = load_rig(CONFIG / f"{name}.yaml")
    assert len(rig.sensors) == 4
    assert rig.credit


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("window", "\ufeffwindow"),
        ("window", "---\n# mine\nwindow"),
        ("rate: 100", "rate: 1e2"),
        ("rate: 100", "rate: '100'"),
        ("sensor_msgs/msg/Imu", "sensor_msgs/Imu"),
    ],
)
def test_other_spellings_give_the_same_rig(load, old, new):
    assert load(RIG.replace(old, new)) == load(RIG)


def test_names_that_look_like_values_stay_text(load):
    text = "classes: [yes, no, on, 007, 1e3, 1:30, null, 2024-01-01, -1, 1]\n"
    rig = load(text + "sensors:\n  1: {topic: a, type: std_msgs/Float32, rate: 1, fields: data}")
    assert rig.classes == ("yes", "no", "on", "007", "1e3", "1:30", "null", "2024-01-01", "-1", "1")
    assert rig.sensors["1"].fields == ("data",)


def test_anchors_share_settings(load):
    rig = load(
        "sensors:\n  a: &imu {topic: a, type: sensor_msgs/Imu, rate: 50}\n  b: {<<: *imu, topic: b}"
    )
    assert (rig.sensors["b"].topic, rig.sensors["b"].rate) == ("b", 50)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("window", "windwo", "line 1: windwo: unknown key; did you mean 'window'"),
        ("rate: 10}", "Rate: 10}", "line 7: sensors.camera.Rate: unknown key; did you mean 'rate'"),
        ("modality", "modalty", "night.modalty: unknown key; did you mean 'modality'"),
        (": thermal}", ": termal}", "did you mean 'thermal'"),
        ("camera:", "chassis:", "line 7: sensors.chassis: already given on line 5"),
        ("hop: 2.0", "hop: 2,5", "line 2: hop: '2,5' is not a plain number"),
        ("rate: 10}", "rate: 7,5}", "decimals with a point"),
        ("rate: 10}", "rate:10}", "space after the colon"),
        ("rate: 10}", "rate: 10 Hz}", "no unit"),
        (", rate: 10}", "}", "sensors.camera.rate: this key is required"),
        ("rate: 10}", "rate: 0}", "greater than or equal to 0.1"),
        ("rate: 10}", "rate: nan}", "finite"),
        ("rate: 10}", "rate: 10, fields: [data]}", "remove `fields`"),
        ("rate: 10}", "rate: 10, channels: 2}", "only for AudioData"),
        ("window: 5.0", "window: 5000", "less than or equal to 600"),
        ("rate: 100", "window: 60, rate: 48000", "over the limit of 1,000,000"),
        ("hop: 2.0", "hop:", "hop: has no value"),
        ("hop: 2.0", "background: humen", "background: 'humen' is not a class; did you mean"),
        ("  cameras:", "  only_while: person\n  cameras:", "'person' is not a class"),
        ("vehicle]", "Human]", "'Human' repeats 'human'"),
        ("[no_target, human, vehicle]", "no_target, human", "must be a list"),
        ("vehicle]", '"a\\e[2J"]', "control character"),
        ("imu/data", "imu data", "is not a ROS topic"),
        ("/camera/image_raw", "/imu/data", "a topic has one type"),
        ("sensor_msgs/msg/Imu", "Imu", "is not a message type"),
        ("acceleration.y", "acceleration.x", "listed twice"),
        ("acceleration.y", "acceleration..y", "is not a field"),
        ("acceleration.y", "acceleration[1]", "put quotes"),
        ("  camera", "\tcamera", "line 7: not valid YAML .* not tabs"),
        (RIG, "", "has no settings"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, old, new, message):
    with pytest.raises(VedetteError, match=rf"rig\.yaml.*{message}"):
        load(RIG.replace(old, new, 1))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused_by_name(load, encoding):
    with pytest.raises(VedetteError, match="save it as UTF-8"):
        load("classes: [piéton]", encoding)


def test_sizes_beyond_the_limits_are_refused(load):
    sensors = "".join(f"  s{n}: {{topic: a, type: a/B, rate: 1}}\n" for n in range(129))
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
    for text, message in [
        (f"sensors:\n{sensors}", "limit of 128"),
        (f"classes: {list(range(257))}", "limit of 256"),
        ("#" * (2**18 + 1), "limit of 256 kB"),
        (f"a0: &a0 x\n{aliases}", "too many nested values"),
        ("a: &a [*a]", "too many nested values"),
    ]:
        with pytest.raises(VedetteError, match=message):
            load(text)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(VedetteError, match=r"cannot read .*absent\.yaml"):
        load_rig(tmp_path / "absent.yaml")
