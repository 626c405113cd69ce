"""The peers' samplers. Each starts at the mode, and yields its draws so far, as (chain, draw,
parameter), after every few hundred solves. They use NumPy's global random numbers."""

from collections.abc import Iterator
from typing import Any

import cuqi
import emcee
import numpy as np
import tinyDA
from targets import Boxed, Target
from tasks import Counted

from fdnnuq import Array

Draws = Iterator[Array]
STEPS = 250


def _tinyda_draws(chain: Any, links: list[Any], steps: int) -> Draws:
    draws = np.empty((0, len(links[0].parameters)))
    while True:
        chain.sample(steps, progressbar=False)
        draws = np.vstack([draws, [link.parameters for link in links[len(draws) :]]])
        yield draws[None]


def _tinyda_posterior(target: Target) -> Any:
    likelihood = tinyDA.GaussianLogLike(target.data, np.eye(len(target.data)))
    return tinyDA.Posterior(target, likelihood, target.forward)


def _tinyda(target: Target, proposal: Any) -> Draws:
    chain = tinyDA.Chain(_tinyda_posterior(target), proposal, target.mode)
    return _tinyda_draws(chain, chain.chain, STEPS)


def _adaptive_metropolis(target: Target, spread: float) -> Any:
    return tinyDA.AdaptiveMetropolis(spread * target.covariance, spread, epsilon=1e-9, t0=500)


def tinyda_metropolis(target: Target, spread: float) -> Draws:
    return _tinyda(target, _adaptive_metropolis(target, spread))


def tinyda_pcn(target: Target, step: float) -> Draws:
    return _tinyda(target, tinyDA.CrankNicolson(step))


class _Laplace:
    def __init__(self, target: Target) -> None:
        self.mode, self.root = target.mode, np.linalg.cholesky(target.covariance)
        self.inverse = np.linalg.inv(self.root)

    def rvs(self, _: int) -> Array:
        return self.mode + self.root @ np.random.normal(size=len(self.mode))

    def logpdf(self, point: Array) -> float:
        return -0.5 * float(np.square(self.inverse @ (point - self.mode)).sum())


def tinyda_independent(target: Target) -> Draws:
    return _tinyda(target, tinyDA.IndependenceSampler(_Laplace(target)))


def tinyda_delayed(target: Boxed, coarse: Counted, subchain: int, spread: float) -> Draws:
    def cheap(point: Array) -> Array:
        return target.basis @ coarse(point) if target.contains(point) else target.data

    likelihood = tinyDA.AdaptiveGaussianLogLike(target.data, np.eye(len(target.data)))
    chain = tinyDA.DAChain(
        tinyDA.Posterior(target, likelihood, cheap),
        _tinyda_posterior(target),
        _adaptive_metropolis(target, spread),
        subchain,
        initial_parameters=target.mode,
        adaptive_error_model="state-independent",
    )
    return _tinyda_draws(chain, chain.chain_fine, 2 * STEPS // subchain)


def emcee_ensemble(target: Target, walkers: int, move: str) -> Draws:
    moves = getattr(emcee.moves, move)()
    sampler = emcee.EnsembleSampler(walkers, target.dim, target.log_posterior, moves=moves)
    ball = np.random.multivariate_normal(target.mode, target.covariance / 4, walkers)
    state = np.clip(ball, target.bounds[:, 0] + 1e-6, target.bounds[:, 1] - 1e-6)
    while True:
        state = sampler.run_mcmc(state, STEPS // walkers + 1, skip_initial_state_check=True)
        yield sampler.get_chain().swapaxes(0, 1)


def _cuqi_draws(sampler: Any) -> Draws:
    """`sample` would add a progress bar to every step."""
    sampler.initialize()
    draws = np.empty((0, sampler.dim))
    while True:
        fresh = np.empty((STEPS, sampler.dim))
        for row in fresh:
            sampler.step()
            row[:] = sampler.current_point
        draws = np.vstack([draws, fresh])
        yield draws[None]


def cuqi_metropolis(target: Target, spread: float) -> Draws:
    density = cuqi.distribution.UserDefinedDistribution(target.dim, target.log_posterior, name="x")
    proposal = cuqi.distribution.Gaussian(np.zeros(target.dim), spread * target.covariance)
    return _cuqi_draws(cuqi.sampler.MH(density, proposal, initial_point=target.mode))


def cuqi_pcn(target: Target, step: float) -> Draws:
    prior = cuqi.distribution.Normal(np.zeros(target.dim), 1, name="point")
    likelihood = cuqi.likelihood.UserDefinedLikelihood(
        target.dim, target.log_likelihood, geometry=prior.geometry
    )
    posterior = cuqi.distribution.Posterior(likelihood, prior)
    return _cuqi_draws(cuqi.sampler.PCN(posterior, step, initial_point=target.mode))
