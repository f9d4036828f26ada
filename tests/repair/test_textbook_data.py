from collections import Counter

import numpy as np
import pytest

from kit import repair
from kit.repair.textbook_data import fewest_to_drop


@pytest.mark.parametrize("seed", range(8))
def test_the_plain_search_drops_as_many_as_repair_data(seed):
    tries = np.random.default_rng(seed).geometric(0.5, size=9).clip(max=4)
    traces = [("send",) * n + ("done",) for n in [1, *tries]]
    requirement, labels = 'P>0.9 [F<=2 "ok"]', {"ok": ["done"]}
    dropped = fewest_to_drop(traces, requirement, labels)
    assert dropped <= Counter(traces)
    assert dropped.total() == len(repair.repair_data(traces, requirement, labels=labels).dropped)


def test_a_labelled_state_may_vanish_and_a_repair_may_not_exist():
    traces, labels = [("a", "good")] * 2 + [("a", "bad")], {"bad": ["bad"]}
    assert fewest_to_drop(traces, 'P<0.1 [F "bad"]', labels) == {("a", "bad"): 1}
    assert fewest_to_drop(traces, 'P<0.5 [F "bad"]', labels) == {}
    assert fewest_to_drop(traces[2:] * 2, 'P<0.5 [F "bad"]', labels) is None
