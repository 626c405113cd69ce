"""Systems whose equations are known, and noisy records of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

Array = NDArray[np.float64]
Truth = list[dict[str, float]]


class System(NamedTuple):
    names: str
    times: Array
    states: Array
    rates: Array
    truth: Truth


def _solve(
    names: str, rate: Callable[..., list[Array]], start: list[float], times: Array, truth: Truth
) -> System:
    solution = solve_ivp(
        lambda _, state: rate(*state),
        times[[0, -1]],
        start,
        "DOP853",
        times,
        rtol=1e-10,
        atol=1e-12,
    )
    return System(names, times, solution.y.T, np.transpose(rate(*solution.y)), truth)


def lorenz(count: int = 2000, end: float = 10) -> System:
    return _solve(
        "xyz",
        lambda x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z],
        [-8, 7, 27],
        np.linspace(0, end, count),
        [{"x": -10, "y": 10}, {"x": 28, "y": -1, "x*z": -1}, {"z": -8 / 3, "x*y": 1}],
    )


def predator_prey(count: int = 200) -> System:
    return _solve(
        "xy",
        lambda x, y: [0.5 * x - 1.5 * x * y, x * y - 0.5 * y],
        [0.6, 0.2],
        np.linspace(0, 20, count),
        [{"x": 0.5, "x*y": -1.5}, {"y": -0.5, "x*y": 1}],
    )


def van_der_pol(count: int = 1000) -> System:
    return _solve(
        "xy",
        lambda x, y: [y, 2 * (1 - x * x) * y - x],
        [0.5, 0],
        np.linspace(0, 25, count),
        [{"y": 1}, {"x": -1, "y": 2, "x^2*y": -2}],
    )


def burgers(times: Array, x: Array, viscosity: float = 0.1) -> Array:
    """u_t = -u u_x + viscosity u_xx from exp(-(x + 2)^2), by the Cole-Hopf integral."""
    source = np.linspace(-16, 16, 3201)
    start = np.exp(-((source + 2) ** 2))
    potential = (np.cumsum(start) - start / 2) * (source[1] - source[0]) / (2 * viscosity)
    rows = []
    for t in times:
        offset = x[:, None] - source
        kernel = np.exp(-(offset**2) / (4 * viscosity * t) - potential)
        rows.append((kernel * offset).sum(1) / kernel.sum(1) / t)
    return np.array(rows)


def spoil(values: Array, noise: float, outliers: float, seed: int) -> Array:
    """Adds noise of this share of each column's sd, and 1 to 3 sds to a share of the values."""
    random = np.random.default_rng(seed)
    spikes = random.uniform(1, 3, values.shape) * random.choice([-1, 1], values.shape)
    errors = noise * random.normal(size=values.shape)
    errors += spikes * (random.random(values.shape) < outliers)
    return np.asarray(values + values.std(0) * errors)


def weights_of(truth: Truth, names: list[str]) -> Array:
    return np.array([[equation.get(name, 0.0) for name in names] for equation in truth])
