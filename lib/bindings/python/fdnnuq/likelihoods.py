"""Likelihoods: how the data scatter about the model's outputs.

Data of any shape are taken in row-major order. An sd is one number, an array that broadcasts to
the data, or the name of a parameter, which is then inferred. An infinite sd marks an output that is
predicted but not fitted. With allow_missing=True a NaN datum is a missing observation.
"""

from collections.abc import Callable, Sequence

import numpy as np

from . import c
from ._core import Array, ArrayLike, Callback, Handle, Option, array, call, option_text, view, write
from ._library import Function
from .errors import ArgumentError


class Likelihood(Handle):
    """`shape` is that of the data."""

    shape: tuple[int, ...] | None = None

    def set_noise(self, label: str, outputs: Sequence[int] | None = None) -> None:
        """Multiply the sds of these outputs, or of all, by the parameter with this label."""
        chosen = None if outputs is None else np.asarray(outputs)
        if chosen is not None and (chosen.dtype.kind not in "iu" or (chosen < 0).any()):
            raise ArgumentError("outputs must be indices that count from 0")
        indices = None if chosen is None else chosen.astype(np.uintp).ravel()
        call(c.likelihood_set_noise, self, label, 0 if indices is None else len(indices), indices)

    def _scatter(
        self,
        create: Function,
        data: ArrayLike,
        sd: ArrayLike | str,
        options: dict[str, Option],
        *more: float,
    ) -> None:
        values, spread = array(data, "data"), None
        if isinstance(sd, str):
            options = options | {"noise": sd}
        else:
            spread = array(sd, "the noise sd")
            try:
                spread = np.ascontiguousarray(np.broadcast_to(spread, values.shape))
            except ValueError:
                shapes = f"{spread.shape}, but the data have shape {values.shape}"
                raise ArgumentError(f"the noise sd has shape {shapes}") from None
        self.shape = values.shape
        self._open(create, values.size, values, spread, *more, option_text(options))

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
        values = array(data, "data")
        self.shape, n = values.shape, values.size
        matrix = array(covariance, "covariance", n, n)
        self._open(c.likelihood_correlated, n, values, matrix, option_text(options))


class PoissonCounts(Likelihood):
    def __init__(self, counts: ArrayLike, **options: Option) -> None:
        values = array(counts, "counts")
        self.shape = values.shape
        self._open(c.likelihood_poisson, values.size, values, option_text(options))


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
