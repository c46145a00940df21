import pytest


@pytest.fixture
def graph(tmp_path):
    from support.live import Graph

    with Graph(tmp_path) as started:
        yield started
