"""`inspect` and the checks, on public studies whose faults are known."""

import json
import shlex

import numpy as np
import pytest

from microarray_ensembles import inspect, read_expression
from microarray_ensembles.data.checks import find_concerns
from microarray_ensembles.data.dataset import as_dataset
from microarray_ensembles.data.likeness import duplicate_arrays
from microarray_ensembles.evaluation.cohorts import as_cohorts
from microarray_ensembles.evaluation.planning import plan_study


def follow(result):
    """The data that the suggested command would read."""
    program, action, file, *words = shlex.split(str(result).splitlines()[-1])
    assert (program, action) == ("microarray-ensembles", "evaluate")
    pairs = list(zip(words[::2], words[1::2], strict=True))
    options = dict(pairs)
    classes = [value for option, value in pairs if option == "--classes"]
    return read_expression(
        file, target=options["--target"], pattern=options.get("--pattern"), classes=classes
    )


@pytest.mark.parametrize(
    "name, sizes, pairs",
    [
        ("GSE14520-GPL571_series_matrix.txt.gz", [22, 19], 19),
        ("colon.xlsx", [18, 18], 18),
        ("GDS507.soft.gz", [9, 8], 7),
    ],
)
def test_the_suggested_command_keeps_patients_together(real_data, name, sizes, pairs):
    path = real_data / "formats" / name
    result = inspect(read_expression(path), command=shlex.quote(str(path)))
    assert f"from {pairs} patients" in " ".join(result.problems)
    assert json.loads(json.dumps(result.to_dict()))["next_command"] == result.next_command
    data = follow(result)
    groups = plan_study(as_cohorts(data)).patients
    assert list(data.y.value_counts()) == sizes
    assert (data.y.groupby(groups).nunique() == 2).sum() == pairs


def test_a_column_that_groups_nothing_does_not_pass(real_data):
    data = read_expression(real_data / "formats" / "GSE14520-GPL571_series_matrix.txt.gz")
    assert data.y is None
    with pytest.raises(ValueError, match="groups nothing.*--group-pattern "):
        data.groups("individual")
    assert "Repeated patients" in inspect(data, data.column("individual")).problems[-1]


def test_clean_studies_raise_no_alarm(real_data, load_study):
    alarms = {}
    for path in (real_data / "data").glob("*.npz"):
        X, y, _ = load_study(path.stem)
        if problems := find_concerns(as_dataset(X, y)):
            alarms[path.stem] = " ".join(concern.text for concern in problems)
    assert set(alarms) == {"su_tissues", "vantveer_breast"}
    assert "Duplicated array: '36', '51'" in alarms["su_tissues"]
    assert "missing values than the other arrays: 'X54'." in alarms["vantveer_breast"]


@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: np.round(x, -1), lambda x: x * 12.5, lambda x: np.round(x / 7 + 3)],
    ids=["same", "rounded", "rescaled", "both"],
)
def test_the_array_shared_by_the_leukaemia_files_is_found(real_data, change):
    train, test = (
        read_expression(real_data / "formats" / f"all_aml_{part}.gct").X.to_numpy()
        for part in ("train", "test")
    )
    numbers = duplicate_arrays(np.vstack([train, change(test)]))
    assert numbers[38] == numbers[0] and len(set(numbers)) == 38 + 35 - 1
