import numpy as np
import pytest

from fusion_node.front_ends.thumbnails import shrink_image
from support.front_ends import layout_for


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.int32])
def test_fine_stripes_shrink_to_their_mean(dtype):
    layout = layout_for(10, (480, 640), "sensor_msgs/msg/Image")
    stripes = np.tile(np.array([0, 200], dtype), (480, 320))
    assert layout.shape[1:] == (28, 37)
    assert shrink_image(stripes, layout) == pytest.approx(100, abs=7)
