"""A contest with PySINDy: who names exactly the right terms most often, and how fast."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any

import harness
import numpy as np
import pysindy
from problems import Array

import fdnnuq
from fdnnuq.discovery import Equations

SEEDS = range(4 if harness.QUICK else 20)
TUNING_SEEDS = range(1000, 1001 if harness.QUICK else 1002)

# Takes a seed, and gives the weights.
Method = Callable[[int], Array]

warnings.simplefilter("ignore")  # PySINDy's, of the settings that fail


def weights(find: Callable[[], Equations]) -> Array:
    """Equations count whether or not they passed their checks."""
    try:
        return find().weights
    except fdnnuq.UnreliableError as error:
        return np.asarray(error.__dict__["result"].weights)


def optimisers(truth: Array, rows: int) -> dict[str, Callable[[], Any]]:
    """Those that need no further solver, with thresholds and sizes taken from the answer."""
    least, most = np.abs(truth[truth != 0]).min(), int((truth != 0).sum(1).max())
    made: dict[str, Callable[[], Any]] = {}
    for threshold in [0.5 * least] if harness.QUICK else [0.2 * least, 0.5 * least, 0.8 * least]:
        for alpha in (0.05, 1e-6):
            plain = functools.partial(pysindy.STLSQ, threshold=threshold, alpha=alpha)
            made[f"STLSQ {threshold:.2g} {alpha}"] = plain
            made[f"bagged STLSQ {threshold:.2g} {alpha}"] = functools.partial(_bag, plain, rows)
        for trimmed in (0, 0.1):
            made[f"SR3 {threshold:.2g} trimming {trimmed}"] = functools.partial(
                pysindy.SR3,
                reg_weight_lam=threshold**2 / 2,
                trimming_fraction=trimmed,
                unbias=not trimmed,
            )
    if truth.shape[1] <= 50:  # its cost grows as the fourth power
        made["SSR"] = functools.partial(
            pysindy.SSR, alpha=1e-6, criteria="model_residual", kappa=1e-3
        )
    made[f"FROLS {most}"] = functools.partial(pysindy.FROLS, alpha=1e-6, max_iter=most)
    return made


def _bag(inner: Callable[[], Any], rows: int) -> Any:
    np.random.seed(0)
    return pysindy.EnsembleOptimizer(inner(), bagging=True, n_subset=max(rows // 4, 30))


def _errors(method: Method, truth: Array, seeds: range) -> list[int]:
    """The number of terms that are wrongly in or out, for each seed."""
    errors = [truth.size] * len(seeds)
    for k, seed in enumerate(seeds):
        with contextlib.suppress(np.linalg.LinAlgError):
            errors[k] = int(((method(seed) != 0) != (truth != 0)).sum())
    return errors


def hold(work: str, truth: Array, ours: Method, theirs: dict[str, Method]) -> None:
    """The peer's methods are ranked on other seeds. The best three run on the contest's, and the
    one with most successes, or the fastest of equals, is reported."""
    ranked = sorted(theirs, key=lambda name: sum(_errors(theirs[name], truth, TUNING_SEEDS)))
    names = ranked[: 1 if harness.QUICK else 3]
    methods = [ours, *(theirs[name] for name in names)]
    rates = [100 * _errors(method, truth, SEEDS).count(0) / len(SEEDS) for method in methods]
    times = harness.best_times(*(functools.partial(method, 0) for method in methods), rounds=3)
    best = max(range(1, len(methods)), key=lambda k: (rates[k], -times[k]))
    peer = f"PySINDy {pysindy.__version__}, {names[best - 1]}"
    harness.require(rates[0] >= 50, f"{work}: the right terms in only {rates[0]}% of records")
    if rates[best]:
        harness.row(f"{work}: right terms", "%", rates[0], peer, rates[best], 1, True)
    else:
        harness.row(f"{work}: right terms ({peer}: 0%)", "%", rates[0], higher_is_better=True)
    harness.row(f"{work}: one fit", "s", times[0], peer, times[best], 2)
