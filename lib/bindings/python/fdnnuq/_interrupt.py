"""Ctrl-C in the long calls that have no Python callback, where Python would never look for it."""

import atexit
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import c
from ._callbacks import Callback

T = TypeVar("T")


def _names(words: str) -> frozenset[str]:
    return frozenset(f"fdnnuq_{word}" for word in words.split())


# These change no handle that their caller could go on to use, so they can be left to run on a
# thread. That ends even a call that is deep in one step of linear algebra.
_ON_ARRAYS = _names(
    """autocorrelation diagnose laplace_draw likelihood_correlated measure pod_fit
    posterior_from_draws prior_add_correlated prior_draw"""
)
_ON_FILES = _names("posterior_read posterior_write")
_ON_HANDLES = _names(
    """bayesian_network_posterior bayesian_network_predict laplace_moments planner_equations
    posterior_expectation posterior_measure"""
)
_ALWAYS = _ON_FILES | _ON_HANDLES | _names("derivative field_create sparse_fit")

# Arrays of under this many bytes take milliseconds, beside which a thread's cost would show.
_SMALL_BYTES = 1 << 20

# How long an exiting Python waits for a call that was left. One on a file is waited for to its end,
# which is soon, since it must not be inside HDF5 when that library shuts down.
_EXIT_SECONDS = 0.3


def is_long(name: str, arguments: Sequence[object]) -> bool:
    if name in _ON_ARRAYS:
        return sum(getattr(each, "nbytes", 0) for each in arguments) >= _SMALL_BYTES
    return name in _ALWAYS


def leavable(name: str, work: Callable[[], T]) -> T:
    """Run `work` on a thread. If a signal ends the wait, the library is told to stop."""
    if threading.current_thread() is not threading.main_thread():
        return work()  # signals do not come here
    results: list[T] = []
    errors: list[BaseException] = []
    done, left = threading.Event(), threading.Event()

    def run() -> None:
        hook = Callback(c.interrupt_fn, left.is_set)
        c.set_interrupt(hook, None)
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)
        finally:
            c.set_interrupt(None, None)
            done.set()

    try:
        try:
            threading.Thread(target=run, name="fdnnuq", daemon=True).start()
        except RuntimeError:  # Python is exiting, or is out of threads
            return work()
        # A signal that the system hands to another thread does not wake an endless wait.
        while not done.wait(0.1):
            pass
    except BaseException:
        left.set()
        atexit.register(done.wait, None if name in _ON_FILES else _EXIT_SECONDS)
        raise
    if errors:
        raise errors.pop()
    return results[0]


# Being called is enough: Python runs its signal handlers as any function of its own starts.
SIGNAL_CHECK = Callback(c.interrupt_fn, lambda: None)
