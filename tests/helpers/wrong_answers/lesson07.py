WRONG_ANSWERS = {
    "on_the_edge": [(" - 2 * 0.2", "", "left out"), ("- 2 * 0.2", "+ 2 * 0.2", "sign")],
    "ramp": [
        ("g**2", "g", "squares"),
        ("target - value", "value - target", "away"),
        ("in slopes)", "in slopes) ** 0.5", "square root"),
    ],
    "tipping": [("range(1, 10)", "range(4, 10)", "smaller weight"), ("1, 10", "1, 3", "most")],
    "best_case": [
        ("i: x[i]", "i: -x[i]", "highest"),
        ("i: x[i]", "i: i", "in order"),
        ("1 - sum(low)", "0", "left over"),
    ],
    "radio": [
        ("(0.06, 1)", "(0, 1)", "cannot be below"),
        ("0.91", "0.9", "too low"),
        ("0.91", "0.92", "smaller change"),
        ("0.91", "0.99", "no chain"),
        (").chain", ")", "`.chain`"),
    ],
}
