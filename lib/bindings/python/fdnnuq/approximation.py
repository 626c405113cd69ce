"""The posterior's mode, and the Laplace approximation."""

import numpy as np

from . import c
from ._core import Array, Handle, call, get, view


class Laplace(Handle):
    """From `fdnnuq.laplace`. It is Gaussian in the coordinates in which the prior is N(0, I), and
    its moments are mapped to the user's units to first order."""

    _stands_alone = True

    @property
    def mode(self) -> Array:
        """Where prior times likelihood is greatest."""
        return view(*get(c.laplace_mode, self)[:2], owner=self)

    @property
    def outputs(self) -> Array:
        """The model's, at the mode."""
        return view(*get(c.laplace_mode, self)[2:], owner=self)

    @property
    def centre(self) -> Array:
        call(c.laplace_moments, self, values := np.empty(len(self.mode)), None, None)
        return values

    @property
    def sd(self) -> Array:
        call(c.laplace_moments, self, None, values := np.empty(len(self.mode)), None)
        return values

    @property
    def covariance(self) -> Array:
        call(c.laplace_moments, self, None, None, values := np.empty(self.mode.shape * 2))
        return values

    def draw(self, count: int, seed: int = 0) -> Array:
        call(c.laplace_draw, self, count, seed, x := np.empty((count, len(self.mode))))
        return x

    def stat(self, key: str) -> float:
        """log_evidence, solves and the rest: see fdnnuq_laplace_stat."""
        return float(get(c.laplace_stat, self, key))
