import numpy as np
import pytest
from scipy import stats

import fdnnuq

FROZEN = [
    stats.uniform(1, 3),
    stats.norm(scale=2, loc=-1),
    stats.halfnorm(1, 2),
    stats.truncnorm(-1, np.inf, 2, 3),
    stats.cauchy(1, 2),
    stats.halfcauchy(scale=3),
    stats.loguniform(0.1, 5, scale=2),
    stats.lognorm(0.7, scale=3),
    stats.gamma(a=2.5, scale=3),
    stats.erlang(3, scale=2),
    stats.chi2(3, scale=2),
    stats.expon(1, 2),
    stats.beta(0.5, 2),
    stats.multivariate_normal([1, 2], [[2, 0.5], [0.5, 1]]),
]


@pytest.mark.parametrize("frozen", FROZEN)
def test_a_scipy_prior_keeps_its_density(frozen):
    prior = fdnnuq.Prior({"x": frozen})
    x = frozen.rvs(50, random_state=1)
    np.testing.assert_allclose(prior.log_density(x.reshape(50, -1)), frozen.logpdf(x), atol=1e-9)


@pytest.mark.parametrize(
    "wrong",
    [
        stats.gamma(2, loc=1),
        stats.poisson(2),
        stats.norm,
        stats.norm([0, 1]),
        (0, 1),
        stats.expon(0, 0),
    ],
)
def test_a_prior_that_cannot_be_kept_is_refused_by_name(wrong):
    with pytest.raises(fdnnuq.ArgumentError, match="'depth'"):
        fdnnuq.Prior({"depth": wrong})


def test_vectors_truncation_and_hidden_parameters():
    prior = fdnnuq.Prior(
        {"c": fdnnuq.Normal(0, 1, size=2, lower=0.5), "s": fdnnuq.Gamma(2, 1, to_model=False)}
    )
    assert (prior.labels, prior.n_model) == (["c[0]", "c[1]", "s"], 2)
    assert prior.support[0].tolist() == [0.5, 0.5, 0]
    x = prior.draw(20, seed=3)
    np.testing.assert_allclose(prior.from_normal(prior.to_normal(x)), x)


DATA, Y, COVARIANCE = np.array([1.0, 3.0]), np.array([1.5, 2.0]), [[2, 0.3], [0.3, 1]]


@pytest.mark.parametrize(
    ("likelihood", "expected"),
    [
        (lambda: fdnnuq.GaussianNoise(DATA, [1, 2]), stats.norm(Y, [1, 2]).logpdf(DATA)),
        (lambda: fdnnuq.GaussianNoise(DATA, "s"), stats.norm(Y, 0.7).logpdf(DATA)),
        (lambda: fdnnuq.LogNormalNoise(DATA, 0.5), stats.lognorm(0.5, scale=Y).logpdf(DATA)),
        (lambda: fdnnuq.StudentNoise(DATA, 2, 4), stats.t(4, Y, 2).logpdf(DATA)),
        (lambda: fdnnuq.PoissonCounts([1, 3]), stats.poisson(Y).logpmf(DATA)),
        (
            lambda: fdnnuq.CorrelatedNoise(DATA, COVARIANCE),
            stats.multivariate_normal(Y, COVARIANCE).logpdf(DATA),
        ),
        (lambda: fdnnuq.CustomLikelihood(lambda x, y: x[0] * y[1], n_out=2), 1.4),
    ],
)
def test_likelihoods_match_scipy(likelihood, expected):
    problem = fdnnuq.Problem(lambda x: Y, {"s": fdnnuq.Uniform(0, 1)}, likelihood())
    assert problem.log_likelihood([0.7], Y) == pytest.approx(np.sum(expected))
    assert problem.log_posterior([0.7]) == pytest.approx(np.sum(expected))


def test_a_field_is_a_prior_with_its_covariance():
    points = np.linspace(0, 1, 30)
    field = fdnnuq.Field(points, 0.3, modes=8)
    prior = fdnnuq.Prior({"c": field})
    assert prior.dim == 8
    np.testing.assert_allclose(field(np.eye(8)), field.modes)
    np.testing.assert_allclose(field.transpose(points), field.modes @ points)
    assert field(prior.draw(4000)).var() == pytest.approx(field.captured, rel=0.08)
