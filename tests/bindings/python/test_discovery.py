import gc

import numpy as np
import pytest

import fdnnuq
from fdnnuq import discovery

TIMES = np.linspace(0, 10, 300)


def spiral(times=TIMES):
    return 2 * np.exp(-times / 2)[:, None] * np.c_[np.cos(2 * times), -np.sin(2 * times)]


def noisy(values, sd):
    return values + sd * np.random.default_rng(0).normal(size=values.shape)


def test_error_bars_are_those_of_least_squares():
    design = np.random.default_rng(1).normal(size=(200, 6))
    y = noisy(design @ [0, 2, 0, 0, -1, 0], 0.1)
    weights, sds = discovery.sparse_fit(design, y, threshold=0.1)
    chosen = design[:, [1, 4]]
    best, square = np.linalg.lstsq(chosen, y)[:2]
    assert list(np.flatnonzero(weights)) == [1, 4]
    assert np.allclose(weights[[1, 4]], best, atol=1e-3)
    assert np.allclose(
        sds[[1, 4]] ** 2,
        square / 198 * np.linalg.inv(chosen.T @ chosen).diagonal(),
        rtol=1e-3,
        atol=0,
    )
    y[:5] += 9
    found = discovery.regress(design, y, outliers=0.05)
    assert list(np.flatnonzero(~found.used[0])) == [0, 1, 2, 3, 4]
    lower, upper = found.intervals(0.999)
    assert lower[0, 1] < 2 < upper[0, 1] < 2.05


def test_a_series_becomes_a_model_with_a_prior():
    states = noisy(spiral(), 0.01)
    found = discovery.from_series(discovery.Terms(["x", "y"], degree=3), TIMES, states)
    assert np.allclose(found.coefficients, [-0.5, 2, -2, -0.5], atol=0.02)
    assert np.allclose(found.stat("noise_sd"), 0.01, rtol=0.3)
    assert np.allclose(found([1, 0]), [-0.5, -2], atol=0.02)
    model, prior = found.model(TIMES, [2, 0]), found.prior()
    assert prior.labels == model.input_names == ["x': x", "x': y", "y': x", "y': y"]
    posterior = fdnnuq.infer(model, prior, states.T.ravel(), 0.01, seed=1)
    assert np.allclose(posterior["x': y"].mean(), 2, atol=0.01)


def test_python_terms_outlive_their_library():
    x = np.log(1 + TIMES)
    terms = discovery.Terms(["x"]).add("exp(-x)", lambda x: np.exp(-x))
    found = discovery.from_series(terms, TIMES, x)
    assert str(found).endswith(") exp(-x)")
    model = found.model(TIMES, [0])
    del terms, found
    gc.collect()
    assert np.allclose(model([1]), x, atol=1e-6)


def test_a_forcing_reaches_the_model():
    x = np.sin(TIMES) + np.cos(TIMES) + 3 * np.exp(-TIMES)
    terms = discovery.Terms(["x", "u"])
    found = discovery.from_series(terms, TIMES, np.c_[x, np.cos(TIMES)], states=1)
    assert np.allclose(found.model(TIMES, [4], forcing=np.cos)(found.coefficients), x, atol=1e-4)


def test_doubtful_equations_are_raised_with_the_result():
    with pytest.raises(fdnnuq.UnreliableError, match="unexplained") as raised:
        discovery.from_series(discovery.Terms(["x"]), TIMES, spiral()[:, 0])
    assert raised.value.result([0.0]).shape == (1,)


def test_mistakes_are_named():
    terms = discovery.Terms(["x", "y"])
    with pytest.raises(fdnnuq.ArgumentError, match="add up to 20"):
        discovery.from_series(terms, TIMES, spiral(), lengths=[10, 10])
    with pytest.raises(fdnnuq.ArgumentError, match="shape"):
        discovery.from_series(terms, TIMES, spiral().T)
    with pytest.raises(fdnnuq.ArgumentError, match="whole numbers"):
        discovery.Planner(terms, TIMES).add([-1], [[0, 0]], [[0, 0]])
    with pytest.raises(ZeroDivisionError):
        discovery.from_series(terms.add("bad", lambda x, y: 1 / 0), TIMES, spiral())


def test_derivatives_keep_the_shape():
    assert np.allclose(discovery.derivative(TIMES, np.sin(TIMES)), np.cos(TIMES), atol=1e-4)
    assert discovery.derivative(TIMES, spiral(), 2).shape == (300, 2)
