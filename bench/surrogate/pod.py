"""POD against NumPy, scikit-learn and pyMOR, each of which must centre the snapshots too.

The peers are told the rank that ours found. A method counts if it leaves out no more than ours
does, to within 2%, or meets the tolerance. The fastest that counts is the peer.
"""

from collections.abc import Callable
from functools import partial

import harness
import numpy as np
import pymor
import scipy.linalg
import sklearn
import snapshots
from pymor.algorithms.pod import pod
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace
from sklearn.utils.extmath import randomized_svd
from snapshots import Array

import fdnnuq

set_log_levels({"pymor": "ERROR"})


def by_gram(y: Array, rank: int) -> Array:
    centred = y - y.mean(axis=0)
    wanted = len(y) - rank, len(y) - 1
    values, vectors = scipy.linalg.eigh(centred @ centred.T, subset_by_index=wanted)
    return np.asarray((vectors / np.sqrt(values)).T @ centred)


def by_sketch(y: Array, rank: int, sweeps: int) -> Array:
    return np.asarray(randomized_svd(y - y.mean(axis=0), rank, n_iter=sweeps, random_state=0)[2])


def by_pymor(y: Array, rank: int) -> Array:
    vectors = NumpyVectorSpace.from_numpy((y - y.mean(axis=0)).T)
    return np.asarray(pod(vectors, modes=rank, rtol=0)[0].to_numpy().T)


def left_out(y: Array, modes: Array) -> float:
    centred = y - y.mean(axis=0)
    size = np.linalg.norm(centred)
    basis = np.linalg.qr(modes.T)[0]
    centred -= centred @ basis @ basis.T
    return float(np.linalg.norm(centred) / size)


def compare(work: str, y: Array, rank: int | None = None) -> None:
    ours = partial(fdnnuq.POD, y, rank=rank)
    modes = ours().modes
    error = left_out(y, modes)
    harness.require(rank or error <= 1e-6, f"{work}: the modes leave out {error:.2e}")
    allowed = max(1.02 * error, 1e-6)
    sketches = (partial(by_sketch, y, len(modes), sweeps) for sweeps in range(8))
    peers: dict[str, Callable[[], Array]] = {
        f"scikit-learn {sklearn.__version__}": next(
            sketch for sketch in sketches if left_out(y, sketch()) <= allowed
        )
    }
    for name, method in (
        (f"NumPy {np.__version__}", by_gram),
        (f"pyMOR {pymor.__version__}", by_pymor),
    ):
        theirs = left_out(y, method(y, len(modes)))
        harness.require(not rank or error <= 1.02 * theirs, f"{work}: {name} is more accurate")
        if theirs <= allowed:
            peers[name] = partial(method, y, len(modes))
    mine, *others = harness.best_times(ours, *peers.values(), rounds=1 if harness.QUICK else 3)
    time, peer = min(zip(others, peers, strict=True))
    harness.row(f"POD of {y.shape[1]:,} x {len(y)}, {work}", "s", mine, peer, time, 2)


def bumps(count: int, length: int) -> Array:
    centre, width = np.random.default_rng(0).uniform([0.3, 0.15], [0.7, 0.3], (count, 2)).T
    return np.asarray(
        1 / (1 + ((np.linspace(0, 1, length) - centre[:, None]) / width[:, None]) ** 2)
    )


solutions = snapshots.diffusion_reaction().y
compare("diffusion-reaction, to 1e-6", solutions)
noise = np.random.default_rng(0).normal(0, 1e-3, solutions.shape)
compare("the same with noise, 20 modes", solutions + noise, 20)
compare("moving bumps, to 1e-6", bumps(500, 10_000 if harness.QUICK else 100_000))
