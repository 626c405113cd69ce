"""Gaussian random fields on the user's own points."""

import numpy as np

from . import c
from ._core import Array, ArrayLike, Handle, Option, array, by_row, call, get, option_text, view
from ._labels import last_axis
from ._tables import rows_of


class Field(Handle):
    """A Karhunen-Loeve expansion. In a prior it stands for the vector of its coefficients.

    `points` has a row for each point, or is flat on a line. `lengths` is the correlation length,
    or one for each axis. `weights` are the volumes that the points stand for.
    """

    def __init__(
        self,
        points: ArrayLike,
        lengths: ArrayLike,
        weights: ArrayLike | None = None,
        **options: Option,
    ) -> None:
        given = array(points, "points")
        places = array(given[:, None] if given.ndim == 1 else given, "points", None, None)
        count, dim = places.shape
        axes = last_axis(points) if given.ndim > 1 else None
        each = lengths if np.ndim(lengths) else np.full(dim, lengths)
        scales = array(each, "lengths", dim, like=axes)
        self._like = rows_of(points)
        volumes = None if weights is None else array(weights, "weights", count, like=self._like)
        self._open(c.field_create, count, dim, places, volumes, scales, option_text(options))
        self.n_points: int = count
        self.n_modes: int = get(c.field_sizes, self)[1]

    @property
    def captured(self) -> float:
        """The share of the variance that the modes hold."""
        return float(get(c.field_sizes, self)[2])

    @property
    def modes(self) -> Array:
        """(n_modes, n_points)."""
        return view(get(c.field_modes, self)[0], self.n_modes, self.n_points, owner=self)

    @property
    def variances(self) -> Array:
        return view(get(c.field_modes, self)[1], self.n_modes, owner=self)

    def __call__(self, coefficients: ArrayLike) -> Array:
        """The values at the points, for one set of coefficients or for each row."""
        return by_row(c.field_map, self, coefficients, self.n_modes, self.n_points)

    def transpose(self, gradient: ArrayLike) -> Array:
        """Turns a gradient in the values into one in the coefficients, for an adjoint."""
        return by_row(
            c.field_transpose, self, gradient, self.n_points, self.n_modes, like=self._like
        )

    def _add(self, prior: Handle, name: str) -> None:
        call(c.prior_add_field, prior, name, self)
