"""What the readers of traces, cases, signals and counts have in common."""

import gzip
import random
import re
import subprocess
import sys
from contextlib import suppress

import pytest

import kit
from kit.errors import DataError, LimitError
from kit.formats import reading

TABLE = "trace,state,time,successes,runs\na,été,0.5,3,10\na,sec,1.25,4,10\nb,été,2,0,20\n"
READERS = {
    "traces": (kit.load_traces, [("été", "sec"), ("été",)]),
    "cases": (
        lambda path: kit.load_cases(path, ["state", "trace"]).to_numpy().tolist(),
        [["été", "a"], ["sec", "a"], ["été", "b"]],
    ),
    "signal": (
        lambda path: [(s := kit.load_signal(path, "runs"))[0].tolist(), s[1]["runs"].tolist()],
        [[0.5, 1.25, 2], [10, 10, 20]],
    ),
    "counts": (
        lambda path: [
            (d := kit.load(path, parameters=["time"])).points.tolist(),
            d.successes.tolist(),
        ],
        [[[0.5], [1.25], [2]], [3, 4, 0]],
    ),
}
HEADER, *ROWS = TABLE.splitlines(keepends=True)
EUROPEAN = TABLE.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": TABLE,
    "Excel": "\ufeffsep=;\r\n" + EUROPEAN.replace("\n", "\r\n") + ";;;;\r\n" * 3,
    "tabs": TABLE.replace(",", "\t"),
    "bars": TABLE.replace(",", " | "),
    "title": f"Résumé, May\n\n,,\n{TABLE}",
    "comments": f"# made today\n{HEADER}{ROWS[0]}# a, b, 1, 2, 3\n{ROWS[1]}{ROWS[2]}# the end",
    "capitals": HEADER.upper().replace(",", " ,") + "".join(ROWS),
    "empty columns": "," + TABLE.replace(",", ",,").replace("\n", ",\n,"),
    "pandas": "," + HEADER + "".join(f"{i},{row}" for i, row in enumerate(ROWS)),
    "R": re.sub(r"[^\W\d]+", r'"\g<0>"', '"",' + HEADER + "".join(f'"7",{row}' for row in ROWS)),
    "joined": f"\ufeff{HEADER}{ROWS[0]}{ROWS[1]}\ufeff{HEADER}{ROWS[2]}",
    "loose accents": TABLE.replace("é", "e\u0301", 2),
    "padded with NULs": TABLE.replace("sec", "sec\0\0"),
    "short rows": HEADER.replace("\n", ",note\n") + "".join(ROWS),
    "long note": "note," + HEADER + "".join(f'"one,\n""two""\n",{row}' for row in ROWS),
}


@pytest.fixture(params=READERS)
def reader(request):
    return READERS[request.param]


def test_every_form_reads_like_the_clean_one(reader, tmp_path):
    read, expected = reader
    for form, text in FORMS.items():
        (path := tmp_path / f"Données ({form}).CSV").write_bytes(text.encode())
        assert read(path) == expected, form


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("book.xlsx", b"PK\3\4\xff", 'is a workbook.*"CSV UTF-8"'),
        ("book.csv", b"PK\3\4\xff", 'not UTF-8 text.*"CSV UTF-8"'),
        ("all.zip", b"PK\3\4\xff", "zip archive"),
        ("empty.csv", b"", "is empty"),
        ("bare.csv", HEADER.encode(), "no rows"),
        ("sums.csv", f"{TABLE}Total,,3.75,7,40\n,,,,\n".encode(), "line 5: the last row, 'Total'"),
        ("note.csv", f"{TABLE}\nFrom the lab book\n".encode(), "line 6: .* delete the row"),
        ("sorted.csv", f"{ROWS[0]}{HEADER}{ROWS[0]}".encode(), "line 1: .* header is at line 2"),
        ("turned.csv", f"{TABLE}state,trace,time,runs,successes".encode(), "line 5: the header"),
        ("rows.csv", TABLE.replace("\na", "\n1,a").encode(), "line 2: the row has more cells"),
    ],
)
def test_the_wrong_thing_is_named(reader, tmp_path, name, content, message):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        reader[0](path)


def test_a_folder_is_named(reader, tmp_path):
    with pytest.raises(DataError, match="is a folder"):
        reader[0](tmp_path)


@pytest.mark.parametrize(("limit", "size"), [("MAX_TABLE", 8000), ("MAX_LINE", 1000)])
def test_limits_hold_after_unpacking(reader, limit, size, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK", 10)
    path, padding = tmp_path / "table.csv.gz", (" " * 1000 + "\n") * 7
    monkeypatch.setattr(reading, limit, size)
    path.write_bytes(gzip.compress((TABLE + padding).encode()))
    assert reader[0](path) == reader[1]
    path.write_bytes(gzip.compress((TABLE + padding + " " * 1002).encode()))
    with pytest.raises(LimitError, match=f"limit of {size:,}"):
        reader[0](path)


def test_too_many_columns(reader, tmp_path):
    (path := tmp_path / "wide.csv").write_text("x," * 20_000 + TABLE)
    with pytest.raises(LimitError, match=r"line 1: there are 20,005 columns"):
        reader[0](path)


def test_short_rows_cannot_exhaust_memory(reader, tmp_path):
    (path := tmp_path / "wide.csv").write_text("x," * 10_000 + HEADER + "1\n" * 60_000)
    with pytest.raises(LimitError, match="60,000 rows of 10,005 columns"):
        reader[0](path)


def test_a_mutated_table_gives_a_result_or_a_kit_error(reader, tmp_path):
    rng, path, loaded = random.Random(1), tmp_path / "table.csv", 0
    extras = [*"\",;\t\n\r\0#'-.−²", "# ", "1e999", "1.000", "Total", "step", "9" * 400, "time"]
    for _ in range(150):
        mutant = re.findall(r"\w+|\W", rng.choice(list(FORMS.values())))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(mutant))
            mutant[at : at + rng.choice([0, 1, 1, 6])] = rng.choices(extras, k=rng.randint(0, 2))
        path.write_bytes("".join(mutant).encode())
        with suppress(kit.KitError):
            reader[0](path)
            loaded += 1
    assert 0 < loaded < 150


def test_a_network_is_saved_and_loaded_without_other_parts_of_the_kit(tmp_path):
    program = """if True:
        import sys, kit
        kit.save(kit.bayesnet.BeliefNetwork(kit.bayesnet.Variable("A", 0.5)), sys.argv[1])
        kit.load(sys.argv[1])
        assert not {"kit.smoothed", "scipy", "pandas"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.bif"], check=True)
