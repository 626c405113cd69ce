import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import fdnnuq
from fdnnuq import c


def double(x):
    return 2 * x


def test_every_declared_function_is_bound():
    names = list(c._SIGNATURES)
    assert "model_create" in names
    assert all(callable(getattr(c, name)) for name in names)
    assert c.abi_version() == 1000 * c.ABI_MAJOR + c.ABI_MINOR


def test_the_raw_layer_refuses_arrays_that_c_would_misread():
    model = fdnnuq.Model(double, 2, 2)
    y = np.empty(2)
    assert c.model_eval(model, np.ones(2), y) == c.OK
    assert y.tolist() == [2, 2]
    for wrong in (np.ones(2, np.float32), np.ones(4)[::2]):
        with pytest.raises(Exception, match="C-contiguous array of float64"):
            c.model_eval(model, wrong, y)


@pytest.mark.parametrize(
    "convert", [list, tuple, np.float32, np.int64, lambda y: y[:, None], lambda y: y.astype(">f8")]
)
def test_a_model_may_return_any_real_array(convert):
    assert fdnnuq.Model(lambda x: convert(2 * x), 2, 2)([1, 3]).tolist() == [2, 6]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (1.0, "shape"),
        (np.ones(3), "shape"),
        (None, "real numbers"),
        (np.ones(2) * 1j, "real numbers"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), "masked"),
    ],
)
def test_a_wrong_result_is_never_broadcast_or_cut(result, message):
    with pytest.raises(fdnnuq.ArgumentError, match=message):
        fdnnuq.Model(lambda x: result, 2, 2)([1, 2])


def test_a_model_may_keep_and_change_its_argument():
    seen = []

    def forward(x):
        seen.append(x)
        x += 1
        return x

    model, point = fdnnuq.Model(forward, 1, 1), np.zeros(1)
    model(point), model([5])
    assert point[0] == 0
    assert np.concatenate(seen).tolist() == [1, 6]


def test_no_solution_raises_for_a_point_and_marks_a_row():
    def forward(x):
        if x[0] < 0:
            raise fdnnuq.NoSolution("negative é")
        return np.sqrt(x)

    model = fdnnuq.Model(forward, 1, 1)
    with pytest.raises(fdnnuq.NoSolution, match="negative é"):
        model([-1])
    np.testing.assert_array_equal(model([[4], [-1], [9]]), [[2], [np.nan], [3]])


def test_a_vectorised_model_gets_whole_batches():
    shapes = []
    model = fdnnuq.Model(lambda x: shapes.append(x.shape) or x[:, :2] + 1, 3, 2, vectorised=True)
    assert model(np.zeros((5, 3))).tolist() == [[1, 1]] * 5
    assert shapes == [(5, 3)]
    with pytest.raises(fdnnuq.ArgumentError, match="shape"):
        fdnnuq.Model(lambda x: x.T, 2, 2, vectorised=True)(np.zeros((5, 2)))


def test_the_adjoint_is_checked():
    right = fdnnuq.Model(np.exp, 2, 2, adjoint=lambda x, v: np.exp(x) * v)
    assert right.check_adjoint([0.3, 1]).max() < 1e-6
    with pytest.raises(fdnnuq.UnreliableError):
        fdnnuq.Model(np.exp, 2, 2, adjoint=lambda x, v: v).check_adjoint([0.3, 1])


def test_names():
    model = fdnnuq.Model(double, 2, 2)
    model.set_names(["k 1", "é"])
    assert (model.input_names, model.output_names) == (["k 1", "é"], None)
    with pytest.raises(fdnnuq.ArgumentError, match="1 names"):
        model.set_names(outputs=["a"])


def test_a_model_in_a_cycle_is_collected():
    class Solver:
        def __init__(self):
            self.model = fdnnuq.Model(self.solve, 1, 1)

        def solve(self, x):
            return x

    watch = weakref.ref(Solver())
    gc.collect()
    assert watch() is None


def test_threads_that_share_a_model_get_their_own_exceptions():
    def forward(x):
        raise KeyError(x[0])

    model, got = fdnnuq.Model(forward, 1, 1, thread_safe=True), {1: set(), 2: set()}

    def work(key):
        for _ in range(200):
            try:
                model([key])
            except KeyError as error:
                got[key].add(error.args[0])

    threads = [threading.Thread(target=work, args=[key]) for key in got]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert got == {1: {1}, 2: {2}}


def test_the_fin_lends_arrays_that_outlive_it():
    fin = fdnnuq.ThermalFin()
    (points, corners), x = fin.mesh, fin.truth
    assert fin.conductivity(np.zeros(fin.n_in)).tolist() == [1] * len(corners)
    assert fin.temperature(x).shape == (len(points),)
    assert fin(x).shape == (len(fin.sensors),)
    del fin
    gc.collect()
    assert corners.max() == len(points) - 1
    assert not points.flags.writeable


def test_a_residual_model_solves_a_cubic_with_its_adjoint():
    def slope(x, u, v):
        return (3 * u**2 + 1) * v

    model = fdnnuq.ResidualModel(
        lambda x, u: u**3 + u - x, slope, 2, 2, observe=lambda x, u: u.sum(), n_out=1
    )
    model.set_preconditioner(lambda x, u, v: v / (3 * u**2 + 1))
    model.set_adjoint(slope, lambda x, u, v: -v, lambda x, u, v: (np.full(2, v[0]), np.zeros(2)))
    np.testing.assert_allclose(model([2, 10]), [3], rtol=1e-8)
    np.testing.assert_allclose(model.adjoint([2, 10], [1]), [1 / 4, 1 / 13], rtol=1e-7)


def test_an_executable(tmp_path):
    script = tmp_path / "my solver's.py"
    script.write_text(
        "import sys\nx = float(open(sys.argv[1]).readlines()[1].split()[0])\n"
        "open(sys.argv[2], 'w').write(f'{x * x} {x + 1}')"
    )
    model = fdnnuq.CommandModel(
        [sys.executable, "-S", script], 1, 2, format="dakota", folder=tmp_path
    )
    assert model([3]).tolist() == [9, 4]
    assert model.dry_run([2], observed=[4, 3]).simulated.tolist() == [4, 3]
    with pytest.raises(fdnnuq.ArgumentError, match="list of strings"):
        fdnnuq.CommandModel("solver --fast", 1, 2)


def test_the_command_line_explains_a_foreign_file(tmp_path):
    path = tmp_path / "notes.nc"
    path.write_text("not a posterior")
    for command in ("summary", "report"):
        done = subprocess.run(
            [sys.executable, "-m", "fdnnuq", command, path], capture_output=True, text=True
        )
        assert done.returncode == 1
        assert "notes.nc" in done.stderr
        assert "Traceback" not in done.stderr
