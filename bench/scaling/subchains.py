"""Inference on two threads against one, by the wall clock. It needs two idle processors.

The solver is free and the random walk is slow to mix, so the surrogate's subchains take the time.
"""

import time

import harness
import numpy as np
import toy

from fdnnuq import Array

ESS = 2000 if harness.QUICK else 20_000


def run(workers: int) -> tuple[float, Array]:
    start = time.perf_counter()
    draws = toy.problem(20, 40).infer(kernel="am", target_ess=ESS, workers=workers).draws
    return time.perf_counter() - start, draws


(one, alone), (two, together) = run(1), run(2)
harness.require(np.array_equal(alone, together), "threads changed the draws")
work = f"Inference to ESS {ESS:,}, dominated by subchains, two threads"
harness.row(work, "s", two, "one thread", one, 1.7)
