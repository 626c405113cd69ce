"""Training on two threads against one, by the wall clock. It needs two idle processors."""

import time
from functools import partial

import harness
import numpy as np

import fdnnuq

for rows in 900, 9000:
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 4))
    y = np.sin(x @ np.random.default_rng(1).normal(size=(4, 14)))
    steps = (300_000 if harness.QUICK else 900_000) // rows
    alone, together = (
        partial(fdnnuq.Network.fit, x, y, iterations=steps, workers=n) for n in (1, 2)
    )
    harness.require(np.array_equal(alone().weights, together().weights), "threads changed the bits")
    one, two = harness.best_times(alone, together, clock=time.perf_counter)
    harness.row(f"Training on {rows:,} rows, two threads", "s", two, "one thread", one, 1.7)
