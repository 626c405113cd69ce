"""ESS per CPU second on one trained surrogate, against jitted BlackJAX in float64.

BlackJAX is charged for sampling alone: compilation, the mode, the Laplace metric and tuned steps
are free, and its likelihood is reduced to the surrogate's coordinates. Ours has its defaults, and
is timed both over its sampling and over the whole call, with search, warm-up and diagnostics.

A path of nearly half a turn makes the bulk ESS as large as one likes, while the tails stand still.
So the ESS here is the bulk's or twice the tails', whichever is less, as in `target_ess`.
"""

import os
import sys
import time
from collections.abc import Callable
from math import gamma
from typing import Any

import arviz
import blackjax
import h5py
import harness
import jax
import jax.numpy as jnp
import numpy as np

import fdnnuq
from fdnnuq import Array
from fdnnuq.progress import Report

sys.path.append(str(harness.SOURCE / "bench/peers"))
from tasks import Task, bulk_ess, diffusion_reaction, thermal_fin

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
SEEDS = range(1, 2 if harness.QUICK else 6)
WIDTH = 16
CHAINS = 64  # BlackJAX's best: with 4 it is a quarter as fast


def train(task: Task) -> fdnnuq.Surrogate:
    """On the Laplace approximation, widened, so that its posterior is the reference one."""
    centre = task.prior.to_normal(task.laplace.centre)
    dim = task.prior.dim
    normal = task.prior.to_normal(task.laplace.draw(200 if dim < 10 else 900))
    x = task.prior.from_normal(centre + (2 if dim < 10 else 1.2) * (normal - centre))
    return fdnnuq.Surrogate(x, task.solver.model(x), depth=4, width=WIDTH, gamma=0.5)


def log_likelihood_in_jax(task: Task, surrogate: fdnnuq.Surrogate) -> Callable[[Any], Any]:
    surrogate.write("surrogate.nc")
    with h5py.File("surrogate.nc") as file:
        mean, basis = file["mean"][:], file["basis"][:]
        centre, hidden, last = (
            file["network"][name][:] for name in ("centre", "hidden_weights", "last_weights")
        )
    split = WIDTH * (len(centre) + 1)
    layers = [hidden[:split].reshape(WIDTH, -1), *hidden[split:].reshape(2, WIDTH, -1)]
    orthogonal, triangle = np.linalg.qr(basis.T)
    last = triangle @ last / task.noise
    offset = last[:, WIDTH] - orthogonal.T @ (task.data - mean) / task.noise
    step, a_1, a_2 = gamma(1.5) / 3**0.5, 2**0.5 - 1, 3**0.5 - 2**0.5

    def layer(index: int, state: Any) -> Any:
        return jnp.tanh(state @ layers[index][:, :-1].T + layers[index][:, -1])

    def log_likelihood(x: Any) -> Any:
        first = layer(0, x - centre)
        second = (1 - a_1) * first + step * layer(1, first)
        third = (1 - a_1) * second + (a_1 - a_2) * first + step * layer(2, second)
        residual = third @ last[:, :WIDTH].T + (x - centre) @ last[:, WIDTH + 1 :].T + offset
        return -0.5 * residual @ residual

    points = task.laplace.draw(5)
    gaps = [log_likelihood(x) - task.problem().log_likelihood(x, surrogate(x)) for x in points]
    harness.require(np.ptp(gaps) < 1e-6, "JAX has another surrogate")
    return log_likelihood


def log_density_in_jax(task: Task, surrogate: fdnnuq.Surrogate) -> Callable[[Any], Any]:
    """Of u, where x = mode + root u. Both problems' priors are a box or normal with mean 0."""
    log_likelihood = log_likelihood_in_jax(task, surrogate)
    mode, root = np.array(task.laplace.mode), np.linalg.cholesky(task.laplace.covariance)
    (low, high), sd = task.prior.support, task.prior.from_normal(np.ones(task.prior.dim))

    def log_density(u: Any) -> Any:
        x = mode + root @ u
        if np.isfinite(low).all():
            return jnp.where(((low < x) & (x < high)).all(), log_likelihood(x), -jnp.inf)
        return log_likelihood(x) - 0.5 * jnp.square(x / sd).sum()

    return log_density


def effective(task: Task, draws: Array, who: str) -> float:
    """The answer must be as near the reference as its ESS, up to 1,000, implies."""
    columns = np.moveaxis(draws, 2, 0)
    tails = min(arviz.ess(column, method="tail", prob=(0.05, 0.95)) for column in columns)
    ess = min(bulk_ess(draws).min(), 2 * tails)
    right = task.credible_ess(draws) >= min(ess, 1000)
    harness.require(right, f"{task.name}: the answer of {who} is wrong")
    return float(ess)


def theirs(task: Task, algorithm: Any, draws: int, thin: int, stride: int = 1) -> float:
    def step(state: Any, key: Any) -> tuple[Any, None]:
        return algorithm.step(key, state)[0], None

    def keep(state: Any, key: Any) -> tuple[Any, Any]:
        state, _ = (
            jax.lax.scan(step, state, jax.random.split(key, thin)) if thin > 1 else step(state, key)
        )
        return state, state.position

    def chain(key: Any) -> Any:
        start = algorithm.init(jax.random.normal(key, (task.prior.dim,)))
        return jax.lax.scan(keep, start, jax.random.split(key, draws))[1]

    keys = [jax.random.split(jax.random.key(seed), CHAINS) for seed in SEEDS]
    run = jax.jit(jax.vmap(chain)).lower(keys[0]).compile()
    root, rates = np.linalg.cholesky(task.laplace.covariance), []
    for key in keys:
        start = time.process_time()
        u = np.asarray(run(key))
        seconds = time.process_time() - start
        rates.append(
            effective(task, task.laplace.mode + u[:, ::stride] @ root.T, "BlackJAX") / seconds
        )
    return float(np.mean(rates))


def ours(task: Task, surrogate: fdnnuq.Surrogate, **options: Any) -> Array:
    """The rates over sampling and over the whole call."""
    problem, rates = task.problem(surrogate), []
    began: dict[str, float] = {}

    def note(report: Report) -> None:
        began.setdefault(report.stage, time.process_time())

    for seed in SEEDS:
        began.clear()
        start = time.process_time()
        try:
            draws = problem.infer(seed=seed, chains=24, progress=note, **options).draws
        except fdnnuq.UnreliableError as error:  # a random walk's R-hat, in 100 dimensions
            draws = error.result.draws
        seconds = np.array([began["summarise"] - began["sample"], time.process_time() - start])
        rates.append(effective(task, draws, "fdnnuq") / seconds)
    return np.asarray(np.mean(rates, axis=0))


def report(task: Task, kernel: str, mine: Array, others: dict[str, float]) -> None:
    best = max(others, key=lambda setting: others[setting])
    peer = f"BlackJAX {blackjax.__version__}, {CHAINS} chains, {best}"
    works = (
        f"Effective draws a second on a surrogate, {task.name}, {kernel}",
        "The same, charging ours for search, warm-up and diagnostics too",
    )
    for work, rate in zip(works, mine, strict=True):
        harness.row(work, "/s", rate, peer, others[best], 5, higher_is_better=True)


def compare(task: Task, draws: int, thin: int, leaps: tuple[int, ...]) -> None:
    """BlackJAX's paths are two radians long. A walk's draws are `thin` steps apart, or nearer."""
    surrogate, dim = train(task), task.prior.dim
    density, ones = log_density_in_jax(task, surrogate), np.ones(dim)
    walk = blackjax.additive_step_random_walk.normal_random_walk(density, 2.38 / dim**0.5 * ones)
    mine = ours(task, surrogate, kernel="am", draws=12 * draws, thin=thin)
    walks = {
        "thinned as it runs": theirs(task, walk, draws, thin),
        "every step kept": theirs(task, walk, draws * thin, 1, stride=1 + thin // 6),
    }
    report(task, "random walk", mine, walks)
    mine = ours(task, surrogate, kernel="inf_hmc", draws=12 * draws)
    paths = {f"{n} leaps": blackjax.hmc(density, 2 / n, ones, n) for n in leaps}
    report(task, "HMC", mine, {name: theirs(task, hmc, draws, 1) for name, hmc in paths.items()})


compare(diffusion_reaction(), draws=3000, thin=3, leaps=(3,) if harness.QUICK else (2, 3, 4))
if not harness.QUICK:
    compare(thermal_fin(sharp=False), draws=200, thin=50, leaps=(4, 5, 6))
