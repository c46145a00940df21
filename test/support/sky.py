"""A textured view through a camera that may pan, with a small thing flying across it."""

import cv2
import numpy as np

HEIGHT, WIDTH = 120, 160


def landscape(seed, height=HEIGHT, width=3 * WIDTH):
    """Sky above a rough horizon, and cluttered ground below."""
    random = np.random.default_rng(seed)
    rows = np.arange(height)[:, None]
    hills = cv2.GaussianBlur(random.normal(0, 60, (1, width)), (0, 0), 8) + 0.65 * height
    ground = 70 + cv2.GaussianBlur(random.normal(0, 90, (height, width)), (0, 0), 1.2)
    return np.where(rows > hills, ground, 170 + 0.2 * rows)


def film(scene, count, *, size=(4, 4), start=(30, 30), step=(5, 1), pan=0, gain=1.0, seed=0):
    """Frames (count, HEIGHT, WIDTH) uint8. The thing moves by `step` against the scene."""
    random, frames = np.random.default_rng(seed), []
    for at in range(count):
        frame = scene[:, pan * at : pan * at + WIDTH].copy()
        x, y = start[0] + (step[0] - pan) * at, start[1] + step[1] * at
        frame[y : y + size[1], x : x + size[0]] = 60
        frames.append(frame * gain + random.normal(0, 1, frame.shape))
    return np.clip(frames, 0, 255).round().astype(np.uint8)
