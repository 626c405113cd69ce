"""Diagnostics for draws from any sampler, given as (chain, draw) or (chain, draw, parameter).

A chain that never moves gives its parameter an ESS of 0 and an infinite R-hat.
"""

from typing import NamedTuple

import numpy as np

from . import c
from ._core import Array, ArrayLike, Option, array, call, option_text
from ._labels import leading
from .errors import ArgumentError


class Diagnostics(NamedTuple):
    rhat: Array
    ess_bulk: Array
    ess_tail: Array


def as_draws(draws: ArrayLike) -> Array:
    if isinstance(draws, list | tuple) and len({np.shape(chain) for chain in draws}) > 1:
        raise ArgumentError(f"the chains differ in shape: {[np.shape(chain) for chain in draws]}")
    draws = leading(draws, "chain", "draw")
    values = array(draws, "draws")
    if values.ndim not in (2, 3):
        raise ArgumentError(f"draws has shape {values.shape}, not (chain, draw[, parameter])")
    return np.atleast_3d(values)


def diagnose(draws: ArrayLike, **options: Option) -> Diagnostics:
    """Each parameter's rank-normalised split R-hat, bulk ESS and tail ESS."""
    values = as_draws(draws)
    result = Diagnostics(*np.empty((3, values.shape[2])))
    call(c.diagnose, *values.shape, values, *result, option_text(options), allow=[c.UNRELIABLE])
    return result


def measure(draws: ArrayLike, name: str, probability: float = 0.5, **options: Option) -> Array:
    """One measure of each parameter, such as "mcse_mean": see fdnnuq_measure."""
    values = as_draws(draws)
    result = np.empty(values.shape[2])
    text = option_text(options)
    call(c.measure, *values.shape, values, name, probability, result, text, allow=[c.UNRELIABLE])
    return result


def autocorrelation(draws: ArrayLike, lags: int, **options: Option) -> Array:
    """The autocorrelations at lags 0 to lags - 1, as (parameter, lag)."""
    values = as_draws(draws)
    result = np.empty((values.shape[2], lags))
    text = option_text(options)
    call(c.autocorrelation, *values.shape, values, lags, result, text, allow=[c.UNRELIABLE])
    return result
