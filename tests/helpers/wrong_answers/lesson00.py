WRONG_ANSWERS = {
    "mary_calls": [("Mary", "John", "John's call"), ("{", '{"JohnCalls": True, ', "both calls")],
    "changes_lane": [
        ("changedLane", "reducedSpeed", "slowing"),
        ("changedL", "changingL", "trying"),
    ],
    "milder_rule": [("0.15", "0.1", "verdict for 10%")],
    "more_runs": [("2**2", "2", "1.4 times")],
}
