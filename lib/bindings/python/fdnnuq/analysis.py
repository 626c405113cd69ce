"""Calibration, identifiability, Sobol indices and forecasts, for any model.

A result that fails a check raises UnreliableError, whose `result` it is.
"""

import ctypes
from collections.abc import Callable
from typing import NamedTuple, TypeVar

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
    view,
    write,
)
from ._library import Function
from .errors import ArgumentError, UnreliableError
from .inference import Problem
from .kernels import Random
from .models import Forward, Model, as_model
from .posterior import Posterior
from .priors import PriorLike, as_prior
from .progress import Progress, reporting

T = TypeVar("T")
PathFunction = Callable[[Array, Array, Random], ArrayLike]


class Profile(NamedTuple):
    rises: Array  # of the misfit, at each value
    points: Array  # the fits there, by row


class Refits(NamedTuple):
    estimates: Array  # by row
    relative_errors: Array  # each parameter's mean of |estimate / truth - 1|


class Band(NamedTuple):
    lower: Array
    median: Array
    upper: Array


class Identifiability(Handle):
    """What the data can determine near x. Print it for the findings, by name."""

    _stands_alone = True

    def __init__(
        self, problem: Problem, x: ArrayLike, *, progress: Progress = None, **options: Option
    ) -> None:
        self._dim = problem.prior.dim
        with problem.reporting(progress):
            self._open(c.identify, problem, problem.prior._point(x), option_text(options))

    @property
    def lost(self) -> Array:
        """The directions in which the parameters can move unseen, by row."""
        return view(*get(c.identifiability_lost, self), owner=self)

    @property
    def spectrum(self) -> Array:
        return view(get(c.identifiability_spectrum, self), self._dim, owner=self)

    @property
    def errors(self) -> Array:
        """Standard errors, which are infinite for a parameter in a lost direction."""
        return view(get(c.identifiability_errors, self)[0], self._dim, owner=self)

    @property
    def correlations(self) -> Array:
        return view(get(c.identifiability_errors, self)[1], self._dim, self._dim, owner=self)

    def __str__(self) -> str:
        return str(get(c.identifiability_summary, self))


class Calibration(Handle):
    """The best fit within the prior's bounds, from several starts."""

    def __init__(self, problem: Problem, *, progress: Progress = None, **options: Option) -> None:
        self.problem = problem
        with problem.reporting(progress):
            self._open(c.calibrate, problem, problem._options(options))

    @property
    def x(self) -> Array:
        return view(*get(c.calibration_best, self)[:2], owner=self)

    @property
    def y(self) -> Array:
        return view(*get(c.calibration_best, self)[2:], owner=self)

    @property
    def descents(self) -> tuple[Array, Array]:
        """Where each descent ended, by row, and its misfit."""
        ends, misfits, count = get(c.calibration_descents, self)
        return view(ends, count, len(self.x), owner=self), view(misfits, count, owner=self)

    def stat(self, key: str) -> float:
        """chi_square, misfit, solves and the rest: see fdnnuq_calibration_stat."""
        return float(get(c.calibration_stat, self, key))

    def identify(self, *, progress: Progress = None, **options: Option) -> Identifiability:
        return Identifiability(self.problem, self.x, progress=progress, **options)

    def _refit(
        self, progress: Progress, result: Callable[[], T], function: Function, *arguments: object
    ) -> T:
        try:
            with self.problem.reporting(progress):
                call(function, self, *arguments)
        except UnreliableError as error:
            error.result = result()
            raise
        return result()

    def profile(
        self, label: str, values: ArrayLike, *, progress: Progress = None, **options: Option
    ) -> Profile:
        """Hold one parameter at each value, and fit the others."""
        held = array(values, "values", None)
        result = Profile(np.empty(len(held)), np.empty((len(held), len(self.x))))
        arguments = label, len(held), held, *result, option_text(options)
        return self._refit(progress, lambda: result, c.calibration_profile, *arguments)

    def interval(
        self, label: str, level: float = 0.95, *, progress: Progress = None, **options: Option
    ) -> tuple[float, float]:
        """The profile's confidence interval. An end that the data do not set is the bound."""
        lower, upper = ctypes.c_double(), ctypes.c_double()
        arguments = label, level, lower, upper, option_text(options)
        return self._refit(
            progress, lambda: (lower.value, upper.value), c.calibration_interval, *arguments
        )

    def refit(self, count: int = 30, *, progress: Progress = None, **options: Option) -> Refits:
        """Fit noisy copies of this fit's own outputs."""
        result = Refits(np.empty((count, len(self.x))), np.empty(len(self.x)))
        arguments = count, *result, option_text(options)
        return self._refit(progress, lambda: result, c.calibration_refit, *arguments)

    def __str__(self) -> str:
        return str(get(c.calibration_summary, self))


class Sobol(Handle):
    """Sobol indices under the prior, as (n_out, n_in). A bare function needs `n_out`."""

    _stands_alone = True

    def __init__(
        self,
        model: Model | Forward,
        prior: PriorLike,
        *,
        n_out: int | None = None,
        progress: Progress = None,
        **options: Option,
    ) -> None:
        if n_out is None and not isinstance(model, Model):
            raise ArgumentError("the number of outputs is unknown: give n_out=, or a Model")
        prior = as_prior(prior)
        model = as_model(model, prior.n_model, n_out or 0)
        self._shape = model.n_out, model.n_in
        with reporting(progress) as report:
            self._open(c.sobol_analyse, model, prior, option_text(options), report, None)

    @property
    def first(self) -> Array:
        return view(get(c.sensitivity_indices, self)[0], *self._shape, owner=self)

    @property
    def total(self) -> Array:
        return view(get(c.sensitivity_indices, self)[1], *self._shape, owner=self)

    @property
    def first_error(self) -> Array:
        """The half-width of each 95% confidence interval."""
        return view(get(c.sensitivity_intervals, self)[0], *self._shape, owner=self)

    @property
    def total_error(self) -> Array:
        return view(get(c.sensitivity_intervals, self)[1], *self._shape, owner=self)

    @property
    def means(self) -> Array:
        return view(get(c.sensitivity_moments, self)[0], self._shape[0], owner=self)

    @property
    def variances(self) -> Array:
        return view(get(c.sensitivity_moments, self)[1], self._shape[0], owner=self)

    def stat(self, key: str) -> float:
        """samples, solves, failed_solves or widest."""
        return float(get(c.sensitivity_stat, self, key))

    def __str__(self) -> str:
        return str(get(c.sensitivity_summary, self))


def _path_callback(name: str, change: PathFunction | None, dim: int, size: int) -> Callback | None:
    if change is None:
        return None

    def body(draw: int, random: int, values: int) -> None:
        stream = Random(random)
        try:
            result = change(view(values, size).copy(), view(draw, dim).copy(), stream)
        finally:
            stream._address = None
        write(values, result, name, size)

    return Callback(c.path_fn, body)


class Forecast(Handle):
    """A model run on a posterior's draws, whose parameters go to the inputs of their names.

    `scenario(inputs, draw, random)` returns a path's changed inputs, and `noise(outputs, draw,
    random)` its observations. One forecast less another is their difference, path by path.
    """

    _stands_alone = True

    def __init__(
        self,
        model: Model,
        posterior: Posterior,
        *,
        scenario: PathFunction | None = None,
        noise: PathFunction | None = None,
        progress: Progress = None,
        **options: Option,
    ) -> None:
        dim = posterior.draws.shape[-1]
        callbacks = (
            _path_callback("scenario", scenario, dim, model.n_in),
            _path_callback("noise", noise, dim, model.n_out),
        )
        with reporting(progress) as report:
            arguments = model, posterior, *callbacks, option_text(options), report, None
            self._open(c.forecast_create, *arguments)

    @property
    def paths(self) -> Array:
        """By row, with NaN in those that have no solution."""
        return view(*get(c.forecast_paths, self), owner=self)

    def band(self, level: float = 0.95) -> Band:
        result = Band(*np.empty((3, self.paths.shape[1])))
        call(c.forecast_band, self, level, *result)
        return result

    def __sub__(self, base: "Forecast") -> "Forecast":
        return Forecast._create(c.forecast_difference, self, base)
