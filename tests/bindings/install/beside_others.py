"""beside_others.py before|after DATA: inverts diffusion-reaction, with the others imported then."""

import json
import sys
from pathlib import Path

import numpy as np

order, folder = sys.argv[1], Path(sys.argv[2])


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
    prior = {"xi1": fdnnuq.Uniform(0.01, 10), "xi2": fdnnuq.Uniform(0.01, 10)}
    data = np.loadtxt(folder / "data.txt")
    posterior = fdnnuq.infer(fdnnuq.DiffusionReaction(), prior, data, noise_sd=0.01, seed=1)
    posterior.write(f"{order}.nc")
    return posterior


if order == "before":
    use_the_others()
posterior = invert()
h5py, netCDF4 = use_the_others()
print(posterior.summary())

for name, right in json.loads((folder / "data_posterior.json").read_text())["posterior"].items():
    assert abs(posterior[name].mean() - right["mean"]) < 0.2 * right["sd"]
    with netCDF4.Dataset(f"{order}.nc") as file:
        assert np.array_equal(file["posterior"][name][:], posterior[name])
    with h5py.File(f"{order}.nc") as file:
        assert np.array_equal(file["posterior"][name][:], posterior[name])
assert np.array_equal(type(posterior).read("before.nc").draws, posterior.draws)
