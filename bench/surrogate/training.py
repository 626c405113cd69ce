"""Time from 900 snapshots of diffusion-reaction to a surrogate of a given accuracy, POD included.

All have three hidden layers of 15 tanh units. The peers get standardised inputs and outputs, a
randomised SVD of our rank, and the better of two settings. EZyRB trains in single precision.
Checking the error is not timed.
"""

import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from math import gamma, inf

import ezyrb
import harness
import numpy as np
import snapshots
import torch
from sklearn.utils.extmath import randomized_svd
from snapshots import Array

import fdnnuq

WIDTH, RANK, PAPER_ERROR = 15, 14, 4.09e-3
PATIENCE = 10 if harness.QUICK else 30  # seconds, after which a peer is credited with success
torch.set_num_threads(1)
data = snapshots.diffusion_reaction()


def standard(x: Array) -> Array:
    return np.asarray((x - data.x.mean(axis=0)) / data.x.std(axis=0))


def ours(goal: float, seed: int) -> float:
    for steps in (10 * 2**k for k in range(9)):
        train = partial(
            fdnnuq.Surrogate, data.x, data.y, width=WIDTH, gamma=0.5, iterations=steps, seed=seed
        )
        if data.error(train()) <= goal:
            return harness.best_times(train, rounds=3)[0]
    raise SystemExit(f"the surrogate never reached {goal}")


class Fractional(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = (2, WIDTH), (WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH, RANK)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        step, a_1, a_2 = gamma(1.5) / 3**0.5, 2**0.5 - 1, 3**0.5 - 2**0.5
        first = self.layers[0](x).tanh()
        second = (1 - a_1) * first + step * self.layers[1](first).tanh()
        third = (1 - a_1) * second + (a_1 - a_2) * first + step * self.layers[2](second).tanh()
        return self.layers[3](third)


def until(goal: float, advance: Callable[[], object], predict: Callable[[Array], Array]) -> float:
    spent = 0.0
    while spent < PATIENCE:
        start = time.process_time()
        advance()
        spent += time.process_time() - start
        if data.error(predict) <= goal:
            break
    return spent


def by_torch(goal: float, seed: int, history: int) -> float:
    torch.manual_seed(seed)
    network = Fractional().double()
    optimiser = torch.optim.LBFGS(
        network.parameters(),
        max_iter=10,
        history_size=history,
        line_search_fn="strong_wolfe",
        tolerance_grad=0,
        tolerance_change=0,
    )
    start = time.process_time()
    mean = data.y.mean(axis=0)
    left, values, modes = randomized_svd(data.y - mean, RANK, n_iter=0, random_state=seed)
    unit = values[0] / np.sqrt(len(left))
    x, target = torch.tensor(standard(data.x)), torch.tensor(left * values / unit)
    reducing = time.process_time() - start

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = (network(x) - target).square().sum()
        value.backward()
        return value

    def predict(points: Array) -> Array:
        coordinates = network(torch.tensor(standard(points))).detach().numpy()
        return np.asarray(mean + unit * coordinates @ modes)

    return reducing + until(goal, partial(optimiser.step, loss), predict)


def by_ezyrb(goal: float, seed: int, rate: float) -> float:
    """It cannot resume, so it trains afresh for twice the epochs, and only the last run counts."""
    mean, unit = data.y.mean(axis=0), np.linalg.norm(data.y.std(axis=0))
    spent, error, epochs = 0.0, inf, 250
    while error > goal and spent < PATIENCE:
        torch.manual_seed(seed)
        start = time.process_time()
        network = ezyrb.ANN([WIDTH] * 3, torch.nn.Tanh(), epochs, lr=rate, frequency_print=10**9)
        runs = ezyrb.Database(standard(data.x), (data.y - mean) / unit)
        reduction = ezyrb.POD("randomized_svd", rank=RANK)
        with redirect_stdout(None):
            model = ezyrb.ReducedOrderModel(runs, reduction, network).fit()
        spent = time.process_time() - start
        predicted = mean + unit * model.predict(standard(data.fresh_x))
        error = data.error(partial(lambda known, _: known, predicted))
        epochs *= 2
    return spent


def compare(goal: float, name: str, peer: Callable[..., float], settings: list[float]) -> None:
    seeds = range(1 if harness.QUICK else 3)
    mine = np.median([ours(goal, seed) for seed in seeds])
    theirs = min(np.median([peer(goal, seed, setting) for seed in seeds]) for setting in settings)
    work = f"Training a diffusion-reaction surrogate to an error of {goal:.0e}"
    harness.row(work, "s", float(mine), name, float(theirs), 20)


pytorch = f"PyTorch {version('torch')} L-BFGS"
compare(PAPER_ERROR, pytorch, by_torch, [20, 100])
compare(PAPER_ERROR, f"EZyRB {version('ezyrb')}", by_ezyrb, [0.01, 0.003])
if not harness.QUICK:
    compare(2e-4, pytorch, by_torch, [100])
