from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from vedette_core.datasets.splits import choose_splits


def classes_in(split, splits, groups):
    return {label for group in groups if splits[group] == split for label in groups[group]}


@given(st.dictionaries(st.text(max_size=4), st.sets(st.sampled_from("abcde"), min_size=1)))
def test_every_class_trains_whatever_the_order(groups):
    splits = choose_splits(groups, {})
    assert classes_in("train", splits, groups) == set().union(*groups.values())
    assert splits == choose_splits(dict(reversed(groups.items())), {})


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6))
def test_a_class_with_enough_runs_is_in_every_split(run_counts):
    groups = {f"{c}/{run}": {c} for c, count in enumerate(run_counts) for run in range(count)}
    splits = choose_splits(groups, {})
    for split, needed in [("validation", 2), ("test", 3)]:
        expected = {label for label, count in enumerate(run_counts) if count >= needed}
        assert classes_in(split, splits, groups) == expected


def test_people_who_do_everything_split_three_to_one_to_one():
    splits = choose_splits({str(person): "abc" for person in range(30)}, {})
    assert Counter(splits.values()) == {"train": 18, "validation": 6, "test": 6}


def test_the_users_choices_stand():
    splits = choose_splits({str(run): "a" for run in range(10)}, {"0": "test", "1": "train"})
    assert (splits["0"], splits["1"]) == ("test", "train")
    assert Counter(splits.values()) == {"train": 7, "validation": 2, "test": 1}
