"""MCMC kernels written in Python."""

import abc
import ctypes
from collections.abc import Callable

import numpy as np

from . import c
from ._core import Array, ArrayLike, Callback, view, write


class Random:
    """The chain's random stream, which is valid only during the call that it was passed to."""

    def __init__(self, address: int | None) -> None:
        self._address = address

    def _stream(self) -> int:
        if self._address is None:
            raise RuntimeError("a random stream was used after the call that it was lent to")
        return self._address

    def uniform(self) -> float:
        return float(c.random_uniform(self._stream()))

    def normals(self, count: int) -> Array:
        c.random_normals(self._stream(), count, values := np.empty(count))
        return values


class Kernel(abc.ABC):
    """A reversible move of a point w under the target exp(-potential(w)) N(w; 0, I).

    The driver copies and interleaves chains, so whatever a chain remembers goes in `state`, an
    array of `state_size(dim)` doubles that starts at zero, and nothing goes in the kernel itself.
    """

    uses_gradient = False

    @abc.abstractmethod
    def state_size(self, dim: int) -> int: ...

    def start(self, state: Array, dim: int, step: float) -> None:  # noqa: B027
        """Prepare a state. `step` is the option of that name, or 0."""

    @abc.abstractmethod
    def propose(
        self, state: Array, random: Random, w: Array, potential: float, gradient: Array | None
    ) -> ArrayLike:
        """Begin a move from w, and give the next point to evaluate."""

    @abc.abstractmethod
    def resume(
        self, state: Array, random: Random, w: Array, potential: float, gradient: Array | None
    ) -> Array | float:
        """Take the values at that point, w. Give another point, as an array, or finish with a
        float: the logarithm of the Metropolis-Hastings ratio for moving to w."""

    def adapt(self, state: Array, w: Array, acceptance: float) -> None:  # noqa: B027
        """Tune, after each move in warm-up."""


class Table:
    """A kernel as C's table. Each state block starts with the dimension."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._sizes: dict[int, int] = {}
        self._want = c.KERNEL_WANT_GRADIENT if kernel.uses_gradient else c.KERNEL_WANT_VALUE
        prototypes = {name: kind for name, kind, *_ in c.kernel._fields_}
        self.callbacks = [
            Callback(prototypes["state_bytes"], self._state_bytes, stop=8),
            Callback(prototypes["start"], self._start, stop=-2),
            Callback(prototypes["propose"], self._propose, stop=-2),
            Callback(prototypes["resume"], self._resume, stop=-2),
            Callback(prototypes["adapt"], self._adapt, stop=-2),
        ]
        flags = c.KERNEL_USES_GRADIENT if kernel.uses_gradient else 0
        head = ctypes.sizeof(c.kernel), type(kernel).__name__.encode(), flags
        self._table = c.kernel(*head, *(callback.pointer for callback in self.callbacks))
        self._as_parameter_ = ctypes.byref(self._table)

    def _state_bytes(self, dim: int) -> int:
        self._sizes[dim] = len(np.empty(self._kernel.state_size(dim)))
        return 8 + 8 * self._sizes[dim]

    def _state(self, block: int) -> tuple[Array, int]:
        dim = ctypes.c_uint64.from_address(block).value
        return view(block + 8, self._sizes[dim]), dim

    def _start(self, block: int, dim: int, step: float) -> None:
        ctypes.c_uint64.from_address(block).value = dim
        self._kernel.start(*self._state(block), step)

    def _step(
        self,
        method: Callable[[Array, Random, Array, float, Array | None], ArrayLike],
        block: int,
        stream: int,
        w: int,
        potential: float,
        gradient: int | None,
    ) -> tuple[ArrayLike, int]:
        (state, dim), random = self._state(block), Random(stream)
        slope = view(gradient, dim).copy() if gradient else None
        try:
            return method(state, random, view(w, dim).copy(), potential, slope), dim
        finally:
            random._address = None

    def _propose(
        self, block: int, stream: int, w: int, potential: float, gradient: int | None, point: int
    ) -> int:
        result, dim = self._step(self._kernel.propose, block, stream, w, potential, gradient)
        write(point, result, "propose", dim)
        return self._want

    def _resume(
        self,
        block: int,
        stream: int,
        potential: float,
        gradient: int | None,
        point: int,
        ratio: int,
    ) -> int:
        result, dim = self._step(self._kernel.resume, block, stream, point, potential, gradient)
        if np.ndim(result):
            write(point, result, "resume", dim)
            return self._want
        write(ratio, result, "resume", 1)
        return c.KERNEL_DONE

    def _adapt(self, block: int, w: int, acceptance: float) -> None:
        state, dim = self._state(block)
        self._kernel.adapt(state, view(w, dim).copy(), acceptance)
