"""What a Python function costs as a model, beyond calling it directly."""

import harness
import numpy as np

import fdnnuq


def measure(n_in: int, n_out: int) -> None:
    matrix = np.random.default_rng(1).normal(size=(n_out, n_in))
    points = np.random.default_rng(2).normal(size=(2_000_000 // (n_out + 1000), n_in))
    rows, results = list(points), np.empty((len(points), n_out))
    forward = matrix.dot
    model = fdnnuq.Model(forward, n_in, n_out)

    def directly() -> None:
        for x in rows:
            forward(x)

    def through_c() -> None:
        fdnnuq.c.model_eval_batch(model, len(points), points, results)  # one callback a point

    through_c()
    harness.require(np.array_equal(results, [forward(x) for x in rows]), "the outputs differ")
    ours, bare = harness.best_times(through_c, directly)
    work = f"Added cost of a Python callback, {n_in} inputs and {n_out:,} outputs"
    harness.row(work, "s", (ours - bare) / len(points), target=5e-6)


for sizes in ((2, 8), (100, 262), (2, 4096)):
    measure(*sizes)
