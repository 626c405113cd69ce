"""From a cold start to an ESS of 1,000 on the problem that the argument names. See README.md."""

import math
import sys
from functools import partial
from importlib.metadata import version

import harness
import race
import rivals
import tasks
from race import Cost
from targets import Boxed, Whitened

import fdnnuq

CAP = 1 if harness.QUICK else 40  # CPU seconds for a peer, over all its seeds
SHORT_CAP = CAP / 4  # for one that is far from the best
SPREAD = 2.4**2 / 2  # of a random walk in two dimensions


def title(package: str, method: str) -> str:
    return f"{package} {version(package)}, {method}"


def report(work: str, unit: str, ours: Cost, peer: str, theirs: Cost, target: float = 0) -> None:
    if theirs.reached == 0:
        peer += "; at least, as it had no draws when stopped"
    elif theirs.reached < math.inf:
        peer += f"; at least, scaled from ESS {theirs.reached:.0f}"
    elif theirs.seeds < len(race.SEEDS):
        peer += f"; {theirs.seeds} of the seeds"
    mine, other = (cost.seconds if unit == "s" else cost.solves for cost in (ours, theirs))
    harness.row(f"Cold start to ESS 1,000, {work}", unit, mine, peer, other, target)


def compare(name: str, ours: Cost, peers: dict[str, Cost], targets: dict[str, float]) -> None:
    """Each target is against the best of the peers that gave draws."""
    finished = [peer for peer in peers if peers[peer].reached > 0]
    best = {
        "solves": min(finished, key=lambda peer: peers[peer].solves),
        "s": min(finished, key=lambda peer: peers[peer].seconds),
    }
    for unit, target in targets.items():
        for peer, cost in peers.items():
            report(name, unit, ours, peer, cost, target if peer == best[unit] else 0)


def diffusion_reaction() -> None:
    task = tasks.diffusion_reaction()
    box, ours = Boxed(task), race.ours(task)
    run = partial(race.chains, box, cap=CAP / 2)
    peers = {
        title("tinyDA", "adaptive Metropolis"): run(lambda: rivals.tinyda_metropolis(box, SPREAD)),
        title("CUQIpy", "Metropolis"): run(lambda: rivals.cuqi_metropolis(box, SPREAD)),
        title("emcee", "KDE move"): run(lambda: rivals.emcee_ensemble(box, 64, "KDEMove")),
    }
    if not harness.QUICK:
        peers[title("pocoMC", "no flow")] = race.particles(
            box, CAP / 2, precondition=False, n_effective=256, n_active=128
        )
    compare(task.name, ours, peers, {"solves": 6, "s": 10})

    mesh = tasks.Counted(fdnnuq.DiffusionReaction(n=16, output_n=64))
    lengths = (10,) if harness.QUICK else (5, 10, 50)
    delayed = {n: run(partial(rivals.tinyda_delayed, box, mesh, n, SPREAD)) for n in lengths}
    length = min(delayed, key=lambda n: delayed[n].seconds)
    peer = title("tinyDA", f"given a 16 × 16 mesh, subchains of {length}")
    report(task.name, "s", ours, peer, delayed[length], 4)
    report(f"{task.name}, coarse solves apart", "solves", ours, peer, delayed[length])

    best = min(peers, key=lambda peer: peers[peer].seconds)
    for key, value in ("antithetic", "false"), ("method", "surrogate"):
        other = race.ours(task, **{key: value})
        for unit in "solves", "s":
            report(f"{task.name}, `{key}={value}`", unit, other, best, peers[best])


def thermal_fin(sharp: bool) -> None:
    task = tasks.thermal_fin(sharp)
    white, ours, step = Whitened(task), race.ours(task), 0.05 if sharp else 0.5
    run = partial(race.chains, white, cap=SHORT_CAP)
    peers = {
        title("CUQIpy", "pCN"): run(lambda: rivals.cuqi_pcn(white, step), cap=CAP),
        title("tinyDA", "pCN"): run(lambda: rivals.tinyda_pcn(white, step)),
        title("emcee", "DE move"): run(lambda: rivals.emcee_ensemble(white, 200, "DEMove")),
    }
    if not harness.QUICK:
        peers[title("pocoMC", "no flow")] = race.particles(white, CAP, precondition=False)
    # A quick run gives lower bounds that are too weak to judge a target by.
    compare(task.name, ours, peers, dict.fromkeys(("solves", "s"), 0 if harness.QUICK else 30))

    with (meter := race.Meter(task)):
        task.problem().laplace()
    helped, laplace = run(lambda: rivals.tinyda_independent(white)), meter.cost()
    helped.solves += laplace.solves
    helped.seconds += laplace.seconds
    peer = title("tinyDA", "proposing from our Laplace approximation, whose cost is included")
    for unit in "solves", "s":
        report(task.name, unit, ours, peer, helped)


if sys.argv[1] == "diffusion_reaction":
    diffusion_reaction()
else:
    thermal_fin(sharp=sys.argv[1] == "sharp_fin")
