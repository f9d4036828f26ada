WRONG_ANSWERS = {
    "claims": [
        ('Leaving": False', 'Leaving": True', "descendant"),
        ('Report": False', 'Report": True', "'Smoke, Report'"),
    ],
    "blocks": [
        ("net.ancestors(given)", "given", "descendant"),
        ("if a in", "if False and a in", "other way"),
    ],
    "one_entry": [("0.001 * 0.95 + 0.999", "0.999 * 0.95 + 0.001", "swapped")],
    "one_step": [
        ("*others", "*factors", "used up"),
        ("*others, ", "", "still needed"),
        (".sum_out(name)", "", "should give"),
    ],
    "good_order": [
        (
            '"Smoke", "Tampering", "Fire", "Alarm"',
            '"Alarm", "Smoke", "Tampering", "Fire"',
            "16 entries",
        ),
        ('"Smoke", ', "", "all five"),
    ],
}
