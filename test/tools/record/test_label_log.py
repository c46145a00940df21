import multiprocessing

import pytest

from vedette_core.datasets.labels import load_labels
from vedette_tools.record.label_log import LabelLog


@pytest.fixture
def log(tmp_path):
    (tmp_path / "run").mkdir()
    log = LabelLog(tmp_path / "labels.csv", tmp_path / "run")
    log.set("a", 0)
    log.set("b", 2.5)
    return log


def rows(path):
    return [(row.start, row.end, row.label) for row in load_labels(path, ["a", "b", "c"])]


def record(path, bag):
    bag.mkdir()
    log = LabelLog(path, bag)
    for second in range(25):
        log.set("ab"[second % 2], second)


def test_processes_that_share_a_file_lose_no_row(tmp_path):
    path = tmp_path / "labels.csv"
    with multiprocessing.get_context("fork").Pool(3) as pool:
        pool.starmap(record, [(path, tmp_path / name) for name in "xyz"])
    each = [(second, second + 1 if second < 24 else None, "ab"[second % 2]) for second in range(25)]
    assert sorted(rows(path)) == sorted(each * 3)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (",a,", ",c,", [(0, 2.5, "c"), (2.5, 4, "b")]),
        (",b,", ",c,", [(0, 2.5, "a"), (2.5, 4, "c")]),
        ("2.5,,", "3,,", [(0, 2.5, "a"), (3, 4, "b")]),
        ("2.5,,", "2.5,3,", [(0, 2.5, "a"), (2.5, 3, "b")]),
        ("run,0,2.5,a,,\n", "", [(2.5, 4, "b")]),
        ("run,2.5,,b,,\n", "", [(0, 2.5, "a")]),
        ("run,2.5", "#run,2.5", [(0, 2.5, "a")]),
    ],
)
def test_an_edit_made_meanwhile_survives(log, old, new, expected):
    assert old in log.path.read_text()
    log.path.write_text(log.path.read_text().replace(old, new))
    log.set("a", 4)
    log.set("", 5)
    assert rows(log.path) == [*expected, (4, 5, "a")]


def test_a_spreadsheet_may_save_the_file_in_its_own_form(log):
    head = '\ufeffnotes;bag;Start (s);end;label\n"wet,\nwindy";run;0;2,5;a\n'
    log.path.write_text(f"{head}Zoë;run;2,5;;b\n", encoding="utf-8")
    log.set("", 4.125)
    assert log.path.read_text(encoding="utf-8") == f"{head}Zoë;run;2,5;4,125;b\n"


def test_rows_come_back_after_an_editor_saves_an_older_copy(log):
    older = log.path.read_text()
    log.set("a", 4)
    log.set("b", 5)
    log.path.write_text(older.replace(",a,", ",c,"))
    log.set("", 6)
    assert rows(log.path) == [(0, 2.5, "c"), (2.5, 4, "b"), (4, 5, "a"), (5, 6, "b")]
