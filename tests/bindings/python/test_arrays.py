"""The calls that work on arrays which the user already has."""

import pickle

import arviz
import numpy as np
import pytest

import fdnnuq


def test_diagnostics_match_arviz():
    draws = np.random.default_rng(1).normal(size=(4, 500)).cumsum(axis=1)
    result = fdnnuq.diagnose(draws)
    expected = [arviz.rhat(draws), arviz.ess(draws), arviz.ess(draws, method="tail")]
    np.testing.assert_allclose(np.ravel(result), expected, rtol=1e-8)
    assert fdnnuq.measure(draws, "quantile", 0.9)[0] == pytest.approx(np.quantile(draws, 0.9))
    assert fdnnuq.autocorrelation(draws, 3)[0, 0] == pytest.approx(1)
    with pytest.raises(fdnnuq.ArgumentError, match="chains differ"):
        fdnnuq.diagnose([np.ones(89), np.ones(90)])


def test_a_posterior_from_draws_is_indexed_pickled_and_opened():
    draws = np.random.default_rng(2).normal(size=(4, 400, 3))
    posterior = pickle.loads(
        pickle.dumps(fdnnuq.Posterior.from_draws(draws, ["k", "c[0]", "c[1]"]))
    )
    assert posterior.reliable
    np.testing.assert_array_equal(posterior["k"], draws[:, :, 0])
    np.testing.assert_array_equal(posterior["c"], draws[:, :, 1:])
    np.testing.assert_array_equal(posterior.to_arviz().posterior["k"], draws[:, :, 0])
    means, _ = posterior.expectation(lambda x: x[:2] ** 2)
    np.testing.assert_allclose(means, (draws[:, :, :2] ** 2).mean(axis=(0, 1)))
    assert not fdnnuq.Posterior.from_draws(draws[:, :10]).reliable


def test_pod_matches_the_svd_in_any_memory_order():
    rng = np.random.default_rng(3)
    snapshots = np.asfortranarray(rng.normal(size=(30, 3)) @ rng.normal(size=(3, 50)))
    pod = fdnnuq.POD(snapshots, rank=10)
    expected = np.linalg.svd(snapshots - snapshots.mean(axis=0), compute_uv=False)
    np.testing.assert_allclose(pod.singular_values, expected[:3])
    np.testing.assert_allclose(pod.expand(pod.project(snapshots)), snapshots, atol=1e-10)


def test_a_networks_gradients_match_differences(tmp_path):
    rng = np.random.default_rng(4)
    x = rng.uniform(size=(60, 2))
    fitted = fdnnuq.Network.fit(x, np.sin(x), width=6)
    assert np.abs(fitted(x) - np.sin(x)).max() < 0.01
    fitted.write(tmp_path / "network.nc")
    np.testing.assert_array_equal(fdnnuq.Network.read(tmp_path / "network.nc")(x), fitted(x))

    network, v, h = fdnnuq.Network(2, 3), rng.normal(size=3), 1e-6
    slopes = (network(x[0] + h * np.eye(2)) - network(x[0] - h * np.eye(2))) @ v / (2 * h)
    np.testing.assert_allclose(network.input_gradient(x[0], v), slopes, atol=1e-7)
    before, slope = network(x[0]) @ v, network.weight_gradient(x[0], v).sum()
    network.set_weights(network.weights + h)
    assert (network(x[0]) @ v - before) / h == pytest.approx(slope, rel=1e-3)


def test_a_surrogate_is_a_model(tmp_path):
    prior = {"a": fdnnuq.Uniform(0, 1), "b": fdnnuq.Uniform(1, 2)}
    trained = fdnnuq.Surrogate.train(np.exp, prior, n_out=2, snapshots=80)
    fitted = fdnnuq.Surrogate(trained.inputs, np.exp(trained.inputs))
    trained.write(tmp_path / "surrogate.nc")
    for surrogate in (fitted, fdnnuq.Surrogate.read(tmp_path / "surrogate.nc")):
        np.testing.assert_allclose(surrogate([0.5, 1.5]), np.exp([0.5, 1.5]), rtol=0.01)
        assert surrogate.has_adjoint
        assert surrogate.stat("rank") == 2


def test_a_journal_takes_and_gives_runs(tmp_path):
    x, y = np.array([[1.0], [2.0]]), np.array([[3.0, 4.0], [np.nan, np.nan]])
    fdnnuq.add_to_journal(tmp_path / "runs", x, y)
    runs = fdnnuq.read_journal(tmp_path / "runs")
    np.testing.assert_array_equal(np.hstack(runs[:2]), np.hstack([x, y]))
    assert list(runs.failures) == [1]
    with pytest.raises(OSError, match="absent"):
        fdnnuq.read_journal(tmp_path / "absent")
