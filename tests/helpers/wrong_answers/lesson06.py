WRONG_ANSWERS = {
    "translate": [
        ("F<=2", "F", "no deadline"),
        ("F<=2", "F=2", "exactly"),
        ("F<=2", "F<=3", "something else"),
        ("G !", "F !", "every step"),
        ("P>=", "P>", "includes 0.8"),
        ("P>=0.8", "P=?", "a bound"),
        ('"keepSpeed" U', "F", "on the way"),
        ('"changedLane"', "changedLane", "double quotes"),
    ],
    "sets": [('"S3", ', "", "not the only"), ('"S5"', '"S1", "S5"', "still an arrow")],
    "within": [
        ("1 if s in goal else sum", "sum", "keep it 1"),
        ("range(k)", "range(k + 1)", "too many"),
    ],
    "tosses": [("initial=0", "initial=1", "from one head")],
    "battery": [("next(size", "next(size - 1", "just fails")],
    "sender": [
        ("!done & ", "", "both sends and gives up"),
        ("failures<MAX", "failures<=MAX", "outside its range"),
        ("0.9 : (done'=true) + 0.1", "0.1 : (done'=true) + 0.9", "first step"),
        ('"gave_up"', '"gaveup"', "no label 'gave_up'"),
    ],
}
