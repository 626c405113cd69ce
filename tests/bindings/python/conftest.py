"""A test that needs a part which this build lacks is skipped, saying so."""

import pytest

import fdnnuq.errors


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except fdnnuq.errors.Unavailable as error:
        if "build libfdnnuq with" not in str(error):
            raise
        pytest.skip(str(error).split(". ")[0])
