"""Models: anything that maps parameters to outputs."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import c
from ._core import (
    Array,
    ArrayLike,
    Callback,
    Handle,
    Option,
    array,
    call,
    get,
    option_text,
    texts,
    view,
    write,
)
from .errors import ArgumentError

Forward = Callable[[Array], ArrayLike]
Adjoint = Callable[[Array, Array], ArrayLike]


def vector_callback(
    prototype: object, name: str, function: Callable[..., ArrayLike] | None, *sizes: int
) -> Callback | None:
    """A callback that passes copies of its vectors to `function`, and stores the result in its
    last. Each has a size."""
    if function is None:
        return None

    def body(*addresses: int) -> None:
        *inputs, output = zip(addresses, sizes, strict=True)
        write(output[0], function(*(view(*each).copy() for each in inputs)), name, output[1])

    return Callback(prototype, body)


def _forward_callback(function: Forward, n_in: int, n_out: int) -> Callback:
    """As vector_callback, with a short path for the usual result, since it runs at every solve."""
    at_input: Any = (ctypes.c_double * n_in).from_address
    at_output: Any = (ctypes.c_char * (8 * n_out)).from_address
    frombuffer, shape, double = np.frombuffer, (n_out,), np.dtype(float)

    def body(x: int, y: int) -> None:
        result: Any = function(frombuffer(at_input(x)).copy())
        usual = type(result) is np.ndarray and result.dtype is double and result.shape == shape
        if usual and result.strides == (8,):
            at_output(y).raw = result
        else:
            write(y, result, "the model", n_out)

    return Callback(c.forward_fn, body)


def _batch_callback(function: Forward, n_in: int, n_out: int) -> Callback:
    def body(count: int, x: int, y: int, _: int) -> None:
        write(y, function(view(x, count, n_in).copy()), "the model", count, n_out)

    return Callback(c.batch_fn, body)


class Model(Handle):
    """A model made from `forward(x) -> y`, or any of the built-in kinds.

    `forward` gets an array of its own. Where it has no solution it raises NoSolution or returns
    NaN; any other exception stops the run. With `vectorised` it maps (count, n_in) to
    (count, n_out). `adjoint(x, v)` returns J'v, where J is the Jacobian at x.
    """

    def __init__(
        self,
        forward: Forward,
        n_in: int,
        n_out: int,
        *,
        adjoint: Adjoint | None = None,
        vectorised: bool = False,
        **options: Option,
    ) -> None:
        if not callable(forward):
            raise TypeError(f"the model must be a function or a Model, not {forward!r}")
        if min(n_in, n_out) < 0:
            raise ArgumentError(f"a model cannot have {n_in} inputs and {n_out} outputs")
        create = c.model_create_batch if vectorised else c.model_create
        callback = (_batch_callback if vectorised else _forward_callback)(forward, n_in, n_out)
        self._open(create, n_in, n_out, callback, None, option_text(options))
        if adjoint:
            sizes = n_in, n_out, n_in
            self._set(
                c.model_set_adjoint, vector_callback(c.adjoint_fn, "adjoint", adjoint, *sizes)
            )

    @property
    def n_in(self) -> int:
        return int(get(c.model_sizes, self)[0])

    @property
    def n_out(self) -> int:
        return int(get(c.model_sizes, self)[1])

    @property
    def has_adjoint(self) -> bool:
        return bool(c.model_has_adjoint(self))

    @property
    def input_names(self) -> list[str] | None:
        return texts(get(c.model_names, self)[0], self.n_in)

    @property
    def output_names(self) -> list[str] | None:
        return texts(get(c.model_names, self)[1], self.n_out)

    def set_names(
        self, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None
    ) -> None:
        for names, count in ((inputs, self.n_in), (outputs, self.n_out)):
            if names is not None and len(names) != count:
                raise ArgumentError(f"{len(names)} names were given for {count} values")
        call(c.model_set_names, self, inputs, outputs)

    def __call__(self, x: ArrayLike) -> Array:
        """Solve at one point, or at each row. A row with no solution gives a row of NaN."""
        n_in, n_out = get(c.model_sizes, self)
        if np.ndim(x) < 2:
            call(c.model_eval, self, array(x, "x", n_in), y := np.empty(n_out))
            return y
        points = array(x, "x", None, n_in)
        rows = np.empty((len(points), n_out))
        call(c.model_eval_batch, self, len(points), points, rows, allow=[c.NO_SOLUTION])
        return rows

    def adjoint(self, x: ArrayLike, v: ArrayLike) -> Array:
        """J'v, where J is the Jacobian at x."""
        result = np.empty(self.n_in)
        call(c.model_adjoint, self, array(x, "x", self.n_in), array(v, "v", self.n_out), result)
        return result

    def check_adjoint(
        self, x: ArrayLike, scale: ArrayLike | None = None, **options: Option
    ) -> Array:
        """Each input's relative discrepancy from finite differences, or UnreliableError."""
        errors = np.empty(self.n_in)
        steps = None if scale is None else array(scale, "scale", self.n_in)
        point = array(x, "x", self.n_in)
        call(c.model_check_adjoint, self, point, steps, errors, option_text(options))
        return errors

    def __repr__(self) -> str:
        return f"<fdnnuq.{type(self).__name__}: {self.n_in} inputs, {self.n_out} outputs>"


def as_model(model: Model | Forward, n_in: int, n_out: int) -> Model:
    return model if isinstance(model, Model) else Model(model, n_in, n_out)


def worker_index() -> int:
    """Inside a model: the index, below `workers`, of the worker that runs it."""
    return int(c.worker_index())
