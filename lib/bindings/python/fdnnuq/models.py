"""Models: anything that maps parameters to outputs."""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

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
    waiting,
    write,
)
from ._labels import Layout, is_labelled, named
from ._library import Function
from ._results import Data, Results
from .errors import ArgumentError
from .priors import Prior

Forward = Callable[[Array], ArrayLike]
Adjoint = Callable[[Array, Array], ArrayLike]

# Parts of a batch grow while they take less than this.
_PART_SECONDS = 0.05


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


def _forward_callback(function: Forward, n_in: int, n_out: int, results: Results) -> Callback:
    """As vector_callback, with a short path for the usual result, since it runs at every solve."""
    at_input: Any = (ctypes.c_double * n_in).from_address
    at_output: Any = (ctypes.c_char * (8 * n_out)).from_address
    frombuffer, double = np.frombuffer, np.dtype(float)
    shape: tuple[int] | None = None  # so that `results` sees the first result, whatever it is

    def body(x: int, y: int) -> None:
        nonlocal shape
        result: Any = function(frombuffer(at_input(x)).copy())
        usual = type(result) is np.ndarray and result.dtype is double and result.shape == shape
        if usual and result.strides == (8,):
            at_output(y).raw = result
        else:
            write(y, results.convert(result), "the model", n_out)
            shape = (n_out,)

    return Callback(c.forward_fn, body)


def _batch_callback(function: Forward, n_in: int, n_out: int, results: Results) -> Callback:
    def body(count: int, x: int, y: int, _: int) -> None:
        result: Any = function(view(x, count, n_in).copy())
        if type(result) is not np.ndarray or result.ndim > 2 or not results.seen:
            result = results.convert(result, count)
        write(y, result, "the model", count, n_out)

    return Callback(c.batch_fn, body)


class _Functions(NamedTuple):
    forward: Forward
    adjoint: Adjoint | None
    vectorised: bool
    options: dict[str, Option]


def _adjoint_callback(
    given: _Functions, n_in: int, n_out: int, results: Results
) -> Callback | None:
    adjoint = given.adjoint
    if adjoint is None:
        return None

    def body(at: int, cotangent: int, to: int) -> None:
        x, v = view(at, n_in).copy(), view(cotangent, n_out).copy()
        if not results.seen and (results.data.layout or results.outputs):
            # Only a result shows the order in which the function has its outputs.
            rows = (1,) if given.vectorised else ()
            results.convert(given.forward(x.reshape(*rows, n_in).copy()), *rows)
        write(to, adjoint(x, results.cotangent(v)), "adjoint", n_in, like=results.inputs)

    return Callback(c.adjoint_fn, body)


def _in_turn(function: Callable[..., ArrayLike], turn: Any) -> Callable[..., ArrayLike]:
    def locked(*arguments: Array) -> ArrayLike:
        with turn:
            return function(*arguments)

    return locked


class Model(Handle):
    """A model made from `forward(x) -> y`, or any of the built-in kinds.

    `forward` gets an array of its own. Where it has no solution it raises NoSolution or returns
    NaN; any other exception stops the run. With `vectorised` it maps (count, n_in) to
    (count, n_out). `adjoint(x, v)` returns J'v, where J is the Jacobian at x.
    """

    _functions: _Functions | None = None
    _results: Results | None = None
    _solves_together = False  # whether rows are solved as one batch, which must not be split
    _waits = False  # whether a solve waits for another program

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
        self._wrap(_Functions(forward, adjoint, vectorised, options), n_in, n_out, Data())

    def _wrap(self, given: _Functions, n_in: int, n_out: int, data: Data) -> None:
        self._functions, self._results = given, (results := Results(data))
        self._turn = threading.RLock()
        create = c.model_create_batch if given.vectorised else c.model_create
        wrap = _batch_callback if given.vectorised else _forward_callback
        callback = wrap(given.forward, n_in, n_out, results)
        self._open(create, n_in, n_out, callback, None, option_text(given.options))
        if given.adjoint:
            self._set(c.model_set_adjoint, _adjoint_callback(given, n_in, n_out, results))

    def _matched(self, data: Data, prior: Prior) -> "Model":
        """A model whose results go with these data. This one may serve other data as well."""
        given = self._functions
        is_plain = data.layout is None and data.ignored is None
        if given is None or is_plain or (self._results and self._results.data is data):
            return self
        if not given.options.get("thread_safe"):  # the library cannot know that copies are one
            adjoint = given.adjoint and _in_turn(given.adjoint, self._turn)
            given = given._replace(forward=_in_turn(given.forward, self._turn), adjoint=adjoint)
        copy = Model.__new__(Model)
        copy._wrap(given, self.n_in, self.n_out, data)
        copy._expect(data, prior)
        copy.set_names(self.input_names, self.output_names)
        return copy

    def _expect(self, data: Data, prior: Prior) -> None:
        if self._results:
            self._results.data = data
            self._results.inputs = named(self.input_names or prior.labels)

    def _solver(self, function: Function) -> Function:
        return waiting(function) if self._waits else function

    def _input_layout(self, x: ArrayLike) -> Layout | None:
        return named(self.input_names) if is_labelled(x) else None

    def _output_layout(self, y: ArrayLike | None) -> Layout | None:
        return named(self.output_names) if is_labelled(y) else None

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
        if self._results:
            self._results.inputs = named(self.input_names) or self._results.inputs
            self._results.outputs = named(self.output_names)

    def __call__(self, x: ArrayLike) -> Array:
        """Solve at one point, or at each row. A row with no solution gives a row of NaN."""
        n_in, n_out = get(c.model_sizes, self)
        like = self._input_layout(x)
        if np.ndim(x) < 2:
            point = array(x, "x", n_in, like=like)
            call(self._solver(c.model_eval), self, point, y := np.empty(n_out))
            return y
        points = array(x, "x", None, n_in, like=like)
        rows = np.empty((len(points), n_out))
        for part in self._parts(len(points)):
            solve = self._solver(c.model_eval_batch)
            call(solve, self, len(points[part]), points[part], rows[part], allow=[c.NO_SOLUTION])
        return rows

    def _parts(self, count: int) -> Iterator[slice]:
        """Python sees Ctrl-C only between calls, so rows that C solves in turn go in parts."""
        if self._kept or self._solves_together or count <= 1:
            yield slice(count)
            return
        first, size = 0, 1
        while first < count:
            began = time.monotonic()
            yield slice(first, first + size)
            first += size
            size = 2 * size if time.monotonic() - began < _PART_SECONDS else max(size // 2, 1)

    def adjoint(self, x: ArrayLike, v: ArrayLike) -> Array:
        """J'v, where J is the Jacobian at x."""
        result = np.empty(self.n_in)
        point = array(x, "x", self.n_in, like=self._input_layout(x))
        weights = array(v, "v", self.n_out, like=self._output_layout(v))
        call(self._solver(c.model_adjoint), self, point, weights, result)
        return result

    def check_adjoint(
        self, x: ArrayLike, scale: ArrayLike | None = None, **options: Option
    ) -> Array:
        """Each input's relative discrepancy from finite differences, or UnreliableError."""
        errors = np.empty(self.n_in)
        like = named(self.input_names)
        steps = None if scale is None else array(scale, "scale", self.n_in, like=like)
        point = array(x, "x", self.n_in, like=like)
        call(self._solver(c.model_check_adjoint), self, point, steps, errors, option_text(options))
        return errors

    def __repr__(self) -> str:
        return f"<fdnnuq.{type(self).__name__}: {self.n_in} inputs, {self.n_out} outputs>"


def as_model(model: Model | Forward, n_in: int, n_out: int) -> Model:
    return model if isinstance(model, Model) else Model(model, n_in, n_out)


def worker_index() -> int:
    """Inside a model: the index, below `workers`, of the worker that runs it."""
    return int(c.worker_index())
