"""Two ways to weigh k successes and f failures as evidence that P > θ.

Each is a ratio that, when the claim is false, is no more likely to rise than to fall. Such a ratio
ever reaches a height h with probability at most 1/h (Ville's inequality), however long one looks.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, betaincc, betaln

from kit import arguments
from kit.errors import ArgumentError
from kit.statistical.intervals import beta_prior
from kit.statistical.walk import Counts, StoppingRule


def wald(threshold: float, indifference: float | None, alpha: float, beta: float) -> StoppingRule:
    """Wald's sequential probability ratio test, of p₁ = θ + δ against p₀ = θ − δ.

        evidence = k · ln(p₁ / p₀) + f · ln((1 − p₁) / (1 − p₀))

    The boundaries are ln(1/α) and ln β. Wald's own are a little closer, and bound only α + β.
    """
    threshold = arguments.level(threshold, "threshold")
    alpha, beta = _risk(alpha, "alpha"), _risk(beta, "beta")
    room = min(threshold, 1 - threshold)
    delta = min(0.01, room / 2) if indifference is None else indifference
    delta = arguments.number(delta, "indifference")
    p0, p1 = threshold - delta, threshold + delta
    if not 0 < p0 < p1 < 1:
        raise ArgumentError(
            f"indifference={delta:g} asks to tell P = {p0:.10g} from P = {p1:.10g}. "
            f"Give it a value above 0 and below {room:.10g}, such as {min(0.01, room / 2):.2g}."
        )
    up, down = math.log1p(2 * delta / p0), math.log1p(-2 * delta / (1 - p0))
    return StoppingRule(
        threshold,
        lambda k, f: k * up + f * down,
        lower=math.log(beta),
        upper=-math.log(alpha),
        ratio="likelihood ratio",
        guarantee=(
            f"Wald's test errs with probability at most {alpha:g} if P ≤ {p0:.10g}, "
            f"and at most {beta:g} if P ≥ {p1:.10g}."
        ),
    )


def bayes_factor(threshold: float, factor: float, prior: tuple[float, float]) -> StoppingRule:
    """The Bayes factor of each answer against the closest way for it to be wrong, P = θ.

        L(p)     = pᵏ · (1 − p)ᶠ
        yes      = the mean of L(p) / L(θ) over the part of the prior Beta(a, b) above θ
        no       = the same over the part below
        evidence = ln(yes) if yes > 1, −ln(no) if no > 1, and otherwise 0

    The two are never both above 1. To set them against each other would bound the errors only on
    average over the prior: beside a flat one, 0.99 is as good as 0.999.
    """
    threshold, (a, b) = arguments.level(threshold, "threshold"), beta_prior(prior)
    if arguments.number(factor, "factor") <= 1:
        raise ArgumentError(f"factor must be above 1, such as 100, not {factor!r}.")

    def log_areas(k: Counts | int, f: Counts | int) -> NDArray[np.float64]:
        """ln ∫ L(p) / L(θ) · pᵃ⁻¹ (1 − p)ᵇ⁻¹ dp, above θ and below it."""
        whole = betaln(a + k, b + f) - k * math.log(threshold) - f * math.log1p(-threshold)
        # Each side is computed by itself, since 1 − the other would round a small one to 0.
        shares = betaincc(a + k, b + f, threshold), betainc(a + k, b + f, threshold)
        with np.errstate(divide="ignore"):
            return whole + np.log(shares)

    before_above, before_below = log_areas(0, 0)
    log_odds = float(before_above) - float(before_below)
    if not abs(log_odds) + math.log(factor) <= 700:  # floats end at e^±708
        raise ArgumentError(
            f"The prior ({a:g}, {b:g}) and factor={factor:g} call for odds on P > {threshold:g} "
            "too long to compute. Choose a flatter prior or a smaller factor."
        )

    def weigh(k: Counts, f: Counts) -> NDArray[np.float64]:
        above, below = log_areas(k, f)
        return np.maximum(above - before_above, 0) - np.maximum(below - before_below, 0)

    return StoppingRule(
        threshold,
        weigh,
        lower=-math.log(factor),
        upper=math.log(factor),
        ratio="Bayes factor",
        guarantee=(
            f"The Bayes-factor test errs with probability at most {1 / factor:.3g}, whatever P is."
        ),
    )


def _risk(value: float, what: str) -> float:
    if not 0 < arguments.number(value, what) <= 0.5:
        raise ArgumentError(
            f"{what} is the chance of a wrong answer. Give it a value above 0 and at most 0.5, "
            f"such as 0.01, not {value!r}."
        )
    return float(value)
