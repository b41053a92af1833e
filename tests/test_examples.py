"""The examples in the public docstrings run, and give what they show."""

import doctest

import pytest
from sklearn.base import BaseEstimator

import microarray_ensembles

PUBLIC = {name: getattr(microarray_ensembles, name) for name in microarray_ensembles.__all__}
ESTIMATORS = [n for n, v in PUBLIC.items() if isinstance(v, type) and issubclass(v, BaseEstimator)]


@pytest.mark.parametrize(
    "name", [n for n, v in PUBLIC.items() if n in ESTIMATORS or ">>>" in v.__doc__]
)
def test_the_example(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
