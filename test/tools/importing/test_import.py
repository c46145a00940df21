import os
import signal
import time
from collections import Counter

import numpy as np
import pytest

from support.commands import command, ending, workers_of
from vedette_core.bags import Bag
from vedette_core.config.rig import load_rig
from vedette_core.datasets.labels import load_labels
from vedette_core.messages.samples import sample_reader, stamp_ns
from vedette_tools.importing import convert
from vedette_tools.importing.receipt import RECEIPT
from vedette_tools.importing.streams import RELATIVE_START_NS

IMU = "type: sensor_msgs/Imu, fields: [linear_acceleration.y, angular_velocity.x]"
SOURCE = "time: time, columns: [a, b]"
TABLE = "time,a,b\n0.0,1.5,-2\n0.1,2.5,1250.25\n0.2,3.5,0\n"
VALUES = [[1.5, -2], [2.5, 1250.25], [3.5, 0]]
NOON_NS = 1_709_294_400 * 10**9


@pytest.fixture
def run(vedette, tmp_path):
    def run(table=TABLE, sensor=IMU, source=SOURCE, rest="label: '{ground}'", files=("ice/r1",)):
        (tmp_path / "rig.yaml").write_text(
            f"classes: [ice, deep_snow]\nsensors:\n  probe: {{topic: probe, rate: 10, {sensor}}}"
        )
        (tmp_path / "import.yaml").write_text(
            "rig: rig.yaml\nbag: '{ground}/{run}'\n"
            f"sensors:\n  probe: {{files: '{{ground}}/{{run}}.csv', {source}}}\n{rest}"
        )
        for name in files:
            (tmp_path / "csv" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "csv" / f"{name}.csv").write_bytes(table.encode())
        return vedette(
            "import", tmp_path / "import.yaml", tmp_path / "csv", "--out", tmp_path / "out"
        )

    return run


@pytest.fixture
def imported(run, tmp_path):
    """Log times, stamps and values of the first recording."""

    def imported(*arguments, **options):
        outcome = run(*arguments, **options)
        assert outcome.code == 0, outcome.err
        read = sample_reader(load_rig(tmp_path / "rig.yaml").sensors["probe"])
        with Bag(tmp_path / "out/ice/r1") as bag:
            rows = [(t, stamp_ns(m), np.array(read(m)).tolist()) for _, t, m in bag.messages()]
        return [list(column) for column in zip(*rows, strict=True)]

    return imported


def tenths(start_ns, *counts):
    return [start_ns + count * 10**8 for count in counts]


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace(".", ","),
        TABLE.replace(",", " , "),
        TABLE.replace(",", " "),
        TABLE.replace(",", "   ").replace("\n", " \n  ").replace(".", ","),
        TABLE.replace(",", " ").replace("time", "# Probe 7, outdoors\n# time"),
        'note time a b\n"x y" 0 1.5 -2\n- 0.1 2.5 1250.25\n- 0.2 3.5 0',
        TABLE.replace("\n", ",\r\n\r\n"),
        TABLE.replace("time,a,b", '\ufeffProbe 7, outdoors\n\n"Time","A","B"\ns,m/s2,rad/s'),
        TABLE.replace("time", "# time").replace("0.1,", "# paused\n0.1,"),
        TABLE.replace("1.5", '"1,5"').replace("-2", "\N{MINUS SIGN}2E0"),
        TABLE.replace("\n0.", "\n0:00:00."),
        TABLE.replace("0.1,", "0.05,,\n0.1,"),
        'b,note,time,a\n0,"x, y",0.2,3.5\n1250.25,,0.1,2.5\n-2,,0,1.5',
    ],
)
def test_ordinary_forms_give_the_same_bag(imported, table):
    times = tenths(RELATIVE_START_NS, 0, 1, 2)
    assert imported(table) == [times, times, VALUES]


@pytest.mark.parametrize(
    ("time", "keys"),
    [
        ("2024-03-01 12:00:00.{}", ""),
        ("2024-03-01T12:00:00.{}00Z", ""),
        ("2024-03-01T08:30:00.{}-03:30", ""),
        ("2024/3/1 12:00:00.{}", ""),
        ("01.03.2024 12:00:00.{}", ", time_format: '%d.%m.%Y %H:%M:%S.%f'"),
        ("1709294400.{}", ""),
        ("1709294400{}00", ", time_unit: ms"),
        ("1709294400{}00000000", ", time_unit: ns"),
    ],
)
@pytest.mark.parametrize("header", ["", "Logger 2\nwhen,x,y\n"])
@pytest.mark.parametrize("delimiter", ", ")
def test_spellings_of_time_with_numbered_columns(imported, time, keys, header, delimiter):
    table = header + "".join(f"{time.format(n)},{a},{b}\n" for n, (a, b) in enumerate(VALUES))
    _, stamps, values = imported(
        table.replace(",", delimiter), source=f"time: 1, columns: 2-3{keys}"
    )
    assert (stamps, values) == (tenths(NOON_NS, 0, 1, 2), VALUES)


@pytest.mark.parametrize(
    "sensor",
    [
        "type: std_msgs/Float32MultiArray",
        "type: std_msgs/Float64MultiArray, fields: [data.3, data.0]",
        "type: std_msgs/Float64MultiArray, fields: ['data[0:4:2]']",
        "type: sensor_msgs/JointState, fields: [velocity.right, effort.left]",
        "type: sensor_msgs/JointState, fields: position",
        "type: sensor_msgs/LaserScan",
        "type: sensor_msgs/BatteryState",
        "type: nav_msgs/Odometry, fields: [twist.twist.linear.x, twist.covariance.2]",
    ],
)
def test_any_numeric_type(imported, sensor):
    assert imported(sensor=sensor)[2] == VALUES


def test_images_are_scaled_rows(imported):
    source = f"{SOURCE}, shape: [2, 1], scale: 2"
    assert imported(sensor="type: sensor_msgs/Image", source=source)[2][0] == [[3], [-4]]


def test_a_waveform_with_no_times_follows_the_rate(imported):
    _, stamps, blocks = imported(
        sensor="type: vedette_msgs/SampleBlock", source="time: none, columns: [a, b]"
    )
    assert (stamps, blocks) == (tenths(RELATIVE_START_NS, 0, 1, 2), [[row] for row in VALUES])


def test_stamps_that_step_back_are_kept_and_log_time_only_advances(imported):
    log_times, stamps, _ = imported(TABLE + "0.1,0,0\n0.3,0,0\n")
    assert stamps == tenths(RELATIVE_START_NS, 0, 1, 2, 1, 3)
    assert log_times == tenths(RELATIVE_START_NS, 0, 1, 2, 2, 3)


def test_a_missing_value_is_reported(run):
    assert "lacks values in 1 rows, from row 3" in run(TABLE.replace("2.5", "n/a")).err


def test_labels_from_a_column(run, tmp_path):
    cells = ["ice", "ice", "", "2", "2", "2"]
    table = "time,a,b,kind\n" + "".join(f"0.{n},0,0,{cell}\n" for n, cell in enumerate(cells))
    run(table, source=f"{SOURCE}, label_column: kind", rest="label_names: {2: Deep Snow}")
    assert (tmp_path / "out/labels.csv").read_text().splitlines()[1:] == [
        "ice/r1,0.0,0.1,ice,ice/r1,",
        "ice/r1,0.3,0.5,deep_snow,ice/r1,",
    ]


def test_recordings_with_no_labels_give_only_bags(run, tmp_path):
    assert "and no labels" in run(rest="").out
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"ice", RECEIPT}


def test_shares_and_groups_are_runs_of_neighbours(run, tmp_path):
    rule = "label: '{ground}'\nsplit_shares: {train: 60, validation: 15, test: 25}\ngroup_size: 3"
    run(rest=rule, files=[f"ice/{site}{n}" for site in "ns" for n in range(6, 12)])
    rows = load_labels(tmp_path / "out/labels.csv", ["ice"])
    assert Counter((row.group, row.split) for row in rows) == {
        ("ice/n6 to ice/n9", "train"): 4,
        ("ice/n10 to ice/s6", "train"): 3,
        ("ice/s7 to ice/s8", "validation"): 2,
        ("ice/s9 to ice/s11", "test"): 3,
    }


@pytest.mark.parametrize(
    "rule", ["split_cycle: [test, train]", "group: '{run}'\nsplits: {test: [1, 10-12], train: 2}"]
)
def test_splits_with_several_workers(run, tmp_path, monkeypatch, rule):
    monkeypatch.setattr(convert, "_BYTES_WORTH_A_PROCESS", 1)
    run(rest=f"label: '{{ground}}'\n{rule}", files=["ICE/01", "ICE/2", "ICE/10", "ICE/._2"])
    rows = load_labels(tmp_path / "out/labels.csv", ["ice"])
    assert [(row.bag.name, row.split) for row in rows] == [
        ("01", "test"),
        ("2", "train"),
        ("10", "test"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": TABLE.replace("2.5", "2,5")}, "r1.csv, row 3: it has 4 cells, not 3"),
        ({"table": TABLE + "0.3,1"}, "r1.csv, row 5: it has 2 cells"),
        ({"table": TABLE.replace("1.5", "1.5 g")}, "row 2: '1.5 g' in column 2 is not a number"),
        ({"table": TABLE.replace("0.0,", "#REF!,")}, "row 2: the time '#REF!' cannot be read"),
        ({"table": TABLE.replace("1250.25", '"1,250"')}, "row 3: the mark in '1,250' may group"),
        ({"table": "time;a;b\n0;0,5;1.250\n"}, "row 2: the mark in '1.250' may group"),
        ({"table": "time,a,b\n01/02/2024 10:00,1,2\n"}, "give a `time_format`"),
        ({"table": "time,a,b\n1709294400000,1,2\n"}, "set `time_unit`"),
        ({"table": TABLE.replace("\n0.", "\n").replace("\n2", "\n200")}, "but the rig says 10"),
        ({"table": "time,a,b\n" + "45352.5,1,2\n" * 3}, "no spreadsheet has rounded the times"),
        ({"table": TABLE + "-50,1,2\n"}, "row 5: its time is 50.2 s before an earlier row's"),
        ({"table": "time,a,b\n"}, "has no rows of data"),
        ({"table": TABLE.replace("time", "tmie")}, "no column 'time'; is it 'tmie'?"),
        ({"source": "time: 1, columns: 3-4"}, "it has 3 columns, so there is no column 4"),
        ({"source": "time: 1, colums: 2-3"}, "unknown key; did you mean 'columns'?"),
        ({"source": "time: 1, columns: 1-2"}, "a column is used twice"),
        ({"source": "time: 1, columns: 2"}, "sensors.probe: 1 columns cannot fill the rig's 2"),
        ({"source": "columns: 2-3"}, "a table needs `time` and `columns`"),
        ({"source": "scale: 2"}, "comes from a table; give `time` and `columns`"),
        ({"rest": "splits: {train: r1}"}, "give `label`, `intervals`, or `label_column`"),
        ({"table": "time a b\n0 1 2\n0.1 1\n"}, "row 3: it has 2 cells, not 3"),
        ({"sensor": "type: sensor_msgs/Image"}, "an image needs `shape"),
        ({"sensor": "type: sensor_msgs/Imu, fields: orientaton"}, "did you mean 'orientation'?"),
        ({"sensor": "type: std_msgs/Int8MultiArray"}, "r1.csv: 1.5 does not fit a field of type"),
        ({"files": ["ise/r1"]}, "the label 'ise' is not one of the rig's classes; did you mean"),
        ({"files": ["r1"]}, "it holds files such as 'r1.csv'"),
        ({"rest": "label: '{grond}'"}, "no path has {grond}; did you mean 'ground'?"),
        ({"rest": "label: ice\nsplits: {train: r2}"}, "the group 'ice/r1' is in none of them"),
        ({"rest": "label: ice\nsplits: {trian: r1}"}, "did you mean 'train'?"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_output(run, tmp_path, options, message):
    outcome = run(**options)
    assert outcome.code == 1
    assert message in outcome.err
    assert {file.name for file in tmp_path.iterdir()} == {"csv", "import.yaml", "rig.yaml"}


@pytest.mark.parametrize(
    "table",
    [
        "time;a;b\n0;998;997\n0,1;1.002;1.300\n",
        "time;a;b\n0;998;997\n\n0,1;1.002;1.300\n",
        "time\ta\tb\n0\t1.001\t1.001\n0:00,1\t1.002\t1.300\n",
        "time;a;b;c\n0;1.001;1.001;2,5\n1;1.002;1.300;3\n",
        'time,a,b\n0,998,997\n"0,1",1.002,1.300\n',
        "time;a;b\n0.0;998;997\n0.1;1,002;1,300\n",
        "time;a;b\n1;998;997\n2;1.002;1.300\n",
        "time;a;b\n999,5;1;1\n1.000;2;2\n",
    ],
)
def test_a_mark_that_may_group_thousands_is_refused(run, table):
    assert "may group thousands" in run(table).err


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(("delimiter", "mark"), [";,", ";.", "\t,", "\t.", ",."])
def test_the_time_column_settles_the_decimal_mark(imported, delimiter, mark, gap):
    table = f"time|a|b\n0|998|997\n{gap}0_1|1_002|1_300\n"
    values = imported(table.replace("|", delimiter).replace("_", mark))[2]
    assert values == [[998, 997], [1.002, 1.3]]


def test_a_note_that_starts_with_a_hash_is_no_comment(imported):
    table = "note,time,a,b\n#1 lap,0,1.5,-2\n# paused, briefly\n,0.1,2.5,1250.25\n# x,0.2,3.5,0\n"
    assert imported(table)[2] == VALUES


@pytest.mark.parametrize("first", ["", "7,"])
def test_a_row_can_be_commented_out(imported, first):
    rows = "".join(f"{first}{row}\n" for row in TABLE.splitlines())
    assert imported(f"{rows}#{first}0.3,9,9\n")[2] == VALUES


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": TABLE + "#0.3,9,9\n"}, "row 5: commented out"),
        ({"table": TABLE + "0.3,,\n"}, "row 5: no values for any sensor"),
        ({"table": "0.3,9,9\n" + TABLE}, "row 1: it is above the header"),
        ({"table": ",9,9\n0,1,2\n", "source": "time: 1, columns: 2-3"}, "row 1: taken for a title"),
        ({"table": "1,2\n\n3,4\n", "source": "time: none, columns: 1-2"}, "row 2: empty"),
        ({"files": ["ice/r1", "r2"]}, "match no pattern and are not imported, such as 'r2.csv'"),
        (
            {"table": TABLE.replace("\n0.", "\n0.0"), "sensor": "type: vedette_msgs/SampleBlock"},
            "advance at 100 Hz",
        ),
        (
            {"table": "time,a,b\n0,1,1\n0.05,1,1\n", "sensor": "type: vedette_msgs/SampleBlock"},
            "advance at 20 Hz",
        ),
    ],
)
def test_nothing_is_left_out_or_retimed_in_silence(run, options, message):
    assert message in run(**options).err


def test_first_rows_with_missing_values_keep_their_time(imported):
    _, stamps, values = imported("nan,nan\n1,2\n", source="time: none, columns: 1-2")
    assert (stamps[1], values[1]) == (RELATIVE_START_NS + 10**8, [1, 2])


@pytest.fixture
def stretches(run, tmp_path):
    """Each letter is a row's label. A capital is on a row with no values."""

    def stretches(letters, key=""):
        table = "kind,time,a,b\n" + "".join(
            f"{c.strip('.').replace('s', '#2')},{n / 10},{',' if c.isupper() else '0,0'}\n"
            for n, c in enumerate(letters)
        )
        names = "label_names: {i: ice, '#2': deep_snow}"
        outcome = run(table, source=f"{SOURCE}, label_column: kind{key}", rest=names)
        if outcome.code:
            return outcome.err
        rows = load_labels(tmp_path / "out/labels.csv", ["ice", "deep_snow"])
        return [(row.start, row.end, row.label[0]) for row in rows]

    return stretches


@pytest.mark.parametrize(
    ("letters", "key", "expected"),
    [
        ("iisiis", "", [(0, 0.1, "i"), (0.2, 0.3, "d"), (0.3, 0.4, "i"), (0.5, 0.6, "d")]),
        ("i..s..", "", [(0, 0.2, "i"), (0.3, 0.5, "d")]),
        ("s..I..", "", [(0, 0.2, "d"), (0.4, 0.5, "i")]),
        ("i.....", "", [(0, 0.5, "i")]),
        ("ii.s..", "", [(0, 0.1, "i"), (0.3, 0.4, "d")]),
        (".i..i.", ", empty_labels: repeat", [(0.1, 0.5, "i")]),
        ("i..s..", ", empty_labels: unlabelled", [(0, 0.1, "i"), (0.3, 0.4, "d")]),
    ],
)
def test_stretches_of_a_label_column(stretches, letters, key, expected):
    assert stretches(letters, key) == expected


@pytest.mark.parametrize("letters", [".i..s.", "i..i.."])
def test_lone_labels_that_may_mean_either_ask_for_the_key(stretches, letters):
    assert "`empty_labels: unlabelled` or `empty_labels: repeat`" in stretches(letters)


@pytest.fixture
def force(vedette, tmp_path):
    paths = tmp_path / "import.yaml", tmp_path / "csv"
    return lambda: vedette("import", *paths, "--out", tmp_path / "out", "--force")


@pytest.mark.parametrize("name", ["labels.csv", "ice/r1/r1_0.mcap", "ice/r1/r1_1.db3"])
def test_force_replaces_no_file_that_someone_else_wrote(run, force, tmp_path, name):
    run()
    (tmp_path / "out" / name).write_text("mine")
    (tmp_path / "csv/ice/r1.csv").write_text(TABLE + "0.3,1,1\n")
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    before = [file.read_bytes() for file in files]
    assert f"{name} already exists and is not as an earlier import left it" in force().err
    assert [file.read_bytes() for file in files] == before


def test_force_replaces_its_own_files(run, force, tmp_path):
    run()
    (tmp_path / "out" / RECEIPT).unlink()
    assert force().code == 0
    (tmp_path / "csv/ice/r1.csv").write_text(TABLE + "0.3,1,1\n")
    assert force().code == 0
    with Bag(tmp_path / "out/ice/r1") as bag:
        assert len(list(bag.messages())) == 4


@pytest.mark.parametrize(
    ("whom", "number", "is_ready"),
    [
        ("group", signal.SIGINT, False),
        ("group", signal.SIGINT, True),
        ("parent", signal.SIGTERM, True),
        ("parent", signal.SIGKILL, True),
        ("worker", signal.SIGKILL, True),
    ],
)
def test_a_stopped_import_leaves_no_workers(run, tmp_path, whom, number, is_ready):
    run(files=["ice/r1", "ice/r2"])
    for file in (tmp_path / "csv/ice").iterdir():
        file.write_text("time,a,b\n" + "".join(f"{n / 10},1,2\n" for n in range(400_000)))
    inputs = tmp_path / "import.yaml", tmp_path / "csv"
    with command("import", *inputs, "--out", tmp_path / "again", "--jobs", 2) as parent:
        while not (workers := workers_of(parent.pid, b"numpy" if is_ready else b"")):
            assert parent.poll() is None
            time.sleep(0.005)
        os.kill({"group": -parent.pid, "parent": parent.pid, "worker": workers[0]}[whom], number)
        said, _ = ending(parent)
    assert parent.returncode
    assert [line[:26] for line in said.splitlines()] == ["error: a worker process wa"] * (
        whom == "worker"
    )
    if (whom, number) != ("parent", signal.SIGKILL):
        assert not list(tmp_path.glob("*again*"))


def test_an_earlier_import_is_replaced_only_when_asked(run, vedette, tmp_path):
    assert run().code == 0
    assert "--force" in run().err
    paths = tmp_path / "import.yaml", tmp_path / "csv"
    assert vedette("import", *paths, "--out", tmp_path / "out", "--force").code == 0
