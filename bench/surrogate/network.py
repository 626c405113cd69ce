"""A network's outputs and input gradient, called from C, against jitted JAX in float64.

JAX is compiled ahead of time, its arrays are on the device already, and both have one processor.
"""

import os
import subprocess
import sys
from functools import partial
from math import gamma

import harness
import jax
import jax.numpy as jnp
import numpy as np

import fdnnuq

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
WIDTH = 16


def in_jax(weights: list[jax.Array], x: jax.Array) -> jax.Array:
    def layer(index: int, state: jax.Array) -> jax.Array:
        return jnp.tanh(state @ weights[index][:-1] + weights[index][-1])

    step, a_1, a_2 = gamma(1.5) / 3**0.5, 2**0.5 - 1, 3**0.5 - 2**0.5
    first = layer(0, x)
    second = (1 - a_1) * first + step * layer(1, first)
    third = (1 - a_1) * second + (a_1 - a_2) * first + step * layer(2, second)
    return third @ weights[3][:WIDTH] + weights[3][WIDTH] + x @ weights[3][WIDTH + 1 :]


def wait_for(function: jax.stages.Compiled, *arguments: jax.Array) -> None:
    function(*arguments).block_until_ready()


def compare(n_in: int, n_out: int, count: int, target: float) -> None:
    random = np.random.default_rng(0)
    network = fdnnuq.Network(n_in, n_out, depth=4, width=WIDTH, gamma=0.5)
    shapes = (WIDTH, n_in + 1), (WIDTH, WIDTH + 1), (WIDTH, WIDTH + 1), (n_out, WIDTH + 1 + n_in)
    matrices = [random.normal(0, 0.3, shape) for shape in shapes]
    network.set_weights(np.concatenate([matrix.ravel() for matrix in matrices]))
    network.write("network.nc")
    x, v = random.normal(size=(count, n_in)), random.normal(size=(count, n_out))
    points, cotangents = jnp.asarray(x), jnp.asarray(v)
    function = partial(in_jax, [jnp.asarray(matrix.T) for matrix in matrices])
    evaluate = jax.jit(function).lower(points).compile()
    pull = jax.jit(lambda a, b: jax.vjp(function, a)[1](b)[0]).lower(points, cotangents).compile()
    harness.require(np.allclose(network(x), evaluate(points), 0, 1e-12), "the outputs differ")
    gap = network.input_gradient(x, v) - pull(points, cotangents)
    harness.require(np.abs(gap).max() < 1e-12, "the gradients differ")
    ours = subprocess.check_output([sys.argv[1], "network.nc", str(count)]).split()
    theirs = harness.best_times(
        partial(wait_for, evaluate, points), partial(wait_for, pull, points, cotangents)
    )
    where = "one point" if count == 1 else f"{count:,} points"
    for what, mine, other in zip(("outputs", "input gradient"), ours, theirs, strict=True):
        work = f"Network {what}, {n_in} inputs and {n_out} outputs, {where}"
        harness.row(work, "s", float(mine), f"JAX {jax.__version__}", other, target)


compare(2, 14, 1, 10)
compare(2, 14, 1024, 2)
compare(100, 32, 1, 0)
compare(100, 32, 1024, 2)
