"""Time to learn an epidemic's changing rates, against a physics-informed network in plain PyTorch.

The problem is the example's model i5, on 150 days of simulated daily cases, admissions and deaths.
Both sides call the same Python rate, and train one member on one thread. Ours runs to its end with
default options. PyTorch is timed until it first meets each target, without the time of the checks.

Its recipe is that of Kharazmi and others (2021): five tanh layers of 20, Adam, then L-BFGS. It is
helped with 300 collocation times in place of 3,000, a short Adam phase, the true size of each state
and rate, an exact start, and a forward pass for time derivatives.
"""

import math
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import harness
import numpy as np
import torch

from fdnnuq import Array
from fdnnuq.pinn import PINN

PEOPLE, DAYS = 8.399e6, 150
START = np.array([PEOPLE - 1000, 1000, 0, 0, 0, 0, 0])  # S, I, H, R, cases, admissions, deaths
RATES = {"beta": (0.25, 0.02, 1.5), "p": (0.2, 0.0, 1.0), "q": (0.3, 0.0, 1.0)}
TIMES = np.arange(DAYS + 1.0)
BUDGET = 15 if harness.QUICK else 120  # PyTorch's CPU seconds
TARGETS = {"daily errors of 10%": 0.10, "beta within 5% from day 7 to 143": 0.05}


def rate(_: Any, x: Any, p: Any) -> list[Any]:
    infected = p[0] * x[0] * x[1] / PEOPLE
    admitted, dead, discharged = p[1] * x[1] / 6, p[2] * x[2] / 15, (1 - p[2]) * x[2] / 7.5
    removed = x[1] / 6 - admitted + discharged
    held = admitted - dead - discharged
    return [-infected, infected - x[1] / 6, held, removed, infected, admitted, dead]


def falling(t: Any, middle: float, reach: float) -> Any:
    return 1 / (1 + np.exp((t - middle) / reach))


TRUTH: dict[str, Callable[[Any], Any]] = {
    "beta": lambda t: 0.13 + 0.32 * falling(t, 25, 5) + 0.12 * falling(-t, -95, 10),
    "p": lambda t: 0.1 + 0.2 * falling(t, 70, 20),
    "q": lambda t: 0.2 + 0.15 * falling(t, 60, 25),
}


def errors(truth: Array, states: Array, beta: Array) -> list[float]:
    """In the order of TARGETS."""
    daily = np.diff(truth[:, 4:], axis=0)
    missed = np.diff(states[:, 4:], axis=0) - daily
    return [
        max(np.linalg.norm(missed, axis=0) / np.linalg.norm(daily, axis=0)),
        max(abs(beta / TRUTH["beta"](TIMES) - 1)[7:-7]),
    ]


class Peer:
    def __init__(self, truth: Array) -> None:
        def layers(*sizes: int) -> list[torch.nn.Linear]:
            made = [torch.nn.Linear(*pair, dtype=torch.float64) for pair in pairwise(sizes)]
            for layer in made:
                torch.nn.init.xavier_normal_(layer.weight)
                torch.nn.init.zeros_(layer.bias)
            return made

        self.state_layers = layers(1, 20, 20, 20, 20, 20, len(START))
        self.rate_layers = [layers(1, 5, 1) for _ in RATES]
        every = self.state_layers + [layer for net in self.rate_layers for layer in net]
        self.weights = [weight for layer in every for weight in layer.parameters()]
        self.taus = torch.linspace(-1, 1, 2 * DAYS + 1, dtype=torch.float64)[:, None]
        self.start, self.scales = torch.tensor(START), torch.tensor(np.ptp(truth, axis=0))
        self.paces = torch.tensor(np.diff(truth, axis=0)).square().mean(0).sqrt()
        self.totals = torch.tensor(truth[:, 4:])

    def curves(self) -> tuple[torch.Tensor, torch.Tensor, list[torch.Tensor]]:
        """The states, their derivatives and the rates, every half day."""
        a, slope = self.taus, torch.full_like(self.taus, 2 / DAYS)
        for layer in self.state_layers:
            a, slope = layer(a), slope @ layer.weight.T
            if layer is not self.state_layers[-1]:
                a = torch.tanh(a)
                slope = (1 - a * a) * slope
        rates = [
            low + (high - low) * torch.sigmoid(outer(torch.tanh(inner(self.taus))))[:, 0]
            for (inner, outer), (_, low, high) in zip(self.rate_layers, RATES.values(), strict=True)
        ]
        return self.start + self.scales * (a - a[0]), self.scales * slope, rates

    def loss(self) -> torch.Tensor:
        for weight in self.weights:
            weight.grad = None
        states, slopes, rates = self.curves()
        imbalance = (slopes - torch.stack(rate(None, states.T, rates), dim=1)) / self.paces
        missed = states[::2, 4:] - self.totals
        parts = imbalance, missed / self.scales[4:], missed.diff(dim=0) / self.paces[4:]
        value = torch.stack([part.square().mean() for part in parts]).sum()
        torch.autograd.backward(value)
        return value

    def train(self) -> Iterator[None]:
        """Yields after each short run of steps."""
        adam = torch.optim.Adam(self.weights, lr=1e-3)
        for _ in range(20):
            for _ in range(50):
                self.loss()
                adam.step()
            yield
        search: Any = torch.optim.LBFGS(self.weights, 1, 50, None, 0, 0, 50, "strong_wolfe")
        while True:
            search.step(self.loss)
            yield


def time_peer(truth: Array) -> tuple[list[float], list[float]]:
    """The seconds to each target, infinite if it was not met, and the last errors."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    peer = Peer(truth)
    steps = peer.train()
    next(steps)  # untimed, since PyTorch loads much on first use
    spent, reached = 0.0, [math.inf] * len(TARGETS)
    while True:
        begun = time.process_time()
        next(steps)
        spent += time.process_time() - begun
        with torch.no_grad():
            states, _, rates = peer.curves()
        last = errors(truth, states[::2].numpy(), rates[0][::2].numpy())
        for i, target in enumerate(TARGETS.values()):
            reached[i] = min(reached[i], spent if last[i] <= target else math.inf)
        if spent >= BUDGET or max(reached) < math.inf:
            return reached, last


def main() -> None:
    pinn = PINN(rate, len(START))
    for name, guess_and_bounds in RATES.items():
        pinn.add_parameter(name, *guess_and_bounds, form="network")
    pinn.set_start(START)
    truth = pinn.simulate(TIMES, TRUTH)
    for i in 4, 5, 6:
        pinn.observe_increments(i, TIMES[:-1], TIMES[1:], np.diff(truth[:, i]))
        pinn.observe(i, TIMES, truth[:, i])
    fit = pinn.train(ensemble=1)
    found = errors(truth, fit.states(TIMES).mean, fit.parameters(TIMES)["beta"].mean)
    (ours,) = harness.best_times(lambda: pinn.train(ensemble=1), rounds=3)
    reached, last = time_peer(truth)
    for (name, target), error, theirs, left in zip(
        TARGETS.items(), found, reached, last, strict=True
    ):
        harness.require(error <= target, f"ours misses {name}: {error:.3g}")
        peer = f"PyTorch {torch.__version__}"
        if theirs == math.inf:
            peer += f", stopped unfinished at {left:.1%}"
        work = f"Physics-informed network to {name} (ours ends at {error:.2%})"
        harness.row(work, "s", ours, peer, min(theirs, BUDGET), target=10)


if __name__ == "__main__":
    main()
