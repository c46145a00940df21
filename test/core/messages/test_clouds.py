import numpy as np
import pytest

from support.meanings import cloud, learnt, room, windows
from vedette_core.config.rig import POINT_CLOUD
from vedette_core.errors import MessageError
from vedette_core.messages.samples import sample_reader, sample_writer


@pytest.fixture(scope="module")
def lidar():
    rng = np.random.default_rng(0)
    return learnt(POINT_CLOUD, [cloud(room(rng, radius)) for radius in np.linspace(3, 6, 30)])


@pytest.mark.parametrize(("order", "rows", "count"), [("<", 1, 3000), (">", 8, 64000)])
def test_each_cell_gives_its_distance_in_any_layout(lidar, order, rows, count):
    points = room(np.random.default_rng(1), 5, count)
    points[::10], points[1::10] = np.nan, 0
    read, message = sample_reader(lidar), cloud(points, order=order, rows=rows)
    assert read(message) == pytest.approx(5, rel=0.03)
    ranges = np.arange(len(read(message)))
    assert read(sample_writer(lidar)(message, ranges)) == pytest.approx(ranges, rel=1e-5)


@pytest.mark.parametrize(
    ("change", "is_blocked"),
    [
        (lambda points: points[:0], True),
        (lambda points: points * np.nan, True),
        (lambda points: points / 50, True),
        (lambda points: points[points[:, 0] > -1.5], True),
        (lambda points: np.where(points[:, 1:2] > 0, points / 40, points), True),
        (lambda points: points / 4, False),
        (lambda points: points[points[:, 0] > -3.8], False),
    ],
)
def test_a_cover_is_noticed_and_a_narrow_room_is_none(lidar, change, is_blocked):
    rng = np.random.default_rng(1)
    [window] = windows(lidar, [cloud(change(room(rng))) for _ in range(60)])
    assert ("view is blocked" in window.reason, window.status == "ok") == (
        is_blocked,
        not is_blocked,
    )


def test_a_radar_that_often_sees_nothing_is_not_blocked():
    rng = np.random.default_rng(0)
    radar = learnt(POINT_CLOUD, [cloud(room(rng, count=at % 4)) for at in range(60)])
    assert windows(radar, [cloud(np.zeros((0, 3))) for _ in range(60)])[0].status == "ok"


def test_a_malformed_cloud_says_why(lidar):
    short, flat = (cloud(np.ones((5, 3))) for _ in range(2))
    short.width, flat.fields = 500, flat.fields[:3]
    for message, cause in [
        (short, "500 points does not fit"),
        (flat, "needs the fields x, y and z"),
    ]:
        with pytest.raises(MessageError, match=cause):
            sample_reader(lidar)(message)
