"""What a benchmark case in Python needs: checks, clocks and result rows. See bench/README.md."""

import os
import time
from collections.abc import Callable
from pathlib import Path

QUICK = "FDNNUQ_BENCH_QUICK" in os.environ
SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FDNNUQ_BUILD", SOURCE / "build/release"))
LIBRARY = BUILD / "lib/libfdnnuq.so"


def require(condition: object, message: str) -> None:
    """End the case as failed, with the message, unless the condition holds."""
    if not condition:
        raise SystemExit(message)


def _time_round(job: Callable[[], object], clock: Callable[[], float]) -> float:
    repeats = 1
    while True:
        start = clock()
        for _ in range(repeats):
            job()
        spent = clock() - start
        if spent >= 0.02:
            return spent / repeats
        repeats *= 2


def best_times(
    *jobs: Callable[[], object],
    rounds: int = 3 if QUICK else 7,
    clock: Callable[[], float] = time.process_time,
) -> list[float]:
    """Time the jobs in turn, for several rounds, and give each one's best, in seconds a call."""
    times = [[_time_round(job, clock) for job in jobs] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def row(
    work: str,
    unit: str,
    ours: float,
    peer: str = "",
    theirs: float = 0,
    target: float = 0,
    higher_is_better: bool = False,
) -> None:
    """Report a result. `target` is the least ratio or, with no peer, a bound on `ours`."""
    print(
        "ROW", work, unit, ours, peer, theirs, target, int(higher_is_better), sep="\t", flush=True
    )
