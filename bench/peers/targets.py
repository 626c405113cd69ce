"""A task as the peers see it: in the coordinates, and with the outputs, that suit them best."""

from abc import ABC, abstractmethod

import numpy as np
from tasks import Task

from fdnnuq import Array


class Target(ABC):
    """The outputs are in noise sds. A point times `scale` is in the task's units. `logpdf`, `rvs`,
    `bounds` and `dim` describe the prior as tinyDA and pocoMC ask, without SciPy's overhead."""

    data: Array
    bounds: Array

    def __init__(self, task: Task, scale: Array) -> None:
        self.task, self.scale, self.dim = task, scale, len(scale)
        self.mode = task.laplace.mode / scale
        self.covariance = task.laplace.covariance / np.outer(scale, scale)

    @abstractmethod
    def forward(self, point: Array) -> Array: ...

    @abstractmethod
    def logpdf(self, points: Array) -> Array: ...

    @abstractmethod
    def rvs(self, size: int) -> Array: ...

    def log_likelihood(self, point: Array) -> float:
        residual = self.forward(point) - self.data
        return -0.5 * float(residual @ residual)

    def log_posterior(self, point: Array) -> float:
        return float(self.logpdf(point)) + self.log_likelihood(point)


class Boxed(Target):
    """A uniform prior, cut to 10 sds round the mode. The outputs are reduced to 8 coordinates, in a
    basis that costs the peers nothing, and no point outside the box costs a solve."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, np.ones(task.prior.dim))
        reach = 10 * task.laplace.sd
        self.low, self.high = np.clip([self.mode - reach, self.mode + reach], *task.prior.support)
        self.bounds = np.column_stack([self.low, self.high])
        points = np.random.default_rng(0).uniform(self.low, self.high, (40, self.dim))
        self.basis = np.linalg.svd(task.solver.model(points), False)[2][:8] / task.noise
        self.data = self.basis @ task.data

    def contains(self, points: Array) -> Array:
        return np.asarray(((self.low < points) & (points < self.high)).all(-1))

    def forward(self, point: Array) -> Array:
        return self.basis @ self.task.solver(point) if self.contains(point) else self.data

    def logpdf(self, points: Array) -> Array:
        return np.where(self.contains(points), 0.0, -np.inf)

    def rvs(self, size: int) -> Array:
        return np.random.uniform(self.low, self.high, (size, self.dim))


class Whitened(Target):
    """Independent normal priors with mean 0, scaled to sd 1."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, task.prior.from_normal(np.ones(task.prior.dim)))
        self.data, self.cov = task.data / task.noise, np.eye(self.dim)
        self.bounds = np.tile([-np.inf, np.inf], (self.dim, 1))

    def forward(self, point: Array) -> Array:
        return self.task.solver(point * self.scale) / self.task.noise

    def logpdf(self, points: Array) -> Array:
        return np.asarray(-0.5 * (points * points).sum(-1))

    def rvs(self, size: int) -> Array:
        return np.random.normal(size=(size, self.dim))
