WRONG_ANSWERS = {
    "outage": [(', "p2": "dead"', "", "p1 alone"), ('["dead"]', '["live"]', "is live")],
    "pseudo_count": [("+ 2", "+ 1", "grows by 2")],
    "needed_value": [
        ("g0 / (g0 - g1)", "g1 / (g1 - g0)", "swapped"),
        ("g0 - g1", "g0 + g1", "should give"),
    ],
    "cameras": [
        (', among=["Smoke"]', "", "table of Fire"),
        ("0.01", "0.02", "still 0.02"),
        ("0.01", "0.001", "smaller change"),
        (").network", ")", "`.network`"),
    ],
    "best_sign": [
        ("max", "min", "least"),
        ("given | ", "", "dropped"),
        ('{sign: "present"})[disease]', '{disease: "present"})[sign]', "other way"),
    ],
}
