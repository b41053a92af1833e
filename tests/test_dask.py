"""A real scheduler and worker processes on loopback give the local results."""

import os
import threading

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from microarray_ensembles import evaluate
from microarray_ensembles.evaluation import runner

distributed = pytest.importorskip("distributed")

LABELS = np.arange(40) % 2
VALUES = np.random.default_rng(0).normal(size=(40, 600)) + np.outer(LABELS, np.arange(600) < 5)


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **settings) as running:
        yield running


@pytest.mark.parametrize("time", [None, np.exp(-VALUES[:, :3].sum(axis=1))])
def test_a_cluster_gives_the_local_results(cluster, time):
    settings = {"time": time, "folds": 2, "repeats": 2, "permutations": 11, "n_jobs": 1}
    remote = evaluate(VALUES, LABELS, scheduler=cluster.scheduler_address, **settings)
    local = evaluate(VALUES, LABELS, **settings)
    assert remote.to_dict() == local.to_dict()
    assert remote.predictions.equals(local.predictions)


def test_a_worker_can_die_midway(cluster, tmp_path):
    here, fits = os.getpid(), str(tmp_path / "fits")

    class Mortal(LogisticRegression):
        """Takes its worker down on the cluster's third fit."""

        def fit(self, X, y):
            if os.getpid() != here:
                with open(fits, "ab", buffering=0) as tally:
                    tally.write(b".")
                    if tally.tell() == 3:
                        os._exit(1)
            return super().fit(X, y)

    settings = {"methods": {"mortal": Mortal(), "lasso": "lasso"}, "repeats": 2, "n_jobs": 1}
    remote = evaluate(VALUES, LABELS, scheduler=cluster.scheduler_address, **settings)
    assert os.path.getsize(fits) > 10  # The lost fold ran again.
    assert remote.predictions.equals(evaluate(VALUES, LABELS, **settings).predictions)


@pytest.mark.parametrize("end", ["no workers", "closed"])
def test_a_cluster_that_cannot_finish_gives_a_message(monkeypatch, end):
    monkeypatch.setattr(runner, "WORKER_WAIT_SECONDS", 0.5 if end == "no workers" else 60)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, **settings) as empty:
        if end == "closed":
            threading.Timer(2, empty.sync, [empty.scheduler.close]).start()
        with pytest.raises(OSError, match="Dask"):
            evaluate(VALUES, LABELS, methods="lasso", scheduler=empty.scheduler_address)
