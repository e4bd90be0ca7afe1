from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suremed.domain.vocabulary import FilterMode, Finding
from suremed.metrics import crossed
from suremed.metrics.arms import Arm, allocate
from suremed.metrics.reader_study import Choice, Read, majority, preference
from tests.metrics.simulation import coverage

ARMS = [Arm(name) for name in ("no-draft", "draft", "draft-fixed", "plain-none")]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(4, 30), st.integers(1, 9), st.integers(2, 4), st.integers(0, 99))
def test_arms_are_balanced_for_each_reader_each_case_and_each_stretch(cases, readers, count, seed):
    arms, names = ARMS[:count], [f"r{n}" for n in range(readers)]
    queues = allocate(range(cases), names, arms, seed)
    assert queues == allocate(range(cases)[::-1], names[::-1], arms, seed)

    def balanced(reads):
        counts = Counter(arm for _, arm in reads)
        return max(counts[arm] for arm in arms) - min(counts[arm] for arm in arms) <= 1

    for queue in queues.values():
        assert sorted(case for case, _ in queue) == list(range(cases))
        assert all(balanced(queue[:stop]) for stop in range(cases + 1))
    assert all(
        balanced([r for queue in queues.values() for r in queue if r[0] == case]) for case in range(cases)
    )


def test_the_seed_decides_the_queues():
    assert allocate(range(12), "abc", ARMS, 1) != allocate(range(12), "abc", ARMS, 2)


@pytest.mark.parametrize(("effect", "least_found", "most_found"), [(0, 0, 0.06), (0.6, 0.75, 1)])
def test_intervals_cover_the_truth_about_95_times_in_100(effect, least_found, most_found):
    held, found = coverage(readers=6, cases=48, effect=effect, runs=300)
    assert len(held) == 4
    assert all(0.92 <= share <= 0.985 for share in held.values()), held
    assert least_found <= found <= most_found


def test_kappas_interval_covers_the_truth():
    rng, held = np.random.default_rng(0), []

    def ratings(cases, readers):
        return (
            rng.normal(0, 1.5, (cases, 1)) + rng.normal(0, 0.3, readers) + rng.normal(size=(cases, readers))
            > 0.7
        )

    pairs = np.array([ratings(1, 2)[0] for _ in range(40_000)])
    truth = np.corrcoef(pairs.T)[0, 1]
    for _ in range(150):
        low, high = crossed.kappa(ratings(40, 5)).interval
        held.append(low <= truth <= high)
    assert 0.92 <= np.mean(held) < 1


def test_too_little_data_gives_no_interval():
    def values(readers, cases):
        return [crossed.Value(r, c, (r + c) % 2) for r in range(readers) for c in range(cases)]

    for few in (values(2, 20), values(6, 4)):
        assert crossed.mean(few).interval is crossed.share(few).interval is None
        assert crossed.difference(few, values(6, 20)).interval is None
    assert crossed.mean([]) == (None, None, 0)
    perfect = [each._replace(value=1) for each in values(3, 6)]
    assert crossed.difference(perfect, perfect).interval is None
    assert crossed.share(perfect).interval[0] < 0.7


def test_intervals_stay_within_what_is_possible():
    rare = [crossed.Value(r, c, (r, c) == (0, 0)) for r in range(3) for c in range(5)]
    usual = [each._replace(value=not each.value) for each in rare]
    assert crossed.mean(rare).interval[0] < 0 == crossed.mean(rare, 0).interval[0]
    assert crossed.difference(usual, rare).interval[1] > 1 == crossed.difference(usual, rare, 1).interval[1]


def test_an_arm_is_a_drafter_and_a_mode():
    arm = Arm("openai:a-b@http://h/v1-fixed")
    assert (arm.drafter, arm.mode) == ("openai:a-b@http://h/v1", FilterMode.FIXED)
    assert [each.naming("ours") for each in ARMS] == ["no-draft", "ours", "ours-fixed", "plain-none"]


def test_a_preferences_interval_allows_for_readers_and_cases():
    """Readers and cases each lean their own way, and on the whole neither report is better."""
    rng, arms, held, naive = np.random.default_rng(0), ARMS[1:3], [], []
    for _ in range(300):
        leaning = rng.normal(0, 0.6, (5, 1)) + rng.normal(0, 1, 30) + rng.normal(size=(5, 30))
        choices = [
            Choice(r, c, "" if abs(x) < 0.3 else arms[int(x > 0)]) for (r, c), x in np.ndenumerate(leaning)
        ]
        first = preference(choices, arms).first
        held.append(first.interval[0] <= 0.5 <= first.interval[1])
        low, high = crossed.wilson(first.value, first.n)
        naive.append(low <= 0.5 <= high)
    assert np.mean(naive) < 0.8 and 0.92 <= np.mean(held) <= 0.985


def test_a_majority_needs_three_reads_and_a_tie_is_unknown():
    def read(case, *signed):
        return Read("r", case, ARMS[1], 0, 0, 0, 0, frozenset(signed))

    both = Finding.EDEMA, Finding.FRACTURE
    truth = majority([read(1, *both), read(1, *both), read(1, Finding.EDEMA), read(1), read(2), read(2)])
    assert list(truth) == [1]
    assert (truth[1][Finding.EDEMA], truth[1][Finding.PNEUMONIA]) == (True, False)
    assert Finding.FRACTURE not in truth[1]
