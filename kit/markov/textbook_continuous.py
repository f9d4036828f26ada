"""Uniformisation (Jensen, 1953) as a textbook has it. `solvers/uniformisation` is its twin."""

from collections.abc import Mapping

from scipy.stats import poisson

Rates = Mapping[str, Mapping[str, float]]  # for each state, the rate of each jump out of it


def uniformise(rates: Rates, start: str, time: float) -> dict[str, float]:
    """The probability of each state after `time`, short by at most 1e-12."""
    pace = max(sum(row.values()) for row in rates.values()) or 1
    now = {s: 1.0 if s == start else 0.0 for s in rates}  # after k ticks
    answer = dict.fromkeys(rates, 0.0)
    k = 0
    missing = 1.0
    while missing > 1e-12:
        after = dict(now)
        for s, row in rates.items():
            answer[s] += poisson.pmf(k, pace * time) * now[s]
            for target, rate in row.items():  # one more tick
                after[s] -= now[s] * rate / pace
                after[target] += now[s] * rate / pace
        missing = poisson.sf(k, pace * time)  # the probability of over k ticks
        now = after
        k += 1
    return {s: float(p) for s, p in answer.items()}
