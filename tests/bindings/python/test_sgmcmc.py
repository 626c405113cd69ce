"""Stochastic-gradient MCMC and Bayesian networks."""

import numpy as np
import pytest

import fdnnuq
from fdnnuq.sgmcmc import BayesianNetwork, sample

DATA = np.random.default_rng(0).normal(3, 1, 40)


def gradient(x, rows):
    return np.sum(x - DATA[rows])


def energy(x, rows):
    return np.sum((x - DATA[rows]) ** 2) / 2


def test_a_mean_has_its_conjugate_posterior():
    prior = {"mean": fdnnuq.Normal(0, 0.5)}
    options = {"batch": 30, "chains": 1, "steps": 8000, "replicas": 2, "swap_interval": 10}
    posterior = sample(gradient, 40, prior, energy=energy, target_ess=200, **options)
    assert posterior["mean"].mean() == pytest.approx(DATA.sum() / 44, abs=0.03)
    assert posterior["mean"].std() == pytest.approx(44**-0.5, rel=0.15)
    assert posterior.stats["swaps"] > 100
    assert "approximate" in posterior.summary()


def test_failures_reach_the_caller():
    with pytest.raises(fdnnuq.ArgumentError, match="give energy="):
        sample(gradient, 40, start=[0], replicas=2)
    with pytest.raises(fdnnuq.ArgumentError, match="give a prior"):
        sample(gradient, 40)
    with pytest.raises(fdnnuq.ArgumentError, match="gradient returned shape"):
        sample(lambda x, rows: [1, 2], 40, start=0)
    with pytest.raises(ZeroDivisionError):
        sample(lambda x, rows: 1 / 0, 40, start=[[0], [1]], workers=2)
    with pytest.raises(fdnnuq.UnreliableError) as caught:
        sample(gradient, 40, start=[0], steps=20)
    assert caught.value.result.draws.shape == (4, 20, 1)


def test_a_regression_is_a_surrogate_with_error_bars(tmp_path):
    x = np.linspace(0, 2, 50)[:, None]
    BayesianNetwork.regress(x, x**2, 0.05, steps=2000, width=8).write(tmp_path / "square.nc")
    network = BayesianNetwork.read(tmp_path / "square.nc")
    mean, sd, total_sd = network.predict(x)
    assert np.all(abs(mean - x**2) < 3 * sd)
    np.testing.assert_allclose(total_sd, np.hypot(sd, network.noise_sd))
    draws = network.posterior(x[:2]).draws
    np.testing.assert_array_equal(draws[-1, -1], network.draw(-1)(x[:2]).ravel())
    np.testing.assert_array_equal(network.model(error_bars="sd")(x), np.hstack([mean, sd]))
    posterior = fdnnuq.infer(
        network.model(), {"x": fdnnuq.Uniform(0, 2)}, data=[2.25], noise_sd=0.3, target_ess=400
    )
    assert posterior["x"].mean() == pytest.approx(1.49, abs=0.03)


def test_classes():
    x = np.linspace(-3, 3, 60)[:, None]
    labels = np.digitize(x[:, 0], [-1, 1])
    network = BayesianNetwork.classify(x, labels, steps=1000, chains=1)
    assert network.sizes == (1, 3, 50)
    assert list(network.predict([[-2], [0], [2]]).mean.argmax(axis=1)) == [0, 1, 2]
    assert network.predict([0]).mean.shape == (3,)
    for wrong in labels - 1, labels / 2, labels[1:]:
        with pytest.raises(fdnnuq.ArgumentError, match="labels"):
            BayesianNetwork.classify(x, wrong)
