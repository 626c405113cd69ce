"""How time and peak memory grow with the size of a job. Further arguments pick rows by any word.

Each job is timed from Python, and over its calls of the C library alone.
"""

import ctypes
import re
import sys
import time
from pathlib import Path
from typing import Any

import core_features
import further_features
import harness
import numpy as np
from feature import Feature, Job
from table import figure

import fdnnuq
from fdnnuq import Array
from fdnnuq._library import bind

SLACK = 2  # larger jobs leave the caches
NOTICEABLE = 5.0  # MB


class Timed:
    """Stands in for a function of the library, and adds up the CPU time of all of them."""

    seconds = 0.0

    def __init__(self, *signature: Any) -> None:
        self.function = bind(*signature)
        self.argtypes = self.function.argtypes
        self.__name__ = self.function.__name__

    def __call__(self, *arguments: Any) -> Any:
        start = time.process_time()
        result = self.function(*arguments)
        Timed.seconds += time.process_time() - start
        return result


def run(job: Job) -> Array:
    """CPU seconds in all, and in C."""
    Timed.seconds, start = 0, time.process_time()
    job()
    return np.array([time.process_time() - start, Timed.seconds])


def megabytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def measure(job: Job) -> Array:
    """Those times, and the MB by which the resident set rises."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    before, times = megabytes("VmRSS"), [run(job)]
    peak = megabytes("VmHWM") - before
    # A first call also loads what it needs.
    while times[0][0] < 0.3 and sum(each[0] for each in times[1:]) < (
        0.005 if harness.QUICK else 0.05
    ):
        times.append(run(job))
    return np.append(np.min(times, axis=0), peak)


def report(feature: Feature) -> None:
    sizes = [feature.small * 10**k for k in range(2 if harness.QUICK else 3)]
    total, in_c, peaks = np.transpose([measure(feature.prepare(size)) for size in sizes])
    growth = max(total[-1] / total[-2], peaks[-1] / max(peaks[-2], NOTICEABLE))
    parts = [f"Python {' / '.join(figure(1000 * each) for each in total)} ms"]
    if not feature.calls_python:
        growth = max(growth, in_c[-1] / in_c[-2])
        parts.insert(0, f"C {' / '.join(figure(1000 * each) for each in in_c)} ms")
    work = (
        f"{feature.work}, {' / '.join(f'{size:,}' for size in sizes)} {feature.axis}: "
        f"{', '.join(parts)}, {' / '.join(f'{each:.0f}' for each in peaks)} MB. "
        "Growth in the last step"
    )
    harness.row(work, "x", growth, target=round(SLACK * 10**feature.power))


vars(fdnnuq.c)["bind"] = Timed
for feature in core_features.FEATURES + further_features.FEATURES:
    if all(word in f"{feature.work} {feature.axis}" for word in sys.argv[2:]):
        report(feature)
