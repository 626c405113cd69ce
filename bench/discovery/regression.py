"""Sparse regression of measured rates, where both sides get the same design."""

import functools
from collections.abc import Callable
from typing import Any

import contest
import harness
import numpy as np
import problems
from problems import Array

from fdnnuq import discovery


def compare(work: str, design: Array, truth: Array, noise: float, outliers: float) -> None:
    record = functools.cache(lambda seed: problems.spoil(design @ truth.T, noise, outliers, seed))

    def ours(seed: int) -> Array:
        share = outliers or None
        return contest.weights(lambda: discovery.regress(design, record(seed), outliers=share))

    def theirs(make: Callable[[], Any], seed: int) -> Array:
        return np.asarray(make().fit(design, record(seed)).coef_)

    made = contest.optimisers(truth, len(design))
    contest.hold(work, truth, ours, {name: functools.partial(theirs, made[name]) for name in made})


def main() -> None:
    for name, system, degree, noise, outliers in [
        ("Predator-prey", problems.predator_prey(), 3, 0.05, 0.0),
        ("Predator-prey", problems.predator_prey(), 3, 0.05, 0.05),
        ("Lorenz", problems.lorenz(), 3, 0.05, 0.1),
    ]:
        terms = discovery.Terms(list(system.names), degree=degree)
        work = f"{name} from rates, {noise:.0%} noise, {outliers:.0%} outliers"
        truth = problems.weights_of(system.truth, terms.names)
        compare(work, terms(system.states), truth, noise, outliers)
    if not harness.QUICK:
        terms = discovery.Terms(list("abcdefgh"), degree=3)
        truth = problems.weights_of(
            [{"a": -1, "b*h": 1, "g*h": -1, "1": 8, "c^3": 0.2}], terms.names
        )
        design = terms(np.random.default_rng(0).normal(1, 1, (10000, 8)))
        compare("10,000 rows of 165 terms, 10% noise", design, truth, 0.1, 0)


main()
