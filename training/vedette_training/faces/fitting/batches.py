"""Training pairs of a visible face and a target face."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from hfr_node.imaging.alignment import SIDE, TEMPLATE, placement, warp
from vedette_core.arrays import Array, Ints
from vedette_training.faces.data.dataset import FaceSet

_BLENDED_SHARE = 0.5
_MIDDLE = TEMPLATE.mean(0)
BLEND = -1


class Batch(NamedTuple):
    """BGR faces (n, 112, 112, 3) of the same `people`. A person of BLEND matches no other row."""

    visible: Array
    target: Array
    people: Ints


class Pairs:
    """Draws batches that match each target face with a visible face of the same person."""

    def __init__(self, visible: FaceSet, target: FaceSet, random: np.random.Generator) -> None:
        self._visible, self._target, self._random = visible, target, random
        self._rows = {p: np.flatnonzero(visible.people == p) for p in np.unique(target.people)}

    def batches(self, size: int, *, augment: bool) -> Iterator[Batch]:
        """Without end. Each epoch shows every target face once."""
        count = len(self._target)
        while True:
            for rows in np.array_split(self._random.permutation(count), -(-count // size)):
                pairs = [self._varied(row) if augment else self._plain(row) for row in rows]
                yield Batch(*map(np.array, zip(*pairs, strict=True)))

    def _plain(self, row: int) -> tuple[Array, Array, int]:
        """The visible face from the same shot, where there is one."""
        person = self._target.people[row]
        rows = self._rows[person]
        together = rows[self._visible.shots[rows] == self._target.shots[row]]
        partner = self._random.choice(together if len(together) else rows)
        return self._visible.faces[partner], self._target.faces[row], person

    def _varied(self, row: int) -> tuple[Array, Array, int]:
        random = self._random
        visible, target, person = self._plain(row)
        if random.random() < _BLENDED_SHARE:
            # Parts of two people make a new one, so the few real ones cannot be learnt by heart.
            other_visible, other_target, _ = self._plain(int(random.integers(len(self._target))))
            coarse = random.normal(0.5, 1.5, (4, 4)).astype(np.float32)
            mask = cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
            visible = cv2.blendLinear(visible, other_visible, mask, 1 - mask)
            target = cv2.blendLinear(target, other_target, mask, 1 - mask)
            person = BLEND
        if random.random() < 0.5:
            visible, target = cv2.flip(visible, 1), cv2.flip(target, 1)
        # The errors of landmarks, and of exposure.
        scale, degrees = random.normal(1, 0.02), random.normal(0, 2)
        target = warp(target, placement(_MIDDLE, scale, degrees, random.normal(_MIDDLE, 1)), SIDE)
        tones = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.15))
        return visible, cv2.LUT(target, tones.round().astype(np.uint8)), person
