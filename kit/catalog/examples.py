"""The networks, chains and population models that the lessons use."""

from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from kit import arguments
from kit.bayesnet import BeliefNetwork, Variable
from kit.errors import ArgumentError
from kit.formats import load, load_traces
from kit.shipped import DATA, pgmpy_example

if TYPE_CHECKING:
    from kit.ctmc import ReactionNetwork
    from kit.dtmc import MarkovChain

T, F = True, False


def burglary() -> BeliefNetwork:
    """An alarm that burglars and earthquakes set off, and two neighbours who may call about it.

    Returns:
        Pearl's belief network of Burglary, Earthquake, Alarm, JohnCalls and MaryCalls.

    >>> round(burglary().marginals(given={"JohnCalls": True})["Burglary"]["true"], 6)
    0.016284
    """
    return BeliefNetwork(
        Variable("Burglary", 0.001),
        Variable("Earthquake", 0.002),
        Variable(
            "Alarm",
            {(T, T): 0.95, (T, F): 0.94, (F, T): 0.29, (F, F): 0.001},
            parents=["Burglary", "Earthquake"],
        ),
        Variable("JohnCalls", {T: 0.90, F: 0.05}, parents=["Alarm"]),
        Variable("MaryCalls", {T: 0.70, F: 0.01}, parents=["Alarm"]),
    )


def fire() -> BeliefNetwork:
    """People are said to be leaving a building: is it a fire, or a tampered alarm?

    Returns:
        Poole and Mackworth's belief network of Tampering, Fire, Alarm, Smoke, Leaving and Report.

    >>> round(fire().marginals(given={"Report": True})["Fire"]["true"], 4)
    0.2305
    """
    return BeliefNetwork(
        Variable("Tampering", 0.02),
        Variable("Fire", 0.01),
        Variable(
            "Alarm",
            {(T, T): 0.5, (T, F): 0.99, (F, T): 0.85, (F, F): 0.0001},
            parents=["Fire", "Tampering"],
        ),
        Variable("Smoke", {T: 0.9, F: 0.01}, parents=["Fire"]),
        Variable("Leaving", {T: 0.88, F: 0.001}, parents=["Alarm"]),
        Variable("Report", {T: 0.75, F: 0.01}, parents=["Leaving"]),
    )


def wheezing() -> BeliefNetwork:
    """A patient wheezes and coughs: is influenza behind it, or smoking?

    Returns:
        A belief network of Influenza, Smokes, Bronchitis and four symptoms: SoreThroat, Fever,
        Coughing and Wheezing.

    >>> round(wheezing().marginals(given={"Wheezing": True})["Smokes"]["true"], 4)
    0.7929
    """
    return BeliefNetwork(
        Variable("Influenza", 0.05),
        Variable("Smokes", 0.2),
        Variable("SoreThroat", {T: 0.3, F: 0.001}, parents=["Influenza"]),
        Variable("Fever", {T: 0.9, F: 0.05}, parents=["Influenza"]),
        Variable(
            "Bronchitis",
            {(T, T): 0.99, (T, F): 0.9, (F, T): 0.7, (F, F): 0.0001},
            parents=["Influenza", "Smokes"],
        ),
        Variable("Coughing", {T: 0.8, F: 0.07}, parents=["Bronchitis"]),
        Variable("Wheezing", {T: 0.6, F: 0.001}, parents=["Bronchitis"]),
    )


def electrical_circuit() -> BeliefNetwork:
    """A house's wiring: two breakers, three switches, two outlets and two lights.

    The wiring is Poole and Mackworth's. The probabilities are our own.

    Returns:
        A belief network of 21 variables. The breakers are cb1 and cb2, the switches s1 to s3, the
        outlets p1 and p2, and the lights l1 and l2. The names of wires start with w.

    >>> electrical_circuit().marginals(given={"cb1": "tripped"})["l1"]
    {'lit': 0, 'dark': 1}
    """
    parts: dict[str, Variable] = {}

    def root(name: str, **table: float) -> None:
        parts[name] = Variable(name, table)

    def deterministic(
        name: str, parents: str, rule: Callable[..., bool], on: str = "live", off: str = "dead"
    ) -> None:
        rows = product(*(parts[parent].states for parent in parents.split()))
        table = {row: {on: int(rule(*row)), off: int(not rule(*row))} for row in rows}
        parts[name] = Variable(name, table, parents=parents.split())

    def needs(*wanted: str) -> Callable[..., bool]:
        return lambda *states: states == wanted

    def two_way(upper: str, lower: str, position: str, status: str) -> bool:
        return status == "ok" and (upper if position == "up" else lower) == "live"

    root("outside_power", live=0.99, dead=0.01)
    for breaker in "cb1", "cb2":
        root(breaker, ok=0.98, tripped=0.02)
    for switch in "s1", "s2", "s3":
        root(f"{switch}_position", up=0.5, down=0.5)
        root(f"{switch}_status", ok=0.99, broken=0.01)
    for light in "l1", "l2":
        root(f"{light}_status", ok=0.95, broken=0.05)
    deterministic("w3", "outside_power cb1", needs("live", "ok"))
    deterministic("w6", "outside_power cb2", needs("live", "ok"))
    deterministic("p1", "w3", needs("live"))
    deterministic("p2", "w6", needs("live"))
    deterministic("w1", "w3 s1_position s1_status", needs("live", "up", "ok"))
    deterministic("w2", "w3 s1_position s1_status", needs("live", "down", "ok"))
    deterministic("w0", "w1 w2 s2_position s2_status", two_way)
    deterministic("w4", "w3 s3_position s3_status", needs("live", "up", "ok"))
    deterministic("l1", "w0 l1_status", needs("live", "ok"), "lit", "dark")
    deterministic("l2", "w4 l2_status", needs("live", "ok"), "lit", "dark")
    return BeliefNetwork(*parts.values())


def liver() -> BeliefNetwork:
    """HEPAR II, Agnieszka Oniśko's model of liver disorders.

    Returns:
        A belief network of 70 variables, read from the copy that comes with pgmpy.

    >>> liver().variables["Cirrhosis"].states
    ('decompensate', 'compensate', 'absent')
    """
    return cast(BeliefNetwork, load(pgmpy_example("hepar2")))


def car_controller(p: float = 0.0, q: float = 0.0) -> "MarkovChain":
    """A self-driving car behind a slow one: it changes lane, or else slows down.

    The chain is our reconstruction from the numbers that Ghosh, Lincoln, Tiwari and Zhu publish.

    Args:
        p: How much less likely the car is to try each of the two lane changes.
        q: How much more likely it is to give up a lane change that it has begun.

    Returns:
        A Markov chain with states S0 to S6, in which `p` and `q` stay adjustable. Its labels are
        keepSpeed, keepLane, changingLane, reducedSpeed and changedLane.

    >>> round(car_controller().check('P=? [F "reducedSpeed"]').value, 4)
    0.1817
    """
    from kit.dtmc import MarkovChain

    return MarkovChain(
        {
            "S0": {"S1": "0.49 - p", "S3": "0.02 + 2 * p", "S2": "0.49 - p"},  # deciding
            "S1": {"S5": "0.95 - q", "S3": "0.05 + q"},  # moving left
            "S2": {"S3": "0.28 + q", "S6": "0.72 - q"},  # moving right
            "S3": {"S4": 1},  # same lane, same speed
            "S4": {"S4": 1},  # same lane, reduced speed
            "S5": {"S5": 1},  # in the left lane
            "S6": {"S6": 1},  # in the right lane
        },
        initial="S0",
        labels={
            "keepSpeed": ["S0", "S1", "S2", "S3"],
            "keepLane": ["S0", "S3", "S4"],
            "changingLane": ["S1", "S2"],
            "reducedSpeed": ["S4"],
            "changedLane": ["S5", "S6"],
        },
        parameters={"p": p, "q": q},
    )


def car_traces() -> list[tuple[str, ...]]:
    """10,000 made-up drives, in just the proportions that give back `car_controller()`.

    Returns:
        The drives, each as a tuple of the names of its states.

    >>> car_traces().count(("S0", "S3", "S4"))
    200
    """
    return load_traces(DATA / "car_traces.csv")


def sir() -> "ReactionNetwork":
    """An epidemic among 100 people, who are susceptible (S), infected (I) or recovered (R).

    Returns:
        A reaction network with the infection rate `beta` and the recovery rate `gamma`.

    >>> dict(sir().initial)
    {'S': 95, 'I': 5, 'R': 0}
    """
    return cast("ReactionNetwork", load(DATA / "sir.ant"))


def gene_expression() -> "ReactionNetwork":
    """A bacterium transcribes and translates a gene, to make the protein `LacZ`.

    Returns:
        A reaction network of eleven reactions, with the rate constants `k1` to `k11`.

    >>> len(gene_expression().reactions)
    11
    """
    return cast("ReactionNetwork", load(DATA / "gene_expression.ant"))


def phosphorelay() -> "ReactionNetwork":
    """Three proteins that pass a signal along, by handing on a phosphate group.

    Returns:
        A reaction network with six rate constants, and `N`, by which four rates are divided.

    >>> sorted(phosphorelay().parameters)
    ['N', 'k1', 'k2', 'k3', 'k4', 'kd', 'kp']
    """
    return cast("ReactionNetwork", load(DATA / "phosphorelay.ant"))


def poisson() -> "ReactionNetwork":
    """A Poisson process, whose exact probabilities `poisson_at_most` gives.

    Returns:
        A reaction network in which the count `N` goes up by one at the rate `lambda`.

    >>> dict(poisson().parameters)
    {'lambda': 1.0}
    """
    return cast("ReactionNetwork", load(DATA / "poisson.ant"))


def poisson_at_most(count: int, *, time: float, rate: ArrayLike = 1.0) -> Any:
    """The chance that `G[0,time] (N <= count)` holds in `poisson()`.

        Σₙ exp(-m) mⁿ / n!   for n from 0 to count, where m = rate · time

    Args:
        count: The most arrivals allowed.
        time: The length of time in which they are counted.
        rate: The mean number of arrivals in one unit of time, or an array of such rates.

    Returns:
        The probability, or an array with one for each rate.

    >>> print(poisson_at_most(3, time=1, rate=[1, 5]).round(4))
    [0.981 0.265]
    """
    from scipy.special import pdtr

    rates, time = arguments.numbers(rate, "rate"), arguments.number(time, "time")
    if time < 0 or (rates < 0).any():
        raise ArgumentError("Neither the time nor a rate can be negative. Give 0 or more.")
    return pdtr(arguments.count(count, "count", least=0), rates * time)
