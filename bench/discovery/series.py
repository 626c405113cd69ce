"""From noisy states to equations. PySINDy may use its weak form or smoothed differences."""

import functools
from collections.abc import Callable
from typing import Any

import contest
import harness
import numpy as np
import problems
import pysindy
from problems import Array

from fdnnuq import discovery

Regression = tuple[Array, Array]


def weak_form(times: Array, degree: int, share: float, states: Array) -> Regression:
    np.random.seed(0)
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(degree),
        spatiotemporal_grid=times,
        H_xt=share * times[-1],
        K=200,
    )
    arranged = pysindy.AxesArray(states, {"ax_time": 0, "ax_coord": 1})
    design = library.fit_transform([arranged])[0]
    return np.asarray(design), np.asarray(library.convert_u_dot_integral(arranged))


def smoothed_form(times: Array, degree: int, window: int, states: Array) -> Regression:
    method = pysindy.SmoothedFiniteDifference(smoother_kws={"window_length": window})
    rates = method(states, times[1] - times[0])
    design = pysindy.PolynomialLibrary(degree).fit_transform(method.smoothed_x_)
    return np.asarray(design), np.asarray(rates)


def hold(
    work: str,
    truth: Array,
    record: Callable[[int], Array],
    find: Callable[[Array], discovery.Equations],
    forms: dict[str, Callable[[Array], Regression]],
) -> None:
    """While methods are ranked, they share each form's regression."""
    tuning = functools.cache(lambda form, seed: forms[form](record(seed)))

    def theirs(form: str, make: Callable[[], Any], seed: int) -> Array:
        data = tuning(form, seed) if seed in contest.TUNING_SEEDS else forms[form](record(seed))
        return np.asarray(make().fit(*data).coef_)

    methods: dict[str, contest.Method] = {
        f"{form}, {name}": functools.partial(theirs, form, make)
        for form in forms
        for name, make in contest.optimisers(truth, len(tuning(form, 1000)[0])).items()
    }
    contest.hold(work, truth, lambda seed: contest.weights(lambda: find(record(seed))), methods)


def ode(name: str, system: problems.System, noise: float, outliers: float) -> None:
    terms = discovery.Terms(list(system.names), degree=3)
    forms: dict[str, Callable[[Array], Regression]] = {
        "smoothed": functools.partial(smoothed_form, system.times, 3, 15)
    }
    for share in (0.02, 0.06):
        forms[f"weak {share}"] = functools.partial(weak_form, system.times, 3, share)
    hold(
        f"{name} from {len(system.times)} states, {noise:.0%} noise, {outliers:.0%} outliers",
        problems.weights_of(system.truth, terms.names),
        functools.cache(lambda seed: problems.spoil(system.states, noise, outliers, seed)),
        lambda states: discovery.from_series(terms, system.times, states),
        forms,
    )


def burgers(noise: float, outliers: float) -> None:
    times, x = np.linspace(0.1, 10, 100), np.linspace(-8, 8, 256)
    u = problems.burgers(times, x)
    terms = discovery.Terms(["u"], axes=1, degree=2, order=3, constant=False)

    def weak(field: Array) -> Regression:
        np.random.seed(0)
        library = pysindy.WeakPDELibrary(
            function_library=pysindy.PolynomialLibrary(2, include_bias=False),
            derivative_order=3,
            spatiotemporal_grid=np.stack(np.meshgrid(x, times, indexing="ij"), -1),
            H_xt=[1.6, 1.0],
            K=200,
        )
        axes = {"ax_spatial": [0], "ax_time": 1, "ax_coord": 2}
        arranged = pysindy.AxesArray(field.T[..., None], axes)
        design = np.asarray(library.fit_transform([arranged])[0])
        names = library.get_feature_names(["u"])
        order = [names.index(name.replace("*", "").replace("x", "1")) for name in terms.names]
        return design[:, order], np.asarray(library.convert_u_dot_integral(arranged))

    hold(
        f"Burgers' equation on 100 x 256 points, {noise:.0%} noise, {outliers:.0%} outliers",
        problems.weights_of([{"u*u_x": -1, "u_xx": 0.1}], terms.names),
        functools.cache(lambda s: problems.spoil(u.ravel(), noise, outliers, s).reshape(u.shape)),
        lambda field: discovery.from_fields(terms, times, x[1] - x[0], field),
        {"weak": weak},
    )


ode("Lorenz", problems.lorenz(), 0.02, 0.03)
if not harness.QUICK:
    ode("Lorenz", problems.lorenz(), 0.02, 0)
    ode("Van der Pol", problems.van_der_pol(), 0.05, 0)
    ode("Predator-prey", problems.predator_prey(), 0.02, 0.03)
burgers(0.05, 0.02)
