"""Dynamics, analyses, stochastic gradients, physics-informed networks and discovery."""

import ctypes
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import toy
from feature import Feature, Job
from toy import normal

import fdnnuq
from fdnnuq import Array, analysis, discovery, sgmcmc
from fdnnuq.dynamics import FractionalModel, ODEModel, Stages, System
from fdnnuq.pinn import PINN


def cascade(states: int = 3, times: int = 20, stages: int = 1) -> System:
    rate: Any = ctypes.CDLL(sys.argv[1]).toy_rate
    changes = Stages(np.linspace(0, 10, stages + 1)[1:-1])
    system = System(rate, np.linspace(1, 2, states), {"speed": changes, "states": states})
    system.observe(0, np.linspace(0, 10, times + 1)[1:])
    return system


def solve(stages: int = 1, **sizes: int) -> Job:
    return partial(ODEModel(cascade(stages=stages, **sizes)), np.full(stages, 0.3))


def fractional(steps: int, states: int) -> Job:
    system = cascade(states)
    system.set_orders(np.full(states, 0.7))
    return partial(FractionalModel(system, 10 / steps), [0.3])


def calibrate(dim: int, n_out: int) -> Job:
    """With no prior to lean on, every parameter must be determined by the data."""
    return partial(analysis.Calibration, toy.problem(dim, n_out, sd=1e-4), starts=1)


def identify(dim: int, n_out: int) -> Job:
    return partial(analysis.Identifiability, toy.problem(dim, n_out), np.full(dim, 0.5))


def refit(count: int) -> Job:
    return partial(analysis.Calibration(toy.problem(5, 50), starts=1).refit, count)


def profile(count: int) -> Job:
    fit = analysis.Calibration(toy.problem(5, 50), starts=1)
    return partial(fit.profile, "x[0]", np.linspace(0, 1, count))


def sobol(dim: int, n_out: int, samples: int) -> Job:
    return partial(analysis.Sobol, toy.Toy(dim, n_out), toy.prior(dim), samples=samples)


def forecast(n_out: int, draws: int) -> Job:
    model, posterior = toy.Toy(5, n_out), fdnnuq.Posterior.from_draws(normal(4, 5000, 5))
    return lambda: analysis.Forecast(model, posterior, paths=draws).band()


def stochastic(rows: int, dim: int, steps: int) -> Job:
    data, prior = normal(rows), toy.prior(dim)

    def gradient(x: Array, batch: Any) -> Array:
        return np.asarray(len(batch) * x - data[batch].sum())

    def job() -> None:
        with suppress(fdnnuq.UnreliableError):
            sgmcmc.sample(gradient, rows, prior, steps=steps)

    return job


def bayesian_network(rows: int, dim: int) -> Job:
    x, y = toy.runs(rows, dim, 2)
    return lambda: sgmcmc.BayesianNetwork.regress(x, y, steps=500).predict(x)


def pinn(times: int) -> Job:
    def job() -> None:
        network = PINN(lambda t, u, p: [-p[0] * u[0]], 1)
        network.add_parameter("speed", 0.5, 0, 2)
        network.set_start([1])
        at = np.linspace(0.01, 5, times)
        network.observe(0, at, np.exp(-0.3 * at))
        network.train()

    return job


def regression(rows: int, terms: int) -> Job:
    design = normal(rows, terms + 1)
    y = design[:, :3].sum(axis=1) + 0.1 * design[:, terms]
    return partial(discovery.sparse_fit, np.ascontiguousarray(design[:, :terms]), y)


def series(count: int) -> Job:
    times = np.linspace(0, 20, count)
    states = np.exp(-times / 10)[:, None] * np.c_[np.cos(2 * times), -np.sin(2 * times)]
    terms = discovery.Terms(["x", "y"], degree=3)
    return partial(discovery.from_series, terms, times, states + 0.01 * normal(count, 2))


def fields(points: int) -> Job:
    times, x = np.linspace(0, 2, 50)[:, None], np.linspace(0, 6, points)
    u = sum(np.exp(-0.1 * k * k * times) * np.sin(k * (x - times)) for k in (1, 2, 3))
    terms = discovery.Terms(["u"], axes=1, degree=2, order=2)
    return partial(discovery.from_fields, terms, times.ravel(), x[1], u + 0.01 * normal(50, points))


def planner(places: int) -> Job:
    terms, times = discovery.Terms(["x", "y"], degree=3), np.linspace(0, 20, places)
    return lambda: discovery.Planner(terms, times).propose(16)


ODE, CAPUTO, SGMCMC = "Solving an ODE", "Solving a Caputo equation", "Stochastic-gradient MCMC"
FEATURES = [
    Feature(ODE, "states", 10, lambda n: solve(states=n)),
    Feature(ODE, "outputs", 1000, lambda n: solve(times=n)),
    Feature(ODE, "stages", 10, solve),
    Feature(CAPUTO, "steps", 1000, lambda n: fractional(n, 3)),
    Feature(CAPUTO, "states", 2, lambda n: fractional(1000, n)),
    Feature("Calibration", "parameters", 2, lambda n: calibrate(n, 1000), power=2),
    Feature("Calibration", "outputs", 500, lambda n: calibrate(5, n)),
    Feature("Identifiability", "parameters", 2, lambda n: identify(n, 1000), power=2),
    Feature("Identifiability", "outputs", 500, lambda n: identify(5, n)),
    Feature("A profile likelihood", "values", 10, profile),
    Feature("Refitting noisy copies", "copies", 10, refit),
    Feature("Sobol indices", "parameters", 2, lambda n: sobol(n, 5, 512), power=2),
    Feature("Sobol indices", "outputs", 5, lambda n: sobol(5, n, 512)),
    Feature("Sobol indices", "samples", 512, lambda n: sobol(5, 5, n)),
    Feature("A forecast with its band", "outputs", 50, lambda n: forecast(n, 500)),
    Feature("A forecast with its band", "draws", 200, lambda n: forecast(50, n)),
    Feature(SGMCMC, "rows", 1000, lambda n: stochastic(n, 5, 1000), calls_python=True),
    Feature(SGMCMC, "parameters", 10, lambda n: stochastic(1000, n, 1000), calls_python=True),
    Feature(SGMCMC, "steps", 500, lambda n: stochastic(1000, 5, n), calls_python=True),
    Feature("A Bayesian network, 500 steps", "rows", 100, lambda n: bayesian_network(n, 5)),
    Feature("A Bayesian network, 500 steps", "inputs", 2, lambda n: bayesian_network(500, n)),
    Feature("A physics-informed network", "observations", 20, pinn, calls_python=True),
    Feature("Sparse regression", "rows", 200, lambda n: regression(n, 20)),
    Feature("Sparse regression", "terms", 5, lambda n: regression(2000, n), power=2),
    Feature("Discovery from a series", "times", 200, series),
    Feature("Discovery from a field", "points", 50, fields),
    Feature("Planning measurements", "places", 300, planner),
]
