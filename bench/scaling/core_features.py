"""Inference, surrogates, priors, likelihoods, posteriors and the built-in models."""

import tempfile
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import toy
from feature import Feature, Job
from toy import normal

import fdnnuq


def infer(problem: fdnnuq.Problem, **options: Any) -> Job:
    """It raises unless the posterior passes every check."""
    return partial(problem.infer, seed=1, **options)


def within_budget(dim: int) -> Job:
    """From a few dozen parameters up, the audit of an uncorrected posterior is not passed."""

    def job() -> None:
        with suppress(fdnnuq.UnreliableError):
            infer(toy.problem(dim, 200), method="surrogate", max_solves=1500)()

    return job


def inference(method: str) -> list[Feature]:
    work, run = f"Inference, `method={method}`", partial(infer, method=method)
    # Without an adjoint a Jacobian takes n solves, and a covariance has n^2 entries.
    return [
        Feature(f"{work}, 1,500 solves at most", "parameters", 1, within_budget, 2)
        if method == "surrogate"
        else Feature(work, "parameters", 2, lambda n: run(toy.problem(n, 200)), power=2),
        Feature(work, "outputs", 500, lambda n: run(toy.problem(5, n))),
        Feature(work, "effective draws", 500, lambda n: run(toy.problem(5, 50), target_ess=n)),
    ]


def with_runs(count: int) -> Job:
    return infer(toy.problem(5, 50, runs=toy.runs(count, 5, 50)))


def with_journal(ess: int) -> Job:
    def twice() -> None:
        with tempfile.TemporaryDirectory() as folder:
            for _ in range(2):
                infer(toy.problem(5, 50), target_ess=ess, journal=f"{folder}/journal")()

    return twice


def fit(count: int, dim: int, n_out: int) -> Job:
    return partial(fdnnuq.Surrogate, *toy.runs(count, dim, n_out))


def write_and_read(handle: fdnnuq.Surrogate | fdnnuq.Posterior) -> None:
    handle.write("scaling.nc")
    handle.read("scaling.nc")


def surrogate_file(n_out: int) -> Job:
    return partial(write_and_read, fdnnuq.Surrogate(*toy.runs(50, 5, n_out), iterations=10))


def use_prior(distributions: dict[str, Any], count: int) -> Job:
    def job() -> None:
        prior = fdnnuq.Prior(distributions)
        x = prior.draw(count)
        prior.log_density(x)
        prior.to_normal(x)

    return job


def named(dim: int) -> dict[str, Any]:
    kinds = fdnnuq.Uniform(0, 1), fdnnuq.LogNormal(0, 1), fdnnuq.Normal(0, 1, lower=0)
    return {f"p{i}": kinds[i % 3] for i in range(dim)}


def covariance(n: int) -> fdnnuq.Array:
    return np.exp(-np.abs(np.subtract.outer(np.arange(n), np.arange(n))) * (10 / n))


def correlated_prior(dim: int) -> Job:
    return use_prior({"x": fdnnuq.MultivariateNormal(np.zeros(dim), covariance(dim))}, 10)


def field(points: int) -> Job:
    return partial(fdnnuq.Field, normal(points, 2), 2.0, modes=20)


def use_likelihood(n_out: int, correlated: bool) -> Job:
    model, prior, data = toy.Toy(5, n_out), toy.prior(5), normal(n_out)
    kind = fdnnuq.CorrelatedNoise if correlated else fdnnuq.GaussianNoise
    spread = covariance(n_out) if correlated else np.ones(n_out)

    def job() -> None:
        problem = fdnnuq.Problem(model, prior, kind(data, spread))
        for x in normal(10, 5):
            problem.log_posterior(x)

    return job


def summarise(length: int, dim: int) -> Job:
    draws = normal(4, length, dim)
    return lambda: fdnnuq.Posterior.from_draws(draws).summary()


def posterior_file(length: int, dim: int, scalars: bool = False) -> Job:
    labels = list(named(dim)) if scalars else None
    return partial(write_and_read, fdnnuq.Posterior.from_draws(normal(4, length, dim), labels))


def pod(count: int, n_out: int) -> Job:
    return partial(fdnnuq.POD, toy.runs(count, 5, n_out)[1])


def use_network(count: int, n_in: int, n_out: int) -> Job:
    network, x, v = fdnnuq.Network(n_in, n_out), normal(count, n_in), normal(count, n_out)
    return lambda: (network(x), network.input_gradient(x, v), network.weight_gradient(x, v))


def use_surrogate(count: int, n_out: int) -> Job:
    return partial(fdnnuq.Surrogate(*toy.runs(50, 5, n_out), iterations=10), normal(count, 5))


def diffusion_reaction(unknowns: int) -> Job:
    return partial(fdnnuq.DiffusionReaction(n=round(unknowns**0.5)), [4, 2.5])


def thermal_fin(modes: int) -> Job:
    return partial(fdnnuq.ThermalFin(modes=modes), np.zeros(modes))


def journal(count: int) -> Job:
    x, y = toy.runs(count, 5, 50)

    def job() -> None:
        with tempfile.TemporaryDirectory() as folder:
            fdnnuq.add_to_journal(f"{folder}/journal", x, y)
            fdnnuq.read_journal(f"{folder}/journal")

    return job


NETWORK = "A network's outputs and gradients"
PRIOR, FILE = "Making a prior, drawing and scoring", "Writing and reading a posterior"
FEATURES = [
    *inference("exact"),
    *inference("surrogate"),
    *inference("full"),
    Feature(
        "Inference on a Python model",
        "outputs",
        500,
        lambda n: infer(toy.problem(5, n, True)),
        calls_python=True,
    ),
    Feature("Inference", "chains", 4, lambda n: infer(toy.problem(5, 50), chains=n)),
    Feature("Inference", "stored runs", 100, with_runs),
    Feature("Inference, then replay from its journal", "effective draws", 500, with_journal),
    Feature("Laplace", "parameters", 10, lambda n: toy.problem(n, 1000).laplace, power=2),
    Feature("Laplace", "outputs", 1000, lambda n: toy.problem(5, n).laplace),
    Feature("Training a surrogate", "parameters", 2, lambda n: fit(900, n, 200)),
    Feature("Training a surrogate", "outputs", 500, lambda n: fit(300, 5, n)),
    Feature("Training a surrogate", "snapshots", 90, lambda n: fit(n, 5, 200)),
    Feature("Using a surrogate", "points", 100, lambda n: use_surrogate(n, 200)),
    Feature("Using a surrogate", "outputs", 500, lambda n: use_surrogate(100, n)),
    Feature("POD", "snapshots", 90, lambda n: pod(n, 500)),
    Feature("POD", "outputs", 500, lambda n: pod(300, n)),
    Feature(NETWORK, "points", 100, lambda n: use_network(n, 5, 20)),
    Feature(NETWORK, "inputs", 10, lambda n: use_network(200, n, 20)),
    Feature(NETWORK, "outputs", 10, lambda n: use_network(200, 5, n)),
    # Its preconditioner's transforms are products of dense matrices.
    Feature("A diffusion-reaction solve", "unknowns", 400, diffusion_reaction, power=1.5),
    Feature("A thermal fin solve", "modes", 100, thermal_fin),
    Feature("Writing and reading a journal", "solves", 1000, journal),
    Feature("Writing and reading a surrogate", "outputs", 5000, surrogate_file),
    Feature(PRIOR, "named parameters", 100, lambda n: use_prior(named(n), 10)),
    Feature(PRIOR, "draws", 1000, lambda n: use_prior(named(6), n)),
    Feature(PRIOR, "correlated parameters", 20, correlated_prior, power=3),
    Feature("Making a random field", "points", 500, field),
    Feature("Making and using a likelihood", "outputs", 10_000, lambda n: use_likelihood(n, False)),
    Feature(
        "Making and using a likelihood",
        "correlated outputs",
        20,
        lambda n: use_likelihood(n, True),
        power=3,
    ),
    Feature("Summary of a posterior", "draws a chain", 1000, lambda n: summarise(n, 5)),
    Feature("Summary of a posterior", "parameters", 10, lambda n: summarise(500, n)),
    Feature(FILE, "draws a chain", 1000, lambda n: posterior_file(n, 5)),
    Feature(FILE, "parameters in a vector", 10, lambda n: posterior_file(500, n)),
    Feature(FILE, "named parameters", 10, lambda n: posterior_file(500, n, True)),
]
