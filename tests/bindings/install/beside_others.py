"""beside_others.py before|after DATA git|wheel: an inversion, with the others imported then.

The wheel has no PETSc, so it takes the thermal fin in place of diffusion-reaction.
"""

import json
import sys
from pathlib import Path

import numpy as np

order, has_petsc = sys.argv[1], sys.argv[3] == "git"
folder = Path(sys.argv[2]) / ("diffusion_reaction" if has_petsc else "thermal_fin")


def use_the_others():
    import h5py
    import netCDF4
    import scipy.linalg

    with h5py.File("theirs.h5", "w") as file:
        file["x"] = scipy.linalg.solve(2 * np.eye(3), np.ones(3))
    netCDF4.Dataset("theirs.nc", "w").close()
    return h5py, netCDF4


def invert():
    import fdnnuq

    assert Path(fdnnuq.__file__).is_relative_to(sys.prefix)
    data = np.loadtxt(folder / "data.txt")
    if has_petsc:
        prior = {"xi1": fdnnuq.Uniform(0.01, 10), "xi2": fdnnuq.Uniform(0.01, 10)}
        posterior = fdnnuq.infer(fdnnuq.DiffusionReaction(), prior, data, noise_sd=0.01, seed=1)
    else:
        fin = fdnnuq.ThermalFin()
        prior = {f"c{i}": fdnnuq.Normal(0, sd) for i, sd in enumerate(fin.prior_sd)}
        posterior = fdnnuq.infer(fin, prior, data, noise_sd=0.0155, seed=1)
    posterior.write(f"{order}.nc")
    return posterior


if order == "before":
    use_the_others()
posterior = invert()
h5py, netCDF4 = use_the_others()
print(posterior.summary())

if has_petsc:
    answer = json.loads((folder / "data_posterior.json").read_text())["posterior"]
else:
    rows = np.genfromtxt(folder / "data_posterior.csv", delimiter=",", names=True)
    answer = {f"c{i}": row for i, row in enumerate(rows[:10])}
for name, right in answer.items():
    assert abs(posterior[name].mean() - right["mean"]) < 0.2 * right["sd"]
    with netCDF4.Dataset(f"{order}.nc") as file:
        assert np.array_equal(file["posterior"][name][:], posterior[name])
    with h5py.File(f"{order}.nc") as file:
        assert np.array_equal(file["posterior"][name][:], posterior[name])
assert np.array_equal(type(posterior).read("before.nc").draws, posterior.draws)
