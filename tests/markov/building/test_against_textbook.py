"""The packed search, with each of its short cuts, against the one that takes a state at a time."""

from itertools import product

import pytest
from helpers.random_prism import RandomModel, listed_model, module

from kit import parse_prism
from kit.expr import Truth, evaluate, parse
from kit.formats.prism.translation import Translation
from kit.markov.building import textbook
from kit.markov.building._packed import guards
from kit.markov.building.model import Branch, Command, GuardedCommandModel, StateVariable
from kit.markov.building.state_space import BuiltModel


def textbook_rows(chain):
    return textbook.reachable(chain.source.model, [chain.states[i] for i in chain.frame.initials])


def close_to(rows):
    return {state: pytest.approx(row) for state, row in rows.items()}


def test_a_description_needs_no_text():
    """Two queues that are served together, at the product of their rates."""

    def queue(name, rate):
        serve = Branch(parse(rate), {name: parse(f"max({name} - 1, 0)")})
        return [Command("serve", Truth(True), [serve])]

    variables = {"a": StateVariable(0, 1), "b": StateVariable(0, 1)}
    model = GuardedCommandModel(False, variables, Truth(True), [queue("a", "2"), queue("b", "3*b")])
    expected = {(0, 0): {}, (1, 0): {}, (0, 1): {(0, 0): 6}, (1, 1): {(0, 0): 6}}
    assert textbook.reachable(model, expected) == expected
    built = BuiltModel(model)
    assert built.space.matrix.toarray().tolist() == [
        [expected[source].get(target, 0) for target in built.states] for source in built.states
    ]


@pytest.mark.parametrize("kind", ["dtmc", "ctmc"])
@pytest.mark.parametrize("seed", range(12))
def test_random_modules_whether_or_not_they_are_composed_beforehand(seed, kind, monkeypatch):
    text = RandomModel(seed, kind).text
    chain = parse_prism(text)
    expected = close_to(textbook_rows(chain))
    assert chain.transitions == expected
    assert parse_prism(text, parameters=["p"]).transitions == expected
    monkeypatch.setattr(guards, "MAX_COMPOSED", 0)
    assert parse_prism(text).transitions == expected


@pytest.mark.parametrize("kind", ["dtmc", "ctmc"])
def test_a_table_of_explicit_commands(kind):
    chain = parse_prism(listed_model(1, kind))
    assert chain.source.model.explicit
    assert chain.transitions == close_to(textbook_rows(chain))


THIN = [
    "x:[0..5000] init 77; [] x>0 & x<4000 -> 0.5:(x'=x+3) + 0.5:(x'=max(x-3,0));",
    "x:[0..3000]; y:[0..3000] init 3000; b:bool; [] !b & y>0 -> (x'=x+1) & (b'=true);"
    "[] b -> (y'=y-1) & (b'=false);",
    # The states past 900 would break both rules, but cannot be reached.
    "x:[0..2000]; [] x<900 -> (x'=x+1); [] x>900 -> 0.7:(x'=x+1); [] x>950 -> (x'=x+9999);",
    "s:[0..19]; m:[0..19]; h:[0..9]; [] s<19 -> (s'=s+1); [] s=19 & m<19 -> (s'=0) & (m'=m+1);"
    "[] s=19 & m=19 & h<7 -> (s'=0) & (m'=0) & (h'=h+1);",
    "x:[0..60]; y:[0..60]; [] x<60 & mod(x*y,7)!=3 -> (x'=x+1); [] y<x -> (y'=y+1);",
]


@pytest.mark.parametrize("body", THIN)
def test_speculative_search_finds_just_the_reachable_states(body):
    chain = parse_prism(module(body))
    assert chain.transitions == textbook_rows(chain)


@pytest.mark.parametrize("seed", range(12))
def test_the_initial_states_are_those_that_satisfy_the_condition(seed):
    generator = RandomModel(seed)
    body = "g:[-1..2]; x0:[0..3]; x1:[1..3]; b0:bool; b1:bool;"
    condition = f"({generator.condition(2)} & {generator.condition()} & x0>0.5) | g=2 & x0=x1"
    model = Translation(module(body, "const K = 2;", f"init {condition} endinit")).model
    ranges = [range(v.low, v.high + 1) for v in model.variables.values()]
    expected = [
        state
        for state in product(*ranges)
        if evaluate(model.initial, dict(zip(model.variables, state, strict=True)))
    ]
    assert sorted(BuiltModel(model).states) == expected
