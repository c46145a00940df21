import re

from hypothesis import given
from hypothesis import strategies as st

from vedette_core.names import full_type_name, natural_order, printable, suggest, topic_token


@given(st.text(min_size=1))
def test_every_name_gives_a_valid_ros_token(name):
    assert re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", topic_token(name))


def test_plain_names_stay_and_similar_names_stay_apart():
    names = ["left_arm", "left arm", "left-arm", "léft arm", "<b>left arm", "左", "右", "2d"]
    assert topic_token("left_arm") == "left_arm"
    assert len({topic_token(name) for name in names}) == len(names)


def test_suggestions_give_the_near_name_or_else_the_choices():
    assert suggest("Vehical", ["human", "vehicle"]) == "did you mean 'vehicle'?"
    assert suggest("zzz", ["human", "vehicle"]) == "choose from 'human', 'vehicle'"


def test_terminal_escapes_are_spelt_out():
    assert printable("Zoë\x1b[2J") == r"Zoë\x1b[2J"


def test_numbers_sort_by_value():
    assert sorted(["r10", "r2", "r1_b"], key=natural_order) == ["r1_b", "r2", "r10"]


def test_type_names_in_every_spelling():
    spellings = ["sensor_msgs/Imu", "sensor_msgs.msg.Imu", "sensor_msgs::msg::Imu"]
    assert {full_type_name(name) for name in spellings} == {"sensor_msgs/msg/Imu"}
