import numpy as np
import pytest
import soundfile

from vedette_core.bags import Bag
from vedette_core.resources import CONFIG

NAMED = "files: marks.txt, placeholders: {run: run}, start: from, end: to, label: what"
MARKS = "run,from,to,what\n1,0.5,2,ice\n1,2,3.25,Deep snow\n"
ROWS = ["01,0.5,2.0,ice,01,", "01,2.0,3.25,deep_snow,01,"]


@pytest.fixture
def run(vedette, tmp_path):
    """The rows of labels, and what was said. The recording lasts 5 s, from `start`."""

    def run(marks=MARKS, keys=NAMED, start=0, name="marks.txt", is_sound=False):
        sensor, source = "std_msgs/Float32, rate: 10", "'{run}.csv', time: 1, columns: 2"
        (tmp_path / "01.csv").write_text("".join(f"{start + n / 10},1\n" for n in range(50)))
        if is_sound:
            sensor, source = "vedette_msgs/SampleBlock, rate: 1000", "'{run}.wav'"
            soundfile.write(tmp_path / "01.wav", np.zeros(5000), 1000)
        (tmp_path / name).write_text(marks)
        (tmp_path / "rig.yaml").write_text(
            f"classes: [ice, deep_snow]\nsensors: {{probe: {{topic: probe, type: {sensor}}}}}"
        )
        (tmp_path / "import.yaml").write_text(
            f"rig: rig.yaml\nbag: '{{run}}'\nsensors: {{probe: {{files: {source}}}}}\n"
            f"intervals: {{{keys}}}"
        )
        outcome = vedette("import", tmp_path / "import.yaml", tmp_path, "--out", tmp_path / "out")
        labels = "" if outcome.code else (tmp_path / "out/labels.csv").read_text()
        return labels.splitlines()[1:], outcome.err

    return run


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"marks": "My marks\n\n" + MARKS.replace(",", ";").replace(".", ",")},
        {"marks": MARKS.replace("Deep snow", '"Deep snow"').replace(",", "  ")},
        {"marks": MARKS.replace("0.5", "0:00.5").replace("\n1", "\n001.0")},
        {"keys": "files: marks.txt, placeholders: {run: 1}, start: 2, end: 3, label: 4"},
        {
            "marks": "My marks\n\n" + MARKS.replace("what\n", "what\n-,s,s,-\n"),
            "keys": "files: marks.txt, placeholders: {run: 1}, start: 2, end: 3, label: 4",
        },
        {"start": 1_709_294_400},
        {"start": 900, "marks": "run,from,to,what\n1,900.5,902,ice\n1,902,903.25,deep_snow"},
        {
            "start": 1_709_294_400,
            "marks": "run,from,to,what\n1,2024-03-01 12:00:00.5,2024-03-01 12:00:02,ice\n"
            "1,2024-03-01 12:00:02,2024-03-01 12:00:03.25,deep_snow",
        },
        {
            "marks": "0.500000\t2.000000\tice\n2.000000\t3.250000\tdeep snow\n",
            "name": "01.txt",
            "keys": "files: '{run}.txt', start: 1, end: 2, label: 3",
        },
    ],
)
def test_ordinary_forms_give_the_same_rows(run, options):
    assert run(**options) == (ROWS, "")


def test_a_sounds_intervals_allow_for_its_first_block(run):
    assert run(is_sound=True)[0] == ["01,0.401,1.901,ice,01,", "01,1.901,3.151,deep_snow,01,"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"marks": MARKS + "2,0,1,ice\n"}, "row 4: not used, since there is no such recording"),
        ({"marks": MARKS + "#1,4,5,ice\n"}, "row 4: commented out"),
        ({"marks": MARKS + "1,4,5,ise\n"}, "row 4: the label 'ise' is not one of the rig's"),
        ({"marks": MARKS + "1,4,5\n"}, "row 4: it has 3 cells"),
        ({"marks": MARKS + "1,4,4,ice\n"}, "row 4: its end must come after its start"),
        ({"marks": MARKS + "1,1,3,ice\n"}, "it overlaps row"),
        ({"marks": MARKS + "1,4000,5000,ice\n"}, "row 4: it lies outside its recording of 4.9 s"),
        ({"marks": MARKS.replace("\n1", "\n7")}, "no interval in"),
        ({"keys": NAMED.replace("{run:", "{rnu:")}, "no path has {rnu}; did you mean 'run'?"),
        ({"keys": f"{NAMED}, time_unit: rows"}, "need a first sensor with `time: none`"),
    ],
)
def test_what_cannot_be_used_is_named(run, options, message):
    assert message in run(**options)[1]


def test_hapt_counts_rows_from_one_and_sets_the_transitions_aside(vedette, tmp_path):
    (raw := tmp_path / "RawData").mkdir()
    for name in ("acc_exp01_user01", "gyro_exp01_user01", "acc_exp46_user23", "gyro_exp46_user23"):
        (raw / f"{name}.txt").write_text("1 0 -0.5\n" * 100)
    (raw / "labels.txt").write_text("1 1 5 1 50\n1 1 11 51 60\n46 23 6 61 100\n")
    outcome = vedette("import", CONFIG / "hapt.import.yaml", raw, "--out", tmp_path / "out")
    assert not outcome.err
    standing, change, laying = (tmp_path / "out/all_labels.csv").read_text().splitlines()[1:]
    assert (tmp_path / "out/labels.csv").read_text().splitlines()[1:] == [standing, laying]
    assert standing == "01/01,0.0,1.0,standing,01,train"
    assert change == "01/01,1.0,1.2,stand_to_lie,01,train"
    assert laying == "23/46,1.2,2.0,laying,23,test"
    with Bag(tmp_path / "out/01/01") as bag:
        assert next(bag.messages(["/imu/accel"]))[2].linear_acceleration.x == 9.80665
