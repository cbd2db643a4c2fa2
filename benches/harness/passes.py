"""Passes cut to a length of time, since speeds here run from a few queries a second to a hundred thousand."""

from functools import partial

from harness.engine import Api
from harness.measurements import COMPARISON_ROUNDS
from harness.results import DEFAULT_RECALL
from harness.timing import race

PROBE_QUERIES = 4
TIMED_PASS_SECONDS = 0.3
SCORED_PASS_SECONDS = 2.0
LEAST_SCORED_QUERIES = 50


def queries_lasting(seconds: float, api: Api, least: int) -> int:
    (warm,) = race([partial(api.search, DEFAULT_RECALL, count=PROBE_QUERIES)], rounds=1)
    return min(max(round(seconds * warm.queries_per_second), least), api.query_count)


def queries_to_score(api: Api) -> int:
    return queries_lasting(SCORED_PASS_SECONDS, api, LEAST_SCORED_QUERIES)


def default_speeds(*apis: Api) -> list[float]:
    """Queries a second at the default target, with the indexes taking turns."""
    contenders = [
        partial(api.search, DEFAULT_RECALL, count=queries_lasting(TIMED_PASS_SECONDS, api, PROBE_QUERIES))
        for api in apis
    ]
    return [best.queries_per_second for best in race(contenders, COMPARISON_ROUNDS)]
