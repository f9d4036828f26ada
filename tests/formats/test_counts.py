import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit.smoothed import Dataset


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (path := tmp_path / "counts.csv").write_bytes(text.encode())
        return kit.load(path, **options)

    return load


def rows(data):
    return np.column_stack([data.points, data.successes, data.runs]).tolist()


NAMES = st.text("aAé=+-@'\",;| 1", min_size=1, max_size=5).filter(lambda name: name == name.strip())
RESERVED = [
    "k_id",
    "runs",
    "Successes",
    "id",
    "seed",
    "#",
    "# k",
    "Unnamed: 0",
    "seconds",
    "failures",
]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([1.125, -12.375])


@given(st.lists(NAMES | st.sampled_from(RESERVED), min_size=1, unique=True), st.data())
def test_a_table_gives_back_every_name_and_digit(tmp_path_factory, names, draws):
    row = st.lists(NUMBERS, min_size=len(names), max_size=len(names))
    data = Dataset(names, [draws.draw(row), draws.draw(row)], [0, 1000], [1, 10**15])
    data.save(path := tmp_path_factory.mktemp("table") / "data.csv")
    back = kit.load(path)
    assert (back.names, rows(back)) == (data.names, rows(data))
    header = next(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert not any(cell.startswith(tuple("=+-@")) for cell in header)


def test_what_is_written_is_a_plain_table(tmp_path):
    Dataset(["k", "=A1"], [[0.5, 2]], [3], 10).save(path := tmp_path / "data.csv")
    assert path.read_bytes() == b'k,"\'=A1",successes,runs\n0.5,2.0,3,10\n'
    with pytest.raises(kit.KitError, match=r"Rename it, or .*\.npz"):
        Dataset(["two\nlines"], [1], [0], 1).save(path)


@pytest.mark.parametrize(
    "text",
    [
        "k,successes,runs\n-0.5,3,10\n1.125,700,2000",
        "\ufeffMy sweep, 3 May\r\n\r\nk;SUCCESSES;Runs\r\n-0,5;3;10\r\n;;\r\n1,125;700;2.000\r\n",
        "sep=;\nruns;k;successes;\n10,0;−5,0E-01;3,00;\n2\u202f000;1,125;700;\n",
        'k,successes,runs\n"-0,5",3,10\n"1,125",700,2000\n',
        'k,successes,runs\n-.5,3.000,1e1\n1.125,700,"2,000"\n',
        "k\tsuccesses\truns\n-0.5\t3\t10\nk\tsuccesses\truns\n1.125\t700\t2'000\n",
        ",Unnamed: 0,k,successes,runs\n0,0,-0.5,3,10\n1,1,1.125,700,2000\n",
        "note, k ,successes,runs,spare\n,-0.5,3,10\nrun again,1.125,700,2000,\n",
    ],
)
def test_tables_as_people_save_them(load, text):
    data = load(text)
    assert (data.names, rows(data)) == (("k",), [[-0.5, 3, 10], [1.125, 700, 2000]])


K = np.linspace(0.1, 2, 12).round(4)
SUCCESSES = np.arange(12) * 5 + 3
SHARE = SUCCESSES / 70


def beside(title, values):
    cells = zip(values, K, SUCCESSES, strict=True)
    return f"{title},k,successes,runs\n" + "".join(f"{x},{k},{s},70\n" for x, k, s in cells)


@pytest.mark.parametrize(
    ("title", "values"),
    [
        *((title, range(12)) for title in ["", "index", "Unnamed: 0", "...1", "#", "Row No."]),
        ("ID", [f"{i}f3a" for i in range(12)]),
        ("replicate", [1, 2, 3] * 4),
        ("seed", np.random.default_rng(1).integers(2**62, size=12)),
        ("rng_seed", [42] * 12),
        ("frequency", SHARE),
        ("Probability", SHARE.round(2)),
        ("percent", (100 * SHARE).round()),
        ("failures", 70 - SUCCESSES),
        ("stderr", np.sqrt(SHARE * (1 - SHARE) / 70).round(4)),
    ],
)
def test_bookkeeping_is_not_a_parameter(load, title, values):
    data = load(beside(title, values))
    assert (data.names, data.points[:, 0].tolist()) == (("k",), K.tolist())


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("frequency", K * 50),
        ("index", K + 1),
        ("k_id", K),
        ("sd", K),
        ("N", [1, 2, 3] * 4),
        ("index_cases", [1, 2, 3] * 4),
        ("wait_seconds", K * 3),
    ],
)
def test_a_parameter_may_be_named_like_bookkeeping(load, title, values):
    assert load(beside(title, values)).names == (title, "k")


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("X", range(1, 13)),
        ("p", SHARE),
        ("seed", [1, 2, 3] * 4),
        ("lower", SHARE - 0.03),
        ("cell_id", range(5, 17)),
        ("initial_seed", range(5, 17)),
        ("Wall time", K * 3),
    ],
)
def test_a_column_that_could_be_either_is_asked_about(load, tmp_path, title, values):
    with pytest.raises(kit.KitError, match=rf"line 1: the column {title} .*parameters=\['k'\]"):
        load(beside(title, values))
    data = load(beside(title, values), parameters=[title, "k"])
    data.save(path := tmp_path / "saved.csv")
    assert (kit.load(path).names, rows(kit.load(path))) == ((title, "k"), rows(data))


def test_a_column_of_truth_values_is_a_parameter(load):
    data = load("k,vaccine,successes,runs\n1,TRUE,2,100\n1,FALSE,98,100\n")
    assert (data.names, rows(data)) == (("k", "vaccine"), [[1, 1, 2, 100], [1, 0, 98, 100]])
    assert load("k,finished,successes,runs\n1,TRUE,2,100\n2,TRUE,98,100\n").names == ("k",)


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("vaccine", "A", "B"),
        ("masks", "yes", ""),
        ("vaccine_id", 1, 2),
        ("trial", "placebo", "drug"),
        ("run", "before", "after"),
        ("", "north", "south"),
    ],
)
@pytest.mark.parametrize("ks", [[1, 1, 2, 2], [1, 2, 3, 4]])
def test_a_column_that_puts_the_rows_in_groups_is_not_dropped(load, title, first, second, ks):
    groups = zip([first, second] * 2, ks, [2, 98] * 2, strict=True)
    text = f"{title},k,successes,runs\n" + "".join(f"{g},{k},{s},100\n" for g, k, s in groups)
    with pytest.raises(kit.KitError, match=rf"line \d: the column {title}.*parameters=\['k'\]"):
        load(text)
    assert load(text, parameters=["k"]).points[:, 0].tolist() == ks


@pytest.mark.parametrize(
    ("title", "labels"),
    [("run", "1212"), ("Replicate", "1212"), ("seed", "5678"), ("note", "abab")],
)
def test_replicates_must_agree(load, title, labels):
    def table(*successes):
        cells = zip(labels, [1, 1, 2, 2], successes, strict=True)
        return f"{title},k,successes,runs\n" + "".join(f"{x},{k},{s},100\n" for x, k, s in cells)

    assert load(table(0, 0, 40, 60)).names == ("k",)
    with pytest.raises(kit.KitError, match=rf"line [45]: .*chance.*{title}.*parameters=\['k'\]"):
        load(table(0, 0, 2, 98))
    assert load(table(0, 0, 2, 98), parameters=["k"]).successes.tolist() == [0, 0, 2, 98]


def test_true_replicates_of_any_size_agree(load):
    rng = np.random.default_rng(1)
    ks, runs = rng.choice([0, 1e-6, 0.01, 0.5, 1], 5000), 10 ** rng.integers(0, 10, 5000)
    cells = zip(ks, rng.binomial(runs, ks), runs, strict=True)
    text = "run,k,successes,runs\n" + "".join(f"1,{k},{s},{n}\n" for k, s, n in cells)
    assert load(text).names == ("k",)


def test_a_column_is_judged_by_all_of_its_rows(load):
    text = "k,vaccine,successes,runs\n" + "1,A,2,100\n" * 1500
    assert load(text).names == ("k",)
    with pytest.raises(kit.KitError, match="line 1502: the column vaccine changes from 'A' to 'B'"):
        load(text + "1,B,98,100\n")


def test_the_decimal_mark_can_be_given(load):
    text = "k;successes;runs\n1;0;2.000\n"
    assert load(text, decimal=",").runs.tolist() == [2000]
    assert load(text, decimal=".").runs.tolist() == [2]


@pytest.mark.parametrize(
    "header", ['"\'index",seconds', 'seconds,"\'seed"', 'k,"\'vaccine_id"', 'note,"\'id"']
)
def test_tables_that_version_0_5_saved_open_whole(load, header):
    data = load(f"{header},successes,runs\n1.0,2.0,3,10\n2.0,1.0,4,10\n")
    assert data.names == tuple(title.strip("\"'") for title in header.split(","))


def test_the_only_parameter_may_count_up(load):
    assert load("id,N,successes,runs\n" + "".join(f"{n},{n},1,9\n" for n in range(20))).names == (
        "N",
    )


def test_parameters_chooses_and_orders_the_columns(load):
    text = "batch,BETA,g,G,successes,runs\n1st,0.1,2,3,4,5\n"
    data = load(text, parameters=["G", "beta"])
    assert (data.names, rows(data)) == (("G", "beta"), [[3, 0.1, 4, 5]])
    with pytest.raises(kit.KitError, match=r"line 2: batch is '1st'.*parameters="):
        load(text)
    with pytest.raises(kit.KitError, match="Did you mean 'BETA'"):
        load(text, parameters=["betta"])
    with pytest.raises(kit.KitError, match="lists columns"):
        load(text, parameters={"g": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k;successes;runs\n1;0;1.000", "line 2: 1.000 could be 1 or 1000"),
        ("k;successes;runs\n0.5;0;1\n0,5;0;1\n1,250;0;1", "line 4: 1,250 could be 1.25 or 1250"),
        ("k,successes,runs\n0,5,3,10", "line 2: the row has more cells"),
        ("k,successes,runs\n1,0.3,10", "line 2: successes is 0.3"),
        ("k,successes,runs\n1,0,0", "line 2: runs is 0"),
        ("k,successes,runs\n1,1,1\n\n2,11,10", "line 4: there are 11 successes in 10"),
        ("k,successes,runs\nnan,1,1\n1,1,1", "line 2: k is 'nan'"),
        ("k,successes,runs\n1,1,1\nTotal,1,1", "line 3: the last row, 'Total'"),
        ("k;successes;runs\n1,2,3;1;1", "line 2: k is '1,2,3'"),
        ("k,successes,runs\n=1+1,1,1", r"line 2: k is '=1\+1'"),
        ("k,successes,runs\n1,1,1\n,1,1", "line 3: the k is missing"),
        (",k,successes,runs\n0.5,1,1,1", "line 1: column 1 has fractions but no title"),
        ("k,k,successes,runs\n1,1,1,1", "two columns are called k"),
        ("successes,runs\n1,1", "no parameter has a column"),
        ("k,successes,runs\n", "no rows"),
        ("k,hits,trials\n1,1,1", "includes 'successes', 'runs'.*load_traces"),
    ],
)
def test_mistakes_are_explained(load, text, message):
    with pytest.raises(kit.KitError, match=message):
        load(text)
