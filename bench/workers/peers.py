"""The time for each solve of a trivial Python model, in worker processes or with a restart file.

Both sides run 32 chains on the model itself, so what differs is the machinery round a solve.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import emcee
import harness
import numpy as np
from numpy.typing import NDArray

import fdnnuq

CHAINS, STEPS = 32, 150
MATRIX = np.array([[1.0, 0.5], [0.0, 1.0], [1.0, -1.0]])
DATA = np.array([1.0, 0.4, 0.3])
MEAN = np.linalg.solve(MATRIX.T @ MATRIX + np.eye(2), MATRIX.T @ DATA)


def forward(x: NDArray[np.float64]) -> NDArray[np.float64]:
    y: NDArray[np.float64] = MATRIX @ x
    return y


def log_posterior(x: NDArray[np.float64]) -> float:
    residual = forward(x) - DATA
    return -0.5 * float(residual @ residual + x @ x)


def require_right(draws: NDArray[np.float64]) -> None:
    mean = draws.reshape(-1, 2).mean(axis=0)
    harness.require(np.abs(mean - MEAN).max() < 0.3, f"the posterior mean is {mean}")


def run_ours(**options: Any) -> float:
    prior = {"a": fdnnuq.Normal(0, 1), "b": fdnnuq.Normal(0, 1)}
    options |= {"method": "full", "kernel": "am", "chains": CHAINS, "warmup": 0, "draws": STEPS}
    try:
        posterior = fdnnuq.infer(forward, prior, DATA, 1.0, progress=False, **options)
    except fdnnuq.UnreliableError as short:
        posterior = short.result
    require_right(posterior.draws)
    return float(posterior.stats["solves"])


def run_emcee(**options: Any) -> float:
    sampler = emcee.EnsembleSampler(CHAINS, 2, log_posterior, **options)
    start = MEAN + 0.5 * np.random.default_rng(1).normal(size=(CHAINS, 2))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), STEPS)
    require_right(sampler.get_chain())
    return CHAINS * (STEPS + 1)


def emcee_in_pool(_: Path) -> float:
    with multiprocessing.get_context("fork").Pool(4) as pool:
        return run_emcee(pool=pool)


def seconds_a_solve(run: Callable[[Path], float]) -> float:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        began = time.perf_counter()
        solves = run(Path(folder) / "run")
        return (time.perf_counter() - began) / solves


def compare(work: str, peer: str, *runs: Callable[[Path], float]) -> None:
    rounds = [[seconds_a_solve(run) for run in runs] for _ in range(2 if harness.QUICK else 5)]
    ours, theirs = np.min(rounds, axis=0)
    harness.row(work, "s", ours, f"emcee {emcee.__version__}, {peer}", theirs, target=2)


compare(
    "A trivial Python solve in 4 worker processes",
    "multiprocessing.Pool",
    lambda _: run_ours(workers=4, processes=True),
    emcee_in_pool,
)
compare(
    "A trivial Python solve, kept on disk for a restart",
    "HDFBackend",
    lambda path: run_ours(journal=path),
    lambda path: run_emcee(backend=emcee.backends.HDFBackend(str(path))),
)
