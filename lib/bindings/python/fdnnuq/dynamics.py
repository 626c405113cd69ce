"""Models from ordinary and fractional differential equations in time."""

import ctypes
import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import c
from ._core import Array, ArrayLike, Callback, Handle, Option, array, call, option_text, view, write
from ._tables import rows_of
from .errors import ArgumentError
from .models import Model

Rate = Callable[[float, Array, Array], ArrayLike]
RateAdjoint = Callable[[float, Array, Array, Array], tuple[ArrayLike, ArrayLike]]
_REAL = frozenset({float, np.float64, int})


class Stages(NamedTuple):
    """A parameter that changes at these times. Without `values`, each stage's is unknown."""

    times: ArrayLike = ()
    values: ArrayLike | None = None


def _rate_callback(rate: Rate, n: int, n_parameters: int) -> Callback:
    """With a short path for the usual results, since it runs several times in every step."""
    # A solver goes round a few buffers, so each is wrapped once.
    state = functools.lru_cache(64)(lambda address: view(address, n))
    parameters = functools.lru_cache(64)(lambda address: view(address, n_parameters))
    pack: Any = struct.Struct(f"{n}d").pack_into

    def body(t: float, u: int, p: int, out: int) -> None:
        result: Any = rate(t, state(u).copy(), parameters(p).copy())
        if (
            type(result) in (list, tuple)
            and _REAL.issuperset(map(type, result))
            and len(result) == n
        ):
            pack(state(out), 0, *result)
        else:
            write(out, result, "the rate", n)

    return Callback(c.rate_fn, body)


class System(Handle):
    """The equations u' = rate(t, u, p). Say what is observed, and then make a model of them.

    `parameters` lists the names of unknown constants, or maps names to None (an unknown constant),
    a number (a known one) or Stages. p holds their present values, in that order. `start` is the
    first state, or a function of p, which then needs `n_states`. `rate` may also be a ctypes
    function of the C type fdnnuq_rate_fn. `adjoint(t, u, p, w)` is optional, and returns the
    gradients of w . rate in u and in p.
    """

    def __init__(
        self,
        rate: Rate,
        start: ArrayLike | Callable[[Array], ArrayLike],
        parameters: Sequence[str] | Mapping[str, Stages | float | None],
        *,
        n_states: int | None = None,
        start_time: float = 0,
        adjoint: RateAdjoint | None = None,
    ) -> None:
        if isinstance(parameters, str):
            raise ArgumentError("parameters must be a list of names, or a dict, and not one string")
        first = None if callable(start) else array(start, "start", n_states)
        n = n_states if first is None else len(first)
        if n is None:
            raise ArgumentError("a start that is a function needs n_states=")
        self.n_states, self.n_parameters, self.n_out = n, len(parameters), 0
        self._rate = rate
        compiled = hasattr(rate, "argtypes")
        given: Any = rate
        callback = (
            ctypes.cast(given, ctypes.c_void_p)
            if compiled
            else _rate_callback(rate, n, self.n_parameters)
        )
        self._open(c.system_create, n, callback, None)
        for name in parameters:
            self._add(name, parameters[name] if isinstance(parameters, Mapping) else None)
        adjust = self._start_callback(start) if callable(start) else None
        self._set(c.system_set_start, start_time, first, adjust)
        if adjoint:
            self._set(c.system_set_adjoint, self._adjoint_callback(adjoint))

    def _add(self, name: str, kind: Stages | float | None) -> None:
        stages = kind if isinstance(kind, Stages) else Stages(values=kind)
        times = array(stages.times, f"the times of {name}", None)
        if stages.values is None:
            call(c.system_add_parameter, self, name, len(times), times)
        else:
            values = array(stages.values, f"the values of {name}", len(times) + 1)
            call(c.system_add_known, self, name, len(times), times, values)

    def _start_callback(self, start: Callable[[Array], ArrayLike]) -> Callback:
        n, m = self.n_states, self.n_parameters
        return Callback(c.start_fn, lambda p, u: write(u, start(view(p, m).copy()), "start", n))

    def _adjoint_callback(self, adjoint: RateAdjoint) -> Callback:
        n, m = self.n_states, self.n_parameters

        def body(t: float, u: int, p: int, w: int, in_u: int, in_p: int) -> None:
            gradients = adjoint(t, view(u, n).copy(), view(p, m).copy(), view(w, n).copy())
            write(in_u, gradients[0], "adjoint", n)
            write(in_p, gradients[1], "adjoint", m)

        return Callback(c.rate_adjoint_fn, body)

    def observe(self, state: int, times: ArrayLike, *, since: ArrayLike | None = None) -> slice:
        """Append outputs: a state at these times, or what it has gained `since` earlier ones.

        Returns their place among the model's outputs.
        """
        ends = array(times, "times", None)
        if since is None:
            call(c.system_observe, self, state, len(ends), ends)
        else:
            starts = array(since, "since", len(ends), like=rows_of(times))
            call(c.system_observe_increments, self, state, len(ends), starts, ends)
        self.n_out += len(ends)
        return slice(self.n_out - len(ends), self.n_out)

    def set_orders(self, orders: ArrayLike | Callable[[float, Array], ArrayLike]) -> None:
        """Make the derivatives Caputo's, with an order for each state, or orders(t, p)."""
        n, m = self.n_states, self.n_parameters
        if not callable(orders):
            call(c.system_set_orders, self, array(orders, "orders", n), None)
            return

        def body(t: float, p: int, out: int) -> None:
            write(out, orders(t, view(p, m).copy()), "orders", n)

        self._set(c.system_set_orders, None, Callback(c.order_fn, body))


class ODEModel(Model):
    """The model of an ordinary system. Its inputs are the unknown parameters, stage by stage."""

    def __init__(self, system: System, **options: Option) -> None:
        self._system = system
        self._open(c.ode_model_create, system, option_text(options))


class FractionalModel(Model):
    """The model of a system that has orders, on equal steps."""

    def __init__(self, system: System, step: float, **options: Option) -> None:
        self._system = system
        self._open(c.fractional_model_create, system, option_text({"step": step, **options}))
