"""Calibration of ODE models against SciPy's solve_ivp with least_squares.

Both sides start from one point, with the same bounds and tolerances, and must reach the same
misfit. SciPy gets whichever of its integrators is fastest on the problem. So does this library
when the rate is in Python; with the rate in C it keeps its default.
"""

import ctypes
import itertools
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import harness
import numpy as np
import scipy
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import fdnnuq
from fdnnuq import Array
from fdnnuq.analysis import Calibration
from fdnnuq.dynamics import ODEModel, Rate, Stages, System

TOLERANCES = 1e-8, 1e-12


def predators(t: float, u: Array, p: Array) -> list[float]:
    return [(p[0] - p[1] * u[1]) * u[0], (p[3] * u[0] - p[2]) * u[1]]


def epidemic(t: float, u: Array, p: Array) -> list[float]:
    infected = p[0] * u[0] * u[2]
    return [-infected, infected - u[1] / 3, u[1] / 3 - u[2] / 5, p[1] * u[2] / 5 - u[3] / 7]


def kinetics(t: float, u: Array, p: Array) -> list[float]:
    first, third = 1e4 * p[2] * u[1] * u[2] - 0.04 * p[0] * u[0], 3e7 * p[1] * u[1] * u[1]
    return [first, -first - third, third]


class Case(NamedTuple):
    title: str
    rate: Rate
    first: Sequence[float]
    truth: Sequence[Sequence[float]]  # by parameter, and then by stage
    changes: Sequence[float]
    observed: list[int]
    times: Array
    methods: Sequence[str] = ("LSODA", "RK45", "DOP853")


CASES = [
    Case(
        "predators and prey",
        predators,
        [30, 4],
        [[0.55], [0.028], [0.8], [0.024]],
        [],
        [0, 1],
        np.arange(1.0, 21),
    ),
    Case(
        "stiff kinetics",
        kinetics,
        [1, 0, 0],
        [[1.0], [1.0], [1.0]],
        [],
        [0, 1, 2],
        np.geomspace(1e-3, 1e4, 30),
        ("LSODA", "BDF"),
    ),
    Case(
        "an epidemic in 6 stages",
        epidemic,
        [1, 1e-4, 0, 0],
        [[0.6, 0.12, 0.2, 0.22, 0.3, 0.18], [0.3, 0.25, 0.2, 0.1, 0.08, 0.08]],
        [30, 80, 140, 200, 260],
        [2, 3],
        np.arange(1.0, 301),
    ),
]


def our_model(case: Case, rate: Rate, method: str = "auto") -> ODEModel:
    parameters = {f"p{i}": Stages(case.changes) for i in range(len(case.truth))}
    system = System(rate, case.first, parameters)
    for state in case.observed:
        system.observe(state, case.times)
    return ODEModel(
        system, method=method, tolerance=TOLERANCES[0], absolute_tolerance=TOLERANCES[1]
    )


def their_solve(case: Case, method: str, x: Array) -> Array:
    state, parts = np.array(case.first, float), []
    spans = itertools.pairwise([0, *case.changes, case.times[-1]])
    settings = {"method": method, "rtol": TOLERANCES[0], "atol": TOLERANCES[1]}
    for span, p in zip(spans, x.reshape(len(case.truth), -1).T, strict=True):
        times = case.times[(case.times > span[0]) & (case.times <= span[1])]
        parts.append(solve_ivp(case.rate, span, state, t_eval=times, args=(p,), **settings).y)
        state = parts[-1][:, -1]
    return np.hstack(parts)[case.observed].ravel()


def fastest(jobs: dict[str, Callable[[], object]]) -> str:
    return list(jobs)[int(np.argmin(harness.best_times(*jobs.values(), rounds=2)))]


def compare(case: Case, compiled: Any) -> None:
    random = np.random.default_rng(1)
    truth = np.ravel(case.truth)
    clean = our_model(case, compiled)(truth)
    sd = 0.05 * clean + 1e-9
    data = clean + sd * random.standard_normal(clean.size)
    start, upper = truth * random.uniform(0.85, 1.15, truth.size), 5 * truth
    misfits = []

    def ours(rate: Rate, method: str = "auto") -> None:
        prior = {f"x{i}": fdnnuq.Uniform(0, most) for i, most in enumerate(upper)}
        noise = fdnnuq.GaussianNoise(data, sd)
        problem = fdnnuq.Problem(our_model(case, rate, method), prior, noise, starts=start)
        misfits.append(Calibration(problem, starts=1, progress=False).stat("chi_square"))

    method = fastest({name: partial(their_solve, case, name, start) for name in case.methods})
    choices = ("auto",) if "BDF" in case.methods else ("auto", "adams")
    own = fastest({name: partial(our_model(case, case.rate, name), start) for name in choices})

    def theirs() -> None:
        fit = least_squares(
            lambda x: (their_solve(case, method, x) - data) / sd,
            start,
            bounds=(0, upper),
            x_scale="jac",
            diff_step=1e-6,
        )
        misfits.append(2 * fit.cost)

    jobs = lambda: ours(compiled), lambda: ours(case.rate, own), theirs
    fast, plain, peer = harness.best_times(*jobs, rounds=1 if harness.QUICK else 3)
    harness.require(np.ptp(misfits) < 1e-4 * min(misfits), f"the misfits differ: {set(misfits)}")
    name = f"SciPy {scipy.__version__} ({method})"
    work = f"Calibrate {case.title}, {truth.size} unknowns"
    harness.row(f"{work}, rate in C (Python for the peer)", "s", fast, name, peer, 10)
    harness.row(f"{work}, rate in Python for both", "s", plain, name, peer, 2)


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    for each in CASES:
        compare(each, getattr(library, each.rate.__name__))
