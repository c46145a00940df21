"""Makes one model of sensors from several, with every generator as it was."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fusion_node.model import FusionModel
from vedette_core.arrays import Array


def assemble(base: FusionModel, sources: Mapping[str, FusionModel]) -> FusionModel:
    """`base` with just these sensors, each as its source has it.

    The joint classifier is the base's. It takes a sensor that it never knew for a silent one.
    """
    sensors = {name: source.calibration.sensors[name] for name, source in sources.items()}
    calibration = base.calibration
    misfits = 0 if calibration.novelty_limit is None else len(base.rig.classes)
    longest = max(one.signature_size for one in sensors.values())
    statistics = longest - misfits - calibration.diagnoses

    def own(key: str) -> list[Array]:
        return [one.arrays[key][list(one.rig.sensors).index(name)] for name, one in sources.items()]

    def widened(values: Array, width: int) -> Array:
        padding = [(0, 0)] * (values.ndim - 1) + [(0, width)]
        return np.pad(values, padding)[..., :width]

    width = calibration.hidden_size + statistics
    centres = [widened(one, width) for one in own("healthy_clusters")]
    shape = max(map(len, centres)), width
    arrays = {
        **base.arrays,
        "class_weights": np.array(own("class_weights")),
        "class_biases": np.array(own("class_biases")),
        "statistic_scale": np.array([widened(one, statistics) for one in own("statistic_scale")]),
        "healthy_clusters": np.array([np.resize(one, shape) for one in centres]),
    }
    if "joint_weights_1" in arrays:
        blocks = np.split(arrays["joint_weights_1"], len(base.rig.sensors))
        known = dict(zip(base.rig.sensors, blocks, strict=True))
        arrays["joint_weights_1"] = np.concatenate(
            [known[name] if one is base else 0 * blocks[0] for name, one in sources.items()]
        )
    encoders = {
        info.id: sources[name].encoders[info.id]
        for name, sensor in sensors.items()
        if (info := sensor.layout.encoder)
    }
    wiring = {name: source.rig.sensors[name] for name, source in sources.items()}
    return replace(
        base.with_settings(sensors=sensors),
        rig=base.rig.model_copy(update={"sensors": wiring}),
        graphs={name: source.graphs[name] for name, source in sources.items()},
        arrays=arrays,
        encoders=encoders,
    )
