"""Prior maps and field modes, against SciPy."""

import ctypes
from ctypes import byref, c_double, c_size_t, c_void_p

import harness
import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist

Array = NDArray[np.float64]
LIBRARY = ctypes.CDLL(str(harness.LIBRARY))
PEER = f"SciPy {scipy.__version__}"
RANDOM = np.random.default_rng(1)


def call(name: str, *arguments: object) -> None:
    passed = [c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments]
    harness.require(getattr(LIBRARY, "fdnnuq_" + name)(*passed) == 0, f"{name} failed")


def scipy_map(family: str, a: float, b: float, z: Array) -> Array:
    """The quantiles by SciPy's bare special functions, without scipy.stats' overhead."""
    if family == "gamma":
        return np.asarray(special.gammaincinv(a, special.ndtr(z)) / b)
    return np.asarray(special.betaincinv(a, b, special.ndtr(z)))


def measure_map(family: str, a: float, b: float) -> None:
    z = RANDOM.standard_normal(20000)
    x = np.empty_like(z)

    def ours() -> None:
        prior = c_void_p()
        call("prior_create", byref(prior))
        call("prior_add", prior, b"k", family.encode(), c_double(a), c_double(b), None)
        call("prior_from_normal", prior, c_size_t(z.size), z, x)
        LIBRARY.fdnnuq_release(prior)

    times = harness.best_times(ours, lambda: scipy_map(family, a, b, z))
    harness.require(np.allclose(x, scipy_map(family, a, b, z), rtol=1e-9, atol=0), "maps differ")
    work = f"20,000 quantiles of {family}({a:g}, {b:g}), with its table"
    harness.row(work, "s", times[0], PEER, times[1], 2)


def measure_field(count: int, modes: int, with_peer: bool) -> None:
    points = RANDOM.random((count, 2))
    lengths = np.full(2, 0.2)
    options = f"modes={modes}".encode()
    captured = c_double()
    best = []

    def ours() -> None:
        field = c_void_p()
        sizes = c_size_t(count), c_size_t(2)
        call("field_create", byref(field), *sizes, points, None, lengths, options)
        call("field_sizes", field, None, None, byref(captured))
        LIBRARY.fdnnuq_release(field)

    def lanczos() -> None:
        s = cdist(points, points) * (np.sqrt(3) / lengths[0])
        best.append(eigsh((1 + s) * np.exp(-s), modes)[0].sum() / count)

    work = f"{modes} Matern modes on {count:,} points"
    if not with_peer:
        harness.row(work, "s", harness.best_times(ours, rounds=1)[0])
        return
    times = harness.best_times(ours, lanczos, rounds=1 if harness.QUICK else 3)
    harness.require(0.995 < captured.value / best[0] <= 1, "the modes hold too little variance")
    harness.row(work, "s", times[0], f"{PEER} eigsh", times[1], 2)
    harness.row(f"{work}: variance held, of the most possible", "%", 100 * captured.value / best[0])


measure_map("gamma", 2, 3)
measure_map("beta", 2, 5)
measure_field(4000, 50, with_peer=True)
measure_field(20000 if harness.QUICK else 100000, 100, with_peer=False)
