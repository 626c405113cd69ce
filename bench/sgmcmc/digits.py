"""The variants of stochastic-gradient MCMC on scikit-learn's digits.

Each seed splits the 1,797 images afresh, with 500 for testing. The six variants share one network,
one step size and one number of steps for the chain that gives the draws. As in Deng and
others (2021), the temperature is low and the swaps' correction is weakened. The step size, the hot
temperature and the correction were chosen on a split that is not used here.
"""

from typing import Any

import harness
import numpy as np
from sklearn.datasets import load_digits

from fdnnuq.sgmcmc import BayesianNetwork

TESTED = 500
Options = dict[str, Any]

COMMON: Options = {"chains": 1, "width": 32, "warmup": 2000, "steps": 6000, "step_size": 3e-4}
DECAYING: Options = COMMON | {"temperature": 0.01, "cooling": 100, "step_decay": 0.1}
CYCLICAL: Options = COMMON | {"temperature": 0.01, "cooling": 100, "cycles": 5}
REPLICAS: Options = {"replicas": 2, "hot_temperature": 0.0125}
REPLICAS |= {"swap_correction": 0.01, "swap_interval": 4}
VARIANTS: dict[str, Options] = {
    "momentum SGD": DECAYING | {"temperature": 0, "draws": 1},
    "SGHMC": DECAYING,
    "replica SGHMC": DECAYING | REPLICAS | {"variance_reduction": "none"},
    "variance-reduced replica SGHMC": DECAYING | REPLICAS,
    "cyclical SGHMC": CYCLICAL,
    "cyclical variance-reduced replica SGHMC": CYCLICAL | REPLICAS,
    "default options": {},
}


def score(options: Options, seed: int) -> tuple[float, float, float]:
    """Accuracy in percent and log loss on the test images, and the number of swaps."""
    x, labels = load_digits(return_X_y=True)
    tested, trained = np.split(np.random.default_rng(seed).permutation(len(x)), [TESTED])
    network = BayesianNetwork.classify(x[trained], labels[trained], seed=seed, **options)
    probabilities = network.predict(x[tested]).mean
    accuracy = 100 * np.mean(probabilities.argmax(axis=1) == labels[tested])
    log_loss = -np.mean(np.log(probabilities[np.arange(TESTED), labels[tested]]))
    return float(accuracy), float(log_loss), network.stat("swaps")


def main() -> None:
    seeds = 1 if harness.QUICK else 5
    for name, options in VARIANTS.items():
        scores = np.array([score(options, seed) for seed in range(seeds)])
        accuracy, log_loss, swaps = scores.mean(axis=0)
        print(f"{name}: sds over seeds {scores.std(axis=0).round(4)}; {swaps:.0f} swaps a run")
        harness.require(accuracy > 95, f"{name} classifies only {accuracy:.1f}% rightly")
        work = f"Digits, {name}, mean of {seeds} seed{'s' * (seeds > 1)}"
        harness.row(f"{work}: accuracy", "%", accuracy, higher_is_better=True)
        harness.row(f"{work}: log loss", "nats", log_loss)


if __name__ == "__main__":
    main()
