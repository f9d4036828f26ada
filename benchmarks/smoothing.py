"""The default learner beside the paper's two, its recipe and stock GPyTorch, on the same counts.

Times are processor time on one thread, once warm. Errors are against the exact SIR function, and
every figure is a mean over the data sets. Stock GPyTorch follows its natural-gradient tutorial, on
all the points at once. Its last steps gain little, so it is timed only until its mean error is
within 5% of where it ends. The paper's 1,000 epochs are worked out from the time of the first few.
"""

import time

import gpytorch
import numpy as np
import torch
from timing import machine

from kit import catalog, progress, smoothed
from kit.smoothed.learners import svi_gp
from kit.smoothed.learners.svi_minibatches import Scaling

# Data sets; and stock GPyTorch's inducing points along each range, and its steps.
RACES = {"a": (10, 30, 200), "c": (3, 12, 400)}
EPOCHS = 3
METHODS = "svgp", "svi-gp", "svi-bnn"


def stock(
    data: smoothed.Dataset, truth: smoothed.Reference, side: int, steps: int
) -> list[tuple[float, float]]:
    """The time so far and the error, after every tenth step."""
    columns = data.points, data.successes, data.runs, truth.points
    x, k, runs, tests = (torch.tensor(column, dtype=torch.float32) for column in columns)
    grid = torch.cartesian_prod(*[torch.linspace(-1, 1, side)] * x.shape[1]).view(-1, x.shape[1])
    model = svi_gp.InducingPointGP(
        Scaling.linear(data),
        grid,
        gpytorch.variational.NaturalVariationalDistribution(len(grid)),
        gpytorch.means.ConstantMean(),
        gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel()),
        jitter=1e-4,
    )
    elbo = gpytorch.mlls.VariationalELBO(svi_gp.BinomialProbit(), model, num_data=len(x))
    natural = gpytorch.optim.NGD(model.variational_parameters(), num_data=len(x), lr=0.1)
    adam = torch.optim.Adam(model.hyperparameters(), lr=0.01)
    spent, curve = 0.0, []
    for _ in range(steps // 10):
        start = time.process_time()
        for _ in range(10):
            model.zero_grad()
            (-elbo(model(x), k, runs=runs)).backward()
            natural.step()
            adam.step()
        spent += time.process_time() - start
        with torch.no_grad():
            g = model(tests)
            guess = torch.special.ndtr(g.mean / (1 + g.variance).sqrt()).numpy()
        curve.append((spent, np.sqrt(np.mean((guess - truth.probability) ** 2))))
    return curve


def ours(data: smoothed.Dataset, truth: smoothed.Reference, method: str) -> list[float]:
    """The time, the error and the coverage."""
    start = time.process_time()
    surface = smoothed.fit(data, method=method, device="cpu", rng=0)
    spent = time.process_time() - start
    marks = smoothed.score(surface, truth)
    return [spent, marks.rmse, marks.coverage]


def paper(data: smoothed.Dataset) -> float:
    ends: list[float] = []
    smoothed.plain_recipe(
        data, epochs=EPOCHS + 1, rng=0, watch=lambda *_: ends.append(time.process_time())
    )
    return 1000 * (ends[-1] - ends[0]) / EPOCHS


def measure(letter: str, data_sets: int, side: int, steps: int) -> None:
    configuration = catalog.configuration(letter)
    truth = configuration.truth()
    sets = [configuration.sample(rng=seed) for seed in range(data_sets)]
    for method in METHODS:  # loads the libraries
        ours(sets[0], truth, method)
    stock(sets[0], truth, side, 10)

    fits, curves = [], []
    for data in sets:  # in turn, so that a drift in the machine's speed affects all alike
        fits.append([ours(data, truth, method) for method in METHODS])
        curves.append(stock(data, truth, side, steps))
    rows = []
    for method, (spent, error, coverage) in zip(METHODS, np.mean(fits, axis=0), strict=True):
        rows.append((f'`fit(method="{method}")`', spent, f"{error:.4f}", f"{coverage:.2f}"))
    curve = np.mean(curves, axis=0)
    nearly = curve[curve[:, 1] <= 1.05 * curve[-1, 1]][0]
    rows += [
        (f"Stock GPyTorch, {steps} steps", curve[-1, 0], f"{curve[-1, 1]:.4f}", ""),
        ("Stock GPyTorch, to within 5% of that", nearly[0], f"{nearly[1]:.4f}", ""),
        (f"The paper's recipe, from {EPOCHS} epochs", paper(sets[0]), "", ""),
    ]
    quickest = rows[0][1]
    for name, spent, rmse, coverage in rows:
        cells = f"({letter})", name, f"{spent:.2f}", rmse, coverage, f"{spent / quickest:,.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    progress.QUIET.set(True)
    print(machine("torch", "gpytorch", "pyro-ppl"))
    print("| Configuration | Learner | Seconds | RMSE | Coverage | Time ÷ svgp's |")
    print("|---" * 6 + "|")
    for letter, race in RACES.items():
        measure(letter, *race)
