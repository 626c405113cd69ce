"""pandas and xarray objects are matched by label, and masked data are missing.

The model is linear, so the posterior and the log likelihood have closed forms.
"""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import fdnnuq
from fdnnuq import discovery

PRIOR = {"a": fdnnuq.Normal(0, 1), "b": fdnnuq.Normal(0, 1)}
X = np.array([0.7, -0.4])
SITES, TIMES = ["north", "east", "west"], [0.5, 1.0, 2.0]
_rng = np.random.default_rng(39)
DESIGN, SD = _rng.normal(size=(3, 3, 2)), _rng.uniform(0.1, 0.5, (3, 3))
DATA = DESIGN @ X + SD * _rng.normal(size=(3, 3))


def frame(values):
    return pd.DataFrame(values, index=SITES, columns=TIMES)


def cube(values):
    return xr.DataArray(values, {"site": SITES, "time": TIMES}, ("site", "time"))


def series(values):
    return pd.Series(np.ravel(values), [f"y{i}" for i in range(9)])


def stacked(values):
    return frame(values).stack()


def shuffled(labelled, rng):
    """The same labelled values, with each axis and the axes themselves in a random order."""
    if isinstance(labelled, xr.DataArray):
        picked = labelled.isel({d: rng.permutation(n) for d, n in labelled.sizes.items()})
        return picked.transpose(*map(str, rng.permutation(picked.dims)))
    picked = labelled.iloc[rng.permutation(len(labelled))]
    if labelled.ndim == 2:
        picked = picked.iloc[:, rng.permutation(labelled.shape[1])]
        return picked.T if rng.integers(2) else picked
    return picked.swaplevel() if picked.index.nlevels > 1 and rng.integers(2) else picked


def misfit_at(problem, x=X):
    return problem.log_posterior(x) - stats.norm.logpdf(x).sum()


def exact_misfit(kept=...):
    return stats.norm.logpdf(DATA, DESIGN @ X, SD)[kept].sum()


def exact_posterior():
    whitened = (DESIGN / SD[..., None]).reshape(-1, 2)
    covariance = np.linalg.inv(whitened.T @ whitened + np.eye(2))
    return covariance @ whitened.T @ (DATA / SD).ravel(), np.sqrt(np.diag(covariance))


KINDS = [(series,) * 3, *itertools.product([frame, cube, stacked], repeat=3)]


@pytest.mark.parametrize("kinds", KINDS, ids=lambda kinds: "-".join(k.__name__ for k in kinds))
def test_case_39_data_sds_and_outputs_may_each_have_any_order(kinds):
    data, sd, output = kinds
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = fdnnuq.GaussianNoise(shuffled(data(DATA), rng), shuffled(sd(SD), rng))
        problem = fdnnuq.Problem(lambda x, r=rng: shuffled(output(DESIGN @ x), r), PRIOR, noise)
        assert misfit_at(problem) == pytest.approx(exact_misfit())


def test_case_39_the_posterior_is_right():
    posterior = fdnnuq.infer(
        lambda x: cube(DESIGN @ x).T, PRIOR, cube(DATA)[::-1], cube(SD), seed=1
    )
    mean, sd = exact_posterior()
    assert np.all(np.abs(posterior.measure("mean") - mean) < 4 * sd / np.sqrt(1000))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (lambda y: frame(y).rename(index={"west": "south"}), "lacks 'west'.* extra 'south'"),
        (lambda y: frame(y).rename(columns={2.0: 2.1}), "lacks 2.0"),
        (lambda y: frame(y).rename(index={"west": "east"}), "repeats 'east'"),
        (lambda y: frame(y).assign(more=0), "extra 'more'"),
        (lambda y: cube(y).rename(site="place"), "dimension 'place'"),
    ],
)
def test_case_39_labels_that_differ_are_refused(output, message):
    with pytest.raises(fdnnuq.ArgumentError, match=message):
        fdnnuq.infer(lambda x: output(DESIGN @ x), PRIOR, cube(DATA), SD)
    with pytest.raises(fdnnuq.ArgumentError, match=f"noise sd.*{message}"):
        fdnnuq.GaussianNoise(cube(DATA), output(SD))


@pytest.mark.parametrize(
    ("data", "output"),
    [
        (cube(DATA).to_dataset("site"), lambda y: cube(y).to_dataset("site")[SITES[::-1]]),
        (cube(DATA).drop_indexes("site"), lambda y: cube(y).drop_indexes("site")[::-1]),
        (frame(DATA), lambda y: [y[0], frame(y).iloc[1, ::-1], y[2]]),
    ],
    ids=["dataset", "coordinate-without-index", "list-of-both"],
)
def test_labels_are_found_wherever_they_are(data, output):
    problem = fdnnuq.Problem(lambda x: output(DESIGN @ x), PRIOR, fdnnuq.GaussianNoise(data, SD))
    assert misfit_at(problem) == pytest.approx(exact_misfit())


def test_a_trained_surrogate_keeps_its_solvers_labels():
    surrogate = fdnnuq.Surrogate.train(lambda x: cube(DESIGN @ x).T, PRIOR, n_out=9, snapshots=60)
    found = fdnnuq.laplace(surrogate, PRIOR, frame(DATA)[::-1], frame(SD))
    np.testing.assert_allclose(found.mode, exact_posterior()[0], atol=0.01)


def test_what_has_no_labels_of_its_own_goes_by_position():
    def check(output, data):
        noise = fdnnuq.GaussianNoise(data, SD.reshape(np.shape(data)))
        problem = fdnnuq.Problem(lambda x: output(DESIGN @ x), PRIOR, noise)
        assert misfit_at(problem) == pytest.approx(exact_misfit())

    check(np.asarray, frame(DATA))
    check(frame, DATA)
    check(series, pd.Series(DATA.ravel()))
    check(lambda y: pd.DataFrame(y.ravel()), series(DATA))
    check(xr.DataArray, cube(DATA))
    check(lambda y: xr.DataArray(y.T, dims=("time", "site")), cube(DATA))
    with pytest.raises(fdnnuq.ArgumentError, match="lacks 9"):  # a row was dropped somewhere
        check(lambda y: pd.Series(y.ravel()), pd.Series(DATA.ravel(), range(1, 10)))


def test_real_labels_may_differ_by_rounding_and_data_may_repeat_one():
    data = pd.Series([1.0, 2.0, 4.0, 3.0], [0.1, 0.3, 0.3, 0.2])
    outputs = pd.Series([30.0, 20.0, 10.0], [0.1 * 3, 0.2, 0.1])
    problem = fdnnuq.Problem(lambda x: outputs, PRIOR, fdnnuq.GaussianNoise(data, 1))
    assert problem.model(X).tolist() == [10, 30, 30, 20]


@pytest.mark.parametrize("sd", [pd.Series(SD[:, 0], SITES), cube(SD).isel(time=0)])
def test_an_sd_is_spread_along_the_axis_that_it_lacks(sd):
    noise = fdnnuq.GaussianNoise(cube(DATA), sd[::-1])
    problem = fdnnuq.Problem(lambda x: DESIGN @ x, PRIOR, noise)
    assert misfit_at(problem) == pytest.approx(stats.norm.logpdf(DATA, DESIGN @ X, SD[:, :1]).sum())


def test_a_list_of_series_is_matched_item_by_item():
    def items(values):
        return [pd.Series(row, [10 * i + t for t in TIMES]) for i, row in enumerate(values)]

    noise = fdnnuq.GaussianNoise(items(DATA), SD)
    problem = fdnnuq.Problem(lambda x: [each[::-1] for each in items(DESIGN @ x)], PRIOR, noise)
    assert misfit_at(problem) == pytest.approx(exact_misfit())


def test_a_covariance_follows_the_data_and_a_priors_its_mean():
    root = np.random.default_rng(1).normal(size=(9, 12))
    names = series(DATA).index
    covariance = pd.DataFrame(root @ root.T, names, names)
    mixed = shuffled(covariance, np.random.default_rng(2))
    expected = stats.multivariate_normal(DATA.ravel(), covariance).logpdf((DESIGN @ X).ravel())
    noise = fdnnuq.CorrelatedNoise(series(DATA), mixed)
    assert misfit_at(fdnnuq.Problem(lambda x: DESIGN @ x, PRIOR, noise)) == pytest.approx(expected)
    prior = fdnnuq.Prior({"v": fdnnuq.MultivariateNormal(series(DATA), mixed)})
    assert prior.log_density((DESIGN @ X).ravel()) == pytest.approx(expected)


def test_one_model_serves_data_in_two_orders():
    model = fdnnuq.Model(lambda x: series(DESIGN @ x), 2, 9)
    problems = [
        fdnnuq.Problem(model, PRIOR, fdnnuq.GaussianNoise(data, series(SD)))
        for data in (series(DATA)[::-1], series(DATA).sort_values())
    ]
    assert [misfit_at(each) for each in problems] == pytest.approx([exact_misfit()] * 2)
    np.testing.assert_array_equal(model(X), (DESIGN @ X).ravel())


@pytest.mark.parametrize("vectorised", [False, True])
def test_an_adjoint_gets_v_in_the_order_of_its_own_outputs(vectorised):
    def forward(x):
        if vectorised:
            coords = {"site": SITES, "time": TIMES}
            return xr.DataArray(DESIGN @ x.T, coords, ("site", "time", "point"))
        return cube(DESIGN @ x)

    def adjoint(x, v):
        return pd.Series(v @ DESIGN.reshape(9, 2), ["a", "b"])[::-1]

    model = fdnnuq.Model(forward, 2, 9, adjoint=adjoint, vectorised=vectorised)
    problem = fdnnuq.Problem(model, PRIOR, fdnnuq.GaussianNoise(cube(DATA).T[::-1], 1))
    jacobian = DESIGN.transpose(1, 0, 2)[::-1].reshape(9, 2)
    np.testing.assert_allclose(problem.model.adjoint(X, np.arange(9)), np.arange(9) @ jacobian)
    points = np.array([X, 2 * X, X + 1])
    np.testing.assert_allclose(problem.model(points), points @ jacobian.T)


def test_data_follow_the_names_of_a_models_outputs():
    model = fdnnuq.Model(lambda x: (DESIGN @ x).ravel(), 2, 9)
    model.set_names(["a", "b"], list(series(DATA).index.str.upper()))
    noise = fdnnuq.GaussianNoise(series(DATA)[::-1], series(SD))
    noise.set_noise("scale", [0])
    prior = PRIOR | {"scale": fdnnuq.Uniform(0, 4, to_model=False)}
    found = fdnnuq.Problem(model, prior, noise).log_posterior(
        pd.Series({"scale": 3, "b": X[1], "a": X[0]})
    )
    sd = SD * np.where(np.arange(9) == 8, 3, 1).reshape(3, 3)
    expected = stats.norm.logpdf(DATA, DESIGN @ X, sd).sum() + stats.norm.logpdf(X).sum()
    assert found == pytest.approx(expected - np.log(4))
    with pytest.raises(fdnnuq.ArgumentError, match="'typo'"):
        fdnnuq.infer(model, PRIOR, series(DATA).rename({"y3": "typo"}), 1)
    with pytest.raises(fdnnuq.ArgumentError, match="'c'"):
        model(pd.DataFrame(np.eye(2), columns=["a", "c"]))


def test_answers_that_are_told_follow_the_data():
    model = fdnnuq.AskTell(2, 9)
    problem = fdnnuq.Problem(model, PRIOR, fdnnuq.GaussianNoise(frame(DATA), frame(SD)))
    while True:
        try:
            found = problem.laplace()
            break
        except fdnnuq.Pending:
            for request in model.ask():
                model.tell(request, frame(DESIGN @ request.x).T[::-1])
    np.testing.assert_allclose(found.mode, exact_posterior()[0], atol=1e-3)


def test_stored_runs_are_matched_by_row_and_by_column():
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.normal(size=(60, 2)), [f"run {i}" for i in range(60)], ["a", "b"])
    y = pd.DataFrame(x.to_numpy() @ DESIGN.reshape(9, 2).T, x.index, series(DATA).index)
    surrogate = fdnnuq.Surrogate(x, y.iloc[::-1, ::-1].T)
    assert surrogate.output_names == list(y.columns[::-1])
    np.testing.assert_allclose(surrogate(x[["b", "a"]]), y.iloc[:, ::-1], atol=0.02)
    found = fdnnuq.laplace(surrogate, PRIOR, series(DATA), series(SD))
    np.testing.assert_allclose(found.mode, exact_posterior()[0], atol=0.01)
    network = fdnnuq.Network.fit(x, y[::-1], width=6)
    np.testing.assert_allclose(network(x[["b", "a"]]), y, atol=0.05)

    def draws(runs):
        given = lambda x: (DESIGN @ x).ravel(), PRIOR, series(DATA), series(SD)
        return fdnnuq.infer(*given, runs=runs).draws

    plain = draws((x.to_numpy(), y.to_numpy()))
    np.testing.assert_array_equal(draws((x[["b", "a"]].T, y.iloc[::-1, ::-1])), plain)
    with pytest.raises(fdnnuq.ArgumentError, match="another order"):
        fdnnuq.infer(lambda x: x, PRIOR, series(DATA), 1, surrogate=surrogate)


def test_discovery_matches_variables_by_name_and_rows_by_label():
    t = pd.Series(np.linspace(0, 6, 200))
    states = pd.DataFrame({"u": np.cos(2 * t), "v": np.sin(2 * t) / 2})
    terms, weights = discovery.Terms(["u", "v"], degree=1), [[0, 0, -4], [0, 1, 0]]
    found = discovery.from_series(terms, t, states[["v", "u"]][::-1])
    np.testing.assert_allclose(found.weights, weights, atol=0.01)
    rates = pd.DataFrame({"v": states.u, "u": -4 * states.v})[::-1]
    np.testing.assert_allclose(
        discovery.from_rates(terms, states, rates).weights, weights, atol=1e-6
    )
    np.testing.assert_allclose(discovery.sparse_fit(states, rates.u)[0], [0, -4], atol=1e-6)


def test_draws_and_points_are_matched_too():
    draws = np.random.default_rng(4).normal(size=(4, 50, 2)).cumsum(axis=1)
    turned = xr.DataArray(draws, dims=("chain", "draw", "p")).transpose("p", "draw", "chain")
    np.testing.assert_array_equal(fdnnuq.diagnose(turned), fdnnuq.diagnose(draws))
    places = pd.DataFrame(draws[0], columns=["x", "z"])
    weights = pd.Series(np.arange(1.0, 51))
    field = fdnnuq.Field(places, pd.Series({"z": 9, "x": 2}), weights[::-1], modes=3)
    plain = fdnnuq.Field(draws[0], [2, 9], weights.to_numpy(), modes=3)
    np.testing.assert_array_equal(field.modes, plain.modes)


HIDDEN = np.eye(3, dtype=bool)


@pytest.mark.parametrize(
    ("data", "sd"),
    [
        (np.ma.array(np.where(HIDDEN, -999, DATA), mask=HIDDEN), SD),
        (np.ma.array(DATA, mask=HIDDEN), np.where(HIDDEN, np.nan, SD)),
        (list(np.ma.array(DATA, mask=HIDDEN)), np.ma.array(SD, mask=HIDDEN)),
        (DATA, np.ma.array(SD, mask=HIDDEN)),
        (frame(DATA).astype("Float64").mask(HIDDEN), frame(SD)),
    ],
)
def test_case_39_masked_entries_are_missing(data, sd):
    problem = fdnnuq.Problem(lambda x: DESIGN @ x, PRIOR, fdnnuq.GaussianNoise(data, sd))
    assert misfit_at(problem) == pytest.approx(exact_misfit(~HIDDEN))


def test_masked_counts_are_missing_but_a_stray_nan_is_still_refused():
    counts = fdnnuq.PoissonCounts(np.ma.array([3, -1, 5], mask=[0, 1, 0]))
    problem = fdnnuq.Problem(lambda x: [2.0, 1.0, 4.0], PRIOR, counts)
    assert misfit_at(problem) == pytest.approx(stats.poisson.logpmf([3, 5], [2, 4]).sum())
    with pytest.raises(fdnnuq.ArgumentError, match=r"data\[1\] is NaN"):
        fdnnuq.GaussianNoise(np.ma.array([1, np.nan, 2], mask=[1, 0, 0]), 1)


def test_a_model_may_mask_only_the_outputs_that_have_no_datum():
    noise = fdnnuq.GaussianNoise(np.ma.array(DATA, mask=HIDDEN), SD)
    problem = fdnnuq.Problem(lambda x: np.ma.array(DESIGN @ x, mask=HIDDEN), PRIOR, noise)
    assert misfit_at(problem) == pytest.approx(exact_misfit(~HIDDEN))
    with pytest.raises(fdnnuq.ArgumentError, match="masked"):
        misfit_at(fdnnuq.Problem(lambda x: np.ma.array(DESIGN @ x, mask=~HIDDEN), PRIOR, noise))


def test_neither_package_is_imported_for_users_who_do_not():
    script = """import sys, fdnnuq
fdnnuq.laplace(lambda x: [x[0]], {"a": fdnnuq.Normal(0, 1)}, [1], 1)
sys.exit("pandas" in sys.modules or "xarray" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
