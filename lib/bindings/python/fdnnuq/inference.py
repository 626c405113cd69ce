"""Problems, and the call that solves them."""

import ctypes
import math
import numbers
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import c
from ._align import order_for_names
from ._core import Array, ArrayLike, Handle, Option, array, call, get, option_text
from ._labels import Layout, flattened, named
from .approximation import Laplace
from .errors import ArgumentError
from .kernels import Kernel, Table
from .likelihoods import GaussianNoise, Likelihood
from .models import Forward, Model, as_model
from .posterior import Posterior
from .priors import Prior, PriorLike, as_prior
from .progress import Progress, reporting
from .runs import paired


class Problem(Handle):
    """A model, a prior and a likelihood, with whatever else helps to solve them.

    `starts` is points, with a row for each chain, or a whole number, which is the option of that
    name: a count of descents. `surrogate` is one that you trained, and `coarse` a cheap version of
    the model. `runs` is the inputs and outputs (x, y) of solves that you already have.
    """

    def __init__(
        self,
        model: Model | Forward,
        prior: PriorLike,
        likelihood: Likelihood,
        *,
        starts: ArrayLike | None = None,
        surrogate: Model | Forward | None = None,
        coarse: Model | Forward | None = None,
        runs: tuple[ArrayLike, ArrayLike] | None = None,
        kernel: Kernel | None = None,
    ) -> None:
        self.prior = as_prior(prior)
        if not isinstance(model, Model):
            model = _model_for(model, self.prior, likelihood)
        likelihood = likelihood._for_names(model.output_names)
        self._data = likelihood._data
        self._defaults: dict[str, Option] = {}
        self.model = model._matched(self._data, self.prior)
        n_in, n_out = self.prior.n_model, self.model.n_out
        self._open(
            c.problem_create, self.model, self.prior, likelihood._sized(self.prior.dim, n_out)
        )
        self._turn = threading.RLock()
        if isinstance(starts, numbers.Integral) and not isinstance(starts, bool):
            self._defaults["starts"] = int(starts)
        elif starts is not None:
            given = array(starts, "starts", like=self.prior._layout(starts))
            points = array(np.atleast_2d(given), "starts", None, self.prior.dim)
            call(c.problem_set_starts, self, len(points), points)
        if surrogate is not None:
            self._set(c.problem_set_surrogate, self._stand_in(surrogate, "surrogate"))
        if coarse is not None:
            self._set(c.problem_set_coarse_model, self._stand_in(coarse, "coarse model"))
        if runs is not None:
            inputs = self.model._input_layout(runs[0]) or self.prior._layout(runs[0])
            x, y = paired(runs[0], runs[1], n_in, n_out, inputs, self._outputs(flat=True))
            call(c.problem_add_runs, self, len(x), x, y)
        if kernel is not None:
            table = Table(kernel)
            self._keep(*table.callbacks)
            call(c.problem_set_kernel, self, table, None)

    def _stand_in(self, given: Model | Forward, name: str) -> Model:
        """A compiled model's outputs cannot be reordered, so they must have the solver's order."""
        model = as_model(given, self.prior.n_model, self.model.n_out)
        if order_for_names(self._data.layout, "the data", model.output_names) is not None:
            raise ArgumentError(f"the {name} names its outputs in another order than the data")
        return model._matched(self._data, self.prior)

    def _outputs(self, flat: bool = False) -> Layout | None:
        layout = self._data.layout
        if layout and flat:
            return Layout((flattened(layout),))
        return layout or named(self.model.output_names)

    def _options(self, options: dict[str, Option]) -> str:
        given = {key: value for key, value in options.items() if value is not None}
        return option_text(self._defaults | given)

    @contextmanager
    def reporting(self, progress: Progress) -> Iterator[None]:
        """Round a long call on this problem: shows its progress, and lets Ctrl-C stop it."""
        with self._turn, reporting(progress) as callback:
            kept = self._kept
            try:
                self._set(c.problem_set_progress, callback, None)
                yield
            finally:
                c.problem_set_progress(self, None, None)
                self._kept = kept

    def infer(self, *, progress: Progress = None, **options: Option) -> Posterior:
        """The posterior, as from `fdnnuq.infer`."""
        with self.reporting(progress):
            return Posterior._create(c.infer, self, self._options(options))

    def laplace(self, *, progress: Progress = None, **options: Option) -> Laplace:
        """The Laplace approximation, as from `fdnnuq.laplace`."""
        with self.reporting(progress):
            return Laplace._create(c.laplace_create, self, self._options(options))

    def log_posterior(self, x: ArrayLike) -> float:
        """Log prior plus log likelihood, for one solve."""
        return float(get(c.problem_log_posterior, self, self.prior._point(x)))

    def log_likelihood(self, x: ArrayLike, y: ArrayLike) -> float:
        """At parameters x and outputs y, without a solve."""
        value = ctypes.c_double()
        call(c.problem_log_likelihood, self, *self._point(x, y), value, None, None)
        return value.value

    def simulate(self, x: ArrayLike, y: ArrayLike, count: int = 1, seed: int = 0) -> Array:
        """`count` data sets, by row, at parameters x and outputs y."""
        data = np.empty((count, self.model.n_out))
        call(c.problem_simulate, self, *self._point(x, y), seed, count, data)
        return data

    def _point(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        layout = self._outputs()
        outputs = array(y, "y", like=layout)
        flat = outputs.ravel() if outputs.shape == self._data.shape else outputs
        return self.prior._point(x), array(flat, "y", self.model.n_out)


def _model_for(forward: Forward, prior: Prior, likelihood: Likelihood, **settings: Any) -> Model:
    if likelihood.shape is None:
        raise ArgumentError("the number of outputs is unknown: give the likelihood n_out=")
    model = Model(forward, prior.n_model, math.prod(likelihood.shape), **settings)
    model._expect(likelihood._data, prior)
    return model


def _pose(
    forward: Model | Forward,
    prior: PriorLike,
    data: ArrayLike | Likelihood,
    noise_sd: ArrayLike | str | None,
    options: dict[str, Any],
) -> Problem:
    """Takes out of `options` the keywords that belong to the problem and its parts."""

    def take(*keys: str) -> dict[str, Any]:
        return {key: options.pop(key) for key in keys if key in options}

    if isinstance(data, Likelihood):
        if noise_sd is not None:
            raise ArgumentError("noise_sd cannot be given with a likelihood, which has its own")
        likelihood = data
    elif noise_sd is None:
        raise ArgumentError("noise_sd is missing: give a number, an array or a parameter's name")
    else:
        likelihood = GaussianNoise(data, noise_sd, **take("allow_missing"))
    prior, settings = as_prior(prior), take("adjoint", "vectorised", "thread_safe")
    if not isinstance(forward, Model):
        forward = _model_for(forward, prior, likelihood, **settings)
    elif settings:
        raise ArgumentError(f"{', '.join(settings)} can be given with a function, but not a Model")
    parts = take("starts", "surrogate", "coarse", "runs")
    if isinstance(options.get("kernel"), Kernel):
        parts |= take("kernel")
    return Problem(forward, prior, likelihood, **parts)


def infer(
    forward: Model | Forward,
    prior: PriorLike,
    data: ArrayLike | Likelihood,
    noise_sd: ArrayLike | str | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> Posterior:
    """The posterior of the parameters of `forward`, given noisy data.

    `forward` is a Model, or a function from an array of parameters to the outputs, for which
    `adjoint`, `vectorised` and `thread_safe` are as in Model. `prior` maps names to distributions.
    `data` and `noise_sd` are as in GaussianNoise, or `data` is any Likelihood. The other keywords
    are Problem's and the options of fdnnuq_infer, such as seed, workers and journal. `starts` may
    be either: a whole number counts descents, and an array gives points.

    If the posterior fails a check, this raises UnreliableError, whose `result` it is. An exception
    in the model, or Ctrl-C, stops the run and is raised here, with a `result` if there were draws.
    """
    problem = _pose(forward, prior, data, noise_sd, options)
    return problem.infer(progress=progress, **options)


def laplace(
    forward: Model | Forward,
    prior: PriorLike,
    data: ArrayLike | Likelihood,
    noise_sd: ArrayLike | str | None = None,
    *,
    progress: Progress = None,
    **options: Any,
) -> Laplace:
    """The mode and a Gaussian approximation, for few solves. The arguments are as for `infer`."""
    problem = _pose(forward, prior, data, noise_sd, options)
    return problem.laplace(progress=progress, **options)
