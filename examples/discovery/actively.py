"""x' = -0.5 x + 2 y, y' = -2 x - 0.5 y, from measurements at times that a planner chooses."""

import numpy as np

from fdnnuq import discovery

times = np.arange(1, 3001) / 100
states = 2 * np.exp(-times / 2)[:, None] * np.c_[np.cos(2 * times), -np.sin(2 * times)]
rates = states @ [[-0.5, -2], [2, -0.5]] + 0.2 * np.random.default_rng(0).normal(size=states.shape)

planner = discovery.Planner(discovery.Terms(["x", "y"], degree=5), times)
for _ in range(10):
    chosen = planner.propose(16)
    print(f"measuring from t = {times[chosen].min():.2f} to {times[chosen].max():.2f}")
    if planner.add(chosen, states[chosen], rates[chosen]):
        break
print(planner.equations())
