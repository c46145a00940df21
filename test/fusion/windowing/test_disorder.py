"""Whatever stamps and clocks do, the stages neither fail nor flood, and they recover."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fusion_node.front_ends.choice import choose_layout, make_front_end
from fusion_node.windowing.collector import Collector
from fusion_node.windowing.windows import Windower
from vedette_core.config.rig import Rig
from vedette_core.units import SECOND

TICK = SECOND // 10
SENSOR = {"topic": "t", "type": "sensor_msgs/msg/Temperature", "rate": 10}
RIG = Rig(window=1, hop=0.5, sensors=dict.fromkeys("abc", SENSOR))
FRONT_END = make_front_end(choose_layout(RIG.sensors["a"], SECOND, np.zeros(1)))

steps = st.sampled_from([0, 3, -3, 12, -12, 20, -20, 30, -30, 110, -110, 10**6, -(10**6)])
# Ticks that a phase lasts, the step of the clock as it begins, and each sensor's error or silence.
phases = st.tuples(st.integers(1, 40), steps, st.tuples(*[st.none() | steps] * 3))


@settings(max_examples=150)
@given(st.lists(phases, max_size=6))
def test_order_returns_after_any_disorder(disorder):
    windowers, collector = [Windower(RIG, name, FRONT_END) for name in RIG.sensors], Collector(RIG)
    now, frames = 10**9 * SECOND, []
    for ticks, step, errors in [*disorder, (200, 0, (0, 0, 0))]:
        now += step * TICK
        for _ in range(ticks):
            now += TICK
            windows = []
            for windower, error in zip(windowers, errors, strict=True):
                if error is not None:
                    windows += windower.push_sample(now + error * TICK, now, (1.0,))
                windows += windower.advance(now)
                assert windower.deadline_ns > now
            closed = [frame for window in windows for frame in collector.push(window, now)]
            closed += collector.advance(now)
            assert len(closed) < 100
            frames += [(now, frame) for frame in closed]
    assert [time for time, _ in frames[-10:]] == [
        time for time in range(now - 49 * TICK, now + 1, TICK) if time % RIG.hop_ns == 0
    ]
    for time, frame in frames[-10:]:
        assert frame.stamp_ns == time
        assert [(one.status, one.coverage) for one in frame.estimates] == [("ok", 1)] * 3
