"""`starts` is a count of descents, or points."""

import numpy as np
import pandas as pd
import pytest

import fdnnuq
from fdnnuq import analysis

PRIOR = {"a": fdnnuq.Normal(2, 1), "r": fdnnuq.Uniform(0, 2)}
NOISE = fdnnuq.GaussianNoise([2.03, 1.18, 0.77, 0.41, 0.30], 0.05)


def decay(x):
    return x[0] * np.exp(-x[1] * np.arange(5))


@pytest.mark.parametrize("count", [40, np.int64(40)])
def test_case_45_a_whole_number_counts_descents(count):
    posterior = fdnnuq.infer(decay, PRIOR, NOISE, starts=count)
    through_c = fdnnuq.Problem(decay, PRIOR, NOISE).infer(starts=40)
    np.testing.assert_array_equal(posterior.draws, through_c.draws)
    usual = fdnnuq.infer(decay, PRIOR, NOISE).stats["solves_search"]
    assert posterior.stats["solves_search"] > usual + 40


def test_a_problem_keeps_the_count_for_every_search():
    problem = fdnnuq.Problem(decay, PRIOR, NOISE, starts=40)
    assert analysis.Calibration(problem).stat("starts") == 40
    assert analysis.Calibration(problem, starts=7).stat("starts") == 7
    solves = [fdnnuq.laplace(decay, PRIOR, NOISE, starts=n).stat("solves") for n in (1, 40)]
    assert solves[1] > solves[0] + 40


def test_one_parameter_does_not_make_the_count_a_point():
    prior = {"r": fdnnuq.Uniform(0, 2)}
    assert fdnnuq.infer(lambda x: decay([2, x[0]]), prior, NOISE, starts=40).reliable


@pytest.mark.parametrize("starts", [[2, 40], [[2, 40]], pd.DataFrame({"r": [40], "a": [2]})])
def test_case_45_an_array_still_gives_points(starts):
    with pytest.raises(fdnnuq.ArgumentError, match="'r'"):
        fdnnuq.infer(decay, PRIOR, NOISE, starts=starts)
