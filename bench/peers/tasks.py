"""The published problems, with their reference answers and the counter that all samplers share."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import harness
import numpy as np

import fdnnuq
from fdnnuq import Array

DATA = harness.SOURCE / "tests/data"
REFERENCE_ERROR = 0.01  # in posterior sds


class Counted:
    """A C solver, with the number of its runs."""

    def __init__(self, model: fdnnuq.Model) -> None:
        self.model, self.n_out = model, model.n_out
        self.solves = 0

    def __call__(self, x: Array) -> Array:
        x, y = np.ascontiguousarray(x, float), np.empty(self.n_out)
        status = fdnnuq.c.model_eval(self.model, x, y)
        harness.require(status == 0, "the solver failed")
        self.solves += 1
        return y


@dataclass
class Task:
    name: str
    solver: Counted
    prior: fdnnuq.Prior
    data: Array
    noise: float
    mean: Array
    sd: Array

    def problem(self, model: Any = None, **parts: Any) -> fdnnuq.Problem:
        likelihood = fdnnuq.GaussianNoise(self.data, self.noise)
        return fdnnuq.Problem(model or self.solver, self.prior, likelihood, **parts)

    @cached_property
    def laplace(self) -> fdnnuq.Laplace:
        """The mode and the covariance there, which peers get for nothing."""
        return self.problem(self.solver.model).laplace()

    def credible_ess(self, draws: Array) -> float:
        """The largest ESS at which every mean and sd is within 5 standard errors of the answer."""
        flat = draws.reshape(-1, len(self.mean))
        errors = (flat.mean(0) - self.mean) / self.sd, 2**0.5 * (flat.std(0) / self.sd - 1)
        return float(5 / max(np.abs(errors).max() - REFERENCE_ERROR, 1e-9)) ** 2


def diffusion_reaction() -> Task:
    folder = DATA / "diffusion_reaction"
    answer = json.loads((folder / "data_posterior.json").read_text())
    mean, sd = np.array([[each["mean"], each["sd"]] for each in answer["posterior"].values()]).T
    prior = fdnnuq.Prior({name: fdnnuq.Uniform(0.01, 10) for name in answer["posterior"]})
    solver, data = Counted(fdnnuq.DiffusionReaction()), np.loadtxt(folder / "data.txt")
    return Task("diffusion-reaction", solver, prior, data, answer["noise_sd"], mean, sd)


def thermal_fin(sharp: bool) -> Task:
    name, stem = ("thermal fin, sharp data", "data_sharp") if sharp else ("thermal fin", "data")
    folder, model = DATA / "thermal_fin", fdnnuq.ThermalFin()
    mean, sd = np.loadtxt(folder / f"{stem}_posterior.csv", delimiter=",", skiprows=1).T
    prior = fdnnuq.Prior({f"c{i}": fdnnuq.Normal(0, s) for i, s in enumerate(model.prior_sd)})
    data = np.loadtxt(folder / f"{stem}.txt")
    return Task(name, Counted(model), prior, data, 0.00155 if sharp else 0.0155, mean, sd)


def bulk_ess(draws: Array) -> Array:
    """ArviZ's, for each parameter of (chain, draw, parameter)."""
    import arviz

    return np.array([arviz.ess(draws[:, :, i]) for i in range(draws.shape[2])])
