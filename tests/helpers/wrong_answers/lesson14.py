WRONG_ANSWERS = {
    "conformal": [
        (" + 1)", ")", "Use N + 1"),
        ("[rank - 1]", "[rank]", "counts from 0"),
        ("sorted(scores)", "scores", "shuffled"),
        (" if rank <= len(scores) else np.inf", "", "IndexError"),
    ],
    "fewest": [("0.995", "0.99", "hide half"), ("np.ceil", "np.floor", "Round up")],
    "doubt": [("C", "A", "least certain"), ("C", "B", "very sure")],
    "hatchery": [
        ("bounds=held, ", "", "changes the effort"),
        ("need", '"P>=0.8"', "not just over 0.9"),
        ("need", '"P>=0.5"', "'satisfied'"),
        ("rng=1)", "rng=1).parameters", "what `smoothed.nearest_safe` returns"),
    ],
    "herons": [("0.05 * Fish", "0.0005 * Fish", "With the herons")],
}
