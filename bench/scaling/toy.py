"""Problems of any size, on the solver of toy.c, whose library is the first argument."""

import ctypes
import sys
from typing import Any

import numpy as np

import fdnnuq
from fdnnuq import Array


class Toy(fdnnuq.Model):
    """No Python runs during a solve."""

    def __init__(self, n_in: int, n_out: int) -> None:
        self.sizes = (ctypes.c_size_t * 2)(n_in, n_out)
        forward = ctypes.cast(ctypes.CDLL(sys.argv[1]).toy_forward, fdnnuq.c.forward_fn)
        self._open(fdnnuq.c.model_create, n_in, n_out, forward, self.sizes, "thread_safe=true")


def normal(*shape: int) -> Array:
    return np.random.default_rng(0).normal(size=shape)


def prior(dim: int) -> fdnnuq.Prior:
    return fdnnuq.Prior({"x": fdnnuq.Normal(0, 1, size=dim)})


def problem(
    dim: int, n_out: int, in_python: bool = False, sd: float = 0.1, **parts: Any
) -> fdnnuq.Problem:
    """The data hold as much about each parameter, whatever the number of outputs."""
    model, noise = Toy(dim, n_out), sd * (n_out / dim) ** 0.5
    data = model(np.full(dim, 0.5)) + noise * normal(n_out)
    likelihood = fdnnuq.GaussianNoise(data, noise)
    return fdnnuq.Problem(model.__call__ if in_python else model, prior(dim), likelihood, **parts)


def runs(count: int, dim: int, n_out: int) -> tuple[Array, Array]:
    x = normal(count, dim)
    return x, Toy(dim, n_out)(x)
