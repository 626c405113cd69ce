"""Burgers' equation, u_t = -u u_x + 0.1 u_xx, from two merging shocks under 5% noise."""

import numpy as np

from fdnnuq import discovery

times, x = np.linspace(0, 4, 81), np.linspace(-5, 5, 256)

# An exact solution: the mean of three speeds, weighted by solutions of the heat equation.
speeds = np.array([1.0, 0.2, -0.7])[:, None, None]
weights = np.exp((speeds**2 * (times[:, None] - 3) / 2 - speeds * x) / 0.2)
u = (speeds * weights).sum(0) / weights.sum(0)
u += 0.05 * u.std() * np.random.default_rng(0).normal(size=u.shape)

terms = discovery.Terms(["u"], axes=1, degree=2, order=3)
print(discovery.from_fields(terms, times, x[1] - x[0], u))
