import gc

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import least_squares

import fdnnuq
from fdnnuq.pinn import PINN, Fit

TIMES = np.linspace(0, 30, 61)


def predation(t, x, p):
    return [p[0] * x[0] - 0.03 * x[0] * x[1], 0.02 * x[0] * x[1] - p[1] * x[1]]


def predation_jacobians(t, x, p):
    by_state = [[p[0] - 0.03 * x[1], -0.03 * x[0]], [0.02 * x[1], 0.02 * x[0] - p[1]]]
    return by_state, [[x[0], 0], [0, -x[1]]]


def exact(times):
    span = 0, times[-1]
    return solve_ivp(predation, span, [30, 4], t_eval=times, args=([0.5, 0.8],), rtol=1e-10).y.T


def prey_only(rate=predation, jacobians=None):
    pinn = PINN(rate, 2, jacobians)
    pinn.add_parameter("birth", 1, lower=0)
    pinn.add_parameter("death", 0.4, lower=0)
    pinn.set_start([30, 10], learn=[1])
    pinn.observe(0, TIMES, exact(TIMES)[:, 0])
    return pinn


@pytest.mark.parametrize("jacobians", [None, predation_jacobians])
def test_hidden_predators_are_learnt_and_forecast(jacobians, tmp_path):
    pinn = prey_only(jacobians=jacobians)
    gc.collect()
    fit = pinn.train(ensemble=2)
    assert fit.parameters()["birth"].mean == pytest.approx(0.5, 1e-3)
    assert fit.parameters(TIMES)["death"].mean == pytest.approx(np.full(61, 0.8), 1e-3)
    assert fit.states(TIMES).mean == pytest.approx(exact(TIMES), 1e-2)
    states, slopes, parameters = fit.member(1, TIMES)
    assert slopes == pytest.approx(np.transpose(predation(0, states.T, parameters.T)), abs=0.05)
    fit.write(tmp_path / "fit.nc")
    later = pinn.forecast(Fit.read(tmp_path / "fit.nc"), [33, 36])
    assert later.shape == (2, 2, 2)
    assert later[1] == pytest.approx(exact([33, 36]), 1e-2)
    assert pinn.forecast(fit, [31], {"birth": 2})[0, 0, 0] > 1.3 * exact([31])[0, 0]


@pytest.mark.parametrize("seed", [2, 5, 8])
def test_noisy_fit_agrees_with_least_squares(seed):
    def rate(t, x, p):
        return [p[0] * x[0] - 0.028 * x[0] * x[1], p[2] * x[0] * x[1] - p[1] * x[1]]

    def prey(q):
        return odeint(rate, q[3:], times, (q[:3],), tfirst=True, rtol=1e-9)[:, 0]

    times, truth = np.linspace(0, 30, 60), np.array([0.55, 0.8, 0.024, 30, 4])
    data = prey(truth) + np.random.default_rng(seed).normal(0, 0.1 * prey(truth).std(), 60)
    best = truth * least_squares(lambda u: prey(u * truth) - data, np.ones(5), diff_step=1e-5).x
    pinn = PINN(rate, 2)
    for name, guess in zip("abc", [1, 0.4, 0.05], strict=True):
        pinn.add_parameter(name, guess, lower=0)
    pinn.set_start([25, 10], learn=[0, 1])
    pinn.observe(0, times, data)
    found = [each.mean for each in pinn.train(ensemble=1, seed=seed).parameters().values()]
    assert found == pytest.approx(best[:3], 0.015)  # a fifth of a standard error


def test_delay_with_a_history():
    pinn = PINN(lambda t, x, p: [-x[1]], 1)
    pinn.add_parameter("d", 1, 0.1, 3)
    pinn.add_delay("d")
    pinn.set_start([1], history=lambda t: (np.cos(t), -np.sin(t)))
    gc.collect()
    times = np.linspace(0, 8, 40)
    assert pinn.simulate(times, {"d": np.pi / 2})[:, 0] == pytest.approx(np.cos(times), abs=1e-5)
    pinn.observe([2], times, 2 * np.cos(times), sd=1e-3)
    assert pinn.train(ensemble=2).parameters()["d"].mean == pytest.approx(np.pi / 2, 1e-3)


def test_order_from_increments():
    pinn = PINN(lambda t, x, p: [p[0]], 1)
    pinn.add_known("gamma(1.5)", np.sqrt(np.pi) / 2)
    pinn.add_parameter("order", 0.9, 0, 1)
    pinn.set_order(0, "order")
    pinn.observe_increments(0, TIMES[:-1], TIMES[1:], np.diff(np.sqrt(TIMES)))
    assert pinn.train(ensemble=1).parameters()["order"].mean == pytest.approx(0.5, abs=2e-3)


def test_series_are_matched_by_label():
    pinn = PINN(lambda t, x, p: [-p[0] * x[0]], 1)
    pinn.add_parameter("decay", 0.3, lower=0)
    pinn.set_start([1])
    table = pd.DataFrame({"time": TIMES, "left": np.exp(-0.1 * TIMES)})
    pinn.observe(0, table["time"], table["left"].sample(frac=1, random_state=0))
    assert pinn.train(ensemble=1).parameters()["decay"].mean == pytest.approx(0.1, abs=1e-3)


def test_mistakes_are_explained():
    with pytest.raises(ZeroDivisionError):
        prey_only(lambda t, x, p: 1 / 0).train(workers=2)
    with pytest.raises(fdnnuq.ArgumentError, match="must return 2 entries"):
        prey_only(lambda t, x, p: [x[0]]).train()
    with pytest.raises(fdnnuq.ArgumentError, match="derivative of rate 0 by state 0"):
        prey_only(jacobians=lambda *a: predation_jacobians(*a)[::-1]).train()
    with pytest.raises(fdnnuq.ArgumentError, match="indices"):
        prey_only().set_start([1, 1], learn=[False, True])
    with pytest.raises(fdnnuq.ArgumentError, match="no parameter 'brith'"):
        prey_only().simulate(TIMES, {"brith": 1})
    with pytest.raises(fdnnuq.UnreliableError) as caught:
        prey_only(lambda t, x, p: [-p[0] * x[0], 0]).train(ensemble=1)
    assert caught.value.result.stat("misfit") > 0.5
