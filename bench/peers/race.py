"""What a sampler spends, from a cold start, on an ESS of 1,000 with the right answer."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import harness
import numpy as np
from rivals import Draws
from targets import Target
from tasks import Task, bulk_ess

from fdnnuq import Array

GOAL = 1000
SHORTEST_CHAIN = 200  # ArviZ overrates chains of a few dozen draws
SEEDS = range(1, 2 if harness.QUICK else 6)


@dataclass
class Cost:
    solves: float
    seconds: float
    reached: float  # the ESS at which the cap ended a run, 0 with no draws; infinite if none did
    seeds: int = 1


class Meter:
    """Adds up the cost of what runs inside its `with` blocks."""

    def __init__(self, task: Task) -> None:
        self.solver, self.spent = task.solver, np.zeros(2)

    def _now(self) -> Array:
        return np.array([self.solver.solves, time.process_time()])

    def __enter__(self) -> None:
        self.start = self._now()

    def __exit__(self, *_: object) -> None:
        self.spent += self._now() - self.start

    def cost(self, ess: float = GOAL, capped: bool = False) -> Cost:
        solves, seconds = self.spent * GOAL / (ess or GOAL)
        return Cost(solves, seconds, ess if capped else math.inf)


def over_seeds(run: Callable[[Meter, int], Cost], task: Task, cap: float) -> Cost:
    """The mean over the seeds, or over as many as fit in `cap` seconds."""
    costs, used = [], 0.0
    for seed in SEEDS:
        np.random.seed(seed)
        costs.append(run(meter := Meter(task), seed))
        used += meter.spent[1]
        if used + used / len(costs) > cap:
            break
    solves, seconds = np.mean([[c.solves, c.seconds] for c in costs], axis=0)
    return Cost(solves, seconds, min(c.reached for c in costs), len(costs))


def ours(task: Task, **options: Any) -> Cost:
    """A run is charged in full, however far it overshoots."""

    def run(meter: Meter, seed: int) -> Cost:
        with meter:
            draws = task.problem().infer(seed=seed, **options).draws
        ess = bulk_ess(draws).min()
        harness.require(ess > 0.99 * GOAL, f"{task.name}: ArviZ gives our draws an ESS of {ess}")
        harness.require(task.credible_ess(draws) >= GOAL, f"{task.name}: our answer is wrong")
        return meter.cost()

    return over_seeds(run, task, math.inf)


def chains(target: Target, start: Callable[[], Draws], cap: float) -> Cost:
    """Scoring is free, and so is overshoot. The least of many short estimates is biased low, so a
    run that the cap ends is credited with its median ESS, and its cost is a lower bound."""

    def run(meter: Meter, _: int) -> Cost:
        with meter:
            sampler = start()
        due = GOAL
        while True:
            with meter:
                draws = next(sampler)
            capped = meter.spent[1] > cap
            if not capped and (meter.spent[0] < due or draws.shape[1] < SHORTEST_CHAIN):
                continue
            kept = draws[:, draws.shape[1] // 20 :] * target.scale
            each = bulk_ess(kept)
            ess = min(np.median(each) if capped else each.min(), target.task.credible_ess(kept))
            if capped or ess >= GOAL:
                break
            due = meter.spent[0] * min(max(GOAL / ess, 1.05), 3)
        return meter.cost(ess, capped)

    return over_seeds(run, target.task, cap)


def particles(target: Target, cap: float, **settings: object) -> Cost:
    """pocoMC, which starts from the prior. Its draws are weighted, so their ESS is Kish's."""
    import pocomc

    def run(meter: Meter, seed: int) -> Cost:
        deadline = time.process_time() + cap

        def log_likelihood(point: Array) -> float:
            if time.process_time() > deadline:
                raise TimeoutError
            return target.log_likelihood(point)

        try:
            with meter:
                sampler = pocomc.Sampler(target, log_likelihood, random_state=seed, **settings)
                sampler.run(n_total=GOAL, n_evidence=0, progress=False)
        except TimeoutError:
            return meter.cost(0, capped=True)
        points, weights, *_ = sampler.posterior(trim_importance_weights=False)
        weights /= weights.sum()
        draws = points[np.random.choice(len(points), 100 * GOAL, p=weights)] * target.scale
        return meter.cost(min(1 / (weights @ weights), target.task.credible_ess(draws)))

    return over_seeds(run, target.task, cap)
