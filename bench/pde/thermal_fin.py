"""The fin's solve with its adjoint, against SciPy's sparse assembly and solve alone.

SciPy's side is vectorised. Its mesh, element matrices, Robin matrix and cosines are made once, and
it is credited with the best of SuperLU's orderings.
"""

import ctypes
from collections.abc import Callable
from functools import partial

import harness
import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import splu

Array = NDArray[np.float64]
library = ctypes.CDLL(str(harness.LIBRARY))


def call(name: str, *arguments: object) -> None:
    harness.require(getattr(library, f"fdnnuq_{name}")(*arguments) == 0, f"{name} failed")


class BuiltIn:
    def __init__(self, refinement: int, side: int) -> None:
        self.model = ctypes.c_void_p()
        options = f"refinement={refinement} modes={side * side}"
        call("thermal_fin_create", ctypes.byref(self.model), options.encode())
        nodes, cells = ctypes.c_size_t(), ctypes.c_size_t()
        points, truth = ctypes.POINTER(ctypes.c_double)(), ctypes.POINTER(ctypes.c_double)()
        corners = ctypes.POINTER(ctypes.c_uint32)()
        lent = [ctypes.byref(part) for part in (nodes, points, cells, corners)]
        call("thermal_fin_mesh", self.model, *lent)
        call("thermal_fin_coefficients", self.model, None, ctypes.byref(truth))
        self.points = np.ctypeslib.as_array(points, (nodes.value, 2))
        self.corners = np.ctypeslib.as_array(corners, (cells.value, 4)).astype(np.int32)
        self.truth = np.ctypeslib.as_array(truth, (side * side,))
        self.outputs, self.gradient = np.empty(262), np.empty(side * side)

    def solve_with_adjoint(self) -> None:
        x, y = self.truth.ctypes, self.outputs.ctypes
        call("model_eval", self.model, x, y)
        call("model_adjoint", self.model, x, y, self.gradient.ctypes)

    def temperature(self) -> Array:
        field = np.empty(len(self.points))
        call("thermal_fin_temperature", self.model, self.truth.ctypes, field.ctypes)
        return field


def boundary_terms(points: Array, corners: NDArray[np.int32]) -> tuple[sparse.csc_array, Array]:
    """The Robin matrix and the load. An edge on the boundary belongs to one cell only."""
    edges = np.sort(np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2), axis=1)
    edges, counts = np.unique(edges, axis=0, return_counts=True)
    edges = edges[counts == 1]
    lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    root = points[edges, 1].sum(axis=1) == 0
    load = np.zeros(len(points))
    np.add.at(load, edges[root], lengths[root, None] / 2)
    values = np.outer(0.1 * lengths[~root] / 6, [2, 1, 1, 2]).ravel()
    places = np.repeat(edges[~root], 2, axis=1).ravel(), np.tile(edges[~root], 2).ravel()
    return sparse.csc_array((values, places), shape=(len(points),) * 2), load


def scipy_solver(fin: BuiltIn, side: int) -> Callable[[str], Array]:
    low, high = fin.points[fin.corners[:, 0]], fin.points[fin.corners[:, 2]]
    aspect = (high - low)[:, 1] / (high - low)[:, 0]
    along_x = np.array([[2, -2, -1, 1], [-2, 2, 1, -1], [-1, 1, 2, -2], [1, -1, -2, 2]]) / 6
    along_y = np.array([[2, 1, -1, -2], [1, 2, -2, -1], [-1, -2, 2, 1], [-2, -1, 1, 2]]) / 6
    elements = np.outer(aspect, along_x) + np.outer(1 / aspect, along_y)
    places = np.repeat(fin.corners, 4, axis=1).ravel(), np.tile(fin.corners, 4).ravel()
    robin, load = boundary_terms(fin.points, fin.corners)
    (x, columns), (y, rows) = (np.unique(c, return_inverse=True) for c in (low + high).T / 2)
    frequencies = np.pi * (np.arange(side) + 0.5)
    x_waves = 2 / np.sqrt(24) * np.cos(np.outer(x, frequencies))
    y_waves = np.cos(np.outer(frequencies, y))

    def solve(ordering: str) -> Array:
        conductivity = np.exp((x_waves @ fin.truth.reshape(side, side) @ y_waves)[columns, rows])
        values = (conductivity[:, None] * elements).ravel()
        matrix = sparse.csc_array((values, places), shape=robin.shape) + robin
        factors = splu(matrix, ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
        return np.asarray(factors.solve(load))

    return solve


def compare(refinement: int, side: int, target: float) -> None:
    fin = BuiltIn(refinement, side)
    solve = scipy_solver(fin, side)
    harness.require(np.allclose(solve("COLAMD"), fin.temperature(), 1e-8, 0), "the fields differ")
    peers = [partial(solve, ordering) for ordering in ("COLAMD", "MMD_AT_PLUS_A", "NATURAL")]
    ours, *theirs = harness.best_times(fin.solve_with_adjoint, *peers)
    work = f"Thermal fin solve and adjoint, {len(fin.points):,} unknowns, {side * side:,} modes"
    harness.row(work, "s", ours, f"SciPy {scipy.__version__}, solve alone", min(theirs), target)
    library.fdnnuq_release(fin.model)


if __name__ == "__main__":
    compare(refinement=2, side=10, target=10)
    compare(refinement=4, side=100, target=2)
    if not harness.QUICK:
        compare(refinement=12, side=10, target=2)
