import math
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
from helpers.examples import random_chain
from hypothesis import given
from hypothesis import strategies as st

from kit import KitError, markov, parse_prism
from kit.dtmc import MarkovChain
from kit.errors import LimitError
from kit.markov.solvers.graph_analysis import Matrix
from kit.markov.solvers.reachability import visits

seeds = st.integers(0, 10**6)


def until(path, a, b, steps):
    return any(path[k] in b and set(path[:k]) <= a for k in steps)


BOUNDED = {
    'X "b"': lambda path, a, b: path[1] in b,
    '"a" U<=3 "b"': lambda path, a, b: until(path, a, b, range(4)),
    '"a" U<3 "b"': lambda path, a, b: until(path, a, b, range(3)),
    '"a" U[2,3] "b"': lambda path, a, b: until(path, a, b, [2, 3]),
    'F=2 "b"': lambda path, a, b: path[2] in b,
    'F<=0 "b"': lambda path, a, b: path[0] in b,
    'F[1,3] "b" & !"a"': lambda path, a, b: bool(set(path[1:]) & (b - a)),
    'G<=3 "a"': lambda path, a, b: set(path) <= a,
    'G[1,2] "a" | "b"': lambda path, a, b: set(path[1:3]) <= a | b,
}


@given(seeds)
def test_bounded_formulas_equal_the_sum_over_paths(seed):
    chain = random_chain(seed)
    rows, a, b = chain.transitions, set(chain.labels["a"]), set(chain.labels["b"])
    weights = {
        path: math.prod(
            Fraction(rows[s].get(t, 0)).limit_denominator(99) for s, t in pairwise(path)
        )
        for path in product(range(4), repeat=4)
    }
    for text, satisfies in BOUNDED.items():
        exact = [Fraction(0)] * 4
        for path, weight in weights.items():
            exact[path[0]] += weight * satisfies(path, a, b)
        assert list(chain.check(f"P=? [{text}]").values.values()) == pytest.approx(exact)
        assert list(chain.check(f"P>0 [{text}]").values.values()) == [p > 0 for p in exact]
        assert list(chain.check(f"P>=1 [{text}]").values.values()) == [p == 1 for p in exact]
        assert chain.check(f"P>={float(exact[0])} [{text}]").value is True
        assert chain.check(f"P>{float(exact[0])} [{text}]").value is False


@given(seeds)
def test_unbounded_formulas_equal_a_high_power_of_the_matrix(seed):
    chain = random_chain(seed, n=7)
    P = chain.space.matrix.toarray()
    a, b = (np.isin(range(7), chain.labels[name]) for name in "ab")

    def limit(moving, x):
        return np.linalg.matrix_power(np.where(moving[:, None], P, np.eye(7)), 2**20) @ x

    reach = limit(a & ~b, b)
    for text, expected in {
        '"a" U "b"': reach,
        '"a" U>=2 "b"': a * (P @ (a * (P @ reach))),
        '"a" U>0 "b"': a * (P @ reach),
        'F "b"': limit(~b, b),
        'G "a"': limit(a, a),
        'G>=1 "a"': P @ limit(a, a),
        'F P>0.377 ["a" U "b"]': limit(reach <= 0.377, reach > 0.377),
    }.items():
        assert list(chain.check(f"P=? [{text}]").values.values()) == pytest.approx(
            expected, abs=1e-8
        )
        assert chain.check(f"P<1 [{text}]").value == (expected[0] < 1 - 1e-8)
        assert markov.parse(str(markov.parse(f"P=? [{text}]"))) == markov.parse(f"P=? [{text}]")


def ruin(n, up, start):
    rows = {i: {i + 1: up, i - 1: 1 - up} for i in range(1, n)} | {0: {0: 1}, n: {n: 1}}
    return MarkovChain(rows, initial=start, labels={"rich": [n], "broke": [0]})


def test_a_tiny_probability_keeps_its_digits():
    expected = (9 - 1) / (9**200 - 1)
    chain = ruin(200, 0.1, start=1)
    assert chain.check('P=? [F "rich"]').value == pytest.approx(expected, rel=1e-9, abs=0)
    assert chain.check('P=? [G !"broke"]').value == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_probability_too_small_for_floats_is_still_not_zero():
    chain = ruin(500, 0.1, start=1)
    assert chain.check('P>0 [F "rich"]').value
    assert not chain.check('P>=1 [F "broke"]').value


def test_a_slowly_mixing_walk():
    assert ruin(20_000, 0.5, 5_000).check('P=? [F "rich"]').value == pytest.approx(0.25, rel=1e-10)


@pytest.mark.parametrize("leak", [0.1, 1e-9])
def test_a_large_tangled_chain_with_a_planted_answer(leak):
    """Exits are chosen to make x(s) = Σₜ P(s, t) x(t) hold for a given x."""
    rng, n = np.random.default_rng(1), 20_000
    x = 0.5 + leak * rng.uniform(-0.2, 0.2, n)
    rows = {"win": {"win": 1}, "lose": {"lose": 1}}
    for s in range(n):
        targets = rng.choice(n, 3, replace=False)
        win = x[s] - x[targets].mean() + leak * x[targets].mean()
        rows[s] = dict.fromkeys(targets.tolist(), (1 - leak) / 3) | {"win": win, "lose": leak - win}
    values = MarkovChain(rows, initial=0, labels={"win": ["win"]}).check('P=? [F "win"]').values
    assert [values[s] for s in range(n)] == pytest.approx(x, rel=1e-8)


def test_tiny_probabilities_in_a_large_chain_keep_their_digits():
    values = ruin(1500, 0.4, start=1).check('P=? [F "rich"]').values
    expected = [(1.5**i - 1) / (1.5**1500 - 1) for i in range(1501)]
    assert [values[i] for i in range(1501)] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("leak", [1e-6, 1e-12, 1e-15, 1e-16, 1e-30])
def test_a_loop_that_is_almost_never_left(leak):
    rows = {"a": {"b": 1 - 3 * leak, "win": leak, "lose": 2 * leak}, "b": {"a": 1}}
    rows |= {"win": {"win": 1}, "lose": {"lose": 1}}
    chain = MarkovChain(rows, initial="a", labels={"win": ["win"]})
    assert chain.check('P=? [F "win"]').value == pytest.approx(1 / 3, rel=1e-10)


def test_rounding_does_not_decide_a_verdict():
    rows = {"s": {"x": 0.1, "y": 0.2, "z": 0.7}} | {end: {end: 1} for end in "xyz"}
    chain = MarkovChain(rows, initial="s", labels={"goal": ["x", "y"]})
    assert 0.1 + 0.2 > 0.3
    verdicts = [chain.check(f'P{sign}0.3 [F "goal"]').value for sign in ("<", "<=", ">=", ">")]
    assert verdicts == [False, True, True, False]
    assert chain.check("P>0.999999999999999 [F true]").value is True


def test_a_tie_that_exact_arithmetic_cannot_reach_is_not_guessed():
    chain = ruin(150_000, 0.5, 75_000)
    with pytest.raises(LimitError, match="too close to call"):
        chain.check('P>0.5 [F "rich"]')
    result = chain.check('P>0.2 [F "rich"]')
    assert (result.value, result.values[30_000], result.values[1]) == (True, None, False)


def test_a_result_is_as_true_as_its_verdict(car):
    assert not car.check('P>0.8 [F "reducedSpeed"]')
    assert car.check('"keepLane" & P<0.2 [F "reducedSpeed"]')
    with pytest.raises(KitError, match="a number, not a verdict"):
        bool(car.check('P=? [F "reducedSpeed"]'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('P=? [F "reducedspeed"]', "Did you mean 'reducedSpeed'"),
        ("P=? [F reducedSpeed]", "in double quotes"),
        ('P>80 [F "keepLane"]', "Write 80% as 0.8"),
        ('P=? [F<=2.5 "keepLane"]', "whole numbers"),
        ('P=? [F[3,1] "keepLane"]', "runs backwards"),
        ('P=? [F<0 "keepLane"]', "Nothing happens"),
        ('P=? [F<=1e9 "keepLane"]', "limit"),
        ('P=? [F P=? [X "keepLane"] > 0]', "use a bound such as"),
        ('P=? [F "keepLane"', "column 18: the text ends too soon"),
        ('R=? [F "keepLane"]', "needs rewards"),
    ],
)
def test_mistakes_are_explained(car, text, message):
    with pytest.raises(KitError, match=message):
        car.check(text)


@pytest.mark.parametrize("seed", range(5))
def test_visits_from_one_state_of_a_sparse_random_chain(seed):
    """A right-hand side with a single entry makes the iterative solver break down."""
    rng, n = np.random.default_rng(seed), 1000
    P = np.array([np.bincount(rng.integers(0, n, 3), minlength=n) / 3 for _ in range(n)])
    maybe, start = np.arange(n) < 990, np.eye(n)[0]
    expected = np.linalg.solve(np.eye(990) - P[:990, :990].T, start[:990])
    assert visits(Matrix(P), maybe, start)[:990] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("rare", [1e-10, 1e-20])
def test_a_nearly_decomposable_chain(rare):
    """Seen from afar, this is a gambler's ruin over three sets of states that each mix quickly."""
    chain = parse_prism(f"""dtmc module m x:[0..2002] init 1; level:[0..4] init 1;
        [] level>0 & level<4 -> 0.5-{rare}:(x'=mod(3*x+1,2003)) + 0.5-2*{rare}:(x'=floor(x/2))
                              + {rare}:(level'=level+1) + 2*{rare}:(level'=level-1); endmodule
        rewards true:{rare}; endrewards""")
    assert chain.check("P=? [F level=4]").value == pytest.approx(1 / 15, rel=1e-9)
    assert chain.check("R=? [F level=0 | level=4]").value == pytest.approx(11 / 15, rel=1e-9)


def test_a_well_that_is_left_only_against_a_long_drift():
    chain = parse_prism("""dtmc const N = 120; module m x:[0..N] init 50; y:[0..N];
        [] x>0 & x<N -> (N-x)/N:(x'=x+1) + x/N:(x'=x-1);
        [] x>0 & x<N -> (N-y)/N:(y'=y+1) + y/N:(y'=y-1); endmodule""")
    assert chain.check("P=? [F x=N]").value == pytest.approx(0.5, rel=1e-9)
