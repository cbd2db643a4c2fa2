"""Ray tasks, and the errors that come back from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from inspect import isgeneratorfunction
from typing import Any, cast

import ray
from ray.exceptions import RayError, RayTaskError

from .. import _distances
from .._options import Settings
from ..errors import Error

Distances = Mapping[str, tuple[Callable[[Any, Any], float], bool]]


class ShardError(Error):
    """Ray could not reach a shard, or gave up on a task. A write that raises it has changed nothing."""


def require_cluster() -> None:
    # Ray would otherwise start one here, with its own defaults.
    if not ray.is_initialized():
        raise ShardError("a sharded index needs a Ray cluster: call ray.init() first")


@contextmanager
def own_errors(results: Iterable[Any] = ()) -> Iterator[None]:
    """Raises what a task raised, as it was raised, and gives up the other `results`."""
    try:
        yield
    except BaseException as error:
        # They may well fail too, and Ray logs each error that nobody has asked for.
        for result in results:
            result.future()
        if not isinstance(error, RayError):
            raise
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, RayError):
            raise ShardError(f"Ray gave up: {error}") from error
        raise cause from error


def distances_of(settings: Settings) -> Distances:
    """Those that are registered here, and that the index uses."""
    used = {field["distance"] for field in cast(dict[str, Any], settings["similar"]).values()}
    return {name: entry for name, entry in _distances._functions.items() if f"custom({name})" in used}


def register(distances: Distances) -> None:
    for name, (function, metric) in distances.items():
        own = name.removeprefix("python:")
        _distances.register_distance(own, function, metric=metric, raw=own == name)


@ray.remote
def call(distances: Distances, function: Callable[..., Any], *arguments: object) -> Any:
    register(distances)
    return function(*arguments)


@ray.remote
def stream(distances: Distances, function: Callable[..., Iterator[Any]], *arguments: object) -> Iterator[Any]:
    register(distances)
    yield from function(*arguments)


class Tasks:
    """Starts the tasks of one index.

    None is ever cancelled: Ray 2.61 can abort the driver if a task ends just as it is. A write that fails takes
    their folder away instead.
    """

    def __init__(self, options: Mapping[str, Any], settings: Settings) -> None:
        require_cluster()
        self.distances = distances_of(settings)
        self.options = {"scheduling_strategy": "SPREAD", **options}
        # Of a writer: as many as its task has reserved, if that is stated.
        self.threads = int(self.options.get("num_cpus", 0)) or None

    def start(self, function: Callable[..., Any], *arguments: object, **options: Any) -> Any:
        """For a generator it gives a stream of references."""
        task = stream if isgeneratorfunction(function) else call
        named = task.options(**{"name": f"pivotry.{function.__name__}", **options})
        return named.remote(self.distances, function, *arguments)

    def on_shard(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Starts a task that works on a whole shard."""
        return self.start(function, *arguments, **self.options)


def gather(results: Iterable[Any]) -> list[Any]:
    """Raises the first error at once."""
    results = list(results)
    with own_errors(results):
        return ray.get(results)
