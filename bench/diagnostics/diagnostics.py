"""Diagnostics, the summary and the posterior file, against ArviZ on the same draws."""

import ctypes
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from harness import LIBRARY, QUICK, best_times, require, row
from numpy.typing import NDArray
from scipy.signal import lfilter

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    import arviz

Array = NDArray[np.float64]
PEER = f"ArviZ {arviz.__version__}"
ROUNDS = 1 if QUICK else 3
library = ctypes.CDLL(str(LIBRARY))


def call(name: str, *arguments: Any) -> None:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_size_t(value) if isinstance(value, int) else value

    require(getattr(library, name)(*map(convert, arguments)) >= 0, f"{name} failed")


def autoregression(shape: tuple[int, int, int], correlation: float) -> Array:
    noise = np.random.default_rng(1).standard_normal(shape)
    return np.ascontiguousarray(lfilter([1], [1, -correlation], noise, axis=1))


def size_of(draws: Array) -> str:
    return " x ".join(f"{size:,}" for size in draws.shape)


def diagnose(draws: Array, remark: str, target: float) -> None:
    dataset = arviz.convert_to_dataset(draws)
    ours, theirs = np.empty((2, 3, draws.shape[2]))

    def run_ours() -> None:
        call("fdnnuq_diagnose", *draws.shape, draws, *ours, None)

    def run_theirs() -> None:
        theirs[0] = arviz.rhat(dataset).x
        theirs[1:] = [arviz.ess(dataset, method=method).x for method in ("bulk", "tail")]

    times = best_times(run_ours, run_theirs, rounds=ROUNDS)
    require(np.allclose(ours, theirs, rtol=1e-5, atol=0), "R-hat or ESS differs from ArviZ's")
    work = f"R-hat, bulk and tail ESS of {size_of(draws)} draws{remark}"
    row(work, "s", times[0], PEER, times[1], target)


def summarise(draws: Array) -> None:
    data = arviz.convert_to_inference_data(draws)

    def run_ours() -> None:
        posterior, text = ctypes.c_void_p(), ctypes.c_char_p()
        call(
            "fdnnuq_posterior_from_draws", ctypes.byref(posterior), *draws.shape, draws, None, None
        )
        call("fdnnuq_posterior_summary", posterior, ctypes.byref(text), None)
        library.fdnnuq_release(posterior)

    ours, theirs = best_times(run_ours, lambda: str(arviz.summary(data)), rounds=ROUNDS)
    row(f"Summary table of {size_of(draws)} draws", "s", ours, PEER, theirs, 2)


def write_and_read(draws: Array, folder: Path) -> None:
    data = arviz.convert_to_inference_data(draws)
    our_path, their_path = folder / "ours.nc", folder / "theirs.nc"
    posterior = ctypes.c_void_p()
    call("fdnnuq_posterior_from_draws", ctypes.byref(posterior), *draws.shape, draws, None, None)

    def run_ours() -> None:
        copy = ctypes.c_void_p()
        call("fdnnuq_posterior_write", posterior, bytes(our_path))
        call("fdnnuq_posterior_read", ctypes.byref(copy), bytes(our_path))
        library.fdnnuq_release(copy)

    def run_theirs() -> None:
        data.to_netcdf(str(their_path), compress=False)
        arviz.from_netcdf(their_path)

    with arviz.rc_context({"data.load": "eager"}):
        ours, theirs = best_times(run_ours, run_theirs, rounds=ROUNDS)
        require(np.array_equal(arviz.from_netcdf(our_path).posterior.x, draws), "draws changed")
    library.fdnnuq_release(posterior)
    work = f"Write and read back {size_of(draws)} draws"
    row(work, "s", ours, f"{PEER}, uncompressed", theirs, 2)


def main() -> None:
    small, large = autoregression((4, 500, 2), 0.2), autoregression((4, 10_000, 100), 0.8)
    diagnose(large, "", 5)
    diagnose(small, "", 2)
    summarise(small)
    if not QUICK:
        diagnose(autoregression((4, 10_000, 100), 0.995), ", slowly mixing", 5)
        diagnose(autoregression((4, 250_000, 4), 0.95), "", 2)
        summarise(large)
    with tempfile.TemporaryDirectory() as folder:
        for draws in (small, large):
            write_and_read(draws, Path(folder))


if __name__ == "__main__":
    main()
