"""Sobol indices with confidence intervals against SALib.

Both sides sample, call the same compiled model on batches, and analyse, for as many solves.
"""

import ctypes
import sys
from importlib.metadata import version
from typing import Any

import harness
import numpy as np
from SALib.analyze.sobol import analyze
from SALib.sample.sobol import sample

import fdnnuq
from fdnnuq import Array, c
from fdnnuq.analysis import Sobol


def ishigami_indices() -> Array:
    first, second, joint = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, np.pi**8 * 8 / 22500
    parts = [[first, second, 0], [first + joint, second, joint]]
    return np.array(np.divide(parts, first + second + joint), dtype=np.float64)


def g_indices() -> Array:
    parts = 1 / (3 * np.arange(1, 21) ** 2)
    product = np.prod(1 + parts)
    return np.array([parts, parts * product / (1 + parts)]) / float(product - 1)


def compare(title: str, function: Any, box: tuple[float, float], exact: Array, count: int) -> None:
    dim = exact.shape[1]
    pointer = ctypes.cast(function, ctypes.c_void_p)
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_void_p] * 3]

    def ours(seed: int = 0) -> Array:
        model = fdnnuq.Model._create(c.model_create_batch, dim, 1, pointer, None, None)
        prior = {"x": fdnnuq.Uniform(*box, size=dim)}
        result = Sobol(model, prior, samples=count, seed=seed, progress=False)
        return np.vstack([result.first, result.total])

    def theirs(seed: int = 1, resamples: int = 100) -> Array:
        problem = {"num_vars": dim, "names": list(map(str, range(dim))), "bounds": [box] * dim}
        x = np.ascontiguousarray(sample(problem, count, calc_second_order=False, seed=seed))
        y = np.empty(len(x))
        function(None, len(x), x.ctypes.data, y.ctypes.data, None)
        result = analyze(problem, y, calc_second_order=False, num_resamples=resamples, seed=seed)
        return np.array([result["S1"], result["ST"]])

    seeds = range(1, 5 if harness.QUICK else 21)
    our_error = float(np.mean([np.abs(ours(seed) - exact).max() for seed in seeds]))
    their_error = float(np.mean([np.abs(theirs(seed, 2) - exact).max() for seed in seeds]))
    harness.require(our_error < 0.01, f"the indices of {title} are off by {our_error}")
    mine, peer = harness.best_times(ours, theirs, rounds=2 if harness.QUICK else 4)
    name, work = f"SALib {version('SALib')}", f"Sobol indices of {title}, {count:,} samples"
    harness.row(work, "s", mine, name, peer, 5)
    harness.row(f"{work}: the largest error", "%", 100 * our_error, name, 100 * their_error)


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    for samples in (4096,) if harness.QUICK else (4096, 65536):
        compare(
            "Ishigami's function", library.ishigami, (-np.pi, np.pi), ishigami_indices(), samples
        )
    compare("a product of 20 inputs", library.g_function, (0, 1), g_indices(), 8192)
