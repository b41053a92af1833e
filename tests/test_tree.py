"""The tree against a plain, slow transcription of its definition, in float64."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from microarray_ensembles import Metagenes
from microarray_ensembles.models import shortlists


def noise(rng, p):
    return rng.normal(size=(12, p)) * rng.uniform(0.1, 5, p) + rng.normal(size=p)


def modules(rng, p):
    loadings = rng.normal(size=(8, p)) * (rng.random((8, p)) < 0.2)
    return rng.normal(size=(40, 8)) @ loadings + rng.normal(size=(40, p))


def one_factor(rng, p):
    return rng.normal(size=(60, 1)) * rng.uniform(1, 3, p) + rng.normal(size=(60, p))


def only_negative(rng, p):
    p = min(p, 150)
    values = np.eye(p) + rng.normal(size=(p, p)) * 0.02 / p
    assert (np.corrcoef(values.T)[np.triu_indices(p, 1)] < 0).all()
    return values * rng.uniform(0.5, 2, p)


def ties(rng, p):
    return rng.integers(3, size=(5, p)).astype(float)


def constant_and_duplicated(rng, p):
    values = noise(rng, p)
    values[:, rng.integers(p, size=p // 2)] = values[:, rng.integers(min(p, 3), size=p // 2)]
    values[:, rng.integers(p, size=p // 5)] = 0.1
    return values


def two_samples(rng, p):
    return rng.normal(size=(2, p))


def unit(vector, made_from):
    """Length 1, or 0 if only rounding is left of what it was made from."""
    length = np.linalg.norm(vector)
    return vector / length if length > 1e-9 * np.linalg.norm(made_from) else 0 * vector


def assert_greedy(values, tree):
    """Each merge must take a best pair of the moment, and rotate it by the treelet angle."""
    p = values.shape[1]
    features = list((values - values.mean(axis=0)).T * (np.ptp(values, axis=0) > 0)[:, None])
    units = np.array([unit(feature, feature) for feature in features])
    correlations = units @ units.T - 9 * np.eye(p)
    row_of, active = list(range(p)), np.ones(p, dtype=bool)
    for (a, b), weights, similarity in zip(
        tree.children_, tree.weights_, tree.similarity_, strict=True
    ):
        i, j = row_of[a], row_of[b]
        assert correlations[i, j] >= correlations.max() - 1e-5
        assert similarity == pytest.approx(correlations[i, j], abs=1e-5)
        pair = np.array([features[a], features[b]])
        C = pair @ pair.T
        angle = np.arctan2(2 * C[0, 1], C[0, 0] - C[1, 1]) / 2
        expected = np.array([np.cos(angle), np.sin(angle)])
        if tree.merge == "haar":
            np.testing.assert_allclose(weights, np.sqrt(0.5))
        elif abs(similarity) > 1e-3:
            np.testing.assert_allclose(weights, expected, atol=1e-3)
        else:  # Uncorrelated children leave the sign open, but not the variance.
            assert weights @ C @ weights == pytest.approx(expected @ C @ expected, 1e-3, 1e-9)
        features.append(weights @ pair)
        row_of.append(i)
        units[i], active[j] = unit(features[-1], pair), False
        correlations[i] = correlations[:, i] = np.where(active, units @ units[i], -9)
        correlations[j] = correlations[:, j] = correlations[i, i] = -9
    assert sorted(tree.children_.ravel()) == list(range(2 * p - 2))
    np.testing.assert_allclose(tree.transform(values), np.transpose(features), atol=1e-8)


@pytest.mark.parametrize("merge", ["treelet", "haar"])
@pytest.mark.parametrize(
    "make", [noise, modules, one_factor, only_negative, ties, constant_and_duplicated, two_samples]
)
def test_every_merge_is_greedy(make, merge):
    for seed, p in enumerate([2, 3, 7, 26, 90, 300, 700]):
        values = make(np.random.default_rng(seed), p)
        assert_greedy(values, Metagenes(merge).fit(values))


def test_greedy_on_a_real_study(load_study):
    values = np.log2(load_study("alon_colon")[0].to_numpy(float))
    assert_greedy(values, Metagenes().fit(values))


@pytest.mark.parametrize("make", [modules, constant_and_duplicated])
def test_threads_do_not_change_the_tree(make):
    values, trees = make(np.random.default_rng(0), 5000), []
    for threads in (1, 2, 3):
        with threadpool_limits(threads):
            trees.append(Metagenes().fit(values))
    for tree in trees[1:]:
        assert (tree.children_ == trees[0].children_).all()
        assert (tree.weights_ == trees[0].weights_).all()


@pytest.mark.parametrize("make", [modules, ties, constant_and_duplicated])
def test_levels_from_blas_give_the_same_tree(make, monkeypatch):
    values = make(np.random.default_rng(0), 1500)
    usual = Metagenes().fit(values)
    monkeypatch.setattr(shortlists, "_has_avx2", lambda: False)
    assert (Metagenes().fit(values).children_ == usual.children_).all()


@pytest.mark.parametrize("n_values", [3, 31, 400])
def test_shortlists_hold_the_best_when_rounding_reorders_them(n_values):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=n_values) + 0.02 * rng.normal(size=(2048, n_values))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    rounded = np.zeros((2048, n_values + n_values % 2), dtype=np.int16)
    shortlists.round_into(rounded, vectors)
    queries, ends = np.arange(2020, 2048, dtype=np.int32), np.full(2048, 9999, dtype=np.int32)
    rows, lengths = shortlists.shortlists(vectors, rounded, ends, queries, queries, 24)
    for query, listed, length in zip(queries, rows, lengths, strict=True):
        products = vectors[:query].astype(float) @ vectors[query]
        assert set(products.argsort()[-24:]) <= set(listed[:length])
