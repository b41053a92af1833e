import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies (`data/`) and real files (`formats/`)."""
    folder = os.environ.get("MICROARRAY_TEST_DATA")
    if not folder:
        pytest.skip("MICROARRAY_TEST_DATA is not set, so the real studies and files are not tested")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def load_cohort(real_data):
    """Gives the labelled samples of a cohort in `cohorts/` as a `Dataset`."""
    from studies import public_cohort

    return public_cohort


@pytest.fixture(scope="session")
def load_study(real_data):
    """Gives a study's `X`, `y` and official training mask (None if it has no split)."""

    def load(name):
        study = np.load(real_data / "data" / f"{name}.npz")
        X = pd.DataFrame(study["X"], index=study["samples"], columns=study["genes"])
        return X, pd.Series(study["y"], index=X.index), study.get("is_train")

    return load
