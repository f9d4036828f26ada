"""In reaction text, a net rate gives both directions, and a limit such as `N - X` only one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import ctmc
from kit.errors import ModelError

VALUES = "\nA = 10; B = 4; k = 3; f = 0.5; N = 20"


def test_a_channel_that_opens_and_shuts_is_binomial():
    model = ctmc.parse("Shut -> Open; up*Shut - down*Open; Shut = 10; up = 1; down = 1")
    found = model.distribution(20)["Open"]
    assert (found.mean, found.variance) == pytest.approx((5, 2.5))
    assert model.simulate([20], runs=4000, rng=1)["Open"].var() == pytest.approx(2.5, abs=0.25)


def test_making_less_loss_is_poisson():
    found = ctmc.parse("-> M; 10 - M").distribution(30)["M"]
    assert (found.mean, found.variance) == pytest.approx((10, 10))


def test_ehrenfests_urn_is_binomial():
    found = ctmc.parse("-> X; N - X; X -> ; X; N = 10").distribution(20)["X"]
    assert (found.mean, found.variance) == pytest.approx((5, 2.5))


def test_places_that_fill_up_stay_full():
    found = ctmc.parse("-> X; k * (N - X); N = 10; k = ln(2)").distribution([1, 60])["X"]
    assert found.variance == pytest.approx([2.5, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("text", "rates"),
    [
        ("A -> B; k * A - f * B", [30, 2]),
        ("A -> B; -f * B + k * A", [30, 2]),
        ("A -> B; k * (A - B)", [30, 12]),
        ("A -> B; N * (A - B / f) / (6 + A + B)", [10, 8]),
        ("A -> B; net; net := k * A - back; back := f * B", [30, 2]),
        ("2 A -> B; k * A * (A - 1) / 2 - f * B", [135, 2]),
        ("-> B; k * A - f * B", [30, 2]),
        ("$A -> B; k * A - f * B", [30, 2]),
        ("A -> 2 A; k * A - f * A * A", [30, 50]),
        ("A => B; k * A - f * B", [28]),
        ("=> B; N - B", [16]),
        ("-> B; k * (N - B)", [48]),
        ("-> B; k * free; free := N - B", [48]),
        ("-> B; k * (N - B) + f", [48.5]),
        ("-> B; k * B * (N - A - 2 * B) / N", [1.2]),
        ("-> B; B > 1 ? k * (N - B) : 0", [48]),
        ("2 A -> B; k * A * (A - 1)", [270]),
        ("A -> ; k * (A - 1)", [27]),
        ("A -> B; (1 - f) * A", [5]),
        ("-> B; max(0, N - B)", [16]),
        ("-> B; N - A; A -> ; A", [10, 10]),
        ("-> B; N - A - B; B -> ; f * B", [6, 2]),
        ("-> B; k * A - B; B -> ; f * B; A -> ; A", [30, 4, 2, 10]),
        ("A -> 2 A; k * A * (1 - A / N); A -> ; A", [15, 10]),
    ],
)
def test_the_rate_of_each_direction(text, rates):
    model = ctmc.parse(text + VALUES)
    assert ctmc.rates_in(model, model.initial) == pytest.approx(rates)


@pytest.mark.parametrize(
    "text",
    [
        "A -> B; k * A * (1 - B / A)",
        "A -> B; k - f * B",
        "A -> B; time < 1 ? k * A - f * B : 0",
        "-> B; N * (k - f * B)",
        "-> B; k * (N - B) - f * B",
        "-> B; k * B * (N - B) - f * B",
        "A -> 2 A; k * A * (1 - A / N)",
    ],
)
def test_a_rate_with_two_readings_is_refused(text):
    with pytest.raises(ModelError, match=r"line 1.*could be.*write `=>`"):
        ctmc.parse(text + VALUES)
    assert len(ctmc.parse(text.replace("->", "=>") + VALUES).reactions) == 1


@given(st.integers(1, 3), st.integers(1, 3), st.sampled_from(["{}", "2 * ({})", "({}) / (1 + A)"]))
def test_a_net_rate_is_the_two_reactions_written_out(takes, gives, scaled):
    def ways(name, n):
        return " * ".join([name, *(f"({name} - {i})" for i in range(1, n))])

    left, right = f"{takes} A", f"{gives} B"
    forward, back = f"k * {ways('A', takes)}", f"f * {ways('B', gives)}"
    one = f"{left} -> {right}; {scaled.format(f'{forward} - {back}')}"
    two = f"{left} => {right}; {scaled.format(forward)}; {right} => {left}; {scaled.format(back)}"
    found, expected = (ctmc.parse(text + VALUES).distribution(0.001)["B"] for text in (one, two))
    assert found.probabilities == pytest.approx(expected.probabilities)
