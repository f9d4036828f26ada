WRONG_ANSWERS = {
    "stricter": [
        (" + 1", "", "Round up"),
        (" / 0.95", "", "shrinks"),
        ("int((1817 - 500) / 0.95) + 1", "1317 / 0.95", "whole number"),
    ],
    "weighted_step": [
        ("from_s += w", "from_s += 1", "weights too"),
        ("zip(traces, weights)", "zip(traces, [1] * 9)", "weight 1"),
        ("zip(trace, trace[1:])", "set(zip(trace, trace[1:]))", "counts twice"),
    ],
    "protected_weight": [("1 - ", "", "1 − d"), (" - 200", "", "200 cannot")],
    "right_lane_only": [
        ("0.15", "0.16", "The requirement is"),
        ('("S2", "S3"), ("S2", "S6")', '("S1", "S3"), ("S1", "S5")', "did not repair the model"),
        ('("S2", "S3"),', '("S1", "S3"), ("S1", "S5"), ("S2", "S3"),', "That changed S1"),
        ("\n)", "\n).chain", "not a part"),
    ],
    "add_or_replace": [
        ("10_000 + 1", "10_000", "Adding that many"),
        ("1817 - 1000 + 1", "908", "for dropping"),
    ],
    "defensible": [('"c"', '"d"', "as doubtful"), (', "c"', "", "so can another")],
}
