"""Deciding whether a formula's probability is above a threshold, with only the runs it takes."""

from collections.abc import Mapping

from kit import arguments
from kit.ctmc import ReactionNetwork
from kit.expr import Node
from kit.statistical.counting import verdicts
from kit.statistical.rules import bayes_factor, wald
from kit.statistical.walk import Decision, decide


def sprt(
    model: ReactionNetwork,
    formula: str | Node,
    threshold: float,
    *,
    indifference: float | None = None,
    alpha: float = 0.01,
    beta: float = 0.01,
    max_runs: int = 1_000_000,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> Decision:
    """Test P > `threshold` by Wald's sequential probability ratio test.

    A wrong yes has probability at most `alpha`, and a wrong no at most `beta`, unless P is within
    `indifference` of the threshold. That defaults to 0.01, or to half the threshold's distance
    from 0 or 1 if that is less. The runs are those of `estimate` with the same `rng`.
    """
    rule, runs = wald(threshold, indifference, alpha, beta), arguments.count(max_runs, "max_runs")
    batches = verdicts(
        model, formula, runs=runs, parameters=parameters, horizon=horizon, rng=rng, threads=threads
    )
    return decide(rule, batches)


def bayes_test(
    model: ReactionNetwork,
    formula: str | Node,
    threshold: float,
    *,
    factor: float = 100,
    prior: tuple[float, float] = (1, 1),
    max_runs: int = 1_000_000,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> Decision:
    """Test P > `threshold`, until the runs favour one side of it by a Bayes factor of `factor`.

    Each side is weighed against the threshold itself, so a wrong answer has probability at most
    1 / `factor`, whatever P is. The `prior` Beta(a, b) says where P is expected, and a good one
    saves runs. The nearer P is to the threshold, the more runs it takes, and after `max_runs` the
    `Decision` is left undecided. The other arguments are those of `estimate`.

    >>> from kit import catalog
    >>> bayes_test(catalog.poisson(), "F[0,1] N > 0", 0.5, rng=1).holds
    True
    """
    rule, runs = bayes_factor(threshold, factor, prior), arguments.count(max_runs, "max_runs")
    batches = verdicts(
        model, formula, runs=runs, parameters=parameters, horizon=horizon, rng=rng, threads=threads
    )
    return decide(rule, batches)
