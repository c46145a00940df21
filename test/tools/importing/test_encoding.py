import numpy as np

from vedette_core.bags import message_type
from vedette_core.config.rig import Sensor
from vedette_tools.importing.encoding import Encoder


def test_a_byte_holds_every_value_up_to_255():
    sensor = Sensor(topic="level", type="std_msgs/msg/Byte", rate=1)
    _, messages = Encoder(sensor, 1, None).encode(np.arange(256), np.arange(256.0)[:, None])
    assert [message_type(sensor.type).decode(cdr).data for cdr in messages] == list(range(256))
