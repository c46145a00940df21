from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette_core.datasets.labels import LabelIndex, LabelRow, load_labels, write_labels
from vedette_core.errors import VedetteError
from vedette_core.units import SECOND

CLASSES = ("no_target", "human", "=piéton, <b>")
LABELS = """\
bag,start,end,label,group,split
day1/run1,12.5,40,human,day1,train
day1/run1,40,75.5,no_target,day1,train
day1/run2,,,human,Zoë,test
"""


@pytest.fixture
def load(tmp_path):
    for run in range(1, 7):
        (tmp_path / f"day1/run{run}").mkdir(parents=True)

    def load(text):
        (tmp_path / "labels.csv").write_bytes(text.encode())
        return [astuple(row)[:-1] for row in load_labels(tmp_path / "labels.csv", CLASSES)]

    return load


def test_rows_are_read(load, tmp_path):
    assert load(LABELS)[::2] == [
        (tmp_path / "day1/run1", 12.5, 40, "human", "day1", "train"),
        (tmp_path / "day1/run2", None, None, "human", "Zoë", "test"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        LABELS.replace(",", ";").replace(".", ","),
        LABELS.replace(",", ";").replace(".5", ",500"),
        LABELS.replace(",", "\t"),
        LABELS.replace(",", " , "),
        LABELS.replace("\n", "\r\n"),
        LABELS.replace("\n", "\r"),
        LABELS.replace("\n", ",,\n\n,,,,,\n"),
        LABELS.replace("/", "\\"),
        "\ufeff" + LABELS,
        "Field trial, March\n\n" + LABELS,
        "sep=;\n" + LABELS.replace(",", ";"),
        LABELS + "# run3 was spoilt\n",
        LABELS.replace("bag,start,end,label", "Bag,Start (s),END [s],Label"),
        LABELS.replace("no_target", "No Target").replace("train", "Training"),
        LABELS.replace("12.5", '"12,5"').replace("75.5", "1:15.5"),
        LABELS.replace("split", "split,notes").replace("test", 'test,"wet,\nwindy"'),
        LABELS.replace("no_target,day1,train", "no_target"),
        LABELS.replace("no_target,day1", "no_target,Day1"),
        LABELS.replace("day1/run1,40", "./day1/run1/,40"),
    ],
)
def test_ordinary_forms_give_the_same_rows(load, text):
    assert load(text) == load(LABELS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("no_target", "no_traget", "row 3: the label 'no_traget'.*did you mean 'no_target'"),
        ("no_target", "", "row 3: the label is empty"),
        ("label", "lable", "row 1: there is no column 'label'; is it 'lable'"),
        ("start", "strat", "row 1: unknown column 'strat'; did you mean 'start'"),
        ("end", "start", "two columns 'start'"),
        ("run2", "rum2", "row 4: there is no bag at .* did you mean 'run2'"),
        ("test", "tset", "row 4: the split 'tset'.*did you mean 'test'"),
        ("12.5", "12,5", "row 2: it has a cell with no column name"),
        ("12.5", "50", r"row 2: end \(40\) must come after start"),
        ("12.5", "-1", "row 2: start is '-1'"),
        ("12.5", "nan", "row 2: start is 'nan'"),
        ("12.5", "1700000012.5", "since the bag's first message"),
        ("75.5", '"1,250"', "row 3: the mark in '1,250' may group thousands"),
        ("run1,40", "run1,39", "row 3: it overlaps row 2, whose label is 'human'"),
        ("run2,,", "run1,,20", "row 2: it overlaps row 4, whose group is 'Zoë'"),
        ("Zoë", "day1", "row 4: the group 'day1' is in test here and in train on row 2"),
        ("human,day1", '"human,day1', "row 2: a cell runs on into the next rows"),
        (LABELS, "", "no header row"),
        (LABELS, "bag,label\n", "no rows"),
    ],
)
def test_a_mistake_is_named_with_its_row(load, old, new, message):
    with pytest.raises(VedetteError, match=rf"labels\.csv.*{message}"):
        load(LABELS.replace(old, new, 1))


@pytest.mark.parametrize("column", ["notes", "group"])
def test_a_first_cell_that_starts_with_a_hash_is_no_comment(load, caplog, column):
    rows = load(
        f"{column},bag,label\n#1 lap,day1/run1,human\n# wet, windy, cold\n"
        "#2,#day1/run2,human\n# 3,day1/run3,no_target\n"
    )
    assert [(row[0].name, row[3]) for row in rows] == [("run1", "human"), ("run3", "no_target")]
    assert "rows 2, 5: used" in caplog.text
    assert "row 4: commented out" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "bag,label\nday1/run1,human\n#day1/run2,human\n",
        "label,bag\nhuman,day1/run1\n# human,day1/run2\n",
        "start,bag,label\n1,day1/run1,human\n#1,day1/run2,human\n",
        "group,bag,label\na,day1/run1,human\n#b,day1/run2,human\n",
    ],
)
def test_a_row_can_be_commented_out(load, caplog, text):
    assert [row[0].name for row in load(text)] == ["run1"]
    assert "row 3: commented out" in caplog.text


def test_a_row_above_the_header_is_refused(load):
    with pytest.raises(VedetteError, match="row 1: it is above the header"):
        load("day1/run3,,,human,,\n" + LABELS)


@pytest.mark.parametrize("rows", ["998;1.002;human;", "1.001;1.002;human;0,5"])
def test_the_decimal_mark_is_decided_from_all_cells(load, rows):
    with pytest.raises(VedetteError, match="may group thousands"):
        load(f"bag;start;end;label;notes\nday1/run1;1;500;human\nday1/run2;{rows}\n")


def test_bags_are_groups_and_splits_are_chosen(load):
    rows = load("bag,label\n" + "".join(f"day1/run{n},{CLASSES[n % 2]}\n" for n in range(1, 7)))
    assert rows[0][4] == "day1/run1"
    assert len({(label, split) for *_, label, _, split in rows}) == 6


def test_written_labels_read_back_and_hold_no_formula(load, tmp_path):
    row = LabelRow(tmp_path / "day1/run1", 0.25, None, CLASSES[2], "@home", "train", 2)
    write_labels(tmp_path / "out/labels.csv", [row])
    text = (tmp_path / "out/labels.csv").read_text(encoding="utf-8")
    assert text.splitlines()[1] == "../day1/run1,0.25,,\"'=piéton, <b>\",'@home,train"
    (read,) = load_labels(tmp_path / "out/labels.csv", CLASSES)
    assert (read.bag.resolve(), *astuple(read)[1:]) == astuple(row)


def test_a_window_takes_a_label_only_inside_a_row(tmp_path):
    spans = [(None, 20), (2, 3), (20, 30), (40, None)]
    rows = [LabelRow(tmp_path, start, end, "human") for start, end in spans]
    index = LabelIndex(rows, 100 * SECOND, 150 * SECOND)
    windows = {(0, 5): 0, (4, 20): 0, (20, 30): 2, (45, 50): 3}
    for (begin, end), row in (
        windows | dict.fromkeys([(-1, 4), (18, 23), (31, 36), (46, 51)])
    ).items():
        found = index.find((100 + begin) * SECOND, (100 + end) * SECOND)
        assert found is (None if row is None else rows[row])


SPANS = st.tuples(st.integers(0, 20), st.integers(1, 10))


@given(st.lists(SPANS, max_size=6), SPANS)
def test_a_window_overlaps_the_rows_that_share_some_time_with_it(spans, window):
    rows = [LabelRow("bag", at, at + length, f"{at}+{length}") for at, length in spans]
    begin, end = window[0], sum(window)
    found = LabelIndex(rows, 7 * SECOND).overlapping((7 + begin) * SECOND, (7 + end) * SECOND)
    assert found == {row.label for row in rows if row.start < end and begin < row.end}
