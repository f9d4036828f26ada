import csv
import io
import os
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from kit.writing import csv_bytes, unguarded

NAMES = st.lists(st.sampled_from([*"=+-@'\",;\t\r\n aé1", "<script>"]), max_size=5).map("".join)


def cells(content, separator):
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return [cell for row in csv.reader(text, delimiter=separator) for cell in row]


@given(st.lists(NAMES, min_size=2, max_size=4))
def test_names_stay_text_and_read_back(names):
    content = csv_bytes([names])
    assert list(map(unguarded, cells(content, ","))) == names
    for separator in ",;\t":
        assert not any(c.lstrip(" ").startswith(tuple("=+-@")) for c in cells(content, separator))


def test_numbers_and_plain_names_are_left_alone():
    assert csv_bytes([["007 Ann.ipynb", -0.5, None]]) == b"007 Ann.ipynb,-0.5,\n"


# Windows with Python 3.11, where only the folder for temporary files can be written to.
DENIED = """
import os, pathlib, sys, tempfile, types
tempfile.TMP_MAX = 2**31 - 1
tempfile._os = types.SimpleNamespace(**vars(os) | {"name": "nt", "access": lambda *_: True})
refusals, really_open = [], os.open

def refuse(path, flags, *rest, **options):
    if flags & (os.O_WRONLY | os.O_RDWR) and not str(path).startswith(os.environ["TMPDIR"]):
        refusals.append(path)
        if len(refusals) > 1000:
            os._exit(3)
        raise PermissionError(13, "Permission denied")
    return really_open(path, flags, *rest, **options)

os.open = tempfile._os.open = refuse
import kit.cli.doctor, kit.expr._codegen.intrinsics, kit.expr._codegen.compiler
assert not kit.expr._codegen.intrinsics.CACHE
assert kit.expr._codegen.compiler.function(["stopped = 7"])(0, 0, 0) == 7
try:
    kit.cli.doctor.cache()
except kit.cli.doctor.Fault as fault:
    print(fault)
pathlib.Path("work.ipynb").write_text("")
kit.cli.main(["mark", "."])
"""


def test_folders_that_deny_writing_on_windows_get_a_quick_answer(tmp_path):
    (allowed := tmp_path / "temporary").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", DENIED],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(allowed)},
        capture_output=True,
        text=True,
    )
    assert "Cannot save marks.csv: Permission denied" in done.stderr, done.stderr
    assert "Permission denied. Each session compiles" in done.stdout
