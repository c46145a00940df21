import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette_core.files.tables import escape_cell, parse_seconds, unescape_cell


@given(st.text("=+-@' \tab"))
def test_no_cell_starts_a_formula_and_each_reads_back(text):
    assert not escape_cell(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t"))
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.parametrize("cell", ["75.5", "75,5", "75.5 s", "7.55E1", "1:15.5", "00:01:15,500"])
def test_spellings_of_a_time(cell):
    assert parse_seconds(cell) == 75.5


@pytest.mark.parametrize("cell", ["nan", "1_000", "1.234,5", "1:75", "5 min", "1e99999"])
def test_what_is_not_a_time(cell):
    assert parse_seconds(cell) is None
