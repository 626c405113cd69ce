"""Physics-informed networks: states, parameters, orders and delays, learnt from partial data."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import c
from ._core import (
    Array,
    ArrayLike,
    Callback,
    Handle,
    Option,
    Path,
    array,
    call,
    get,
    option_text,
    texts,
    view,
    write,
)
from ._library import Function
from ._tables import rows_of
from .errors import ArgumentError
from .progress import Progress, reporting

Rate = Callable[[Array, Array, Array], Any]


class Spread(NamedTuple):
    """Over the members of an ensemble."""

    mean: Array
    sd: Array


def _store(target: Array, returned: Any, name: str) -> None:
    """Fill an array whose last axis is time from nested sequences of arrays and numbers."""
    if target.ndim == 1:
        values = array(returned, f"what {name} returned")
        if values.shape not in ((1,), target.shape):
            raise ArgumentError(f"{name} returned an entry of shape {values.shape}, not one a time")
        target[:] = values
        return
    if not hasattr(returned, "__len__") or len(returned) != len(target):
        raise ArgumentError(f"{name} must return {len(target)} entries, as in {target.shape}")
    for part, entry in zip(target, returned, strict=True):
        _store(part, entry, name)


class _Layout:
    """The sizes that the callbacks need. It is apart from the handle, so as to make no cycle."""

    def __init__(self, n_states: int) -> None:
        self.n_states, self.copies = n_states, 1
        self.names: list[str] = []

    def arguments(self, count: int, t: int, x: int, p: int) -> tuple[Array, Array, Array]:
        states = view(x, count, self.copies * self.n_states)
        parameters = view(p, count, self.copies * len(self.names))
        return view(t, count).copy(), states.T.copy(), parameters.T.copy()

    def index(self, name: str) -> int:
        if name not in self.names:
            raise ArgumentError(f"there is no parameter {name!r}")
        return self.names.index(name)


class Fit(Handle):
    """A trained ensemble, from `PINN.train` or `read`. Results have one row for each time."""

    _stands_alone = True

    @classmethod
    def read(cls, path: Path) -> "Fit":
        return cls._create(c.pinn_fit_read, path)

    def write(self, path: Path) -> None:
        call(c.pinn_fit_write, self, path)

    @property
    def members(self) -> int:
        return int(get(c.pinn_fit_sizes, self)[2])

    @property
    def names(self) -> list[str]:
        return texts(get(c.pinn_fit_names, self), get(c.pinn_fit_sizes, self)[1]) or []

    def stat(self, key: str) -> float:
        """One of start, end, misfit, imbalance, iterations, width and weights."""
        return float(get(c.pinn_fit_stat, self, key))

    def _spread(self, function: Function, times: ArrayLike, columns: int) -> Spread:
        at = array(times, "times", None)
        result = Spread(np.empty((len(at), columns)), np.empty((len(at), columns)))
        call(function, self, len(at), at, *result)
        return result

    def states(self, times: ArrayLike) -> Spread:
        return self._spread(c.pinn_fit_states, times, get(c.pinn_fit_sizes, self)[0])

    def parameters(self, times: ArrayLike | None = None) -> dict[str, Spread]:
        """By name. Without times they are numbers: the values at the start."""
        at = self.stat("start") if times is None else times
        mean, sd = self._spread(c.pinn_fit_parameters, at, len(self.names))
        rows = slice(None) if times is not None and np.ndim(times) else 0
        return {name: Spread(mean[rows, i], sd[rows, i]) for i, name in enumerate(self.names)}

    def member(self, index: int, times: ArrayLike) -> tuple[Array, Array, Array]:
        """One member's states, their derivatives in time, and its parameters."""
        at = array(times, "times", None)
        n, m, _ = get(c.pinn_fit_sizes, self)
        result = np.empty((len(at), n)), np.empty((len(at), n)), np.empty((len(at), m))
        call(c.pinn_fit_member, self, index, len(at), at, *result)
        return result


class PINN(Handle):
    """The system D x = rate(t, x, p), with its unknowns and its data.

    `rate` gets many times at once, along the last axis: x[i] is state i and p[j] is parameter j,
    each followed by a copy for each delay. It returns one entry for each state. `jacobians` takes
    the same, and returns the pair (by_state, by_parameter), whose [i][j] is d rate[i] / d x[j] or
    d p[j]. An entry may be a number. Without it, central differences are used.
    """

    def __init__(
        self, rate: Rate, n_states: int, jacobians: Rate | None = None, **options: Option
    ) -> None:
        layout = self._layout = _Layout(n_states)

        def rates(count: int, t: int, x: int, p: int, out: int) -> None:
            with np.errstate(all="ignore"):  # a trial step that gives NaN is rejected
                returned = rate(*layout.arguments(count, t, x, p))
            _store(view(out, count, n_states).T, returned, "rate")

        def derivatives(count: int, t: int, x: int, p: int, *outs: int) -> None:
            assert jacobians
            arguments = layout.arguments(count, t, x, p)
            pair = jacobians(*arguments)
            if len(pair) != 2:
                raise ArgumentError("jacobians must return the pair (by_state, by_parameter)")
            for out, of, returned in zip(outs, arguments[1:], pair, strict=True):
                target = view(out, count, n_states, len(of)).transpose(1, 2, 0)
                _store(target, returned, "jacobians")

        self._open(
            c.pinn_create_batch,
            n_states,
            Callback(c.pinn_rates_fn, rates),
            Callback(c.pinn_jacobians_fn, derivatives) if jacobians else None,
            None,
            option_text(options),
        )

    def add_parameter(
        self,
        name: str,
        guess: float,
        lower: float = -math.inf,
        upper: float = math.inf,
        **options: Option,
    ) -> None:
        """Learn a constant or, with form="network" or form="legendre", a function of time."""
        call(c.pinn_add_parameter, self, name, guess, lower, upper, option_text(options))
        self._layout.names.append(name)

    def add_known(self, name: str, value: float) -> None:
        self.add_parameter(name, value, value, value)

    def set_order(self, state: int, parameter: str | None) -> None:
        """Make a parameter the order of a state's Caputo derivative."""
        call(c.pinn_set_order, self, state, parameter)

    def add_delay(self, parameter: str) -> None:
        call(c.pinn_add_delay, self, parameter)
        self._layout.copies += 1

    def add_break(self, time: float) -> None:
        """Declare a time at which the rate jumps."""
        call(c.pinn_add_break, self, time)

    def set_start(
        self,
        state: ArrayLike,
        time: float = 0,
        learn: Sequence[int] = (),
        history: Callable[[float], tuple[ArrayLike, ArrayLike]] | None = None,
    ) -> None:
        """`learn` lists the states whose start is only a guess. history(t) gives the state and its
        derivative before the start."""
        n = self._layout.n_states
        if any(isinstance(i, bool | np.bool_) or i not in range(n) for i in learn):
            raise ArgumentError(f"learn must list indices of states, from 0 to {n - 1}")

        def past(t: float, *outs: int) -> None:
            assert history
            for out, values in zip(outs, history(t), strict=True):
                write(out, values, "history", n)

        learnt = np.isin(np.arange(n), list(learn)).astype(np.int32)
        callback = Callback(c.pinn_history_fn, past) if history else None
        self._set(c.pinn_set_start, time, array(state, "state", n), learnt, callback)

    def set_scales(self, scales: ArrayLike) -> None:
        """Roughly how far each state moves. A zero leaves that one to be estimated."""
        call(c.pinn_set_scales, self, array(scales, "scales", self._layout.n_states))

    def observe(
        self,
        state: int | Sequence[float],
        times: ArrayLike,
        values: ArrayLike,
        sd: ArrayLike | None = None,
    ) -> None:
        """Data on one state or, given a share for each, on their sum. NaN is a gap."""
        at = array(times, "times", None)
        data = len(at), at, *_series(times, len(at), values, sd)
        if isinstance(state, numbers.Integral):
            call(c.pinn_observe, self, state, *data)
        else:
            call(c.pinn_observe_sum, self, array(state, "shares", self._layout.n_states), *data)

    def observe_increments(
        self,
        state: int,
        starts: ArrayLike,
        ends: ArrayLike,
        values: ArrayLike,
        sd: ArrayLike | None = None,
    ) -> None:
        """Data on what a state gains from each start to its end."""
        first = array(starts, "starts", None)
        spans = len(first), first, array(ends, "ends", len(first), like=rows_of(starts))
        series = _series(starts, len(first), values, sd)
        call(c.pinn_observe_increments, self, state, *spans, *series)

    def train(self, *, progress: Progress = None, **options: Option) -> Fit:
        """A fit that misses the equations or the data is the `result` of an UnreliableError."""
        with reporting(progress) as report:
            return Fit._create(c.pinn_train, self, option_text(options), report, None)

    def integrate(
        self,
        fit: Fit,
        times: ArrayLike,
        start: float | None = None,
        factors: Mapping[str, float] | None = None,
        **options: Option,
    ) -> Array:
        """Solve the equations with each member's parameters, as (members, times, states).

        The solutions leave the networks at `start`, by default the first time. Past the trained
        span the parameters keep their last values, times their `factors`.
        """
        at = array(times, "times", None)
        scaled = np.ones(len(self._layout.names))
        for name, factor in (factors or {}).items():
            scaled[self._layout.index(name)] = factor
        begin = fit.stat("start") if start is None else start
        states = np.empty((fit.members, len(at), self._layout.n_states))
        for member, out in enumerate(states):
            arguments = member, begin, scaled, len(at), at, out, option_text(options)
            call(c.pinn_integrate, self, fit, *arguments)
        return states

    def forecast(
        self,
        fit: Fit,
        times: ArrayLike,
        factors: Mapping[str, float] | None = None,
        **options: Option,
    ) -> Array:
        """`integrate` from the end of the trained span."""
        return self.integrate(fit, times, fit.stat("end"), factors, **options)

    def simulate(
        self,
        times: ArrayLike,
        parameters: Mapping[str, float | Callable[[float], float]] | None = None,
        **options: Option,
    ) -> Array:
        """Solve the equations with these numbers or functions of time in place of the guesses."""
        given = {self._layout.index(name): value for name, value in (parameters or {}).items()}
        count = len(self._layout.names)

        def course(t: float, out: int) -> None:
            values = view(out, count)
            for index, value in given.items():
                values[index] = value(t) if callable(value) else value

        at = array(times, "times", None)
        states = np.empty((len(at), self._layout.n_states))
        callback = Callback(c.pinn_course_fn, course)
        call(c.pinn_simulate, self, callback, None, len(at), at, states, option_text(options))
        return states


def _series(
    times: ArrayLike, count: int, values: ArrayLike, sd: ArrayLike | None
) -> tuple[Array, Array | None]:
    if sd is not None and not np.ndim(sd):
        sd = np.full(count, sd)
    rows = rows_of(times)
    return (
        array(values, "values", count, like=rows, masked=np.nan),
        None if sd is None else array(sd, "sd", count, like=rows, masked=np.nan),
    )
