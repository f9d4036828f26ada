"""Data repair: the fewest traces to drop, so that the chain learned from the rest meets a bound.

repair             the steps in order; start here
counts             the learned chain as a function of the traces dropped, and its gradient
closed_form        the common case in which the probability is a ratio of counts
relaxation         fractional weights for the traces, by gradient projection
projection         the quadratic programme that each step of the relaxation solves
greedy_search      whole traces, by rounding, greedy addition and removal
branch_and_bound   a proof that no fewer would do, or that none would
erased_outcomes    what a repair would make impossible, although it was observed
result             what was found, and its report
"""
