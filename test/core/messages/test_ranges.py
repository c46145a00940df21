from math import inf, nan

import numpy as np
import pytest

from support.meanings import learnt
from vedette_core.bags import message_type, new_message
from vedette_core.errors import MessageError
from vedette_core.messages.samples import sample_reader, sample_writer
from vedette_core.messages.validity import DisownedError

SCAN, RANGE = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Range"


def scan(ranges, span=2 * np.pi):
    limits = {"range_min": 0.1, "range_max": 10.0, "angle_increment": span / max(len(ranges), 1)}
    return new_message(SCAN, ranges=ranges, intensities=np.ones(len(ranges)), **limits)


def wall(beams):
    return scan(3 + np.sin((np.arange(beams) + 0.5) / beams * 2 * np.pi))


def sonar(distance):
    return new_message(RANGE, min_range=0.2, max_range=4.0, range=distance)


@pytest.mark.parametrize("fields", [(), ("ranges[0:400:4]", "intensities")])
@pytest.mark.parametrize("beams", [380, 449, 452, 900])
def test_a_scan_of_any_length_keeps_its_angles(beams, fields):
    sensor = learnt(SCAN, [wall(449), wall(450), wall(451)], fields=fields)
    read = sample_reader(sensor)
    values = read(wall(beams))
    assert values == pytest.approx(read(wall(450)), abs=0.01)
    assert read(sample_writer(sensor)(wall(beams), 9 * values)) == pytest.approx(9 * values)


def test_a_scan_over_other_angles_is_refused():
    with pytest.raises(MessageError, match="spans 180 degrees, and the model expects 360"):
        sample_reader(learnt(SCAN, [wall(450)]))(scan(np.ones(225), np.pi))


def test_beams_outside_the_range_have_failed():
    read = sample_reader(learnt(SCAN, [wall(7)]))
    assert list(read(scan([1, 0, 65, nan, inf, -inf, 10]))) == [1, 10, 10, 10, 10, 0, 10]
    for ranges in ([0.0] * 7, [nan] * 7, []):
        with pytest.raises(DisownedError):
            read(scan(ranges))


def test_a_distance_beyond_the_range_is_invalid_unless_that_is_the_drivers_habit():
    read = sample_reader(learnt(RANGE, [sonar(1.0)]))
    assert [read(sonar(distance))[0] for distance in (2.0, inf, -inf)] == [2, 4, 0]
    for distance in (0.0, 5.0):
        with pytest.raises(DisownedError, match="outside the sensor's range"):
            read(sonar(distance))
    assert sample_reader(learnt(RANGE, [sonar(1.0), sonar(5.0)]))(sonar(5.0))[0] == 4


def test_a_custom_type_may_state_its_range():
    known = message_type("lab/msg/Gap", "uint16 min_distance\nuint16 max_distance\nuint16 distance")
    near, failed = (known.new(min_distance=3, max_distance=90, distance=one) for one in (7, 65535))
    read = sample_reader(learnt(known.name, [near]))
    assert list(read(near)) == [7]
    with pytest.raises(DisownedError):
        read(failed)


def test_distances_that_are_not_plain_numbers_are_read_as_they_stand():
    kind = "sensor_msgs/msg/MultiEchoLaserScan"
    message = new_message(kind, ranges=[{"echoes": [2, 3]}], range_max=9.0)
    assert list(sample_reader(learnt(kind, [message], fields="ranges"))(message)) == [2, 3]
