"""How time and peak memory grow with the size of a job. Further arguments pick rows by any word."""

import ctypes
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import harness
from features import FEATURES, Feature
from table import figure

SLACK = 2  # larger jobs leave the caches
NOTICEABLE = 5.0  # MB


def megabytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, and the MB by which the resident set rises."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    before, start = megabytes("VmRSS"), time.process_time()
    job()
    seconds, peak = time.process_time() - start, megabytes("VmHWM") - before
    if seconds < 0.15:  # a first call also loads what it needs
        seconds = harness.best_times(job, rounds=1 if harness.QUICK else 2)[0]
    return seconds, peak


def report(feature: Feature) -> None:
    sizes = [feature.small * 10**k for k in range(2 if harness.QUICK else 3)]
    seconds, peaks = zip(*(measure(feature.prepare(size)) for size in sizes), strict=True)
    needed = SLACK * 10**feature.power
    growth = max(seconds[-1] / seconds[-2], peaks[-1] / max(peaks[-2], NOTICEABLE))
    work = (
        f"{feature.work}, {' / '.join(f'{size:,}' for size in sizes)} {feature.axis}: "
        f"{' / '.join(figure(1000 * each) for each in seconds)} ms, "
        f"{' / '.join(f'{each:.0f}' for each in peaks)} MB. Growth in the last step"
    )
    harness.row(work, "x", growth, target=needed)


for feature in FEATURES:
    if all(word in f"{feature.work} {feature.axis}" for word in sys.argv[2:]):
        report(feature)
