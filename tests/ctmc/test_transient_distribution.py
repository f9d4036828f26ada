import math

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import binom, poisson, skellam

from kit import KitError, catalog, ctmc, parse_prism
from kit.ctmc.exact import state_space
from kit.errors import LimitError
from kit.expr import Number


def test_independent_decay_is_binomial():
    times = np.array([0, 0.5, 0.5, 4])
    found = ctmc.parse("X -> Y; 0.5 * X; X = 12").distribution(times)
    p = np.exp(-0.5 * times)
    assert found["X"].probabilities == pytest.approx(binom.pmf(range(13), 12, p[:, None]))
    assert found["Y"][12] == pytest.approx((1 - p) ** 12)
    assert found["X"].mean == pytest.approx(12 * p)
    assert found["Y"].variance == pytest.approx(12 * p * (1 - p))
    assert found["X"].quantile(0.9)[1:].tolist() == binom.ppf(0.9, 12, p[1:]).tolist()
    assert (found.states, list(found)) == (13, ["X", "Y"])


@pytest.mark.parametrize("tolerance", [1e-2, 1e-10, 1e-30])
@pytest.mark.parametrize(
    ("text", "mean"),
    [("-> X; 150", 300), ("-> X; 400; X -> ; X", 400 * -math.expm1(-2))],
)
def test_a_count_with_no_ceiling_is_short_by_no_more_than_is_admitted(text, mean, tolerance):
    found = ctmc.parse(text).distribution(2, tolerance=tolerance)
    X = found["X"]
    exact = poisson.pmf(X.counts, mean)
    assert (X.probabilities <= exact * (1 + 1e-11)).all()
    assert abs(1 - X.probabilities.sum()) <= found.lost + 1e-12
    assert poisson.sf(X.counts[-1], mean) <= found.lost <= tolerance


def test_a_loose_tolerance_lists_fewer_states_and_admits_its_loss():
    relay = catalog.phosphorelay()
    rough, fine = (relay.distribution(300, tolerance=tolerance) for tolerance in (0.1, 1e-8))
    assert rough.states < fine.states
    assert 1 - rough["B"].probabilities.sum() == pytest.approx(rough.lost)
    assert fine["B"][3] == pytest.approx(poisson.pmf(3, 2 * -math.expm1(-15)), abs=1e-8)


def test_a_count_may_be_huge_or_below_zero():
    big = ctmc.parse("-> 1000 X; 1; X = 1e12").distribution(2)["X"]
    assert big[10**12 + 3000] == pytest.approx(poisson.pmf(3, 2))
    assert (big[10**12 + 1], big.variance) == (0, pytest.approx(2e6))
    moves = [
        ctmc.Reaction("up", {"X": 1}, Number(1.0)),
        ctmc.Reaction("down", {"X": -1}, Number(3.0)),
    ]
    walk = ctmc.ReactionNetwork(["X"], moves, {}, unlimited=["X"]).distribution(2)["X"]
    assert walk[-5] == pytest.approx(skellam.pmf(-5, 2, 6))


def test_the_epidemic_agrees_with_the_checker_and_the_simulator(sir):
    given = {"beta": 0.2}
    found = sir.distribution([30, 100, 120], parameters=given)["I"]
    assert found[0][2] - found[0][1] == pytest.approx(0.2771561340, abs=1e-10)
    runs = sir.simulate([30, 100, 120], runs=20_000, parameters=given, rng=1)["I"]
    assert (abs(runs.mean(axis=0) - found.mean) < 4 * np.sqrt(found.variance / 20_000)).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_prism_chain_agrees_with_the_matrix_exponential(seed):
    rng = np.random.default_rng(seed)
    Q = (rng.exponential(size=(5, 5)) * 10.0 ** rng.integers(-2, 3, (5, 5))).round(5) + 1e-3
    Q[4] *= seed % 2  # an absorbing state
    commands = (f"[] k={s} -> {Q[s, t]}:(k'={t});" for s, t in zip(*Q.nonzero(), strict=True))
    chain = parse_prism(f"ctmc module m k:[0..4]; {' '.join(commands)} endmodule")
    for time in 0, 0.01, 3:
        P = expm(time * (Q - np.diag(Q.sum(axis=1))))
        assert dict(chain.distribution(time)) == pytest.approx({(k,): P[0, k] for k in range(5)})
        mixed = chain.distribution(time, start={(1,): 0.25, (4,): 0.75})
        assert mixed[(2,)] == pytest.approx(0.25 * P[1, 2] + 0.75 * P[4, 2])
    with pytest.raises(KitError, match="0 or more"):
        chain.distribution(-1)


def test_the_records_show_themselves():
    decay = ctmc.parse("X -> ; X; X = 1")
    one, several = decay.distribution(math.log(4)), decay.distribution([0, math.log(4)])
    assert repr(one).splitlines()[-1].split() == ["X", "0.25", f"{0.1875**0.5:.6g}", "0"]
    assert repr(one["X"]).splitlines()[-1].split() == ["1", "0.25"]
    assert repr(several).splitlines()[-1].split() == ["1.38629", "0.25"]
    assert "Median" in several["X"]._repr_html_()
    with pytest.raises(KitError, match="Did you mean 'X'"):
        one["x"]
    with pytest.raises(TypeError):
        list(one["X"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"times": []}, "rises from 0"),
        ({"times": -1}, "rises from 0"),
        ({"times": [2, 1]}, "rises from 0"),
        ({"times": [[1]]}, "rises from 0"),
        ({"times": math.inf}, "not a finite number"),
        ({"times": 1, "tolerance": 0}, "tolerance must lie"),
        ({"times": 1, "parameters": {"gamma": -1}}, "rate of 'recovery'"),
        ({"times": 1e9}, "Shorten the time"),
    ],
)
def test_mistakes_are_explained(sir, options, message):
    with pytest.raises(KitError, match=message):
        sir.distribution(**options)


def test_an_explosion_is_refused(monkeypatch):
    monkeypatch.setattr(state_space, "MAX_WORK", 2e8)
    with pytest.raises(LimitError, match="steps"):
        ctmc.parse("X -> 2 X; X ^ 2; X = 1").distribution(2)
