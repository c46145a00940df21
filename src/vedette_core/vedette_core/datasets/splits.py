"""Chooses a split for each group that has none."""

import zlib
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Literal

Split = Literal["train", "validation", "test"]

_HELD_OUT_SHARE = 0.2


def choose_splits(
    classes_of: Mapping[str, Collection[str]], given: Mapping[str, Split]
) -> dict[str, Split]:
    """A split for every group, given the classes in each.

    Every class keeps a group in train. Where the groups allow it, each also gets a fifth of its
    groups, and at least one, in validation and then in test. A held-out split that the user has
    filled is left alone, and so is test when the user has chosen validation. The choice depends
    on the groups' names, not on their order.
    """
    splits: dict[str, Split] = {group: given.get(group, "train") for group in classes_of}
    free = sorted(classes_of.keys() - given.keys(), key=shuffled_order)
    total = Counter(label for labels in classes_of.values() for label in labels)
    training = Counter(
        label for group in splits if splits[group] == "train" for label in classes_of[group]
    )
    held_out: tuple[Split, ...] = ("validation", "test")
    for split in held_out:
        if split in given.values():
            break
        held: Counter[str] = Counter()
        for label in sorted(total, key=lambda label: (total[label], label)):
            wanted = max(1, round(total[label] * _HELD_OUT_SHARE))
            for group in free:
                labels = classes_of[group]
                if held[label] >= wanted:
                    break
                spare = splits[group] == "train" and all(training[other] > 1 for other in labels)
                if label in labels and spare:
                    splits[group] = split
                    held.update(labels)
                    training.subtract(labels)
    return splits


def shuffled_order(name: str) -> tuple[int, str]:
    """A sort key that shuffles names in the same way on every run."""
    return zlib.crc32(name.encode(errors="replace")), name
