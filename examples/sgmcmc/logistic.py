import numpy as np
from numpy.typing import NDArray

import fdnnuq
from fdnnuq import sgmcmc

random = np.random.default_rng(0)
features = random.normal(size=(5000, 2))
outcomes = random.random(5000) < 1 / (1 + np.exp(-features @ [1.0, -0.5]))


def gradient(x: fdnnuq.Array, rows: NDArray[np.intp]) -> fdnnuq.Array:
    """Of minus the log likelihood of these rows."""
    batch: fdnnuq.Array = features.take(rows, axis=0)
    errors: fdnnuq.Array = 1 / (1 + np.exp(-batch @ x)) - outcomes[rows]
    return errors @ batch


prior = {"a": fdnnuq.Normal(0, 5), "b": fdnnuq.Normal(0, 5)}
print(sgmcmc.sample(gradient, len(features), prior, batch=1024, steps=12_000).summary())
