"""Likelihoods: how the data scatter about the model's outputs.

Data of any shape are taken in row-major order. An sd is one number, an array that broadcasts to
the data, or the name of a parameter, which is then inferred. An infinite sd marks an output that is
predicted but not fitted. A masked datum is a missing observation, and with allow_missing=True so is
a NaN. Where the data are pandas or xarray objects, sds and outputs are matched to them by label.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import c
from ._align import Order, order_for_names
from ._core import (
    Array,
    ArrayLike,
    Callback,
    Handle,
    Option,
    array,
    call,
    masked_array,
    option_text,
    view,
    write,
)
from ._labels import Layout, flattened, layout_of
from ._library import Function
from ._results import Data
from .errors import ArgumentError


class _Observed(NamedTuple):
    """The arguments that make a likelihood, with the data laid flat."""

    create: Function
    values: Array
    spreads: tuple[Array | None, ...]  # the sds or the covariance, if the kind takes either
    more: tuple[float, ...]
    options: dict[str, Option]

    def taken(self, order: Order) -> "_Observed":
        spreads = (s if s is None else s[np.ix_(*[order] * s.ndim)] for s in self.spreads)
        return self._replace(values=self.values[order], spreads=tuple(spreads))


def _spread(sd: ArrayLike, shape: tuple[int, ...], layout: Layout | None) -> Array:
    """Each datum's sd. One that is masked leaves its datum out of the fit."""
    given = array(sd, "the noise sd", like=layout, masked=np.inf)
    try:
        return np.broadcast_to(given, shape).flatten()
    except ValueError:
        shapes = f"{given.shape}, but the data have shape {shape}"
        raise ArgumentError(f"the noise sd has shape {shapes}") from None


class Likelihood(Handle):
    """`shape` is that of the data."""

    shape: tuple[int, ...] | None = None
    _data = Data()
    _observed: _Observed | None = None
    _noises: tuple[tuple[str, NDArray[np.uintp] | None], ...] = ()

    def set_noise(self, label: str, outputs: Sequence[int] | None = None) -> None:
        """Multiply the sds of these outputs, or of all, by the parameter with this label."""
        chosen = None if outputs is None else np.asarray(outputs)
        if chosen is not None and (chosen.dtype.kind not in "iu" or (chosen < 0).any()):
            raise ArgumentError("outputs must be indices that count from 0")
        indices = None if chosen is None else chosen.astype(np.uintp).ravel()
        call(c.likelihood_set_noise, self, label, 0 if indices is None else len(indices), indices)
        self._noises += ((label, indices),)

    def _read(self, data: ArrayLike, name: str, options: dict[str, Option]) -> Array:
        """The data laid flat, with NaN for the masked, which `options` is changed to allow."""
        given = masked_array(data, name)
        values = array(given, name, masked=np.nan)
        self.shape, self._data = values.shape, Data(values.shape, layout_of(data))
        if np.ma.is_masked(given):
            strays = np.flatnonzero(np.isnan(values) & ~np.ma.getmaskarray(given))
            if strays.size and not options.get("allow_missing"):
                raise ArgumentError(
                    f"{name}[{strays[0]}] is NaN, and not masked; for a missing observation, give "
                    "allow_missing=True"
                )
            options["allow_missing"] = True
        return values.flatten()

    def _make(self, observed: _Observed) -> None:
        create, values, spreads, more, options = observed
        self._open(create, values.size, values, *spreads, *more, option_text(options))
        ignored = np.isnan(values)
        self._data = self._data._replace(ignored=ignored if ignored.any() else None)
        self._observed = observed if self._data.layout else None

    def _scatter(
        self,
        create: Function,
        data: ArrayLike,
        sd: ArrayLike | str,
        options: dict[str, Option],
        *more: float,
    ) -> None:
        values, spread = self._read(data, "data", options), None
        if isinstance(sd, str):
            options["noise"] = sd
        else:
            spread = _spread(sd, self.shape or (), self._data.layout)
            spread[np.isnan(values) & ~(spread > 0)] = np.inf  # a missing datum needs no sd
        self._make(_Observed(create, values, (spread,), more, options))

    def _for_names(self, names: Sequence[str] | None) -> "Likelihood":
        """With labelled data in the order of a model's outputs of these names."""
        order = order_for_names(self._data.layout, "the data", names)
        if order is None or self._observed is None:
            return self
        axis = flattened(self._data.layout)
        made = Likelihood()
        made.shape = order.shape
        made._data = Data(order.shape, Layout((axis._replace(labels=axis.labels[order]),)))
        made._make(self._observed.taken(order))
        for label, outputs in self._noises:
            made.set_noise(label, None if outputs is None else np.argsort(order)[outputs].tolist())
        return made

    def _sized(self, dim: int, n_out: int) -> "Likelihood":
        """The handle for a problem of these sizes."""
        return self


class GaussianNoise(Likelihood):
    def __init__(self, data: ArrayLike, sd: ArrayLike | str, **options: Option) -> None:
        self._scatter(c.likelihood_normal, data, sd, options)


class LogNormalNoise(Likelihood):
    """log data ~ N(log y, sd^2)."""

    def __init__(self, data: ArrayLike, sd: ArrayLike | str, **options: Option) -> None:
        self._scatter(c.likelihood_lognormal, data, sd, options)


class StudentNoise(Likelihood):
    def __init__(
        self, data: ArrayLike, scale: ArrayLike | str, degrees: float, **options: Option
    ) -> None:
        self._scatter(c.likelihood_student, data, scale, options, degrees)


class CorrelatedNoise(Likelihood):
    def __init__(self, data: ArrayLike, covariance: ArrayLike, **options: Option) -> None:
        values = self._read(data, "data", options)
        axis = flattened(self._data.layout)
        matrix = array(
            covariance, "covariance", values.size, values.size, like=Layout((axis, axis))
        )
        self._make(_Observed(c.likelihood_correlated, values, (matrix,), (), options))


class PoissonCounts(Likelihood):
    def __init__(self, counts: ArrayLike, **options: Option) -> None:
        values = self._read(counts, "counts", options)
        self._make(_Observed(c.likelihood_poisson, values, (), (), options))


class CustomLikelihood(Likelihood):
    """From `log_likelihood(x, y)`, where x holds every parameter and y the model's outputs or a
    surrogate's. `gradient(x, y)` gives that value with its derivatives in x and in y. `n_out` is
    needed if the model is a bare function."""

    def __init__(
        self,
        log_likelihood: Callable[[Array, Array], float],
        *,
        gradient: Callable[[Array, Array], tuple[float, ArrayLike, ArrayLike]] | None = None,
        n_out: int | None = None,
        **options: Option,
    ) -> None:
        self._value, self._gradient, self._options = log_likelihood, gradient, options
        self.shape = None if n_out is None else (n_out,)
        self._data = Data(self.shape)

    def _sized(self, dim: int, n_out: int) -> Likelihood:
        value_of, gradient_of = self._value, self._gradient

        def value(x: int, y: int, logp: int) -> None:
            write(logp, value_of(view(x, dim).copy(), view(y, n_out).copy()), "log_likelihood", 1)

        def gradient(x: int, y: int, *addresses: int) -> None:
            results = gradient_of(view(x, dim).copy(), view(y, n_out).copy()) if gradient_of else ()
            for address, result, size in zip(addresses, results, (1, dim, n_out), strict=True):
                write(address, result, "gradient", size)

        callback = Callback(c.loglik_fn, value)
        made = Likelihood._create(c.likelihood_create, callback, None, option_text(self._options))
        if gradient_of:
            made._set(c.likelihood_set_gradient, Callback(c.loglik_gradient_fn, gradient))
        return made
