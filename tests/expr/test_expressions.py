import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kit import KitError, ctmc, expr, markov, stl
from kit.errors import FormulaError, LimitError
from kit.expr import Apply, Name, Number

leaves = st.floats(0, 1e30).map(Number) | st.sampled_from(["x", "F", "lambda", "β"]).map(Name)
arithmetic = st.recursive(
    leaves,
    lambda inner: (
        st.builds(Apply, st.sampled_from([*"+-*/^", "min", "mod"]), st.tuples(inner, inner))
        | st.builds(Apply, st.sampled_from(["negate", "exp"]), st.tuples(inner))
    ),
)


@given(arithmetic)
def test_a_tree_prints_as_text_that_parses_back_to_it(tree):
    assert expr.parse(str(tree)) == tree


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3", 7),
        ("8 - 3 - 2", 3),
        ("8 / 4 / 2", 1),
        ("-x^2", -9),
        ("2^3^2", 512),
        ("2 ** -1", 0.5),
        ("pow(x, 2) + mod(7, x)", 10),
        ("max(1, x, 2) - min(5, 4, x)", 0),
        ("ln(exp(2)) + log10(100)", 4),
        ("floor(2.5) + ceil(2.5) + abs(-1) + sqrt(16)", 10),
        ("x > 2 & !x > 3 ? 1 : 0", 1),
        ("true | false & false ? 1 : 0", 1),
        ("false => false => false ? 1 : 0", 1),
        ("x = 3 <=> x != 3 ? 1 : 0", 0),
        (".5e1 + 1.", 6),
        ("1 / 0", math.inf),
    ],
)
def test_precedence_and_functions(text, value):
    assert expr.evaluate(expr.parse(text), {"x": 3.0}) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + (x > 2)", "`x > 2` is true or false but must be a number"),
        ("x ? 1 : 2", "`x` is a number but must be true or false"),
        ("sqr(2)", "Did you mean 'sqrt'"),
        ("log(2)", "Write `ln` or `log10`"),
        ("exp(1, 2)", "1 argument"),
        ("1e999", "too large"),
        ("(1 + 2", "column 7: the text ends too soon"),
        ("", "ends too soon"),
        (None, "Expected text"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(FormulaError, match=message):
        expr.parse(text)


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(FormulaError) as caught:
        expr.parse("1 +\n2 @ 3")
    assert str(caught.value).startswith(
        "Line 2, column 3: '@' does not belong here.\n    2 @ 3\n      ^"
    )


@pytest.mark.parametrize(
    "text", ["-" * 5000 + "1", "1" + "+1" * 5000, "1" + " " * 300_000], ids=len
)
def test_depth_and_length_are_limited(text):
    with pytest.raises(LimitError):
        expr.parse(text)


@pytest.mark.parametrize(
    "text", ["P=? [F<=" + "1+" * 999 + "1 x=1]", "P>2 [F " + "!" * 999 + "x=1]"], ids=len
)
def test_depth_is_limited_inside_a_property(text):
    with pytest.raises(LimitError):
        markov.parse(text)


def test_the_deepest_expression_allowed_can_be_used():
    tree = expr.parse("x" + " + x" * 149)
    assert expr.evaluate(tree, {"x": 1}) == 150
    assert expr.parse(str(tree)) == tree


SYMBOLS = (
    'P F G U X x 1 0.5 ( ) [ ] , ; : ? ! & | < <= > = =? + - * -> => "a" $ delta( min( inf end'
)
WORDS = [*SYMBOLS.split(), "\n"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.text(max_size=12))
def test_any_text_gives_a_result_or_a_kit_error(text):
    for parse, whole in [
        (expr.parse, text),
        (stl.parse, text),
        (markov.parse, f"P=? [{text}]"),
        (ctmc.parse, text),
        (ctmc.parse, f"x -> ; {text}"),
    ]:
        with suppress(KitError):
            assert str(parse(whole))


def test_a_name_without_a_value_is_refused():
    with pytest.raises(FormulaError, match=r"In `2 \* rat`: There is no name 'rat'.*'rate'"):
        expr.evaluate(expr.parse("2 * rat"), {"rate": 1.0})
