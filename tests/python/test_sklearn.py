import copy
import importlib
import multiprocessing
import os
import sys
import tempfile

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.exceptions import EfficiencyWarning, NotFittedError
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from pivotry.sklearn import PivotryTransformer

# The transformer gives it when it leaves the search to scikit-learn.
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


@pytest.fixture(autouse=True)
def temporary_files_in_memory(monkeypatch):
    """Each of these hundreds of fits would otherwise wait for the disk."""
    if os.access("/dev/shm", os.W_OK):
        monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")


@parametrize_with_checks([PivotryTransformer()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert (ours.indptr.tolist(), ours.indices.tolist()) == (theirs.indptr.tolist(), theirs.indices.tolist())
    np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("form", "parameters"),
    [
        *((np.asarray, {"metric": name}) for name in ("sqeuclidean", "cityblock", "chebyshev", "cosine")),
        (np.asfortranarray, {"mode": "connectivity", "n_jobs": -1}),
        (np.float32, {"p": 3}),
        (sparse.csr_matrix, {}),
        (sparse.coo_array, {"metric": "cosine"}),
        (lambda rows: rows + 1e9, {"algorithm": "kd_tree"}),
    ],
)
def test_exact_answers_are_scikit_learns(rng, form, parameters):
    values = rng.normal(size=(140, 24))
    if sparse.issparse(form(values)):
        # From 1,000 rows on they have an inverted file.
        values = rng.normal(size=(1100, 24)) * (rng.random((1100, 24)) < 0.6)
    rows, queries = form(values[20:]), form(values[:20])
    ours, theirs = PivotryTransformer(recall=1, **parameters).fit(rows), KNeighborsTransformer(**parameters).fit(rows)
    assert_same_graph(ours.transform(queries), theirs.transform(queries))
    assert_same_graph(ours.transform(form(values[20:40])), theirs.transform(form(values[20:40])))
    assert_same_graph(ours.kneighbors_graph(mode="distance"), theirs.kneighbors_graph(mode="distance"))
    other_form = queries.toarray() if sparse.issparse(queries) else sparse.csr_array(queries)
    assert_same_graph(ours.transform(other_form), ours.transform(queries))
    assert ours.effective_metric_ == theirs.effective_metric_
    assert ours.effective_metric_params_ == theirs.effective_metric_params_


@pytest.mark.parametrize(
    ("form", "parameters"),
    [
        (np.asarray, {"metric": "canberra"}),
        (np.asarray, {"metric": lambda a, b: abs(a - b).sum()}),
        (np.asarray, {"metric_params": {"w": np.arange(1.0, 11)}}),
        (np.asarray, {"metric": "precomputed"}),
        (sparse.csr_array, {"p": 1}),
        (lambda rows: np.tile(rows, 1639), {}),
    ],
)
def test_scikit_learn_searches_what_the_index_cannot(rng, form, parameters):
    rows = form(rng.random((10, 10)))
    with pytest.warns(EfficiencyWarning, match="pivotry has no index"):
        graph = PivotryTransformer(**parameters).fit_transform(rows)
    assert_same_graph(graph, KNeighborsTransformer(**parameters).fit_transform(rows))


@pytest.mark.parametrize(
    ("last", "method"),
    [
        (KNeighborsClassifier(metric="precomputed"), "predict_proba"),
        (Isomap(metric="precomputed", n_neighbors=10, eigen_solver="dense"), "transform"),
        (DBSCAN(metric="precomputed", eps=0.7), "fit_predict"),
        (TSNE(metric="precomputed", perplexity=3, init="random", max_iter=250, random_state=0), "fit_transform"),
    ],
)
@pytest.mark.filterwarnings("ignore:Precomputed sparse input was not sorted")
def test_pipelines_give_what_they_do_with_scikit_learns(rng, last, method):
    # Single floats hold these exactly, which t-SNE needs to repeat itself.
    rows, labels = rng.integers(-4096, 4096, (40, 2)) / 2048, rng.integers(3, size=40)
    with threadpool_limits(1):
        ours, theirs = (
            getattr(make_pipeline(first, clone(last)).fit(rows, labels), method)(rows)
            for first in (PivotryTransformer(n_neighbors=12), KNeighborsTransformer(n_neighbors=12))
        )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_no_row_is_its_own_neighbour_even_among_copies():
    fitted = PivotryTransformer(n_neighbors=2).fit(np.ones((9, 2)))
    distances, found = fitted.kneighbors()
    assert distances.tolist() == [[0, 0]] * 9
    assert (found != np.arange(9)[:, None]).all()
    with pytest.raises(ValueError, match="n_neighbors < n_samples_fit"):
        fitted.kneighbors(n_neighbors=9)


def test_a_fit_replaces_the_last_and_leaves_copies_and_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rows = np.float32([[0], [1], [5]])
    first = PivotryTransformer(n_neighbors=1).fit(rows)
    rows[:] = rows[::-1].copy()
    copies = [copy.copy(first), copy.deepcopy(first)]
    assert first.fit(rows).kneighbors([[4]])[1] == 0
    assert [each.kneighbors([[4]])[1] for each in copies] == [2, 2]
    with pytest.raises(ValueError, match="NaN"):
        first.fit([[np.nan]])
    for unfitted in (first, clone(copies[0])):
        with pytest.raises(NotFittedError):
            unfitted.transform(rows)
    assert list(tmp_path.iterdir()) == []


def in_a_child(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_approximate_answers_outlive_their_process_and_a_fork(tmp_path, rng):
    rows, file = rng.normal(size=(5100, 16)), tmp_path / "model"

    def fit_and_dump():
        fitted = PivotryTransformer(recall=0.8).fit(rows[100:])
        joblib.dump((fitted, fitted.kneighbors(rows[:100])[1]), file)

    def search():
        assert fitted.kneighbors(rows[:100])[1].tolist() == found.tolist()

    in_a_child(fit_and_dump)
    fitted, found = joblib.load(file, mmap_mode="r")
    in_a_child(search)
    search()
    truth = KNeighborsTransformer().fit(rows[100:]).kneighbors(rows[:100])[1]
    assert 0.75 < (found[:, :, None] == truth[:, None]).any(axis=2).mean() < 1
    assert fitted.set_params(recall=1).kneighbors(rows[:100])[1].tolist() == truth.tolist()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "pivotry.sklearn")
    monkeypatch.setitem(sys.modules, "sklearn.neighbors", None)
    with pytest.raises(ImportError, match=r"pip install 'pivotry\[sklearn\]'"):
        importlib.import_module("pivotry.sklearn")
