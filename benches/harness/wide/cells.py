"""One case, with pivotry and its scan taking turns in passes of a set length."""

import math
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NoReturn, TypeVar

from harness.hybrid.scores import RECALL, overlap
from harness.results import PIVOTRY, Entry
from harness.timing import Answers, Contender, Pass, padded, timed
from harness.vectors import Neighbours

SCAN = "scan"
# An entry's counts. The last marks work that should take no longer in a larger index.
CPU_SECONDS, BYTES_READ, CONSTANT = "CPU seconds", "bytes read", "constant"
LIMITS = (1, 10, 100, 1000)

PASS_SECONDS, ROUNDS, MOST_ROUNDS = 0.04, 3, 8
# Passes as short as these differ by nearly so much from run to run.
NOISE = 1.3
SLOW_SECONDS = 1.0
# Of the count from one trial to the next, and from the last trial to the pass.
MOST_GROWTH, LAST_GROWTH = 16, 4
SCORING_SECONDS = 0.3
LEAST_SCORED, MOST_SCORED = 4, 200
PATIENCE_SECONDS = 8
BRIEF_SECONDS, REPEATS = 0.2, 5

Value = TypeVar("Value")
# Answers so many of the queries, from the first.
Ask = Callable[[int], Pass]
# By contender.
Cell = dict[str, Entry]


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises TimeoutError as Ctrl-C would raise its own, so a call into pivotry or a child's run ends too."""

    def expire(*_: object) -> NoReturn:
        raise TimeoutError

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def given_up(seconds: float) -> Entry:
    return Entry(1 / seconds, gave_up=True)


def within(limit: float, work: Callable[[], object]) -> Entry:
    """Its counts are of the child processes that the work ran."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    try:
        with time_limit(limit):
            entry = Entry(1 / timed(work)[1])
    except TimeoutError:
        entry = given_up(limit)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    entry.counts[CPU_SECONDS] = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    entry.counts[BYTES_READ] = 512 * (after.ru_inblock - before.ru_inblock)
    return entry


def best_of(run: Callable[[], Entry]) -> Entry:
    """Only a brief run is repeated."""
    first = run()
    others = (run() for _ in range(REPEATS - 1 if first.queries_per_second > 1 / BRIEF_SECONDS else 0))
    return max([first, *others], key=lambda entry: entry.queries_per_second)


def pass_of(work: Callable[[], Value], read: Callable[[Value], Answers]) -> Pass:
    """The keys are read after the clock has stopped."""
    reply, seconds = timed(work)
    answers = list(read(reply))
    return Pass(len(answers) / seconds, padded(answers, max(len(keys) for keys in answers)))  # type: ignore[arg-type]


def fit(ask: Ask, most: int, seconds: float = PASS_SECONDS) -> Contender:
    """A pass that lasts about so many seconds. A slow query is not asked again."""
    count, trial = 1, ask(1)
    while trial.queries_per_second > 2 / PATIENCE_SECONDS:
        # A count is judged by its second pass, since the first touch of a block also verifies it.
        trial = ask(count)
        wanted = min(math.ceil(seconds * trial.queries_per_second), most)
        if trial.queries_per_second < ROUNDS / SLOW_SECONDS:
            break
        if wanted <= LAST_GROWTH * count:
            return partial(ask, wanted)
        count = min(wanted, MOST_GROWTH * count)
        ask(count)
    return lambda: trial


def speeds(*contenders: Contender) -> list[float]:
    """Each one's best. While the first seems slower than another, all get more turns, in case the machine was."""
    best = [0.0] * len(contenders)
    for done in range(MOST_ROUNDS):
        if done >= ROUNDS and all(speed <= NOISE * best[0] for speed in best):
            break
        best = [max(speed, each().queries_per_second) for speed, each in zip(best, contenders, strict=True)]
    return best


def speed_of(ask: Ask, most: int) -> float:
    return speeds(fit(ask, most))[0]


def count_to_score(queries_per_second: float, seconds: float = SCORING_SECONDS) -> int:
    return min(max(round(seconds * queries_per_second), LEAST_SCORED), MOST_SCORED)


def beside_scan(
    ours: Ask, scan: Ask, most: int, truth: Neighbours | None = None, seconds: float = PASS_SECONDS
) -> Cell:
    """Without a truth, the scan's answers are the true ones."""
    fitted = {}
    for name, ask in (PIVOTRY, ours), (SCAN, scan):
        try:
            with time_limit(PATIENCE_SECONDS):
                fitted[name] = fit(ask, most, seconds)
        except TimeoutError:
            continue
    measured = dict(zip(fitted, map(Entry, speeds(*fitted.values())), strict=True))
    cell = {name: measured.get(name, given_up(PATIENCE_SECONDS)) for name in (PIVOTRY, SCAN)}
    slowest = min(entry.queries_per_second for entry in cell.values())
    if slowest >= 1 / SLOW_SECONDS:
        truth = scan(count_to_score(slowest)).neighbours if truth is None else truth
        truth = truth[: count_to_score(cell[PIVOTRY].queries_per_second)]
        # A standard error needs two queries with hits.
        if (truth >= 0).any(1).sum() > 1:
            cell[PIVOTRY].scores[RECALL] = overlap(ours(len(truth)).neighbours, truth)
    return cell
