WRONG_ANSWERS = {
    "one_path": [("0.3 * 0.4", "0.1 * 0.1", "sunny's row"), ("0.2 * ", "", "first step")],
    "step": [
        ("+=", "=", "Add what each sends"),
        ("later[t] += now[s]", "later[s] += now[t]", "P(t, s)"),
    ],
    "machine": [("0.4 /", "0.1 /", "broken")],
    "estimate": [
        ("/ len(after)", "/ sum(trace.count(s) for trace in traces)", "end of a trace"),
        ("1.0 if", "0.0 if", "self-loop"),
        ("if not after", "if False", "ZeroDivisionError"),
    ],
    "memory": [
        ("[None, *trace]", "trace", "Begin with"),
        ("list(pairwise([None, *trace]))", "list(map(list, pairwise([None, *trace])))", "tuple"),
    ],
    "two_heads": [
        ("{2: 0.5, 0: 0.5}", "{2: 0.5, 1: 0.5}", "ends the streak"),
        ("{2: 1}", "{0: 1}", "self-loop"),
        ("initial=0", "initial=1", "Start it in 0"),
    ],
}
