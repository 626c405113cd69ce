"""Steps of SGLD a second on a fractional network for scikit-learn's digits, against BlackJAX.

BlackJAX's whole run is one compiled scan, and compiling is not timed. It runs on one processor, in
double precision as the library does, and in its default single precision. It draws rows with
replacement, which is cheaper. The library's time includes checking and scaling the data.
"""

import math
import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import blackjax
import harness
import jax
import jax.numpy as jnp
import numpy as np
from sklearn.datasets import load_digits

from fdnnuq import Array, Network
from fdnnuq.sgmcmc import BayesianNetwork

GAMMA, PRIOR_SD, STEP_SIZE, CLASSES = 0.5, 4.0, 1e-4, 10
STEPS = 1000
Layers = list[tuple[Any, Any]]


def as_layers(network: Network, depth: int, width: int, dtype: type) -> Layers:
    """The flat weights as a (matrix, bias) for each layer."""
    shapes = [(width, network.sizes[0] + 1), *[(width, width + 1)] * (depth - 2)]
    pieces = np.split(network.weights, np.cumsum([math.prod(shape) for shape in shapes]))
    rows = [
        each.reshape(n, -1)
        for each, n in zip(pieces, [width] * (depth - 1) + [CLASSES], strict=True)
    ]
    return [(jnp.asarray(m[:, :-1].T, dtype), jnp.asarray(m[:, -1], dtype)) for m in rows]


def logits(layers: Layers, x: Any) -> Any:
    """The L1 scheme for the Caputo derivative along the layers."""
    scale = (len(layers) - 1) ** -GAMMA * math.gamma(2 - GAMMA)
    state, increments = x, []  # type: Any, list[Any]
    for j, (matrix, bias) in enumerate(layers[:-1]):
        increment = jnp.tanh(state @ matrix + bias) * (scale if j else 1)
        for k, earlier in enumerate(increments):
            increment -= ((j - k + 1) ** (1 - GAMMA) - (j - k) ** (1 - GAMMA)) * earlier
        increments.append(increment)
        state = state + increment if j else increment
    return state @ layers[-1][0] + layers[-1][1]


def log_prior(layers: Layers) -> Any:
    squares = sum(len(matrix) * jnp.sum(matrix**2) + jnp.sum(bias**2) for matrix, bias in layers)
    return -squares / (2 * PRIOR_SD**2)


def their_run(start: Layers, x: Array, labels: Any, batch: int) -> Callable[[], Any]:
    inputs, classes = jnp.asarray(x, start[0][0].dtype), jnp.asarray(labels)

    def log_posterior(layers: Layers, rows: Any) -> Any:
        scores = jax.nn.log_softmax(logits(layers, inputs[rows]))
        chosen = jnp.take_along_axis(scores, classes[rows, None], axis=1)
        return log_prior(layers) + len(x) / batch * jnp.sum(chosen)

    sgld = blackjax.sgld(jax.grad(log_posterior))

    def step(layers: Layers, given: tuple[Any, Any]) -> tuple[Layers, None]:
        return sgld.step(given[0], layers, given[1], STEP_SIZE), None

    @jax.jit
    def run(key: Any) -> Any:
        for_rows, for_noise = jax.random.split(key)
        rows = jax.random.randint(for_rows, (STEPS, batch), 0, len(x), jnp.int32)
        return jax.lax.scan(step, start, (jax.random.split(for_noise, STEPS), rows))[0]

    return lambda: jax.block_until_ready(run(jax.random.key(0)))


def compare(x: Array, labels: Any, depth: int, width: int, batch: int) -> None:
    shape: dict[str, Any] = {"depth": depth, "width": width, "gamma": GAMMA, "last_layer": "biased"}
    run: dict[str, Any] = {"kernel": "sgld", "chains": 1, "warmup": 0, "steps": STEPS, "draws": 1}
    run |= {"batch": batch, "step_size": STEP_SIZE, "prior_sd": PRIOR_SD}
    ours = partial(BayesianNetwork.classify, x, labels, **shape, **run)
    accuracy = np.mean(ours().predict(x).mean.argmax(axis=1) == labels)
    harness.require(accuracy > 0.9, f"the library's accuracy is only {accuracy}")
    start = Network(x.shape[1], CLASSES, **shape)
    for dtype, precision, target in (np.float64, "double", 2), (np.float32, "single", 2):
        with jax.enable_x64(dtype is np.float64):
            layers = as_layers(start, depth, width, dtype)
            harness.require(np.allclose(logits(layers, x), start(x), atol=1e-4), "networks differ")
            theirs = their_run(layers, x, labels, batch)
            found = np.mean(np.argmax(logits(theirs(), x), axis=1) == labels)
            harness.require(abs(found - accuracy) < 0.03, f"accuracies: {found} and {accuracy}")
            times = harness.best_times(ours, theirs, rounds=3)
        work = f"SGLD on a network of {start.sizes[2]:,} weights, in batches of {batch}"
        peer = f"BlackJAX {version('blackjax')}, {precision} precision"
        harness.row(work, "steps/s", STEPS / times[0], peer, STEPS / times[1], target, True)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    x, labels = load_digits(return_X_y=True)
    # Scaled as the library scales them, so that both sides sample one posterior.
    x -= x.mean(axis=0)
    x /= np.maximum(np.maximum(x.std(axis=0), np.abs(x).max(axis=0) / 5), 1e-300)
    sizes = [(4, 16, 64), (4, 32, 64), (6, 64, 128)]
    for depth, width, batch in sizes[:1] if harness.QUICK else sizes:
        compare(x, labels, depth, width, batch)


if __name__ == "__main__":
    main()
