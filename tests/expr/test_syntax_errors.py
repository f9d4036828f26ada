"""Text as people type and paste it gives the clean result, or a message that names the cause."""

import random
from contextlib import suppress

import pytest
from helpers.damaged_text import REACTIONS, WALK, damaged, samples
from hypothesis import given
from hypothesis import strategies as st

from kit import KitError, ctmc, markov, parse_prism, stl
from kit.errors import FormulaError
from kit.formats.prism import writer


def read_prism(text):
    chain = parse_prism(text)
    assert writer.write(chain).isascii()  # or else other tools could not read it
    return chain.transitions


CLEAN = [
    (read_prism, WALK.replace("\n", " // a comment\n")),
    (lambda text: repr(ctmc.parse(text)), REACTIONS),
    (markov.parse, 'P>0.5 [x > 1 // a comment\n U<=3 "a"]'),
    (stl.parse, "G [0, 5] (x > 1\n& F y < 2)"),
]


@pytest.mark.parametrize(("read", "text"), CLEAN)
def test_other_line_ends_and_spaces(read, text):
    for end, space in ("\r\n", "\t"), ("\r", "\xa0"), ("\u2028", "\u2009 "):
        assert read("\ufeff" + text.replace("\n", end).replace(" ", space)) == read(text)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (parse_prism, WALK.replace("'", "’"), "Line 2, .*Type `'` in place of `’`"),
        (parse_prism, WALK.replace("1-p", "1−p"), "Line 2, .*Type `-` in place of `−`"),
        (parse_prism, WALK.replace("1/3", "0,3"), "Line 1, column 37.*takes a point"),
        (parse_prism, WALK.replace("dtmc", "DTMC"), "Write `dtmc` in small letters"),
        (parse_prism, WALK.replace("endmodule", "EndModule"), "Write `endmodule` in small"),
        (parse_prism, WALK.replace("endmodule", ""), "Close each module"),
        (parse_prism, WALK.replace("> 1;", "> 1"), "Line 2, column 1.*`;` missing"),
        (markov.parse, "P=? [F “done”]", 'column 8.*Type `"` in place of `“`'),
        (markov.parse, "P≥0.5 [F x=1]", "Type `>=`"),
        (ctmc.parse, "A → B; 1", "column 3.*Type `->`"),
        (ctmc.parse, "A -> B; k\nk = \u200b1", "Line 2, column 5.*zero width space"),
        (stl.parse, "G (not x > 0)", "Type `!` in place of `not`"),
    ],
    ids=lambda value: str(value)[-24:] if isinstance(value, str) else "",
)
def test_a_common_mistake_is_named(read, text, message):
    with pytest.raises(FormulaError, match=f"(?s){message}"):
        read(text)


numbers = st.sampled_from(["x", "R", "W", "S", "-x^2", "-(x^2)", "2^x^2", "x-1-y", "min(x,1e-9)"])
windows = st.sampled_from(["", "<=3", "<2.5", ">=1/3", ">4", "=2", "[1,2]"])


def _compounds(inner):
    inner = inner.map("({})".format)
    path = st.one_of(
        st.builds("{}{} {}".format, st.sampled_from("FG"), windows, inner),
        st.builds("{} {}{} {}".format, inner, st.sampled_from("UWR"), windows, inner),
        inner.map("X {}".format),
    )
    return st.one_of(
        st.builds("{} {} {} => !{}".format, inner, st.sampled_from(["&", "|", "=>"]), inner, inner),
        (path | path.map("!({})".format)).map("P>=0.25 [{}]".format),
        inner.map('R{{"a == b"}}<7 [F {}]'.format),
        inner.map("filter(exists, S>0 [{0}], {0})".format),
    )


conditions = st.just('"a b"') | st.builds("{}{}{}".format, numbers, st.sampled_from("<=>"), numbers)


@given(st.recursive(conditions, _compounds, max_leaves=5))
def test_a_property_prints_as_text_that_parses_back_to_it(text):
    formula = markov.parse(text)
    assert markov.parse(str(formula)) == formula


@pytest.mark.parametrize(
    ("language", "tries"),
    {"expression": 300, "STL": 300, "property": 300, "reactions": 300, "PRISM": 90}.items(),
)
def test_damaged_text_gives_a_result_or_a_kit_error(language, tries):
    (read, texts), rng = samples()[language], random.Random(0)
    for text in texts:
        read(text)
        for _ in range(tries // len(texts)):
            with suppress(KitError):
                repr(read(damaged(text, rng)))


def test_a_formula_of_the_other_logic_is_recognised():
    for text in "P=? [F<=10 I=0]", "P>0.5 [F[0,1] I=0]":
        with pytest.raises(KitError, match="leave out the `P`"):
            stl.parse(text)
    for text in "F[0,10] I == 0", "I>0 U[1,2] I=0":
        with pytest.raises(KitError, match=r"goes inside `P=\?"):
            markov.parse(text)
