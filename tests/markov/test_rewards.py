"""Rewards, long-run averages and filters."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers.examples import random_chain
from helpers.random_prism import RandomModel
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import expm

from kit import KitError, markov, parse_prism
from kit.dtmc import MarkovChain

seeds = st.integers(0, 10**6)


def rewarded(seed, n=6):
    chain, r = random_chain(seed, n), np.random.default_rng(seed).integers(0, 3, n) / 2
    rewards = {"r": dict(enumerate(r))}
    return MarkovChain(chain.transitions, initial=0, labels=chain.labels, rewards=rewards), r


def limit(P):
    """The long-run matrix, as a high power of a lazy copy, which has no period."""
    P = (P + np.eye(len(P))) / 2
    for _ in range(40):
        P = P @ P
        P /= P.sum(axis=1, keepdims=True)
    return P


@given(seeds)
def test_rewards_equal_sums_of_matrix_powers(seed):
    chain, r = rewarded(seed)
    P, b = chain.space.matrix.toarray(), np.isin(range(6), chain.labels["b"])

    def total(Q, earned):
        for _ in range(16):
            earned, Q = earned + Q @ earned, Q @ Q
        return earned

    reaches = limit(np.where(b[:, None], np.eye(6), P)) @ b > 1 - 1e-9
    for text, expected in {
        "R{} [I=3]": np.linalg.matrix_power(P, 3) @ r,
        "R{} [C<=3]": r + P @ r + P @ P @ r,
        "R{} [C<=0]": 0 * r,
        "R{} [S]": limit(P) @ r,
        "R{} [C]": np.where(limit(P) @ r > 1e-9, np.inf, total(P, r)),
        'R{} [F "b"]': np.where(reaches, total(P * ~b[:, None], r * ~b), np.inf),
        'S{} ["b"]': limit(P) @ b,
    }.items():
        result = chain.check(text.format("=?"))
        assert result.values.array == pytest.approx(expected, abs=1e-9), text
        assert chain.check(text.format(">0")).values.array.tolist() == list(expected > 1e-9), text
        assert markov.parse(result.formula) == markov.parse(text.format("=?"))
        if math.isfinite(expected[0]):
            tie = Fraction(expected[0]).limit_denominator(200_000)
            if abs(tie - expected[0]) < 1e-13:
                verdicts = [chain.check(text.format(f"{r}{tie}")).value for r in (">=", ">", "<")]
                assert verdicts == [True, False, False], text
    assert chain.long_run().array == pytest.approx(limit(P)[0], abs=1e-9)


@settings(max_examples=15)
@given(seeds)
def test_continuous_time_equals_the_matrix_exponential(seed):
    chain = parse_prism(RandomModel(seed, "ctmc").text)
    R, (staying, moving) = chain.space.matrix.toarray(), chain.space.rewards["r"]
    Q, n = R - np.diag(R.sum(axis=1)), len(R)
    total = expm(0.7 * np.block([[Q, (staying + moving)[:, None]], [np.zeros((1, n + 1))]]))[:n, n]
    assert chain.check("R=? [I=0.7]").values.array == pytest.approx(expm(0.7 * Q) @ staying)
    assert chain.check("R=? [C<=0.7]").values.array == pytest.approx(total)
    path = '"one" U[0.2,0.5] "two"'
    assert chain.check(f"P=? [{path}] + P=? [!({path})]").values.array == pytest.approx(1)


@given(seeds, st.sampled_from(['"a" U "b"', '"a" U[2,4] "b"', 'G>=2 "a"', 'X "b"', 'G<=40 "a"']))
def test_a_path_and_its_negation_share_the_probability(seed, path):
    chain = random_chain(seed, 6)
    assert chain.check(f"P=? [{path}] + P=? [!({path})]").values.array == pytest.approx(1)
    assert chain.check(f"P>0 [{path}] <=> P<1 [!({path})]").values.array.all()


def queue(n, up):
    P = sparse.diags_array([1 - up, up], offsets=[-1, 1], shape=(n, n)).tolil()
    P[0, 0], P[-1, -1] = 1 - up, up
    return MarkovChain.from_matrix(P, initial=0, labels={"low": [n - 300]}, rewards={"steps": 1})


@pytest.mark.parametrize(("n", "up"), [(5000, 0.7), (5000, 0.5), (400, 0.3)])
def test_a_tiny_long_run_share_keeps_its_digits(n, up):
    logs = np.arange(n) * math.log(up / (1 - up))
    shares = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    assert queue(n, up).check('S=? ["low"]').value == pytest.approx(shares[-300], rel=1e-8, abs=0)
    assert queue(n, up).long_run().array == pytest.approx(shares, rel=1e-7, abs=1e-300)


def test_the_long_run_of_a_large_chain_that_mixes_quickly():
    """Each move permutes the states, so all are as likely. Even and odd ones alternate."""
    chain = parse_prism("""dtmc module m x:[0..2047]; y:bool; [] !y -> (y'=true);
        [] y -> 0.5:(x'=mod(3*x+1,2048)) + 0.3:(x'=mod(x+1,2048)) + 0.2:(x'=mod(5*x+77,2048));
        endmodule""")
    assert chain.check("S=? [mod(x,100)=0]").value == pytest.approx(21 / 2048, rel=1e-9)


def test_an_enormous_expected_time_keeps_its_digits():
    expected = sum(((7 / 3) ** (k + 1) - 1) / 0.4 for k in range(500))
    assert queue(800, 0.3).check('R=? [F "low"]').value == pytest.approx(expected, rel=1e-9)
    with pytest.raises(KitError, match="more than a float can hold"):
        queue(2000, 0.3).check('R=? [F "low"]')


COUNTDOWN = parse_prism("""dtmc const K = 2; formula even = mod(x, 2) = 0;
    module m x:[0..4] init 4; [] x>0 -> 0.5:(x'=x-1) + 0.5:true; endmodule
    rewards "a" true:1; endrewards rewards "b" even:x; endrewards""")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("filter(min, R=? [F x=0], x>0)", 2),
        ("filter(max, R{2}=? [F x=0])", 12),
        ('filter(+, R{"b"}=? [I=0])', 6),
        ("filter(avg, x, even)", 2),
        ("filter(range, x, !even)", 2),
        ("filter(first, x, x>=K)", 2),
        ("filter(state, P=? [F<=K x=0], x=2)", 0.25),
        ("filter(count, P>=1/2 [X even])", 5),
        ("filter(forall, R<=2*K [F x=0], x<=K)", True),
        ("filter(exists, S>0 [x>0])", False),
        ("filter(sum, x, filter(argmax, R=? [F x=0], x<4))", 3),
        ("R=? [F x=0 {x<3}{max}]", 4),
        ("1 - Pmax=? [F<=2*K x=0]", 15 / 16),
    ],
)
def test_filters_and_constants(text, value):
    assert COUNTDOWN.check(text).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('R{"c"}=? [C]', "no reward 'c'"),
        ("R{3}=? [C]", "no reward 3"),
        ("R=? [C<=1.5]", "whole numbers"),
        ("P=? [F<=x x=0]", "make it a constant"),
        ("P=? [F<=k x=0]", "Did you mean 'K'"),
        ("P=? [F y=0]", "no name 'y'"),
        ("P=? [F x]", "must be true or false"),
        ("S>2 [even]", "more than 1"),
        ("filter(most, x)", "no filter 'most'"),
        ("filter(state, x)", "5 states satisfy"),
        ("filter(max, x, false)", "0 states satisfy"),
        ("filter(count, x)", "must be true or false"),
        ("filter(max, P=? [F x=0]) > 0.5", "use a bound"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(KitError, match=message):
        COUNTDOWN.check(text)


def test_ties_inside_a_large_chain_are_decided_from_the_states_nearby():
    chain = parse_prism("""dtmc module m x:[0..300000] init 5;
        [] x>0 & x<300000 -> 0.1:(x'=x+1) + 0.2:true + 0.7:(x'=x-1); endmodule""")
    assert chain.check("filter(count, P>0.3 [X x>=5] & x<=5)").value == 0
    assert chain.check("filter(count, P>=0.3 [X x>=5] & x<=5)").value == 1
