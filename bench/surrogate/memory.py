"""Whether the fractional memory helps: order against depth, at an equal number of steps.

A seed gives the same starting weights at every order, so orders are compared seed by seed. The
lines that are not rows give the geometric mean error at each order, and its ratio to a ResNet's
with two standard errors.
"""

import harness
import numpy as np
import snapshots

import fdnnuq

ORDERS = 0.25, 0.5, 0.75, 1.0
DEPTHS = (4, 8) if harness.QUICK else (4, 8, 16, 32)
SEEDS = 2 if harness.QUICK else 10
STEPS = 50 if harness.QUICK else 250


def log_error(data: snapshots.Snapshots, gamma: float, seed: int, shape: dict[str, int]) -> float:
    surrogate = fdnnuq.Surrogate(
        data.x,
        data.y,
        progress=None,
        gamma=gamma,
        seed=seed,
        iterations=STEPS,
        directions=12,
        **shape,
    )
    return float(np.log(data.error(surrogate)))


def study(data: snapshots.Snapshots, **shape: int) -> None:
    case = ", ".join([data.name, *(f"{key} {value}" for key, value in shape.items())])
    logs = np.array([[log_error(data, g, seed, shape) for seed in range(SEEDS)] for g in ORDERS])
    errors = np.exp(logs.mean(axis=1))
    harness.require(errors.max() < 1e-2, f"a surrogate of the {data.name} did not train")
    for gamma, error, gaps in zip(ORDERS, errors, logs - logs[-1], strict=True):
        margin = 2 * gaps.std(ddof=1) / np.sqrt(SEEDS)
        low, high = np.exp([gaps.mean() - margin, gaps.mean() + margin])
        print(f"{case}, gamma {gamma}: {error:.2e}, {low:.2f} to {high:.2f}")
    work = f"Surrogate error with gamma = 0.5, {case}"
    harness.row(work, "ppm", 1e6 * errors[1], "gamma = 1", 1e6 * errors[-1])


for problem in snapshots.diffusion_reaction(), snapshots.thermal_fin():
    for layers in DEPTHS:
        study(problem, depth=layers)
    study(problem, depth=4, layer_step=1)  # h^gamma is then the same at every order
