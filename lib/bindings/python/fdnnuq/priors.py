"""Priors: named parameters and their distributions."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import c
from ._core import Array, ArrayLike, Handle, Option, array, by_row, call, get, option_text, texts
from ._labels import Layout, flattened, is_labelled, layout_of, named
from .errors import ArgumentError
from .fields import Field


class Distribution:
    """A family and its two numbers. The options are `lower` and `upper`, which truncate it,
    `size`, which makes a vector, and `to_model=False`, which hides it from the solver."""

    def __init__(self, family: str, a: float, b: float, **options: Option) -> None:
        self.family, self.a, self.b, self.options = family, float(a), float(b), options

    def _add(self, prior: "Prior", name: str) -> None:
        call(c.prior_add, prior, name, self.family, self.a, self.b, option_text(self.options))

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self.options.items())
        return f"{self.family}({self.a}, {self.b}{options})"


class Uniform(Distribution):
    def __init__(self, lo: float, hi: float, **options: Option) -> None:
        super().__init__("uniform", lo, hi, **options)


class LogUniform(Distribution):
    def __init__(self, lo: float, hi: float, **options: Option) -> None:
        super().__init__("loguniform", lo, hi, **options)


class Normal(Distribution):
    def __init__(self, mean: float, sd: float, **options: Option) -> None:
        super().__init__("normal", mean, sd, **options)


class LogNormal(Distribution):
    """`mu` and `sigma` are the mean and sd of the logarithm."""

    def __init__(self, mu: float, sigma: float, **options: Option) -> None:
        super().__init__("lognormal", mu, sigma, **options)


class Cauchy(Distribution):
    def __init__(self, location: float, scale: float, **options: Option) -> None:
        super().__init__("cauchy", location, scale, **options)


class Gamma(Distribution):
    def __init__(self, shape: float, rate: float, **options: Option) -> None:
        super().__init__("gamma", shape, rate, **options)


class Beta(Distribution):
    def __init__(self, a: float, b: float, **options: Option) -> None:
        super().__init__("beta", a, b, **options)


class MultivariateNormal:
    """A vector of parameters that are jointly Gaussian."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, **options: Option) -> None:
        self.mean = array(mean, "mean", None)
        # Without a labelled mean, the covariance's columns still follow its rows.
        given = layout_of(mean) or layout_of(covariance)
        axis, size = flattened(given and Layout(given.axes[:1])), len(self.mean)
        self.covariance = array(covariance, "covariance", size, size, like=Layout((axis, axis)))
        self.options = options

    def _add(self, prior: "Prior", name: str) -> None:
        numbers = len(self.mean), self.mean, self.covariance
        call(c.prior_add_correlated, prior, name, *numbers, option_text(self.options))


def _finite(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None


# SciPy's families, from its shapes, location and scale. None is a shift that ours cannot take.
_FROM_SCIPY: dict[str, Callable[..., Distribution | None]] = {
    "uniform": lambda at, by: Uniform(at, at + by),
    "norm": Normal,
    "halfnorm": lambda at, by: Normal(at, by, lower=at),
    "truncnorm": lambda a, b, at, by: Normal(
        at, by, lower=_finite(at + a * by), upper=_finite(at + b * by)
    ),
    "cauchy": Cauchy,
    "halfcauchy": lambda at, by: Cauchy(at, by, lower=at),
    "loguniform": lambda a, b, at, by: None if at else LogUniform(a * by, b * by),
    "reciprocal": lambda a, b, at, by: None if at else LogUniform(a * by, b * by),
    "lognorm": lambda s, at, by: None if at else LogNormal(math.log(by), s),
    "gamma": lambda a, at, by: None if at else Gamma(a, 1 / by),
    "erlang": lambda a, at, by: None if at else Gamma(a, 1 / by),
    "chi2": lambda df, at, by: None if at else Gamma(df / 2, 0.5 / by),
    "expon": lambda at, by: None if at < 0 else Gamma(1, 1 / by, lower=at or None),
    "beta": lambda a, b, at, by: None if at or by != 1 else Beta(a, b),
}


def _from_scipy(name: str, frozen: Any) -> Distribution | MultivariateNormal:
    if type(frozen).__name__ == "multivariate_normal_frozen":
        return MultivariateNormal(frozen.mean, frozen.cov)
    if not hasattr(frozen, "dist") or not hasattr(frozen, "kwds"):
        raise ArgumentError(
            f"the prior of {name!r} must be one such as fdnnuq.Uniform(0, 1), or a frozen SciPy "
            f"distribution such as scipy.stats.norm(0, 1), not {frozen!r}"
        )
    family = frozen.dist.name
    if family not in _FROM_SCIPY:
        raise ArgumentError(f"{name!r}: SciPy's {family} is not among {', '.join(_FROM_SCIPY)}")
    keys = [*(frozen.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(keys, frozen.args, strict=False)) | frozen.kwds
    if any(np.ndim(given[key]) for key in keys) or not given["scale"] > 0:
        raise ArgumentError(f"{name!r}: {family} needs single numbers and a scale > 0, not {given}")
    converted = _FROM_SCIPY[family](*(float(given[key]) for key in keys))
    if converted is None:
        raise ArgumentError(
            f"{name!r}: SciPy's {family} cannot have loc={given['loc']} and scale={given['scale']} "
            "here: shift or stretch the parameter inside the model"
        )
    return converted


class Prior(Handle):
    """From a mapping of names to distributions, in the order in which the model takes them."""

    def __init__(self, distributions: Mapping[str, Any]) -> None:
        if not isinstance(distributions, Mapping):
            raise TypeError(f"a prior is a dict of names and distributions, not {distributions!r}")
        self._open(c.prior_create)
        for name, each in distributions.items():
            ours = isinstance(each, Distribution | MultivariateNormal | Field)
            (each if ours else _from_scipy(name, each))._add(self, name)

    @property
    def dim(self) -> int:
        return int(get(c.prior_sizes, self)[0])

    @property
    def n_model(self) -> int:
        """The number of parameters that the solver sees."""
        return int(get(c.prior_sizes, self)[1])

    @property
    def labels(self) -> list[str]:
        return texts(get(c.prior_labels, self), self.dim) or []

    @property
    def support(self) -> tuple[Array, Array]:
        lower, upper = np.empty((2, self.dim))
        call(c.prior_support, self, lower, upper)
        return lower, upper

    def draw(self, count: int, seed: int = 0) -> Array:
        call(c.prior_draw, self, seed, count, x := np.empty((count, self.dim)))
        return x

    def log_density(self, x: ArrayLike) -> Array:
        """At one point, or at each row."""
        return by_row(c.prior_log_density, self, x, self.dim, like=self._layout(x))

    def from_normal(self, z: ArrayLike) -> Array:
        """From the coordinates in which the prior is N(0, I) to the user's units."""
        return by_row(c.prior_from_normal, self, z, self.dim, self.dim, like=self._layout(z))

    def to_normal(self, x: ArrayLike) -> Array:
        return by_row(c.prior_to_normal, self, x, self.dim, self.dim, like=self._layout(x))

    def _layout(self, x: ArrayLike) -> Layout | None:
        """For parameters that the user has labelled."""
        return named(self.labels) if is_labelled(x) else None

    def _point(self, x: ArrayLike) -> Array:
        return array(x, "x", self.dim, like=self._layout(x))

    def __repr__(self) -> str:
        return f"<fdnnuq.Prior of {', '.join(self.labels)}>"


PriorLike = Prior | Mapping[str, Any]


def as_prior(prior: PriorLike) -> Prior:
    return prior if isinstance(prior, Prior) else Prior(prior)
