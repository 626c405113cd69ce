"""POD bases, fractional networks, and the surrogates that are made of the two."""

import contextlib
import functools
import math

import numpy as np

from . import c
from ._core import (
    Array,
    ArrayLike,
    Handle,
    Option,
    Path,
    array,
    by_row,
    call,
    get,
    option_text,
    points,
    view,
)
from ._labels import Layout, last_axis, names_of
from ._tables import columns_of, rows_like
from .errors import ArgumentError
from .models import Forward, Model, as_model
from .priors import PriorLike, as_prior
from .progress import Progress, reporting
from .runs import paired


class POD(Handle):
    """The mean and the leading orthonormal modes of snapshots, which are the rows."""

    def __init__(self, snapshots: ArrayLike, **options: Option) -> None:
        values = array(snapshots, "snapshots", None, None, like=last_axis(snapshots))
        self._open(c.pod_fit, *values.shape, values, option_text(options))
        self._like = last_axis(snapshots)
        self.length, self.rank = map(int, get(c.pod_sizes, self))

    @property
    def mean(self) -> Array:
        return view(get(c.pod_modes, self)[0], self.length, owner=self)

    @property
    def modes(self) -> Array:
        """(rank, length)."""
        return view(get(c.pod_modes, self)[1], self.rank, self.length, owner=self)

    @property
    def singular_values(self) -> Array:
        return view(get(c.pod_modes, self)[2], self.rank, owner=self)

    @property
    def error(self) -> float:
        """What the modes leave out, as a share of the snapshots' distance from their mean."""
        return float(get(c.pod_error, self))

    def project(self, snapshots: ArrayLike) -> Array:
        return by_row(c.pod_project, self, snapshots, self.length, self.rank, like=self._like)

    def expand(self, coordinates: ArrayLike) -> Array:
        return by_row(c.pod_expand, self, coordinates, self.rank, self.length)


class Network(Handle):
    """A fractional network: with random weights, or from `fit` or `read`."""

    _stands_alone = True
    _x_like: Layout | None = None
    _y_like: Layout | None = None

    def __init__(self, n_in: int, n_out: int, **options: Option) -> None:
        self._open(c.network_create, n_in, n_out, option_text(options))

    @classmethod
    def fit(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        *,
        start: "Network | None" = None,
        progress: Progress = None,
        **options: Option,
    ) -> "Network":
        """Train on the rows of x and y, from the weights of `start` if it is given."""
        x_like = (start and start._x_like) or last_axis(x)
        y_like = start._y_like if start else None
        inputs, outputs = paired(x, y, x_like=x_like, y_like=y_like)
        data = *inputs.shape, outputs.shape[1], inputs, outputs
        with reporting(progress) as report:
            made = cls._create(c.network_fit_from, *data, option_text(options), start, report, None)
        made._x_like, made._y_like = x_like, y_like or columns_of(x, y)
        return made

    @classmethod
    def read(cls, path: Path) -> "Network":
        return cls._create(c.network_read, path)

    def write(self, path: Path) -> None:
        call(c.network_write, self, path)

    @functools.cached_property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of inputs, outputs and weights."""
        n_in, n_out, n_weights = get(c.network_sizes, self)
        return n_in, n_out, n_weights

    @property
    def error(self) -> float:
        """The root-mean-square length of the error on rows that training held out."""
        return float(get(c.network_error, self))

    @property
    def weights(self) -> Array:
        """A copy, laid out as fdnnuq_network_weights says."""
        return view(get(c.network_weights, self)[0], self.sizes[2]).copy()

    @property
    def centre(self) -> Array:
        return view(get(c.network_weights, self)[1], self.sizes[0]).copy()

    def set_weights(self, weights: ArrayLike, centre: ArrayLike | None = None) -> None:
        values = array(weights, "weights", None)
        middle = None if centre is None else array(centre, "centre", self.sizes[0])
        call(c.network_set_weights, self, len(values), values, middle)

    def __call__(self, x: ArrayLike) -> Array:
        """At one point, or at each row."""
        return by_row(c.network_eval, self, x, *self.sizes[:2], like=self._x_like)

    def input_gradient(self, x: ArrayLike, v: ArrayLike) -> Array:
        """Of v times the outputs, at one point or at each row."""
        count, inputs, weights = self._points(x, v)
        call(c.network_adjoint, self, count, inputs, weights, result := np.empty_like(inputs), None)
        return result

    def weight_gradient(self, x: ArrayLike, v: ArrayLike) -> Array:
        """Of v times the outputs, summed over the rows."""
        call(c.network_adjoint, self, *self._points(x, v), None, result := np.empty(self.sizes[2]))
        return result

    def _points(self, x: ArrayLike, v: ArrayLike) -> tuple[int, Array, Array]:
        rows, inputs = points(x, "x", self.sizes[0], self._x_like)
        like = rows_like(x, v, self._y_like, self._x_like) if rows else self._y_like
        return math.prod(rows), inputs, array(v, "v", *rows, self.sizes[1], like=like)


class Surrogate(Model):
    """A model that imitates a solver, trained on the rows of stored runs. See also `train`.

    The columns' labels, if x and y have any, become the names of its inputs and outputs.
    """

    _stands_alone = _solves_together = True

    def __init__(
        self, x: ArrayLike, y: ArrayLike, *, progress: Progress = None, **options: Option
    ) -> None:
        x_like, y_like = last_axis(x), columns_of(x, y)
        inputs, outputs = paired(x, y, x_like=x_like, y_like=y_like)
        data = *inputs.shape, outputs.shape[1], inputs, outputs
        with reporting(progress) as report:
            self._open(c.surrogate_fit_with_progress, *data, option_text(options), report, None)
        self._name_after(x_like, y_like)

    def _name_after(self, inputs: Layout | None, outputs: Layout | None) -> None:
        for names in ((names_of(inputs), None), (None, names_of(outputs))):
            with contextlib.suppress(ArgumentError):  # labels that repeat name nothing
                self.set_names(*names)

    @classmethod
    def train(
        cls,
        model: Model | Forward,
        prior: PriorLike,
        *,
        n_out: int | None = None,
        progress: Progress = None,
        **options: Option,
    ) -> "Surrogate":
        """Solve at `snapshots` points of the prior, and train. A bare function needs `n_out`."""
        if n_out is None and not isinstance(model, Model):
            raise ArgumentError("the number of outputs is unknown: give n_out=, or a Model")
        prior = as_prior(prior)
        solver = as_model(model, prior.n_model, n_out or 0)
        with reporting(progress) as report:
            given = solver, prior, option_text(options), report, None
            made = cls._create(c.surrogate_train_with_progress, *given)
        if solver._results and not solver.output_names:
            made._name_after(None, solver._results.own)
        return made

    @classmethod
    def read(cls, path: Path) -> "Surrogate":
        return cls._create(c.surrogate_read, path)

    def write(self, path: Path) -> None:
        call(c.surrogate_write, self, path)

    def stat(self, key: str) -> float:
        """rank, snapshots, error and the rest: see fdnnuq_surrogate_stat."""
        return float(get(c.surrogate_stat, self, key))

    @property
    def errors(self) -> Array:
        """Each output's root-mean-square error on held-out runs."""
        return view(get(c.surrogate_errors, self), self.n_out, owner=self)

    @property
    def inputs(self) -> Array:
        """The points at which it was trained."""
        return view(*get(c.surrogate_inputs, self), self.n_in, owner=self)
