"""An interrupt is raised at a chosen moment of a first call, and the next call must work."""

import importlib
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import interrupts, progress, widgets
from kit.plots import svg

# Runs `call` until it ends. A module in `moments` is interrupted as it loads, and a function
# in it as it is entered, once each. The profiler is on only if there is a function to wait for.
SESSION = """
import signal, sys, types
signal.signal(signal.SIGINT, signal.default_int_handler)
moments, stops = {moments!r}, 0

def reach(moment):
    if moment in moments:
        moments.remove(moment)
        signal.raise_signal(signal.SIGINT)

def watch(frame, event, _):
    if event == "call":
        reach(frame.f_code.co_qualname + "()")

sys.meta_path.insert(0, types.SimpleNamespace(find_spec=lambda name, *_: reach(name)))
import kit
for _ in range(len(moments) + 1):
    try:
        sys.setprofile(watch if any("(" in moment for moment in moments) else None)
        exec({call!r})
        break
    except KeyboardInterrupt:
        stops += 1
assert not moments, f"never reached {{moments}}"
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
print(stops, answer)
"""
FIT = """
from kit import smoothed
data = smoothed.Dataset(["a"], [1, 2, 3, 4], [300] * 4, 1000)
answer = smoothed.fit(data, rng=1).predict([2.5]).mean[0]
"""
ESTIMATE = """
decay = kit.ctmc.parse("X -> ; X; X = 1")
answer = kit.statistical.estimate(decay, "F[0,1] X == 0", runs=200_000, rng=1).probability
"""
QUERY = """
network = kit.catalog.burglary().to_pgmpy()
answer = network.get_state_probability({"Burglary": "true"})
"""


@pytest.fixture(autouse=True, scope="module")
def _interruptible():
    """A test run started in the background ignores interrupts until it is told otherwise."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def interrupt():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("call", "moments", "expected"),
    [
        (FIT, ["numpy.linalg", "torch.nn.functional"], pytest.approx(0.3, abs=0.01)),
        (ESTIMATE, ["numba.core.typing", "numba.np.linalg"], pytest.approx(0.63212, abs=0.004)),
        (
            ESTIMATE,  # LLVM calls the first, and numba's C code the second
            ["CPUCodeLibrary._object_getbuffer_hook()", "_DispatcherBase.typeof_pyval()"],
            pytest.approx(0.63212, abs=0.004),
        ),
        (QUERY, ["torch.nn.functional"], pytest.approx(0.001)),
    ],
    ids=["fit", "estimate", "compiling", "pgmpy"],
)
def test_a_first_call_is_stopped_and_the_next_one_is_right(call, moments, expected):
    session = SESSION.format(call=call, moments=moments)
    done = subprocess.run([sys.executable, "-c", session], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    stops, answer = done.stdout.split()[-2:]
    assert int(stops) == len(moments)
    assert float(answer) == expected


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Writes a module, in a package that imports it."""
    (package := tmp_path / "fragile").mkdir()
    (package / "__init__.py").write_text("import signal\nfrom fragile import part\nwhole = True")
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda code: (package / "part.py").write_text(f"import signal, warnings\n{code}")
    for name in "fragile", "fragile.part":
        sys.modules.pop(name, None)


def as_the_kit(code):
    exec(code, {"__name__": "kit.somewhere", "importlib": importlib})


@pytest.mark.parametrize("code", ["import fragile", "importlib.import_module('fragile.part')"])
def test_the_kits_imports_end_first_however_often_they_are_interrupted(library, code):
    library("signal.raise_signal(signal.SIGINT)\n" * 3)
    with pytest.raises(KeyboardInterrupt):
        as_the_kit(code)
    assert sys.modules["fragile"].whole


def test_an_import_that_fails_does_not_lose_the_interrupt(library):
    library("signal.raise_signal(signal.SIGINT)\nraise ImportError")
    with pytest.raises(KeyboardInterrupt):
        as_the_kit("try: import fragile\nexcept ImportError: pass")


def test_a_users_own_import_is_stopped_at_once(library):
    library("signal.raise_signal(signal.SIGINT)")
    with pytest.raises(KeyboardInterrupt):
        import fragile  # noqa: F401
    assert "fragile" not in sys.modules


def test_a_modules_warning_still_points_to_its_importer(library):
    library("warnings.warn('old', stacklevel=3)")
    with pytest.warns(UserWarning, match="old") as caught:
        import fragile  # noqa: F401
    assert caught[0].filename == __file__


def test_another_thread_can_import(library):
    library("")
    with ThreadPoolExecutor() as pool:
        pool.submit(as_the_kit, "import fragile").result()
    assert sys.modules["fragile"].whole


@given(st.lists(st.booleans(), min_size=1, max_size=5))
def test_a_users_handler_hears_once_after_the_outermost_block_and_is_put_back(interrupted):
    heard = []

    def handler(*_):
        heard.append("interrupt")

    def nest(levels):
        with interrupts.deferred():
            if levels[0]:
                interrupt()
            if levels[1:]:
                nest(levels[1:])
            heard.append("end")

    signal.signal(signal.SIGINT, handler)
    nest(interrupted)
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is handler
    assert heard == ["end"] * len(interrupted) + ["interrupt"] * any(interrupted)


def test_ignored_interrupts_stay_ignored():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with interrupts.deferred():
        interrupt()
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is signal.SIG_IGN


def test_a_handler_that_is_set_meanwhile_stays_and_can_pass_the_interrupt_on():
    def handler(*given):
        earlier(*given)

    with interrupts.deferred():
        earlier = signal.signal(signal.SIGINT, handler)
    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is handler


def test_an_interrupted_progress_bar_does_not_block_another_threads():
    with progress.bar(total=2, unit="runs") as bar:
        bar.display = lambda **_: interrupt()
        with pytest.raises(KeyboardInterrupt):
            bar.refresh()
        del bar.display
    other = threading.Thread(target=lambda: progress.bar(unit="runs").close(), daemon=True)
    other.start()
    other.join(60)
    assert not other.is_alive()


def test_an_interrupted_widget_says_so_and_goes_on():
    def draw(x):
        if x == 1:
            interrupt()
        return svg.picture([], 10, 10, "Nothing"), f"at {x}"

    panel = widgets.Sliders(draw, x=(0, 3, 0))
    with pytest.raises(KeyboardInterrupt):
        panel.sliders["x"].value = 1
    assert "Interrupted" in panel.text
    assert {"kit-mistaken", "kit-busy"} & set(panel._dom_classes) == {"kit-mistaken"}
    panel.sliders["x"].value = 2
    assert panel.text == "at 2"
