WRONG_ANSWERS = {
    "elbo": [
        (" - q @ np.log(q / prior)", "", "fit alone"),
        ("q / prior", "prior / q", "wrong sign"),
        ("np.log(likelihood)", "likelihood", "logarithm"),
    ],
    "fewest": [("0.02", "0.05", "length=0.02"), ("0.01", "0.1", "too low")],
    "batch": [
        ("500 / 100 * ", "", "a fifth"),
        ("-228 - 15", "(-228 - 15)", "one KL"),
        ("- 15", "+ 15", "a cost"),
    ],
    "really": [(" - norm.cdf(-reach)", "", "below the interval"), ("np.sqrt", "", "square root")],
}
