"""A linear map for gate 1's embeddings, fitted in closed form. The paper has none.

Blocks that scale channels cannot take away what all of a modality's embeddings share. This does,
and it plays down the directions in which they are noisy. With N the covariance of what the
visible embeddings leave unexplained, and P the projection that drops their mean's direction:

    corrected = P (N / shrinkage + I)^-1 (embedding - target mean)
"""

import numpy as np

from vedette_core.arrays import Array, Floats

# In units of the embeddings' mean variance. More leaves the map nearer plain centring.
_SHRINKAGE = 3.0


def fit_correction(target: Floats, visible: Floats) -> dict[str, Array]:
    """From paired unit embeddings, each (n, d)."""
    target_mean, visible_mean = target.mean(0), visible.mean(0)
    target, visible = target - target_mean, visible - visible_mean
    gain = np.vdot(target, visible) / max(np.vdot(visible, visible), 1e-9)
    noise = np.cov((target - gain * visible).T)
    identity = np.eye(len(noise))
    floor = _SHRINKAGE * max(target.var(0).mean(), 1e-9)
    # The gallery stays as it is, so its own mean is dealt with by leaving that direction out.
    without_common = identity - np.outer(visible_mean, visible_mean) / (visible_mean @ visible_mean)
    weight = without_common @ np.linalg.inv(noise / floor + identity)
    return {
        "correction.weight": weight.astype(np.float32),
        "correction.bias": (-weight @ target_mean).astype(np.float32),
    }
