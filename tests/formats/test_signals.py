import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kit
from kit import stl


@pytest.fixture
def load(tmp_path):
    def load(text, *names, **options):
        (path := tmp_path / "tank.csv").write_bytes(text.encode())
        times, signals = kit.load_signal(path, *names, **options)
        return times.tolist(), {name: values.tolist() for name, values in signals.items()}

    return load


def test_a_file_can_be_judged(tmp_path):
    (path := tmp_path / "steps.csv").write_text("time,n\n0,0\n2,4\n5,4\n")
    signal, formula = kit.load_signal(path), "(n < 2) U[0,3] (n >= 2)"
    assert stl.holds(formula, *signal)
    assert stl.robustness(formula, *signal) == 2
    assert stl.explain(formula, signal.times, signal.signals).holds


@pytest.mark.parametrize(
    "text",
    [
        "t,Water_level,on\n0,1.125,0\n0.5,2,1\n",
        "Time (s);Water level [m];on\n0;1,125;FALSE\n0,5;2;TRUE\n",
        "Time,12:30\nPlace,Lab\ntime,Water-level,on\ns,1/m,-\n0,1.125,0\n0.5,2,1\n",
        "# time, in hours\ntime,Water_level,on\n0,1.125,0\n0.5,2,1\n",
        "# time,Water_level,on\n0.0e+00,1.125e+00,0e0\n5.0e-01,2.0e+00,1e0\n",
        "Unnamed: 0,date,time,Water_level,on,note\n0,2020-01-02,0,1.125,0,2nd try\n1,,.5,2,1,\n",
    ],
)
def test_signals_as_loggers_write_them(load, text):
    assert load(text) == ([0, 0.5], {"Water_level": [1.125, 2], "on": [0, 1]})


def test_a_temperature_is_not_a_time(load):
    assert load("T,t\n20,0\n") == load("T,t\n20,0\n", time="t") == ([0], {"T": [20]})


def test_the_columns_can_be_named(load):
    text = "Zeit,T,LEVEL,patchy\n0,20,1,\n1,21,2,3\n"
    assert load(text, ["level"], time="Zeit") == ([0, 1], {"level": [1, 2]})
    with pytest.raises(kit.KitError, match=r"includes 'time'.*time="):
        load(text)
    with pytest.raises(kit.KitError, match=r"line 2: the patchy is missing.*names="):
        load(text, time="Zeit")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x\n0,1\n2,1\n\n1,1\n", "line 5: the time goes back from 2 to 1"),
        ("time,x\n12:00:01,1\n", "line 2: time is '12:00:01'.*seconds or days from the start"),
        ("time,x\n0,1\n1,NaN\n", "line 3: x is 'NaN'"),
        ("time,x\n0,1\n1,1_0\n", "line 3: x is '1_0'"),
        ("time;x\n0;1\n1.000;2\n", "line 3: 1.000 could be 1 or 1000"),
        ("time,x (m),x (cm)\n0,1,100\n", "two columns are called x"),
        ("time,x,valve\n0,1,open\n1,2,shut\n", r"line 3: the column valve .*names=\['x'\]"),
        ("time,x,y\n" + "0,1,\n" * 1000 + "1,1,5\n", "line 2: the y is missing"),
        ("time,x\n0,1\n1,9\n1,2\n", "line 3: the next row has the same time, 1,"),
        ("time,run,x\n0,1,5\n0,2,6\n1,1,5\n1,2,7\n", "line 2: the next row has the same time"),
        ('time,x\n0,"1,250"\n', 'line 2: 1,250 could be 1.25 or 1250.*decimal=","'),
        ("time,x,%\n0,1,0.5\n", "line 1: column 3 has fractions but no title"),
        ("time,note\n0,wet\n", "no column of numbers"),
    ],
    ids=lambda text: text[:40],
)
def test_mistakes_are_explained(load, text, message):
    with pytest.raises(kit.KitError, match=f"tank.csv: .*{message}"):
        load(text)


def test_a_jump_may_be_written_as_two_rows(load):
    assert load("time,x\n0,1\n2,1\n2,4\n") == ([0, 2, 2], {"x": [1, 1, 4]})


def test_the_decimal_mark_can_be_given(load):
    assert load("time;x\n0;1,250\n", decimal=",") == ([0], {"x": [1.25]})
    assert load("time;x\n0;1,250\n", decimal=".") == ([0], {"x": [1250]})
    with pytest.raises(kit.KitError, match="no decimal mark 'comma'"):
        load("time;x\n0;1\n", decimal="comma")


@given(st.integers(0, 10**6), st.sampled_from([",.", ";,", ";.", "\t,", "\t.", ",,"]))
def test_numbers_come_back_in_any_style(tmp_path_factory, seed, style):
    rng, (separator, mark) = np.random.default_rng(seed), style
    values = [0.5, *(round(x, rng.choice([0, 3, 3, 12])) for x in rng.normal(0, 700, 30).tolist())]

    def written(x):
        text = format(x, rng.choice(["", "", "", ",", ".17e"]))
        text = text.translate(str.maketrans(".,", ",.")) if mark == "," else text
        return f'"{text}"' if separator in text else text

    rows = [f"time{separator}x", *(f"{t}{separator}{written(x)}" for t, x in enumerate(values))]
    (path := tmp_path_factory.getbasetemp() / "signal.csv").write_text("\n".join(rows))
    assert kit.load_signal(path).signals["x"].tolist() == values
