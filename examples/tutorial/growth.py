"""Infers the rate and the capacity of logistic growth from eight noisy counts."""

import sys

import fdnnuq


def solve(x: fdnnuq.Array) -> list[float]:
    rate, capacity = x.tolist()
    u, days = 0.5, []
    for _ in range(8):
        for _ in range(100):
            u += (0.01 * rate) * (u * (1 - u / capacity))
        days.append(u)
    return days


prior = {"rate": fdnnuq.Uniform(0.1, 2), "capacity": fdnnuq.LogNormal(2, 0.5)}
data = [1.05, 2.15, 3.56, 5.69, 7.59, 8.73, 9.66, 9.52]
posterior = fdnnuq.infer(solve, prior, data, noise_sd=0.2, seed=1)
print(posterior.summary(), end="")
if len(sys.argv) > 1:
    posterior.write(sys.argv[1])
