import numpy as np
import pytest
from helpers.random_prism import RandomModel
from hypothesis import given, settings
from hypothesis import strategies as st

import kit
from kit import KitError, catalog
from kit.dtmc import MarkovChain
from kit.errors import LimitError
from kit.formats.prism import writer
from kit.markov.building import limits


@pytest.fixture(scope="module")
def reloaded(tmp_path_factory):
    def save_and_load(chain, **options):
        kit.save(chain, path := tmp_path_factory.mktemp("saved") / "chain.pm")
        return kit.load(path, **options)

    return save_and_load


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["dtmc", "ctmc"]))
def test_a_chain_comes_back_with_the_same_answers(reloaded, seed, kind):
    model = RandomModel(seed, kind)
    read = kit.parse_prism(model.text, constants={"K": 1, "p": 1 / 7})
    for chain in read, read.starting_in(read.states[-1]):
        again = reloaded(chain)
        for question in model.questions():
            assert again.check(question).value == pytest.approx(chain.check(question).value)


def test_parameters_are_saved_at_their_values_and_can_be_freed_again(reloaded):
    car, slows = catalog.car_controller(0.25, -0.01), 'P=? [F "reducedSpeed"]'
    assert reloaded(car).check(slows).value == pytest.approx(car.check(slows).value, rel=1e-14)
    free = reloaded(car, parameters=["p", "q"])
    assert free.parameters == {"p": 0.25, "q": -0.01}
    assert free.rational_function(slows) == car.rational_function(slows)


def test_several_initial_states_survive_a_change_of_matrix(reloaded):
    chain = kit.parse_prism(
        "dtmc module m x:[0..9]; [] x>0 -> (x'=x-1); endmodule init x>6 endinit"
    )
    again = reloaded(chain.with_matrix(chain.space.matrix))
    assert again.check('filter(sum, x, "init")').value == 7 + 8 + 9


AWKWARD = ["a\nendmodule é", "\r[] s=0 -> true;", "\u2028", "<script>", '"', "", 0, (1, "b"), None]


@settings(max_examples=15)
@given(st.lists(st.text(), max_size=50), st.integers(0, 10**6), st.sampled_from(["s", "_1", "e5"]))
def test_any_chain_comes_back_with_the_same_numbers(reloaded, names, seed, word):
    rng, states = np.random.default_rng(seed), list(dict.fromkeys([*AWKWARD, *names]))
    n = len(states)
    P = rng.choice([0, 1, 2, rng.random(), 1e-30], (n, n)) + np.roll(np.eye(n), 1, axis=1)
    P, chosen, earned = P / P.sum(axis=1, keepdims=True), rng.random(n) < 0.5, rng.random(n) * 1e12
    again = reloaded(
        MarkovChain.from_matrix(
            P,
            states=states,
            initial=states[-1],
            labels={word: [state for state, yes in zip(states, chosen, strict=True) if yes]},
            rewards={word: dict(zip(states, earned, strict=True))},
        )
    )
    order = [again.number(i) for i in range(n)]
    assert again.initial == (n - 1,)
    np.testing.assert_allclose(again.space.matrix.toarray()[order][:, order], P, rtol=1e-14)
    assert (again.space.labels[word][order] == chosen).all()
    np.testing.assert_allclose(again.space.rewards[word].staying[order], earned, rtol=1e-14)


def test_a_long_chain_in_no_order_loads_in_few_rounds(reloaded, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROUNDS", 60)
    ring = np.random.default_rng(0).permutation(3_000).tolist()
    rows = {state: {ring[i - 1]: 1} for i, state in sorted(enumerate(ring), key=lambda x: x[1])}
    assert reloaded(MarkovChain(rows, initial=0)).transitions == {
        (state,): {(target,): 1} for state, (target,) in rows.items()
    }


def test_what_could_not_be_loaded_is_not_saved(car, tmp_path, monkeypatch):
    read = kit.parse_prism(RandomModel(0).text)
    monkeypatch.setattr(writer, "MAX_CHARACTERS", 200)
    for chain in car, read:
        with pytest.raises(LimitError, match="200 characters"):
            kit.save(chain, tmp_path / "a.pm")


def test_mistakes_are_explained(car, tmp_path):
    spaced = MarkovChain({0: {0: 1}}, initial=0, labels={"two words": [0]})
    with pytest.raises(KitError, match="label called 'two words'"):
        kit.save(spaced, tmp_path / "a.pm")
    with pytest.raises(KitError, match=r"with \.pm"):
        kit.save(car, tmp_path / "a.bif")
    (tmp_path / "mine.pm").write_text("my work")
    with pytest.raises(KitError, match="overwrite=True"):
        kit.save(car, tmp_path / "mine.pm")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]
