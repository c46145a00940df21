from types import SimpleNamespace

import pytest

from vedette_core.ros import stalls

MS = 1_000_000


@pytest.fixture
def stalled(monkeypatch):
    """Messages take 5 ms, but the last took 900. Then the process stood still from 10 to 13 s."""
    now = 10_000 * MS
    clocks = SimpleNamespace(monotonic_ns=lambda: now, time_ns=lambda: now)
    monkeypatch.setattr(stalls, "time", clocks)
    record = stalls.Stalls()
    record.note_running()
    for sent, received in ((9000, 9005), (9100, 10_000)):
        assert record.arrival_ns({"source_timestamp": sent * MS}, received * MS) == received * MS
    now = 13_000 * MS
    record.note_running()
    return record


def test_one_late_message_does_not_shift_the_backlog(stalled):
    assert stalled.arrival_ns({"source_timestamp": 11_000 * MS}, 15_000 * MS) == 11_005 * MS


def test_the_backlog_is_awaited_until_a_later_message_comes(stalled):
    stalled.arrival_ns({"source_timestamp": 10_100 * MS}, 13_001 * MS)
    assert not stalled.is_overdue
    stalls.time.monotonic_ns = lambda: 17_000 * MS
    assert stalled.is_overdue
    stalled.arrival_ns({"source_timestamp": 13_100 * MS}, 13_105 * MS)
    assert not stalled.is_overdue
