"""Data repair: drop as few traces as possible, so that the chain learned from the rest is safe.

It first solves the paper's relaxed problem, in which a trace may count for a fraction, and then
chooses whole traces. Both answers are learned afresh and put to the model checker.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kit import arguments
from kit.dtmc.chain import Labels, Rewards, State
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.bound_tightening import with_confidence
from kit.repair.data import closed_form
from kit.repair.data.branch_and_bound import MAX_KINDS, Branching
from kit.repair.data.counts import Formulas, Protected, TraceCounts
from kit.repair.data.erased_outcomes import erased, witness
from kit.repair.data.greedy_search import Dropping
from kit.repair.data.relaxation import lighten
from kit.repair.data.result import Census, DataRepair, Weighting, in_words
from kit.repair.outcomes import Outcome
from kit.repair.requirement import Answer

# Each stage stops after so much work, counted in steps of traces, so that a run is repeatable.
WORK = 4e8
STRANDING = (
    "Some traces stop in a state that others leave. Dropping all of those others would make it "
    "a final state for want of data, which is not allowed."
)


def repair_data(
    traces: Iterable[Sequence[State]],
    formula: Formulas,
    *,
    labels: Labels,
    initial: State | None = None,
    protected: Protected = None,
    rewards: Rewards | None = None,
    confidence: float | None = None,
    keep_outcomes: bool = False,
) -> DataRepair:
    """Choose traces to drop so that a bound such as `P<0.1 [F "slow"]`, or a list of them, holds.

    `labels`, `initial` and `rewards` are those of `dtmc.learn`. `protected` lists the positions of
    traces that must stay, or is a function that says so of a trace. `traces` is not changed. With a
    `confidence` such as 0.95, the whole confidence interval from the kept traces must meet the
    bound, and not only the learned probability. With `keep_outcomes`, the repair may not make
    impossible an outcome that some trace shows. It never makes a state final by dropping every
    trace that leaves it, if the bound could depend on that.

    The result has the positions `dropped` and the new `chain`. If nothing need go, its `status` is
    "satisfied" where the traces are enough to show that the bound holds, and otherwise "unknown".

    >>> traces = [["send", "done"]] * 6 + [["send", "lost"]] * 4
    >>> repair_data(traces, 'P>=0.75 [F "ok"]', labels={"ok": ["done"]}, protected=[9]).dropped
    (7, 8)
    """
    evidence = TraceCounts(
        traces, formula, labels=labels, initial=initial, protected=protected, rewards=rewards
    )
    if confidence is not None:
        confidence = arguments.level(confidence, "confidence")
    if keep_outcomes:
        return _keeping_outcomes(evidence, confidence)
    return solve(evidence, confidence)


def solve(evidence: TraceCounts, confidence: float | None = None) -> DataRepair:
    """The repair, with what the traces show of it and a note of any outcome that it erases."""
    fix = _smallest(evidence) if confidence is None else _confident(evidence, confidence)
    if fix.chain and fix.dropped:
        return replace(fix, erased=tuple(erased(evidence, fix.chain)))
    return fix.unless_unproven()


def _keeping_outcomes(evidence: TraceCounts, confidence: float | None) -> DataRepair:
    """Protect one trace of each outcome that the repair would erase, and repair again."""
    first = fix = solve(evidence, confidence)
    names: list[str] = []
    forced = True  # whether there was no other kind of trace to protect
    while fix.chain and fix.erased:
        outcomes, protected = erased(evidence, fix.chain), evidence.protected.copy()
        protected[[witness(evidence, kinds) for kinds in outcomes.values()]] = True
        forced &= all(kinds.sum() == 1 for kinds in outcomes.values())
        if set(outcomes) <= set(names):  # its trace is kept, and yet the chain cannot get there
            fix = _unknown(evidence)
            break
        names += outcomes
        evidence.protect(protected)
        fix = solve(evidence, confidence)
    if not forced:  # the proofs are only about the traces that were chosen
        fix = replace(fix, fewest=first.fewest and len(fix.dropped) == len(first.dropped))
        fix = _unknown(evidence) if fix.status == "infeasible" else fix
    note = (
        f"The repair may not make {in_words(names)} impossible, since it was seen to happen. "
        "keep_outcomes=False allows that."
    )
    return replace(fix, _notes=(*fix._notes, note)) if names else fix


def _confident(evidence: TraceCounts, confidence: float) -> DataRepair:
    needs = evidence.needs
    fix = with_confidence(lambda aims: _smallest(evidence.aiming_at(aims)), needs, confidence)
    if fix is None:
        return replace(_unknown(evidence), confidence=confidence)
    return replace(fix, fewest=False) if fix.dropped else fix


def _unknown(evidence: TraceCounts) -> DataRepair:
    outcomes = tuple(map(Outcome.of, evidence.answers(evidence.chain)))
    return DataRepair("unknown", outcomes, traces=len(evidence.kind_of), learned=evidence.chain)


def _smallest(evidence: TraceCounts) -> DataRepair:
    """The fewest traces to drop, judged by the learned probabilities alone."""
    needs, learned, nothing = evidence.needs, evidence.chain, np.zeros(len(evidence.free))
    before, fix = evidence.answers(learned), _unknown(evidence)
    if all(answer.holds for answer in before) and (same := _weighting(evidence, before, nothing)):
        fix = replace(fix, outcomes=same.outcomes, relaxed=same)
        return replace(fix, status="satisfied", chain=learned, fewest=True)

    found = [closed_form.as_share(evidence, need) for need in needs]
    exact = [share for share in found if share]
    drop, proved = closed_form.fewest(evidence, exact) if exact else (nothing, False)
    if drop is None and proved and len(exact) < len(needs):
        relaxed = None
    elif len(exact) == len(needs) and (proved if drop is None else evidence.judge(drop)[1]):
        relaxed = _cheapest(evidence, [closed_form.least_weighting(evidence, exact)], drop)
    else:
        relaxed, drop, proved = _search(evidence, drop if proved else None)

    if relaxed is not None:
        fix = replace(fix, relaxed=_weighting(evidence, before, relaxed))
    if drop is None:
        if not proved:
            return fix
        fix = replace(fix, status="infeasible", outcomes=_limited(evidence, fix, found))
        return replace(fix, _notes=(STRANDING,) * bool(evidence.undecided[evidence.ends].any()))
    after = evidence.answers(chain := evidence.learn(drop))
    if not all(answer.holds for answer in after):
        return fix
    return replace(
        fix,
        status="repaired",
        outcomes=tuple(map(Outcome.of, before, after)),
        chain=chain,
        dropped=tuple(evidence.positions(drop).tolist()),
        fewest=bool(proved),
        _census=Census.of(evidence, drop),
    )


def _search(
    evidence: TraceCounts, floor: Vector | None
) -> tuple[Vector | None, Vector | None, bool]:
    """The relaxed answer, the whole one, and whether it is proved that there is no smaller.

    `floor` is a choice that no repair can be smaller than, if one is known.
    """
    free, small = evidence.free, len(evidence.free) <= MAX_KINDS
    quick = evidence.size < WORK / 100
    least = 1 if floor is None else max(floor.sum(), 1)
    relaxed = lighten(evidence, np.zeros(len(free)), power=2, work=WORK / 2)
    if relaxed is None and Branching(evidence).fewest(None, work=0)[1]:
        return None, None, True

    search = Dropping(evidence)
    if relaxed is not None:
        nearly_whole = lighten(evidence, relaxed, power=1, work=WORK)
        search.start_from(free * (relaxed if nearly_whole is None else nearly_whole), WORK)
    if floor is not None and search.fewest > least:
        search.start_from(floor, WORK / 4)
    if search.best is None:
        search.start_from(np.zeros(len(free)), WORK / 2)
    if search.best is None:
        search.start_from(search.barred(), WORK / 2)
    drop, proved = search.best, search.fewest <= least
    if small and not proved:
        drop, proved = Branching(evidence).fewest(drop, 3 * WORK)
    if not proved and (drop is None or quick):
        if drop is not None:
            search.offer(drop)
        search.explore(WORK)
        drop, proved = search.best, search.fewest <= least

    # The relaxed problem can have several valleys. Where there is time, try some of the others.
    starts, found, stop = np.random.default_rng(0), [relaxed], evidence.work + WORK / 4
    if drop is not None and (relaxed is None or quick):
        found.append(lighten(evidence, drop / free.clip(1), power=2, work=WORK / 4))
    while quick and evidence.work < stop and len(found) < 6:
        found.append(lighten(evidence, starts.beta(0.3, 0.3, len(free)), power=2, work=WORK / 8))
    return _cheapest(evidence, found, drop), drop, proved


def _cheapest(
    evidence: TraceCounts, found: Sequence[Vector | None], drop: Vector | None
) -> Vector | None:
    """The cheapest shares that are a repair. A weight of nearly nothing is tried as nothing."""
    free = evidence.free
    choices = [
        np.where(it > 1 - gap, 1, it) for it in found if it is not None for gap in (1e-8, 0, 1e-2)
    ]
    choices += [] if drop is None else [drop / free.clip(1)]
    choices.sort(key=lambda it: np.float32(free @ np.where(it > 1 - 1e-8, 1, it) ** 2))
    return next((it for it in choices if evidence.judge(free * it)[1]), None)


def _weighting(evidence: TraceCounts, before: list[Answer], d: Vector) -> Weighting | None:
    drop = evidence.free * d
    after = evidence.answers(chain := evidence.learn(drop))
    if not all(answer.holds for answer in after):
        return None
    weights = arguments.read_only(np.where(evidence.protected, 1, 1 - d[evidence.kind_of]))
    outcomes = tuple(map(Outcome.of, before, after))
    return Weighting(weights, float(drop @ d), chain, outcomes, Census.of(evidence, drop))


def _limited(
    evidence: TraceCounts, fix: DataRepair, found: list[closed_form.Share | None]
) -> tuple[Outcome, ...]:
    """The outcomes, with a limit for the first bound that is out of reach by itself."""
    for need, outcome, share in zip(evidence.needs, fix.outcomes, found, strict=True):
        if outcome.held:
            continue
        if share:
            limit = share.furthest(evidence)
        else:
            limit = Branching(evidence).limit(need, WORK * (len(evidence.free) <= MAX_KINDS))
        spare = need.direction * (limit - need.bound.threshold)
        if len(found) == 1 or spare < 0 or (spare == 0 and "=" not in need.bound.relation):
            limit = need.bound.threshold if spare > 0 else limit  # that much is proved already
            return tuple(replace(it, limit=limit) if it is outcome else it for it in fix.outcomes)
    return fix.outcomes
