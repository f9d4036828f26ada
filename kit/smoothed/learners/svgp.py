"""Training the sparse variational Gaussian process, with nothing for the user to tune.

A round chooses inducing points to suit the kernel, settles q by natural-gradient steps, and tunes
the kernel to suit q. The first rounds see a few thousand points. Whenever the kernel has stopped
changing much they see more, so only the last few pass over a large data set.
"""

from collections.abc import Mapping

import numpy as np
import torch

from kit.smoothed.dataset import Dataset, merge_repeats
from kit.smoothed.learners import minibatch
from kit.smoothed.learners.hyperparameters import admit_doubt, choose_inducing, scan, tune
from kit.smoothed.learners.kernel import Kernel, spans
from kit.smoothed.learners.overdispersion import roughness
from kit.smoothed.learners.variational import (
    KEPT_FEATURES,
    Counts,
    Sites,
    SparseGP,
    best_sites,
    first_sites,
    settle,
)
from kit.smoothed.surface import Watch

SCAN_POINTS = 400
FIRST_POINTS = 4_000  # these are also the candidates for inducing points
JUDGES = 5_000  # the points from which the reported ELBO is estimated
FEW_INDUCING = 200  # with no more than this, the shortcuts in minibatch.py save little
MAX_INDUCING = 1_536
MAX_ROUNDS = 10  # for each number of points
MAX_RUNS = 1e8  # at a point: more would pin g down more finely than the arithmetic can


@torch.inference_mode(False)
def train(data: Dataset, device: torch.device, rng: np.random.Generator, watch: Watch) -> SparseGP:
    counts = shuffled(data, device, rng)
    total = len(counts.x)
    judges = counts.take(torch.tensor(rng.permutation(total)[:JUDGES], device=device))

    def report(model: SparseGP) -> None:
        watch(model.elbo(judges, share=len(judges.x) / total), model.snapshot())

    def refit(last: SparseGP | None, size: int, most: int, *, final: bool = False) -> SparseGP:
        some = counts.take(slice(size))
        doubtful = len(data.names) > 2 and (final or size > FIRST_POINTS)
        model = begin(prior.open_minded() if doubtful else prior, last, some, most)
        count = len(model.inducing)
        if last is None or count <= FEW_INDUCING or size * count <= KEPT_FEATURES:
            sites = sites_from(last, some)
            settle(model, some, sites, tolerance=0.05 if final else 0.3)
            report(model)
        else:
            for _ in minibatch.passes(model, last, some, rng, tolerance=2.5 if final else 6):
                report(model)
        return model

    prior, model = Kernel(counts.x.new_tensor(spans(data))), None
    scan(prior, counts.take(slice(SCAN_POINTS)))
    for size in sizes(total):
        most = min(max(256, round(16 * size**0.3)), 1_024)  # tuning is cubic in this
        for _ in range(MAX_ROUNDS):
            model = refit(model, size, most if model else 64)
            count = len(model.inducing)
            early = size < total or count >= most  # a later fit will see more than this one did
            worthwhile = count * (0.2 if early else 0.01) + size * count / 1e6  # or it is too dear
            if size > 8 * FIRST_POINTS:  # only so many counts can show up a slightly wrong tilt
                worthwhile /= 10
            if tune(prior, model) < 0.5 + worthwhile:
                break

    model = refit(model, total, MAX_INDUCING, final=True)
    admit_doubt(model)
    some = counts.take(slice(2**28 // len(model.inducing)))  # as many as take a few seconds
    model.roughness = roughness(some, model.means(some.x, model.u), model.prior.place(some.x))
    return model


def restore(data: Dataset, arrays: Mapping[str, np.ndarray], device: torch.device) -> SparseGP:
    saved = {k: torch.tensor(v, dtype=torch.float64, device=device) for k, v in arrays.items()}
    model = SparseGP(Kernel.restored(saved), saved["inducing"])
    model.believe(saved["precision"], saved["shift"])
    model.roughness = float(saved["roughness"])
    return model


def shuffled(data: Dataset, device: torch.device, rng: np.random.Generator) -> Counts:
    """The counts with repeated points merged, in a random order that favours many runs."""
    x, k, runs = merge_repeats(data)
    kept = np.minimum(1, MAX_RUNS / runs)
    order = np.argsort(rng.exponential(size=len(x)) / np.sqrt(runs))
    columns = x, k * kept, (runs - k) * kept
    return Counts(*(torch.as_tensor(column[order], device=device) for column in columns))


def sizes(total: int) -> list[int]:
    """How many points the rounds see: at most eight times more at each stage."""
    if total <= FIRST_POINTS:
        return [total]
    return [*sizes(max(total // 8, FIRST_POINTS)), total]


def begin(prior: Kernel, last: SparseGP | None, counts: Counts, most: int) -> SparseGP:
    """A model whose inducing points suit the kernel, and lie where the counts say most."""
    candidates, runs = counts.take(slice(FIRST_POINTS)), counts.successes + counts.failures
    weights = sites_from(last, candidates).precision * runs.sum() / runs[:FIRST_POINTS].sum()
    return SparseGP(prior, choose_inducing(prior, candidates.x, weights, most))


def sites_from(last: SparseGP | None, counts: Counts) -> Sites:
    return best_sites(counts, *last.moments(counts.x)) if last else first_sites(counts)
