import csv
import io
import random
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kit
from kit.errors import ArgumentError, DataError, LimitError
from kit.formats import reading

CLEAN = "trace,step,state\n1,0,NA\n1,1,007\n2,0,NA\n2,1,été\n"
TRACES = [("NA", "007"), ("NA", "été")]


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (path := tmp_path / "my drives.csv").write_bytes(text.encode(encoding))
        return kit.load_traces(path, **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("trace,step,state", "Trace,STEP,State"),
        CLEAN.replace(",", ";").replace(";1;", ";1,0;"),
        CLEAN.replace("2,0", "trace,step,state\n2,0"),
        CLEAN.rstrip(),
        CLEAN.replace("2,1,", "2.0,1,"),
        CLEAN.replace(",1,", ",10,"),
        CLEAN.replace("é", "e\u0301"),
        '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
        'Drives; a "state, trace" table\n\n' + CLEAN,
        'state,note,trace\nNA,,1\nNA,"wet, dark",2\n"007",,1\nété,,2\n',
        "trace,step,state\n1,10,007\n2,1,NA\n1,9,NA\n2,2,été\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text):
    assert load(text, states=["NA"]) == TRACES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("run,node\n1,a\n", "includes 'trace', 'state'"),
        ("trace,state\n", "no rows"),
        ("trace,state,State\n1,a,b\n", "two columns are called state"),
        (CLEAN + "2,1,x\n", "lines 5 and 6: trace 2 has step 1 twice"),
        (CLEAN + "2,2\n", "line 6: the state is missing"),
        (CLEAN + ",2,x\n", "line 6: the trace is missing"),
        (CLEAN + "2,two,x\n", "line 6: write the step 'two'"),
        (CLEAN + "2,1.000,x\n", "plain whole number"),
        (CLEAN + "2,2,wet, dark\n", "line 6: the row has more cells"),
        (CLEAN + "02,2,x\n", "line 6: the trace is '02', and above it is '2'"),
        (CLEAN + "２,2,x\n", "line 6: the trace is '２', and above it is '2'"),
        (CLEAN + '2,2,"x"y\n', "line 6: .* quotation mark"),
        ("trace,state\ncar,a\nCar,b\n", "line 3: the trace is 'Car', and above it is 'car'"),
        ("trace,state\n1,a\n1,b\nRecorded in May, by Ada\n", "line 4: .* plain numbers"),
        (CLEAN + "NaN,2,x\n", "line 6: the trace is 'NaN'"),
        (CLEAN + "2,2,#N/A\n", "line 6: the state is #N/A, a spreadsheet's failed formula"),
        ("trace,state\n1,a\n2,a\nTotal,2\n", "line 4: the last row, 'Total'"),
        ("trace,state\n1,a\nstate,trace\nb,2\n", "line 3: the header comes again"),
        ("trace,state\n1,a\n2,a\ntrace,state\n1,b\n", "line 5: trace 1 comes back.*line 4"),
        ("trace,state,note\n1,wet, dark,\n", "line 2: the row has more cells"),
        (CLEAN + '2,2,"x\n2,3,y\n', "quotation mark"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(load, text, message):
    with pytest.raises(DataError, match=message):
        load(text, states=["NA"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(load, encoding):
    with pytest.raises(DataError, match="not UTF-8"):
        load(CLEAN, encoding)


def test_a_missing_file(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*nowhere\.csv"):
        kit.load_traces(tmp_path / "nowhere.csv")


def test_a_file_past_the_limit(load, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TABLE", 10)
    with pytest.raises(LimitError):
        load(CLEAN)


def test_many_traces_in_any_order_come_back(load):
    rng = random.Random(1)
    states = [f"{rng.choice(['s', 'a long name, é '])}{i}".replace(",", "") for i in range(300)]
    traces = [tuple(rng.choices(states, k=rng.choice([1, 3, 150]))) for _ in range(200)]
    rows = [(k, i, state) for i, trace in enumerate(traces) for k, state in enumerate(trace)]
    for order in rows, sorted(rows):
        text = "".join(f"{k},{i},{state}\n" for k, i, state in order)
        assert load("step,trace,state\n" + text) == load("note,trace,state\n" + text) == traces


def test_steps_may_be_timestamps_too_long_for_a_float(load):
    rows = [f"1,{1_700_000_000_000_000_000 + k},s{k}" for k in (2, 0, 1)]
    assert load("\n".join(["trace,step,state", *rows])) == [("s0", "s1", "s2")]


NEWEST_FIRST = """trace,timestamp,state
1,2024-05-02 09:00:07,crash
1,2024-05-02 09:00:03,brake
1,2024-05-01 23:59:00,drive
"""


def test_a_log_with_the_newest_row_first_is_not_read_backwards(load):
    with pytest.raises(DataError, match=r'lines 2 and 3: .*order="timestamp".*order=False'):
        load(NEWEST_FIRST)
    assert load(NEWEST_FIRST, order="timestamp") == [("drive", "brake", "crash")]
    assert load(NEWEST_FIRST, order=False) == [("crash", "brake", "drive")]


@pytest.mark.parametrize(
    ("title", "times"),
    [
        ("t", ["9", "10", "250"]),
        ("Time (s)", ["0,5", "1,25", "10"]),
        ("eventTime", ["1700000000000000001", "1700000000000000002", "1700000000000000007"]),
        ("Zeit", ["0.5", "2", "10"]),
        ("when", ["30/01/2024", "31/01/2024", "01/02/2024"]),
        ("when", ["12/31/2023 11:00:00 PM", "01/01/2024 01:00:00 AM", "01/01/2024 01:00:00 PM"]),
        ("created", ["31 Jan 2024", "1 Feb 2024", "1 Apr 2024"]),
        ("at", ["2024-03-31T02:30+02:00", "2024-03-31T01:45+01:00", "2024-03-31T01:00Z"]),
        (
            "logged",
            ["Sun Jan  7 10:00:00 2024", "Mon Jan  8 09:00:00 2024", "Fri Feb  2 08:00:00 2024"],
        ),
        ("sent", ["Sun, 07 Jan 2024 10:00", "Mon, 08 Jan 2024 09:00", "Fri, 02 Feb 2024 08:00"]),
        ("clock", ["9:59", "10:00:30", "13:00"]),
    ],
)
def test_any_column_of_times_is_heeded(load, title, times):
    def log(*rows):
        return f"trace;{title};state\n" + "".join(f"7;{times[k]};{'abc'[k]}\n" for k in rows)

    assert load(log(0, 1, 2)) == load(log(2, 0, 1), order=title) == [("a", "b", "c")]
    with pytest.raises(DataError, match=r"seems to go back.*order="):
        load(log(2, 1, 0))


def test_rows_that_are_numbered_under_any_title_may_not_be_shuffled(load):
    with pytest.raises(DataError, match='order="Schritt"'):
        load("trace,Schritt,state\n1,2,b\n1,3,c\n1,1,a\n")


def log_with(titles, rows):
    visits = "".join(f"1,{state},{row}\n" for state, row in zip("abc", rows, strict=True))
    return f"trace,state,{titles}\n{visits}"


@pytest.mark.parametrize("title", ["elapsed_time", "Frame", "seconds"])
def test_a_time_that_falls_with_no_clock_beside_it_is_asked_about(load, title):
    text = log_with(title, [30, 50, 5])
    with pytest.raises(DataError, match=r"lines 3 and 4: .* is 50 and then 5.*order=False"):
        load(text)
    assert load(text, order=False) == [("a", "b", "c")]
    assert load(text, order=title) == [("c", "a", "b")]


@pytest.mark.parametrize(
    ("titles", "rows"),
    [
        ("order_id", ["A-17"] * 3),
        ("speed", [30, 50, 0]),
        ("response_time", [30, 50, 5]),
        ("Duration (seconds)", [30, 50, 5]),
        ("driver,age", ["Ada,36"] * 3),
        ("note,raining", ["2nd try,TRUE", ",FALSE", "wet,TRUE"]),
        ("Unnamed: 0", [2, 0, 1]),
        ("step,speed", ["0,30", "1,50", "2,0"]),
        ("time,battery", ["0,100", "5,90", "7,85"]),
        ("t,response_time", ["0,30", "0.5,50", "2,5"]),
        ("Time (s),speed", ["0,30", "5,", "7,0"]),
        ("seen,speed", ["2024-01-30,30", "2024-01-31,50", "2024-02-01,0"]),
        ("time_in_state,Timestamp", ["5,09:00", "9,09:05", "2,09:14"]),
    ],
)
def test_an_ordinary_log_needs_no_argument(load, titles, rows):
    assert load(log_with(titles, rows)) == [("a", "b", "c")]


def test_times_that_cannot_be_read_are_asked_about(load):
    with pytest.raises(DataError, match=r"line 2: the when '9h30' cannot.*order=False"):
        load(log_with("when", ["9h30", "9h20", "9h10"]))


def test_a_no_break_space_is_a_space(load):
    assert load("trace,state\n1,slow\xa0down\n2,slow down\n") == [("slow down",)] * 2


def test_a_rising_measurement_does_not_excuse_a_time_that_falls(load):
    for titles in "Zeit,battery", "time,battery", "Zeit,T":
        with pytest.raises(DataError, match="seems to go back"):
            load(log_with(titles, ["7,85", "5,90", "0,100"]))


def test_names_stay_text_in_a_file_that_pandas_reads_in_parts(load):
    rows = "".join(f"{k // 2},{'007' if k % 2 else '1.50'}\n" for k in range(600_000))
    assert set(load(f"trace,state\n{rows}")) == {("1.50", "007")}


def test_a_rising_time_of_day_does_not_excuse_dates_that_fall(load):
    with pytest.raises(DataError, match='order="date"'):
        load("trace,date,time,state\n1,2024-01-02,09:00,b\n1,2024-01-01,10:00,a\n")


@pytest.mark.parametrize("title", ["Step No", "step_index", "timestep"])
def test_steps_under_another_title_may_have_no_gap(load, title):
    text = f"trace,{title},state\n1,0,a\n1,1,b\n1,5,c\n"
    with pytest.raises(DataError, match=f'from step 1 to step 5.*order="{title}"'):
        load(text)
    assert load(text, order=title) == load(text.replace("5", "2")) == [("a", "b", "c")]


def test_newest_first_with_two_rows_in_one_second(load):
    with pytest.raises(DataError, match="seems to go back"):
        load("trace,created_at,state\n1,1700000300,c\n1,1700000100,b\n1,1700000100,a\n")


def test_a_name_that_is_used_twice_does_not_join_two_traces(load):
    text = "trace,state\n1,go\n1,crash\n2,go\n2,stop\n1,go\n1,stop\n"
    with pytest.raises(DataError, match=r"line 6: trace 1 comes back.*order=False"):
        load(text)
    assert load(text, order=False) == [("go", "crash", "go", "stop"), ("go", "stop")]
    assert load("trace,state\n1,go\n2,go\n1,stop\n2,crash\n") == [("go", "stop"), ("go", "crash")]


@pytest.mark.parametrize("title", ["count", "Freq", "weight"])
def test_a_count_of_each_trace_is_not_passed_over(load, title):
    text = f"trace;state;{title}\nx;go;95\ny;go;5\ny;crash;5\nx;stop;95\n"
    stop, crash = ("go", "stop"), ("go", "crash")
    with pytest.raises(DataError, match=rf'count="{title}".*count=False'):
        load(text)
    assert load(text, count=title) == [stop] * 95 + [crash] * 5
    assert load(text, count=False) == [stop, crash]


def test_what_cannot_be_a_count_of_traces(load):
    queue = "trace,state,count\n1,idle,0\n1,busy,3\n"
    assert load(queue) == [("idle", "busy")]
    with pytest.raises(DataError, match="line 3: count changes within trace 1"):
        load(queue, count="count")
    assert load("trace,state,weight\n1,go,900\n2,go,1200\n") == [("go",)] * 2
    with pytest.raises(LimitError, match="smaller counts"):
        load("trace,state,count\n1,go,1000000000000\n", count="count")


def test_the_columns_can_be_named(load):
    text = "Vehicle,Timestamp,Mode\nvan,5,b\ncar,1,x\nvan,0,a\n"
    assert load(text, trace="vehicle", state="mode", order="timestamp") == [("a", "b"), ("x",)]
    with pytest.raises(DataError, match='trace="vehicle", state="mode"'):
        load(text)


def test_rows_at_one_time_keep_their_order_in_a_file_that_is_in_order(load):
    text = "trace,time,state\n1,0,a\n1,0,b\n1,1,c\n"
    assert load(text) == load(text, order="time") == [("a", "b", "c")]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2", "1", "1"], "lines 3 and 4: trace 1 has the time 1 twice"),
        (["01/02/2024", "02/01/2024"], "either of which could be the earlier"),
        (["1.500", "2"], "either of which could be the earlier"),
        (["23:58", "23:59", "00:01"], "may pass midnight"),
        (["1", "2", "soon", "4"], "line 4: the time 'soon' cannot be put in order"),
        (["2024-01-30", "2024-02-30"], "line 3: the time '2024-02-30' cannot"),
    ],
)
def test_times_that_give_no_sure_order(load, times, message):
    text = "trace,time,state\n" + "".join(f"1,{time},a\n" for time in times)
    with pytest.raises(DataError, match=message):
        load(text, order="time")
    with pytest.raises(DataError, match="order="):
        load(text)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,0,a 1,1,b 1,5,c", "lines 3 and 4: trace 1 jumps from step 1 to step 5"),
        ("1,0,a 1,2,b", "lines 2 and 3: trace 1 jumps from step 0 to step 2"),
        ("x,1,a x,2,b y,30,c y,10,a y,20,b", "lines 5 and 6: trace y jumps from step 10"),
    ],
)
def test_no_transition_is_invented_across_missing_steps(load, rows, message):
    text = "\n".join(["trace,step,state", *rows.split()])
    with pytest.raises(DataError, match=f'{message}.*order="step"'):
        load(text)
    assert load(text, order="step")[0][:2] == ("a", "b")


@pytest.mark.parametrize(
    "pair", [("crash", "Crash"), ("slow down", "SLOW  DOWN"), ("7", "007"), ("ok", "ｏｋ.")]
)
def test_a_state_in_two_spellings_is_asked_about(load, pair):
    text = "trace,state\n1,go\n1,{}\n2,go\n2,{}\n".format(*pair)
    with pytest.raises(DataError, match=rf"line 5: '{pair[0]}' and '{pair[1]}'.*states="):
        load(text)
    assert load(text, states=pair) == [("go", pair[0]), ("go", pair[1])]
    assert load(text, states=pair[:1]) == [("go", pair[0])] * 2


def test_a_sign_for_no_value_is_not_a_state(load):
    with pytest.raises(DataError, match=r"line 2: the state is 'NA'.*states=\['NA'\]"):
        load(CLEAN)


@pytest.mark.parametrize("options", [{"order": True}, {"state": "trace"}, {"trace": None}])
def test_the_titles_must_be_titles(load, options):
    with pytest.raises(ArgumentError, match="each name a different column"):
        load(CLEAN, **options)


@settings(max_examples=60)
@given(
    st.integers(0, 10**6), st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d %b %Y %H:%M", "%Y%m%d%H%M"])
)
def test_a_shuffled_log_is_refused_or_read_in_order_of_time(tmp_path_factory, seed, style):
    rng, start = random.Random(seed), datetime(2023, 12, 25)
    traces = {name: tuple(rng.choices("abc", k=rng.randint(1, 3))) for name in "xy"}
    rows = [
        f"{name},{start + timedelta(minutes=minutes):{style}},{state}"
        for name, trace in traces.items()
        for minutes, state in zip(sorted(rng.sample(range(10**5), len(trace))), trace, strict=True)
    ]
    rng.shuffle(rows)
    expected = [traces[name] for name in dict.fromkeys(row[0] for row in rows)]
    (path := tmp_path_factory.getbasetemp() / "log.csv").write_text(
        "\n".join(["trace,date,state", *rows])
    )
    assert kit.load_traces(path, order="date") == expected
    try:
        found = kit.load_traces(path)
    except DataError:
        found = None
    assert found in (None, expected)


CELLS = ["a", "b", " a ", "été", "a,b", "two\nlines", 'say "no"', "#1", "state"]


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.sampled_from([",", ";", "\t"]))
def test_cells_and_lines_are_those_that_were_written(tmp_path_factory, seed, separator):
    rng, text, expected = random.Random(seed), io.StringIO(), []
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(["state", "note", "trace"])
    cells, mess = CELLS[: rng.choice([4, 9])], rng.choice([0, 0.3])
    for _ in range(6):
        if rng.random() < mess:
            text.write(rng.choice(["\n", " \n", separator * 2 + "\n", '# a "remark\n']))
        state, note, trace = rng.choices(cells, k=3)
        expected.append((text.getvalue().count("\n") + 1, trace.strip(), state.strip()))
        writer.writerow([state, note, trace])
    (path := tmp_path_factory.getbasetemp() / "table.csv").write_bytes(text.getvalue().encode())
    assert list(kit.load_cases(path, ["trace", "state"]).itertuples(name=None)) == expected
