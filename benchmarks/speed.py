"""Speed, as ratios to a peer that is timed in the same run.

python benchmarks/speed.py [SECTION ...]

The usual peer is *gram*: numpy's full float32 product of the genes x samples matrix with its
transpose, in blocks of 1,024 rows, on all cores.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from studies import public_study, synthetic_study
from tables import publish

import microarray_ensembles as me
from microarray_ensembles.models.experts import Experts
from microarray_ensembles.models.thinning_path import thinning_path

Row = dict[str, Any]
STUDIES = {
    "chowdary": partial(public_study, "chowdary_breast_colon"),
    "vantveer": partial(public_study, "vantveer_breast"),
    "alon": partial(public_study, "alon_colon"),
    "large": partial(synthetic_study, 340, 54_675),
    "tall": partial(synthetic_study, 2000, 5000),
    "wide": partial(synthetic_study, 20, 60_000),
    "duplicates": partial(synthetic_study, 104, 22_000, "duplicates"),
    "factor": partial(synthetic_study, 104, 22_000, "factor"),
}
AWKWARD = ["tall", "wide", "duplicates", "factor"]


def timed(work: Callable[[], Any], most: int = 5) -> float:
    """The best of up to `most` runs, stopping once they have taken five seconds."""
    times: list[float] = []
    while len(times) < most and sum(times) < 5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def row(work: str, seconds: float, peer: str, peer_seconds: float, **more: float) -> Row:
    return {"work": work, "seconds": seconds, "peer": peer, "peer_seconds": peer_seconds, **more}


def preprocessed(name: str) -> tuple[np.ndarray, np.ndarray, str]:
    X, y = STUDIES[name]()
    return me.Preprocessor().fit_transform(X), y, f"{name} {len(X):,} x {X.shape[1]:,}"


@cache
def gram(name: str) -> float:
    genes = np.ascontiguousarray(preprocessed(name)[0].T)

    def multiply() -> None:
        for start in range(0, len(genes), 1024):
            genes[start : start + 1024] @ genes.T

    return timed(multiply)


def in_own_process(function: str, name: Any) -> dict[str, float]:
    """A function's own timing, and the peak memory of its whole process with any workers."""
    code = f"import speed; print(speed.{function}({name!r}))"
    here = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    process, peak = psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, env=here), 0
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    return {"seconds": float(process.stdout.read()), "peak_mb": peak / 1e6}


def time_tree(name: str) -> float:
    return timed(partial(me.Metagenes().fit, preprocessed(name)[0]))


def time_fastcluster(name: str) -> float:
    import fastcluster
    from scipy.spatial.distance import squareform

    values = preprocessed(name)[0]

    def link() -> None:
        units = (values - values.mean(axis=0)) / (values.std(axis=0) * len(values) ** 0.5 + 1e-12)
        distances = squareform(
            np.subtract(1, (square := units.T @ units), out=square), checks=False
        )
        del square
        distances = distances.astype(float)
        fastcluster.linkage(distances, "average", preserve_input=False)

    return timed(link, 1)


def tree() -> Iterator[Row]:
    for name in ["chowdary", "vantveer", "large", *AWKWARD]:
        work, ours = f"tree, {preprocessed(name)[2]}", in_own_process("time_tree", name)
        yield row(work, peer="gram", peer_seconds=gram(name), **ours)
        if name in ("chowdary", "vantveer"):
            theirs = in_own_process("time_fastcluster", name)
            peer = f"fastcluster ({theirs['peak_mb']:,.0f} MB)"
            yield row(work, peer=peer, peer_seconds=theirs["seconds"], **ours)


def thinning() -> Iterator[Row]:
    values, y, label = preprocessed("chowdary")
    features, positive = me.Metagenes().fit_transform(values), y == y[0]

    def thin() -> tuple[np.ndarray, np.ndarray]:
        right = Experts().fit(features, positive).vote(features) == positive[:, None]
        return right, thinning_path(right, np.arange(right.shape[1]), np.ones(len(y)))

    def recount(current: np.ndarray) -> None:
        share = current.mean(axis=1)
        current[(share >= 0.1) & (share <= 0.9)].sum(axis=0).argmin()

    right, path = thin()
    sizes = np.linspace(1, len(path), 40).astype(int)
    step = np.mean([timed(partial(recount, right.take(path[:size], axis=1))) for size in sizes])
    work = f"experts and path, {len(y)} x {len(path):,}"
    yield row(work, timed(thin), "numpy recount (40 sampled steps)", step * len(path))
    fit = timed(partial(me.ThinnedEnsemble(random_state=0).fit, values, y))
    yield row(f"ThinnedEnsemble.fit, {label}", fit, "gram", gram("chowdary"))


def fits() -> Iterator[Row]:
    values, y, label = preprocessed("chowdary")
    bagging = BaggingClassifier(make_pipeline(SelectKBest(k=25), GaussianNB()), random_state=0)
    peer_seconds = timed(partial(bagging.fit, values, y))
    for ranker in ("s2n", "roc"):
        seconds = timed(partial(me.SelectBagging(ranker, random_state=0).fit, values, y))
        yield row(
            f"SelectBagging.fit, {ranker}, {label}", seconds, "BaggingClassifier", peer_seconds
        )

    # Ours starts from the values as read. The peers are handed preprocessed ones.
    seconds = timed(partial(me.make_model(random_state=0).fit, STUDIES["chowdary"]()[0], y))
    forest = RandomForestClassifier(200, n_jobs=-1, random_state=0)
    work = f"default model with preprocessing, {label}"
    yield row(work, seconds, "200-tree forest", timed(partial(forest.fit, values, y)))


def methods() -> Iterator[Row]:
    ours = ["select-boosting", "select-bagging", "thinning", "iffs"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        for name in ["alon", "large", "tall", "wide"]:
            X, y = STUDIES[name]()
            for method in ours:
                model = me.make_model(method, random_state=0)
                fit = timed(partial(model.fit, X, y), 2)
                yield row(
                    f"{method}, {name} {len(X):,} x {X.shape[1]:,}",
                    fit,
                    "gram",
                    gram(name),
                    predict=timed(partial(model.predict, X), 2),
                    save=timed(partial(me.save_model, model, path), 2),
                    load=timed(partial(me.load_model, path), 2),
                )


def growth() -> Iterator[Row]:
    for method in ("select-boosting", "select-bagging", "thinning"):
        model = me.make_model(method, random_state=0)
        usual = timed(partial(model.fit, *synthetic_study(100, 10_000)))
        for shape in [(1000, 10_000), (100, 100_000)]:
            seconds = timed(partial(model.fit, *synthetic_study(*shape)))
            yield row(f"{method}, {shape[0]:,} x {shape[1]:,}", seconds, "100 x 10,000", usual)


def scaling() -> Iterator[Row]:
    """The default model alone, as the samples and the classes grow."""

    def fit(model: Any, n_samples: int, outcome: Callable[[np.ndarray], np.ndarray]) -> float:
        X = synthetic_study(n_samples, 5000)[0].to_numpy()
        return timed(partial(model.fit, X, outcome(np.arange(n_samples))), 3)

    def times(rows: np.ndarray) -> np.ndarray:
        return me.survival_array(rows % 3 > 0, np.random.default_rng(0).exponential(1 + rows % 2))

    classes, survival = me.SelectBoosting(random_state=0), me.SelectBoostingSurvival(random_state=0)
    few, many = (fit(classes, n, lambda rows: rows % 2) for n in (600, 6000))
    yield row("two classes, 6,000 x 5,000", many, "600 samples", few)
    few, many = (fit(classes, n, lambda rows: rows // 10) for n in (300, 1000))
    yield row("100 classes of 10 samples", many, "30 classes", few)
    few, many, most = (fit(survival, n, times) for n in (500, 2000, 8000))
    yield row("survival, 2,000 x 5,000", many, "500 samples", few)
    yield row("survival, 8,000 x 5,000", most, "2,000 samples", many)


def clinical_study(n_samples: int, n_genes: int) -> me.Dataset:
    """With follow-up, an age, a batch that goes with the class, and two arrays of each patient."""
    (X, y), rng = synthetic_study(n_samples, n_genes), np.random.default_rng(0)
    rows = np.arange(n_samples)
    patient = rows // 4 * 2 + y
    samples = {"months": rng.exponential(40 / (1 + 2 * y))[patient], "dead": patient % 3 > 0}
    samples |= {"age": rng.integers(30, 80, n_samples)[patient], "patient": patient}
    samples["batch"] = np.where(rng.random(n_samples) < 0.3, y, rows % 3)
    return me.Dataset(X, y, pd.DataFrame(samples))


FEATURES: dict[str, dict[str, Any]] = {
    "classes": {},
    "classes and a covariate": {"covariates": ["age"]},
    "survival and a covariate": {"time": "months", "event": "dead", "covariates": ["age"]},
    "counts": {"scale": "counts"},
}


def time_feature(task: tuple[str, int, int]) -> float:
    data = clinical_study(*task[1:])
    if task[0] == "counts":
        data.X = (2**data.X).round()
    evaluation = partial(
        me.evaluate, data, methods="select-boosting", n_jobs=1, **FEATURES[task[0]]
    )
    return timed(evaluation, 1)


def features() -> Iterator[Row]:
    """The default model alone in one process, with its panels, patients and batches."""
    for shape in [(80, 3000), (1000, 20_000)]:
        data = clinical_study(*shape)
        fit = timed(partial(me.make_model().fit, data.X, data.y))
        for name in FEATURES:
            measured = in_own_process("time_feature", (name, *shape))
            work = f"evaluate, {name}, {shape[0]:,} x {shape[1]:,}"
            yield row(work, peer="20 fits to the classes", peer_seconds=20 * fit, **measured)
        model = me.train(data, **FEATURES["survival and a covariate"])
        plain, explained = (
            timed(partial(me.predict, model, data, explain=e)) for e in (False, True)
        )
        yield row(
            f"predict, explaining {shape[0]:,} samples", explained, "without explaining", plain
        )


def time_evaluate(name: str) -> float:
    return timed(partial(me.evaluate, *STUDIES[name]()), 1)


def evaluation() -> Iterator[Row]:
    for name in ["alon", "chowdary"]:
        X, y = STUDIES[name]()
        work, ours = f"evaluate, {preprocessed(name)[2]}", in_own_process("time_evaluate", name)
        yield row(work, peer="gram", peer_seconds=gram(name), **ours)
        yield row(work, ours["seconds"], "one core", timed(partial(me.evaluate, X, y, n_jobs=1), 1))
    default = partial(me.evaluate, X, y, methods="select-boosting")
    yield row(
        "100 permutations, chowdary",
        timed(partial(default, permutations=100), 1),
        "gram",
        gram(name),
    )
    yield row("report, chowdary", timed(default().to_html), "gram", gram(name))


def large_evaluation() -> Iterator[Row]:
    work, ours = f"evaluate, {preprocessed('large')[2]}", in_own_process("time_evaluate", "large")
    yield row(work, peer="gram", peer_seconds=gram("large"), **ours)


def five_cohorts() -> list[me.Dataset]:
    X, y = synthetic_study(1000, 20_000)
    return [me.Dataset(X[k::5], y[k::5]) for k in range(5)]


def time_cohorts(method: str) -> float:
    return timed(partial(me.evaluate, five_cohorts(), methods=method, n_jobs=1), 1)


def cohorts() -> Iterator[Row]:
    """Against every fit that the evaluation makes: left out, in the matrix and for panels."""
    fit, seconds = me.SelectBoosting.fit, []

    def timed_fit(model: me.SelectBoosting, X: Any, y: Any) -> me.SelectBoosting:
        seconds.append(timed(partial(fit, model, X, y), 1))
        return model

    with patch.object(me.SelectBoosting, "fit", timed_fit):
        total = time_cohorts("select-boosting")
    peak = in_own_process("time_cohorts", "select-boosting")["peak_mb"]
    yield row("five cohorts of 200 x 20,000", total, "its fits", sum(seconds), peak_mb=peak)


def command_line() -> Iterator[Row]:
    def process(*command: Any, most: int = 5, **variables: str) -> float:
        options = {"check": True, "capture_output": True, "env": {**os.environ, **variables}}
        return timed(partial(subprocess.run, [str(part) for part in command], **options), most)

    program = shutil.which("microarray-ensembles", path=Path(sys.executable).parent)
    imports = "import pandas, sklearn", process(sys.executable, "-c", "import pandas, sklearn")
    yield row("--help", process(program, "--help"), *imports)
    with tempfile.TemporaryDirectory() as folder:
        study, sheet, sample, model = (
            Path(folder, n) for n in ("x.csv", "y.csv", "1.csv", "m.npz")
        )
        X, y = STUDIES["chowdary"]()
        X.index = [f"s{i}" for i in range(len(X))]
        X.T.to_csv(study)
        X[:1].T.to_csv(sample)
        pd.Series(y, X.index, name="tissue").to_csv(sheet)
        labelled = study, "--labels", sheet, "--target", "tissue"
        yield row("inspect, chowdary", process(program, "inspect", *labelled), *imports)
        yield row("train, chowdary", process(program, "train", *labelled, "--out", model), *imports)
        yield row("predict, one sample", process(program, "predict", model, sample), *imports)
        yield row("demo", process(program, "demo", "--out", Path(folder, "demo")), *imports)
        fit_all = sys.executable, "-c", _FIT_ALL
        cold = process(*fit_all, most=1, NUMBA_CACHE_DIR=folder)
        yield row(
            "compiling all kernels", cold - process(*fit_all, NUMBA_CACHE_DIR=folder), *imports
        )


_FIT_ALL = """
import numpy as np, microarray_ensembles as me
for name in ("select-boosting", "thinning", "select-bagging", "iffs"):
    me.make_model(name).fit(np.random.default_rng(0).normal(size=(20, 50)), np.arange(20) % 2)
"""


def reading() -> list[Row]:
    return import_module("reading").run()


def papers() -> list[Row]:
    return import_module("papers").run()


SECTIONS = [tree, thinning, fits, methods, growth, scaling, features, evaluation, large_evaluation]
SECTIONS += [cohorts, command_line, reading, papers]


def main() -> None:
    sections = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default all")
    warnings.simplefilter("ignore")
    exec(_FIT_ALL)  # compiling is timed on its own
    for name in parser.parse_args().sections or sections:
        table = pd.DataFrame(sections[name]())
        table["peer_seconds"] = table.seconds / table.peer_seconds
        table = table.map(
            lambda x: f"{float(f'{x:.3g}'):,g}" if isinstance(x, float) else x, "ignore"
        )
        titles = {"peer": "Against", "peer_seconds": "Times that", "peak_mb": "Megabytes at peak"}
        publish(f"speed-{name}", table.rename(columns=titles).rename(columns=str.capitalize))


if __name__ == "__main__":
    main()
