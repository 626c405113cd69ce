"""Stochastic-gradient MCMC, on an energy of your own or on a fractional network."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    points,
    view,
    write,
)
from ._labels import Layout, last_axis, named
from ._library import Function
from ._tables import columns_of, rows_like
from .errors import ArgumentError
from .models import Model
from .posterior import Posterior
from .priors import PriorLike, as_prior
from .progress import Progress, reporting
from .runs import paired
from .surrogates import Network

Terms = Callable[[Array, NDArray[np.intp]], ArrayLike]


def _terms_callback(
    gradient: Terms, energy: Terms | None, dim: int, like: Layout | None
) -> Callback:
    def body(x: int, count: int, rows: int, total: int | None, slope: int) -> None:
        given = view(x, dim).copy(), view(rows, count, dtype=np.intp).copy()
        if not total:
            write(slope, gradient(*given), "gradient", dim, like=like)
        elif energy is None:
            raise ArgumentError("replicas swap by their energies: give energy=")
        else:
            write(total, energy(*given), "energy", 1)

    return Callback(c.minibatch_fn, body)


def sample(
    gradient: Terms,
    n_rows: int,
    prior: PriorLike | None = None,
    *,
    energy: Terms | None = None,
    start: ArrayLike | None = None,
    progress: Progress = None,
    **options: Option,
) -> Posterior:
    """The posterior of data that come as `n_rows` independent rows, from minibatches of them.

    `energy(x, rows)` is minus the log likelihood of the rows with those indices, and
    `gradient(x, rows)` is its gradient. Only replicas need the energy. `start` is a point, or one
    for each chain; with no prior, which means a flat one, it must be given.

    If the posterior fails a check, this raises UnreliableError, whose `result` it is.
    """
    whole = None if prior is None else as_prior(prior)
    like = named(whole.labels) if whole else last_axis(start)
    if start is not None:
        starts = array(
            np.atleast_2d(array(start, "start", like=like)),
            "start",
            None,
            whole.dim if whole else None,
        )
    elif whole is not None:
        starts = np.empty((0, whole.dim))
    else:
        raise ArgumentError("the number of parameters is unknown: give a prior, or start=")
    if n_rows < 1:
        raise ArgumentError(f"n_rows is {n_rows}, but must be at least 1")
    n_starts, dim = starts.shape
    target = dim, n_rows, _terms_callback(gradient, energy, dim, like), whole, n_starts, starts
    with reporting(progress) as report:
        return Posterior._create(c.sgmcmc, *target, option_text(options), report, None)


class Prediction(NamedTuple):
    mean: Array  # for classes, their probabilities
    sd: Array  # over the draws of the weights
    total_sd: Array  # of a new observation


class BayesianNetwork(Handle):
    """Draws of a fractional network's weights, from `regress`, `classify` or `read`."""

    _stands_alone = True
    _x_like: Layout | None = None

    @classmethod
    def regress(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        noise_sd: ArrayLike | None = None,
        *,
        progress: Progress = None,
        **options: Option,
    ) -> "BayesianNetwork":
        """Fit the rows of y to those of x. `noise_sd` is one number, one an output, or learnt."""
        x_like, y_like = last_axis(x), columns_of(x, y)
        inputs, outputs = paired(x, y, x_like=x_like, y_like=y_like)
        n_out = outputs.shape[1]
        if noise_sd is not None:
            noise_sd = np.full(n_out, noise_sd) if np.ndim(noise_sd) == 0 else noise_sd
            noise_sd = array(noise_sd, "noise_sd", n_out, like=y_like)
        data = *inputs.shape, n_out, inputs, outputs, noise_sd
        return cls._train(
            c.bayesian_network_regress, (*data, option_text(options)), x_like, progress
        )

    @classmethod
    def classify(
        cls,
        x: ArrayLike,
        labels: ArrayLike,
        n_classes: int | None = None,
        *,
        progress: Progress = None,
        **options: Option,
    ) -> "BayesianNetwork":
        """Labels count from 0. By default the largest is the last class."""
        inputs = array(x, "x", None, None, like=last_axis(x))
        values = array(labels, "labels", len(inputs), like=rows_like(x, labels))
        if not np.all((values >= 0) & (values < 2**30) & (values == np.floor(values))):
            raise ArgumentError("labels must be whole numbers, counted from 0")
        count = int(values.max(initial=0)) + 1 if n_classes is None else n_classes
        data = *inputs.shape, count, inputs, values.astype(np.uintp), option_text(options)
        return cls._train(c.bayesian_network_classify, data, last_axis(x), progress)

    @classmethod
    def _train(
        cls, function: Function, data: tuple[object, ...], x_like: Layout | None, progress: Progress
    ) -> "BayesianNetwork":
        self = cls.__new__(cls)
        self._x_like = x_like
        with reporting(progress) as report:
            self._open(function, *data, report, None)
        return self

    @classmethod
    def read(cls, path: Path) -> "BayesianNetwork":
        return cls._create(c.bayesian_network_read, path)

    def write(self, path: Path) -> None:
        call(c.bayesian_network_write, self, path)

    @functools.cached_property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of inputs, of outputs or classes, and of draws."""
        n_in, n_out, n_draws = get(c.bayesian_network_sizes, self)
        return n_in, n_out, n_draws

    @property
    def noise_sd(self) -> Array:
        """For each output of a regression."""
        return view(get(c.bayesian_network_noise, self), self.sizes[1], owner=self)

    def stat(self, key: str) -> float:
        """heating, swap_rate, epochs and the rest, as for `sample`."""
        return float(get(c.bayesian_network_stat, self, key))

    def predict(self, x: ArrayLike) -> Prediction:
        """At one point, or at each row."""
        count, inputs = self._points(x)
        result = Prediction(*np.empty((3, *inputs.shape[:-1], self.sizes[1])))
        call(c.bayesian_network_predict, self, count, inputs, *result)
        return result

    def posterior(self, x: ArrayLike) -> Posterior:
        """The draws of the outputs, point after point, with their diagnostics."""
        return Posterior._create(c.bayesian_network_posterior, self, *self._points(x))

    def draw(self, index: int) -> Network:
        """A copy of one draw. For classes it gives logits."""
        return Network._create(c.bayesian_network_draw, self, range(self.sizes[2])[index])

    def model(self, **options: Option) -> Model:
        """The means as a model. error_bars="sd" or "total_sd" appends those to its outputs."""
        made = Model._create(c.bayesian_network_model, self, option_text(options))
        made._solves_together = True
        return made

    def _points(self, x: ArrayLike) -> tuple[int, Array]:
        rows, inputs = points(x, "x", self.sizes[0], self._x_like)
        return math.prod(rows), inputs
