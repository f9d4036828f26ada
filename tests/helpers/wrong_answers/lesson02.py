WRONG_ANSWERS = {
    "third_neighbour": [
        (', "AliCalls": True', "", "two calls"),
        ("0.9, F: 0.05", "0.7, F: 0.01", "of Mary"),
    ],
    "mary_by_hand": [
        (" / (burglar + no_burglar)", "", "Now divide"),
        ("(burglar + no_burglar)", "no_burglar", "both cases"),
    ],
    "posterior": [(" / fits", "", "joint probability"), ("if all(", "if True or all(", "prior")],
    "four_types": [('"intercausal"', '"mixed"', "in common")],
    "rejection": [('"true"', "True", "states are text"), ("given.items()", "[]", "should give")],
    "pgmpy_columns": [
        (
            "0.85, 0.99, 0.0001],\n    [0.5, 0.15, 0.01",
            "0.99, 0.85, 0.0001],\n    [0.5, 0.01, 0.15",
            "Fire first",
        )
    ],
}
