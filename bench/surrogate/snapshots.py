"""Snapshots of the two published problems, and the published measure of error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, qmc

import fdnnuq

Array = NDArray[np.float64]
COUNT, FRESH = 900, 100


@dataclass
class Snapshots:
    name: str
    x: Array
    y: Array
    fresh_x: Array
    fresh_y: Array

    def error(self, predict: Callable[[Array], Array]) -> float:
        """The median over fresh points of the max-norm relative error."""
        errors = np.abs(predict(self.fresh_x) - self.fresh_y).max(axis=1)
        return float(np.median(errors / np.abs(self.fresh_y).max(axis=1)))


def _solve(name: str, model: fdnnuq.Model, quantile: Callable[[Array], Array]) -> Snapshots:
    random = np.random.default_rng(1)
    x = quantile(qmc.LatinHypercube(model.n_in, rng=random).random(COUNT))
    fresh = quantile(random.random((FRESH, model.n_in)))
    return Snapshots(name, x, model(x), fresh, model(fresh))


def diffusion_reaction() -> Snapshots:
    return _solve("diffusion-reaction", fdnnuq.DiffusionReaction(), lambda u: 0.01 + 9.99 * u)


def thermal_fin() -> Snapshots:
    fin = fdnnuq.ThermalFin()
    return _solve("thermal fin", fin, lambda u: fin.prior_sd * norm.ppf(u))
