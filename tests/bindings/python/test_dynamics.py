import gc
import math

import numpy as np
import pytest

import fdnnuq
from fdnnuq.analysis import Calibration, Forecast, Identifiability, Sobol
from fdnnuq.dynamics import FractionalModel, ODEModel, Stages, System

TIMES = np.linspace(0.5, 4, 8)


def decay(times=TIMES, **settings):
    system = System(
        lambda t, u, p: [-p[0] * u[0]], lambda p: p[1:], ["k", "first"], n_states=1, **settings
    )
    system.observe(0, times)
    return system


def decay_problem():
    noise = fdnnuq.GaussianNoise(3 * np.exp(-0.7 * TIMES), 0.02)
    prior = {"k": fdnnuq.LogUniform(0.05, 5), "first": fdnnuq.Uniform(0, 10)}
    return fdnnuq.Problem(ODEModel(decay()), prior, noise)


def test_stages_known_values_and_increments():
    parameters = {"flow": Stages([1]), "gain": 2, "gate": Stages([3], [1, 0])}
    system = System(lambda t, u, p: np.prod(p), [5], parameters)
    level = system.observe(0, [1, 4])
    gained = system.observe(0, [2], since=[0.5])
    model = ODEModel(system)
    del system
    gc.collect()
    assert model.input_names == ["flow[0]", "flow[1]"]
    y = model([1, 10])
    np.testing.assert_allclose(y[level], [7, 47])
    np.testing.assert_allclose(y[gained], [21])


@pytest.mark.parametrize("adjoint", [None, lambda t, u, p, w: (-p[0] * w, [-u[0] * w[0], 0])])
def test_gradient(adjoint):
    gradient = ODEModel(decay([2], adjoint=adjoint)).adjoint([0.7, 3], [1])
    np.testing.assert_allclose(gradient, np.array([-6, 1]) * math.exp(-1.4), rtol=1e-6)


@pytest.mark.parametrize("orders", [[0.5], lambda t, p: p[0] / 2])
def test_fractional_orders(orders):
    system = decay([1])
    system.set_orders(orders)
    assert FractionalModel(system, 0.01)([1, 1])[0] == pytest.approx(0.4282957, abs=1e-7)


@pytest.mark.parametrize(
    ("rate", "error", "text"),
    [
        (lambda t, u, p: 1 / 0, ZeroDivisionError, "zero"),
        (lambda t, u, p: [1, 2], fdnnuq.ArgumentError, "the rate returned shape"),
        (lambda t, u, p: [1j], fdnnuq.ArgumentError, "real numbers"),
        (lambda t, u, p: u * u, fdnnuq.NoSolution, "blows up at t = 1"),
    ],
)
def test_faults_of_the_rate(rate, error, text):
    system = System(rate, [1], ["k"])
    system.observe(0, [2])
    with pytest.raises(error, match=text):
        ODEModel(system)([1])


def test_calibration_and_what_follows_from_it():
    fit = Calibration(decay_problem(), starts=2)
    np.testing.assert_allclose(fit.x, [0.7, 3], rtol=1e-6)
    assert fit.stat("agreeing") == 2
    assert fit.descents[0].shape == (2, 2)
    assert "first" in str(fit)
    slopes = np.array([-3 * TIMES, np.ones(8)]) * np.exp(-0.7 * TIMES) / 0.02
    errors = np.sqrt(np.diag(np.linalg.inv(slopes @ slopes.T)))
    found = fit.identify()
    np.testing.assert_allclose(found.errors, errors, rtol=1e-5)
    assert found.lost.shape == (0, 2)
    lower, upper = fit.interval("k")
    assert upper - lower == pytest.approx(2 * 1.96 * errors[0], rel=0.01)
    np.testing.assert_allclose(fit.profile("k", [lower, upper]).rises, 1.9207, rtol=0.002)
    assert fit.refit(3, noise=0).relative_errors.max() < 1e-6
    with pytest.raises(fdnnuq.UnreliableError) as caught:
        fit.refit(2, max_iterations=1)
    assert caught.value.result.estimates.shape == (2, 2)


def test_a_lost_direction_is_named():
    prior = dict.fromkeys("ab", fdnnuq.Uniform(0, 5))
    problem = fdnnuq.Problem(lambda x: x[0] / x[1] * TIMES, prior, fdnnuq.GaussianNoise(TIMES, 1))
    assert "only the ratio a / b" in str(Identifiability(problem, [1, 2]))


def test_sobol():
    prior = dict.fromkeys("ab", fdnnuq.Normal(0, 1))
    model = fdnnuq.Model(lambda x: x @ [[1], [2]], 2, 1, vectorised=True)
    result = Sobol(model, prior)
    np.testing.assert_allclose([result.first, result.total], [[[0.2, 0.8]]] * 2, atol=0.01)
    assert result.total_error.max() <= result.stat("widest") <= 0.005
    assert result.variances[0] == pytest.approx(5, rel=0.01)


def test_forecasts_pair_up():
    draws = np.random.default_rng(0).normal([3, 0.5], [0.1, 0.01], (4, 500, 2))
    posterior = fdnnuq.Posterior.from_draws(draws, ["first", "k"])
    model = ODEModel(decay([1]))
    base = Forecast(model, posterior, paths=200)
    assert base.band().median[0] == pytest.approx(3 * math.exp(-0.5), abs=0.03)
    doubled = Forecast(
        model,
        posterior,
        paths=200,
        scenario=lambda inputs, draw, random: inputs * [1, 2],
        noise=lambda outputs, draw, random: outputs + 1,
    )
    np.testing.assert_allclose((doubled - base).paths, base.paths + 1, rtol=1e-6)
