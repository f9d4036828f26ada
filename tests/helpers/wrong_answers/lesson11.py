WRONG_ANSWERS = {
    "neighbour": [
        ("-1.5 / 1.25", "-1.5", "trusts the reading"),
        ("-1 / 2", "-1", "Check K"),
        ("K**2", "K", "square of K"),
    ],
    "squash": [("1 + 1", "1", "no doubt"), ("np.sqrt", "", "square root")],
    "site": [
        ("s * (mean / variance - m / v), s", "mean, variance", "Take the cavity out"),
        ("np.sqrt(v)", "v", "standard deviation"),
        ("s * (mean / variance - m / v), s", "s, s * (mean / variance - m / v)", "reading first"),
        (" - m / v", "", "10 successes"),
    ],
    "shapes": [
        ('"smooth"', '"staircase"', "stays at 40"),
        ('"staircase"', '"smooth"', "village of 100"),
        ('"smooth"}', '"staircase"}', "part of a rate"),
    ],
    "recovery": [
        ("0.2)", "0.1)", "whole range"),
        ("runs=50", "runs=51", "10,200 runs"),
        ("points=200", "points=2", "more points"),
    ],
}
