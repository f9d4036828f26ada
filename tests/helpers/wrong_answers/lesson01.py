WRONG_ANSWERS = {
    "one_world": [
        ("(1 - 0.9)", "0.9", "1 minus that"),
        ("0.999 * 0.002 * ", "", "all five"),
        ("(1 - 0.9) * 0.7", "0.95 * 0.01", "Alarm is true"),
    ],
    "chain_rule": [
        ("p *=", "p =", "only the last"),
        ("return p", "return net.probability(world)", "whole job"),
        ("return p", "return float(f'{p:.4g}')", "Do not round"),
        ("p = 1", "p = 0", "starts at 0"),
        ("    return", "        return", "only the first"),
        ("in net.variables", "in list(world)[:5]", "another network"),
    ],
    "counting": [(" - 1", "", "comes free"), ("3 * 2) * 1", "3 + 2)", "not 3 + 2")],
    "fire_arrows": [
        ('"Fire": []', '"Fire": ["Smoke"]', "Turn that arrow"),
        ('["Alarm"]', '["Alarm", "Fire"]', "by way of the alarm"),
    ],
    "late_bus": [
        ('["Rain", "Strike"]', '["Strike", "Rain"]', "swapped"),
        ("0.3", "0.7", "Rain is true"),
        ("0.95", "0.9", "(True, True)"),
    ],
    "worst_order": [
        ('"Earthquake", "Burglary", "Alarm"', '"Alarm", "Burglary", "Earthquake"', "needs 13"),
        ('"MaryCalls", ', "", "leaves out 'MaryCalls'"),
    ],
}
