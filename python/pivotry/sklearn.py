"""A neighbours transformer for scikit-learn."""

import math
import numbers
import tempfile
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ._index import Index

try:
    from joblib import effective_n_jobs
    from scipy import sparse
    from sklearn.exceptions import EfficiencyWarning
    from sklearn.neighbors import KNeighborsTransformer
    from sklearn.utils._param_validation import Interval
    from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"pivotry.sklearn needs scikit-learn: pip install 'pivotry[sklearn]' ({error})", name=error.name
    ) from error

__all__ = ["PivotryTransformer"]

_MOST_DENSE_FEATURES = 16_384
_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
_SPARSE_DISTANCES = {"euclidean": "l2", "l2": "l2", "cosine": "cosine"}
_DISTANCES = {
    **_SPARSE_DISTANCES,
    **dict.fromkeys(["manhattan", "cityblock", "l1"], "l1"),
    **dict.fromkeys(["chebyshev", "infinity"], "linf"),
    "sqeuclidean": "l2",
}


class PivotryTransformer(KNeighborsTransformer):  # type: ignore[misc]
    """`KNeighborsTransformer` on an index, which finds the share `recall` of the true neighbours: 1 is exact.

    The other parameters are scikit-learn's, but `n_jobs=None` uses every core. What the index cannot measure is left to
    scikit-learn, with an `EfficiencyWarning`, and only then do `algorithm` and `leaf_size` count.

    The index leaves no files. A pickle holds the fitted rows, and loading it builds the index again.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **KNeighborsTransformer._parameter_constraints,
        "recall": [Interval(numbers.Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        recall: float = 0.95,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            mode=mode,
            n_neighbors=n_neighbors,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.recall = recall

    def fit(self, X: Any, y: object = None) -> Self:
        """Indexes the rows of `X` in place of any earlier ones."""
        self._validate_params()
        # A fit that fails must not leave the old rows to answer for the new ones.
        for name in ("n_samples_fit_", "_rows", "_fit_X", "_tree"):
            self.__dict__.pop(name, None)
        metric, parameters, distance = self._measure(sparse.issparse(X))
        rows = validate_data(self, X, accept_sparse="csr") if distance else X
        if distance and (sparse.issparse(rows) or rows.shape[1] <= _MOST_DENSE_FEATURES):
            self._rows: _Rows | None = _Rows(rows, distance, self._threads())
            self.effective_metric_, self.effective_metric_params_ = metric, parameters
            self.n_samples_fit_ = self._n_features_out = rows.shape[0]
            return self
        self._rows = None
        super().fit(X)
        kind = f"{'sparse' if sparse.issparse(X) else 'dense'} rows of {self.n_features_in_} features"
        message = f"pivotry has no index for {kind} under this {metric!r} metric, so scikit-learn searches them"
        warnings.warn(message, EfficiencyWarning, stacklevel=2)
        return self

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and numbers of each row's neighbours, nearest first.

        Without `X`, those of the fitted rows, of which none is its own neighbour.
        """
        check_is_fitted(self)
        if self._rows is None:
            return super().kneighbors(X, n_neighbors, return_distance)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        are_own = X is None
        if check_scalar(k, "n_neighbors", numbers.Integral, min_val=1) + are_own > self.n_samples_fit_:
            raise ValueError(
                f"Expected n_neighbors {'<' if are_own else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
            )
        queries = None if are_own else validate_data(self, X, accept_sparse="csr", reset=False)
        distances, found = self._rows.nearest(queries, k + are_own, self.recall, self._threads())
        if are_own:
            dropped = found == np.arange(len(found))[:, None]
            # A row with many copies may be missing among its own nearest.
            dropped[:, -1] |= ~dropped.any(axis=1)
            distances, found = distances[~dropped].reshape(-1, k), found[~dropped].reshape(-1, k)
        if self.effective_metric_ == "sqeuclidean":
            distances **= 2
        return (distances, found) if return_distance else found

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_samples_fit_")

    def _measure(self, is_sparse: bool) -> tuple[Any, dict[str, Any], str | None]:
        """scikit-learn's effective metric and parameters, and the same as a distance of pivotry's, if there is one."""
        metric = self.metric
        parameters = {name: value for name, value in (self.metric_params or {}).items() if value is not None}
        if metric == "minkowski":
            power = parameters.pop("p", self.p)
            if power not in _POWERS:
                is_plain = power is not None and not (is_sparse or parameters)
                return metric, {"p": power, "w": None}, f"lp(p={float(power)})" if is_plain else None
            metric = metric if parameters else _POWERS[power]
        known = _SPARSE_DISTANCES if is_sparse else _DISTANCES
        return metric, parameters, known.get(metric) if isinstance(metric, str) and not parameters else None

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))


class _Rows:
    """The fitted rows as single floats, and their index."""

    def __init__(self, rows: Any, distance: str, threads: int | None) -> None:
        self._distance, self._threads, self._is_sparse = distance, threads, sparse.issparse(rows)
        self._is_lifted = self._is_sparse and distance == "l2"
        self._origin: Any = np.float32(0)
        if not (self._is_sparse or distance == "cosine" or np.can_cast(rows.dtype, np.float32)):
            # Rounding would swamp the differences between doubles that are far from 0.
            self._origin = np.median(rows[:: 1 + len(rows) // 1000], axis=0)
        self._points = self._rounded(rows)
        self._build()

    def nearest(self, rows: Any, k: int, recall: float, threads: int | None) -> tuple[NDArray[Any], NDArray[Any]]:
        """The distances and numbers of the neighbours of `rows`, or for None of the fitted rows."""
        points = self._points if rows is None else self._rounded(rows)
        queries = _widened(2 * points, np.full((points.shape[0], 2), -1)) if self._is_lifted else points
        found, distances = self._searcher.search_batch(
            "X", queries, k=k, recall=recall, single_page=True, threads=threads
        )
        if self._is_lifted:
            distances = np.sqrt(np.maximum(distances + _squared_lengths(points), 0))
        return distances, found

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_searcher"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._build()

    def _rounded(self, rows: Any) -> Any:
        """A copy, sparse if the fitted rows are."""
        if self._is_sparse:
            return sparse.csr_array(rows, dtype=np.float32, copy=True)
        dense = rows.toarray() if sparse.issparse(rows) else rows
        return np.subtract(dense, self._origin, out=np.empty(dense.shape, np.float32))

    def _build(self) -> None:
        objects, distance = self._points, self._distance
        if self._is_lifted:
            # Sparse rows have no l2, but |x - q|² = |q|² - (x, |x|²)·(2q, -1). Two floats keep the digits of |x|².
            lengths = _squared_lengths(objects)
            leading = lengths.astype(np.float32)
            objects, distance = _widened(objects, np.hstack([leading, lengths - leading])), "dot"
        # A searcher has mapped its files, so they can go at once. No exit, kill or fork then has anything to clear up.
        with tempfile.TemporaryDirectory(prefix="pivotry-", ignore_cleanup_errors=True) as folder:
            index = Index.create(folder, similar={"X": distance})
            index.add(objects, threads=self._threads, progress=False)
            self._searcher = index.searcher()


def _squared_lengths(points: Any) -> Any:
    return points.astype(np.float64).power(2).sum(axis=1).reshape(-1, 1)


def _widened(points: Any, columns: NDArray[Any]) -> Any:
    return sparse.hstack([points, sparse.csr_array(columns, dtype=np.float32)], format="csr")
