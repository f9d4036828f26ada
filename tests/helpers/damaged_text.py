"""Samples of each of the kit's languages, and random damage to them."""

import re

import kit
from helpers.random_prism import RandomModel, listed_model
from kit import ctmc, expr, stl
from kit.formats.prism import writer

REACTIONS = """model m()
bind: 2 A + B -> C; k * A * (A - 1) * B  # a comment
-> A; time < 3 ? 0.5 : total /* another */
C + $E => $E; C * E; A = N - 5; N = 100; B = 4; E = 1; k = 0.01; total := A + 2 * C
refill: at (B < 2 & time > 10), t0=false: B = 4, k = 2 * k
end"""
WALK = """dtmc const N = 3; const double p = 1/3; formula far = x > 1;
module m x : [0..N] init 1; b : bool; [go] x>0 & x<N -> p:(x'=x+1) + 1-p:(x'=x-1)&(b'=!b); endmodule
label "won" = x=N; rewards "r" [go] true : 1; far : x/2; endrewards"""
PROPERTIES = [
    'P>=1/3 [!b U<=2*N "won"] => S<0.5 [far | x=0]',
    'filter(max, R{"r"}=? [F x=0 | x=N] + R{1}=? [C<=4], "init" | b)',
    '"a": P=? [!(G[1,2] P>0.2 [X x!=2]) {x=1}{min}] * R=? [I=2];',
    "1 - P=? [x>0 W>=2 mod(x, 2)=0 ? b : far]",
]
ODD = """0 1 -1 0.5 1e308 1e-320 1e999 99999999999999999999 (1/0) (0/0) /0 ^9999 ^0.5 - ! ( ) [ ]
{ } , ; : ? & | < = => -> .. ' " $ // /* # true false time inf min( pow( func( log( factorial(
é ² ٣ − \\ \0 \ud800""".split()  # noqa: SIM905


def _check_and_save(text):
    chain = kit.parse_prism(text)
    return chain.check("R=? [C<=2]"), kit.parse_prism(writer.write(chain))


def samples():
    """For each language, a function that reads and uses a text, and some texts."""
    walk = kit.parse_prism(WALK)
    return {
        "expression": (expr.parse, ["max(1, x, 2) ^ -y / (x > 2 & !x > 3 ? 1e3 : log(x, 2))"]),
        "STL": (stl.parse, ["G[0,5] (x >= 1 -> F (delta(y, 2) < 0 U[1,inf] !x == 3))"]),
        "property": (lambda text: walk.check(text).value, PROPERTIES),
        "reactions": (ctmc.parse, [REACTIONS]),
        "PRISM": (_check_and_save, [WALK, RandomModel(1).text, RandomModel(2, "ctmc").text]),
        "listed PRISM": (_check_and_save, [listed_model(1)]),
    }


def damaged(text, rng):
    """The text with a few of its words dropped, doubled, swapped or replaced."""
    words = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        i, j = rng.randrange(len(words)), rng.randrange(len(words))
        alike = [word for word in [*words, *ODD] if word[0].isdigit() == words[i][0].isdigit()]
        words[i : i + 1] = rng.choice(
            [[], [words[j]], [rng.choice(alike)], [words[i], rng.choice(ODD)], words[i : i + 4]]
        )
    return "".join(words)
