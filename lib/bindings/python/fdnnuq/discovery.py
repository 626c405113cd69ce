"""Equation discovery: the few terms of a library that explain data, with error bars."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import c
from ._core import (
    Array,
    ArrayLike,
    Callback,
    Handle,
    Option,
    array,
    by_row,
    call,
    get,
    option_text,
    texts,
    view,
    write,
)
from ._labels import Layout, named
from ._library import Function
from ._tables import rows_like, rows_of
from .errors import ArgumentError
from .models import Model
from .priors import Prior
from .progress import Progress, reporting


def _columns(
    values: ArrayLike, name: str, rows: int | None, columns: int | None, like: Layout | None = None
) -> Array:
    """A matrix, for which a vector stands if there may be just one column."""
    given = array(values, name, like=like)
    single = given.ndim == 1 and columns in (None, 1)
    return array(given[:, None] if single else given, name, rows, columns)


def _sizes(values: ArrayLike, name: str, count: int | None = None) -> NDArray[np.uintp]:
    given = array(values, name, count)
    if not np.all((given >= 0) & (given < 2**53) & (given == np.floor(given))):
        raise ArgumentError(f"{name} must be whole numbers that are not negative")
    return given.astype(np.uintp)


class Terms(Handle):
    """The monomials of named variables. With `axes`, the variables are fields on that many axes,
    and each monomial also multiplies each spatial derivative. Options: degree, constant, order."""

    def __init__(self, names: Sequence[str], *, axes: int = 0, **options: Option) -> None:
        self.n_fields, self.axes = len(names), axes
        if axes:
            self._open(c.terms_create_spatial, len(names), names, axes, option_text(options))
        else:
            self._open(c.terms_create, len(names), names, option_text(options))
        self.variables = texts(get(c.terms_names, self)[0], get(c.terms_sizes, self)[0]) or []
        self._like = named(self.variables)

    def __len__(self) -> int:
        return int(get(c.terms_sizes, self)[1])

    @property
    def names(self) -> list[str]:
        return texts(get(c.terms_names, self)[1], len(self)) or []

    def add(self, name: str, function: Callable[..., ArrayLike]) -> "Terms":
        """Append a term. The function gets one array for each variable."""
        width = len(self.variables)

        def body(count: int, variables: int, values: int) -> None:
            write(values, function(*view(variables, count, width).T.copy()), name, count)

        self._set(c.terms_add, name, Callback(c.term_fn, body), None)
        return self

    def add_monomial(self, powers: ArrayLike) -> "Terms":
        call(
            c.terms_add_monomial,
            self,
            _sizes(array(powers, "powers", like=self._like), "powers", len(self.variables)),
        )
        return self

    def __call__(self, variables: ArrayLike) -> Array:
        """The terms at one vector of variables, or at each row."""
        return by_row(
            c.terms_eval, self, variables, len(self.variables), len(self), like=self._like
        )


class Equations(Handle):
    """What the functions of this module find. If the equations fail a check, those functions raise
    UnreliableError, whose `result` they are."""

    _terms: Terms | None = None

    @classmethod
    def _find(cls, terms: Terms | None, function: Function, *arguments: Any) -> "Equations":
        self = cls.__new__(cls)
        self._terms = terms
        self._open(function, *arguments)
        return self

    def _lent(self, index: int, length: int, dtype: Any = float) -> NDArray[Any]:
        sizes = get(c.equations_sizes, self)
        address = get(c.equations_weights, self)[index]
        return view(address, sizes[0], sizes[length], owner=self, dtype=dtype)

    @property
    def weights(self) -> Array:
        """(equations, terms), with 0 for the terms that are left out."""
        return self._lent(0, 1)

    @property
    def sds(self) -> Array:
        return self._lent(1, 1)

    @property
    def used(self) -> NDArray[np.bool_]:
        """(equations, rows): the rows that were not set aside as outliers."""
        return self._lent(2, 3, bool)

    @property
    def coefficients(self) -> Array:
        """The weights that are not 0, which are the inputs of `model`."""
        weights = self.weights
        return np.asarray(weights[weights != 0])

    def intervals(self, probability: float = 0.95) -> tuple[Array, Array]:
        lower, upper = np.empty_like(self.weights), np.empty_like(self.weights)
        call(c.equations_intervals, self, probability, lower, upper)
        return lower, upper

    def stat(self, key: str) -> Array:
        """A figure of each equation, such as score, unexplained or noise_sd."""
        return np.array([get(c.equations_stat, self, e, key) for e in range(len(self.weights))])

    def _width(self) -> int:
        if self._terms is None:
            raise ArgumentError("these equations came from a bare design, and have no library")
        return len(self._terms.variables)

    def _like(self) -> Layout | None:
        return None if self._terms is None else self._terms._like

    def __call__(self, variables: ArrayLike) -> Array:
        """The right-hand sides at one vector of variables, or at each row."""
        sizes = self._width(), len(self.weights)
        return by_row(c.equations_rates, self, variables, *sizes, like=self._like())

    def model(
        self,
        times: ArrayLike,
        start: ArrayLike,
        *,
        start_time: float | None = None,
        forcing: Callable[[float], ArrayLike] | None = None,
        **options: Option,
    ) -> Model:
        """The model from the coefficients to the first state at all times, then the second, and so
        on. It starts at the first time by default. `forcing(t)` gives the variables that have no
        equation."""
        n_states, width = len(self.weights), self._width()
        when = array(times, "times", None)
        callback = None
        if forcing:
            callback = Callback(
                c.forcing_fn, lambda t, to: write(to, forcing(t), "forcing", width - n_states)
            )
        system = Handle._create(c.equations_system, self, callback, None)
        for state in range(n_states):
            call(c.system_observe, system, state, len(when), when)
        first = float(when.min()) if start_time is None else start_time
        call(
            c.system_set_start,
            system,
            first,
            array(start, "start", n_states, like=self._like()),
            None,
        )
        return Model._create(c.ode_model_create, system, option_text(options))

    def prior(self, **options: Option) -> Prior:
        """Normals for the inputs of `model`, with `widen` times the error bars as their sds."""
        return Prior._create(c.equations_prior, self, option_text(options))

    def __str__(self) -> str:
        return str(get(c.equations_text, self)).rstrip()

    __repr__ = __str__


def sparse_fit(design: ArrayLike, y: ArrayLike, **options: Option) -> tuple[Array, Array]:
    """The weights of the design's columns and their sds, both 0 for those left out."""
    matrix = array(design, "design", None, None)
    weights, sds = np.empty(matrix.shape[1]), np.empty(matrix.shape[1])
    response = array(y, "y", len(matrix), like=rows_of(design))
    call(c.sparse_fit, *matrix.shape, matrix, response, weights, sds, option_text(options))
    return weights, sds


def regress(
    design: ArrayLike, y: ArrayLike, *, progress: Progress = False, **options: Option
) -> Equations:
    """As sparse_fit for each column of y, with intervals, scores and the rows used."""
    matrix = array(design, "design", None, None)
    responses = _columns(y, "y", len(matrix), None, rows_like(design, y))
    data = *matrix.shape, responses.shape[1], matrix, responses
    with reporting(progress) as report:
        return Equations._find(None, c.sparse_regress, *data, option_text(options), report, None)


def derivative(times: ArrayLike, values: ArrayLike, order: int = 1, **options: Option) -> Array:
    """The derivative of a noisy series, or of each column. Order 0 smooths."""
    when = array(times, "times", None)
    given = array(values, "values", like=rows_like(times, values))
    series = _columns(given, "values", len(when), None)
    result = np.empty_like(series)
    call(c.derivative, *series.shape, when, series, order, result, option_text(options))
    return result.reshape(given.shape)


def from_rates(
    terms: Terms,
    variables: ArrayLike,
    rates: ArrayLike,
    *,
    progress: Progress = False,
    **options: Option,
) -> Equations:
    """Equations for the first variables, from their measured rates."""
    rows = _columns(
        variables, "variables", None, len(terms.variables), rows_like(None, variables, terms._like)
    )
    like = rows_like(variables, rates, terms._like, terms._like)
    responses = _columns(rates, "rates", len(rows), None, like)
    data = terms, responses.shape[1], len(rows), rows, responses
    with reporting(progress) as report:
        return Equations._find(terms, c.discover_rates, *data, option_text(options), report, None)


def from_series(
    terms: Terms,
    times: ArrayLike,
    variables: ArrayLike,
    *,
    states: int | None = None,
    lengths: Sequence[int] | None = None,
    progress: Progress = False,
    **options: Option,
) -> Equations:
    """ODEs for the first `states` variables, or all. Several series stand one after another, and
    have these `lengths`."""
    when = array(times, "times", None)
    like = rows_like(times, variables, terms._like)
    rows = _columns(variables, "variables", len(when), len(terms.variables), like)
    counts = _sizes([len(when)] if lengths is None else lengths, "lengths")
    if (total := sum(map(int, counts))) != len(when):
        raise ArgumentError(f"the lengths add up to {total}, but there are {len(when)} times")
    data = terms, terms.n_fields if states is None else states, len(counts), counts, when, rows
    with reporting(progress) as report:
        return Equations._find(terms, c.discover_ode, *data, option_text(options), report, None)


def from_fields(
    terms: Terms,
    times: ArrayLike,
    spacings: ArrayLike,
    fields: ArrayLike,
    *,
    progress: Progress = False,
    **options: Option,
) -> Equations:
    """PDEs from fields (times, x, ..., fields). One field needs no last axis."""
    if not terms.axes:
        raise ArgumentError("a PDE needs terms that were made with axes=")
    last = terms._like if np.ndim(fields) > 1 + terms.axes else None
    when = array(times, "times", None)
    values = array(fields, "fields", like=rows_like(times, fields, last))
    if terms.n_fields == 1 and values.ndim == 1 + terms.axes:
        values = values[..., None]
    values = array(values, "fields", len(when), *[None] * terms.axes, terms.n_fields)
    grid = _sizes(values.shape[1:-1], "sizes"), array(spacings, "spacings", terms.axes)
    data = terms, len(when), when, *grid, values
    with reporting(progress) as report:
        return Equations._find(terms, c.discover_pde, *data, option_text(options), report, None)


class Planner(Handle):
    """Chooses which of the places, such as times, to measure next."""

    def __init__(
        self, terms: Terms, places: ArrayLike, *, states: int | None = None, **options: Option
    ) -> None:
        pool = _columns(places, "places", None, None)
        self._terms, self._states = terms, terms.n_fields if states is None else states
        self._open(c.planner_create, terms, self._states, *pool.shape, pool, option_text(options))

    def propose(self, count: int = 16) -> NDArray[np.intp]:
        """The indices of the places that are most worth measuring."""
        indices = np.empty(count, np.uintp)
        call(c.planner_propose, self, count, indices)
        return indices.astype(np.intp)

    def add(self, indices: ArrayLike, values: ArrayLike, rates: ArrayLike) -> bool:
        """Take in measurements, and tell whether the weights have settled."""
        at = _sizes(indices, "indices")
        names = self._terms._like
        data = (
            _columns(
                values, "values", len(at), self._terms.n_fields, rows_like(None, values, names)
            ),
            _columns(rates, "rates", len(at), self._states, rows_like(values, rates, names, names)),
        )
        return bool(get(c.planner_add, self, len(at), at, *data))

    def equations(self) -> Equations:
        return Equations._find(self._terms, c.planner_equations, self)
