WRONG_ANSWERS = {
    "still_ill": [
        (" / math.exp(-0.05 * 30)", "", "seen from day 0"),
        ("= ", "= 1 - ", "recovered"),
    ],
    "race": [
        ("1 / total", "total", "total rate"),
        ("0.05 * 10", "0.05", "ten patients"),
        ("infection / total", "infection", "What share"),
    ],
    "next_jump": [
        ("/ total", "* total", "Divide by the total"),
        ("-math", "math", "negative"),
        ("u2 * total", "u2", "Scale `u2`"),
        ("wait, name", "name, wait", "wait first"),
        ("end += rate", "end = rate", "three equal pieces"),
    ],
    "uniformised": [
        ("pace * t", "t", "mean number of ticks"),
        ("math.exp(-mean) * ", "", "sum to 1"),
        ("enumerate(after_ticks)", "enumerate(after_ticks) if k", "no tick"),
    ],
    "car_park": [
        ("Cars / 4", "4 * Cars", "1 / 4 for each car"),
        ("Cars / 4", "1 / 4", "its own clock"),
        ("; 3", "; 3 * Cars", "however many"),
        ("-> Cars", "-> 3 Cars", "one car"),
        ("-> Cars", "Road -> Cars", "one species"),
    ],
    "vaccinate": [("P<0.1 ", "P<0.101 ", "0.1002"), ("I>=10", "I>=20", "too low")],
}
