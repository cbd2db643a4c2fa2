"""Vector searches under a filter, against FAISS, hnswlib and pivotry's own scan of the matches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness import log
from harness.curves import speed_at
from harness.hybrid.cohorts import QUERIES_PER_COHORT, Cohort
from harness.hybrid.scores import RECALL, Truth, cell, estimate
from harness.hybrid.selective import FLAT, Setting, Sweep, faiss_sweeps, hnswlib_sweeps
from harness.hybrid.subject import Condition, Question, Subject
from harness.hybrid.workshop import Workshop
from harness.report import VERDICTS, ratio_cell, table
from harness.results import DEFAULT_RECALL, PIVOTRY, Curve, Entry, Estimate, K, Point, SetResult
from harness.scorecard import duration, rate
from harness.timing import Contender, Pass, padded, race, timed

FAISS, HNSWLIB, SCAN, FIRST_USE, SECOND_USE = "FAISS", "hnswlib", "scan", "first use", "second use"
RECALL_SLACK = 0.02
PEER_RATIO = 2
# Where the engine itself chooses the scan, the two differ only by noise.
SCAN_RATIO = 0.95
ROUNDS = 3
# A sweep is given up once it is so many times slower than a peer that has reached the recall.
HOPELESS = 2
PROBE_QUERIES = 5
# Rows that a timed pass of a scan may visit. A scan takes as long for one query as for another.
SCAN_ROWS = 2_000_000


@dataclass
class Case:
    cohorts: Mapping[int, Cohort]
    truths: list[Truth]

    @property
    def matches(self) -> float:
        return float(np.mean([truth.mask.sum() for truth in self.truths]))

    @property
    def scan_queries(self) -> int:
        return int(np.clip(SCAN_ROWS / self.matches / len(self.truths), PROBE_QUERIES, QUERIES_PER_COHORT))

    def questions(self, count: int = QUERIES_PER_COHORT, exact: bool = False) -> list[Question]:
        return [
            {"near": [row], "filter": Condition("tags", [tag]), "exact": exact}
            for tag, cohort in self.cohorts.items()
            for row in cohort.queries[:count].tolist()
        ]

    def peer_pass(self, setting: Setting, count: int) -> Pass:
        """A cohort's queries are one batch."""
        batches = [timed(partial(setting(truth.mask), truth.queries[:count])) for truth in self.truths]
        neighbours = np.vstack([padded(answers, K) for answers, _ in batches])
        return Pass(len(neighbours) / sum(seconds for _, seconds in batches), neighbours)

    def contender(self, sweep: Sweep, name: str) -> Contender:
        return partial(self.peer_pass, sweep[name], self.scan_queries if name == FLAT else QUERIES_PER_COHORT)

    def recall(self, answers: Pass) -> Estimate:
        batches = zip(self.truths, np.split(answers.neighbours, len(self.truths)), strict=True)
        return estimate([share for truth, rows in batches for share in truth.recalls(rows)])


def scout(case: Case, sweep: Sweep, floor: float) -> Curve:
    """Goes on until the recall is reached or the speed is under the floor. Gives the last two points."""
    curve: Curve = []
    for name, setting in sweep.items():
        # A few queries show a setting that would take minutes. They gain less from a batch, so they get some slack.
        if not curve and (probed := case.peer_pass(setting, PROBE_QUERIES).queries_per_second) < floor / HOPELESS:
            return [Point(name, 0, probed)]
        trial = case.contender(sweep, name)()
        curve.append(Point(name, case.recall(trial).mean, trial.queries_per_second))
        if curve[-1].recall >= DEFAULT_RECALL or trial.queries_per_second < floor:
            break
    return curve[-2:]


def speed(curve: Curve) -> float:
    return speed_at(DEFAULT_RECALL, [curve]) or 0


def contest(case: Case, subject: Subject, peers: Mapping[str, list[Sweep]]) -> dict[str, Entry]:
    best: dict[str, tuple[Curve, Sweep]] = {}
    for peer, sweeps in peers.items():
        for sweep in sweeps:
            curve = scout(case, sweep, max((speed(curve) for curve, _ in best.values()), default=0) / HOPELESS)
            if peer not in best or speed(curve) > speed(best[peer][0]):
                best[peer] = curve, sweep
    finalists = [(point, sweep) for curve, sweep in best.values() if speed(curve) for point in curve]
    contenders = [case.contender(sweep, point.setting) for point, sweep in finalists]
    own = [partial(subject.ask, each) for each in (case.questions(case.scan_queries, exact=True), case.questions())]
    *theirs, scan, ours = race([*contenders, *own], ROUNDS)
    for (point, _), timing in zip(finalists, theirs, strict=True):
        point.queries_per_second = timing.queries_per_second
    one_each = partial(subject.ask, case.questions(1))
    first, second = race([partial(one_each, fresh_cache=subject.default_budget), one_each], ROUNDS)
    entries = {
        PIVOTRY: Entry(ours.queries_per_second, scores={RECALL: case.recall(ours)}, counts={"matches": case.matches}),
        SCAN: Entry(scan.queries_per_second, scores={RECALL: case.recall(scan)}),
        FIRST_USE: Entry(first.queries_per_second),
        SECOND_USE: Entry(second.queries_per_second),
    }
    for peer, (curve, _) in best.items():
        entries[peer] = Entry(speed(curve) or curve[-1].queries_per_second, curve[-1].setting, not speed(curve))
    return entries


def measure(workshop: Workshop, result: SetResult) -> None:
    base, queries, folder = workshop.base, workshop.data.queries, workshop.peers_folder
    peers = {FAISS: faiss_sweeps(base, folder), HNSWLIB: hnswlib_sweeps(base, folder)}
    with workshop.open_tagged() as subject:
        for name, cohorts in workshop.cases.items():
            log.info("filters: %s", name)
            truths = [Truth(base, queries[cohort.queries], cohort.mask) for cohort in cohorts.values()]
            result.entries[name] = contest(Case(cohorts, truths), subject, peers)


def peer_cell(entry: Entry) -> str:
    return ("≤ " if entry.gave_up else "") + rate(entry.queries_per_second)


def speed_cells(entries: Mapping[str, Entry]) -> Iterator[str]:
    ours, peers = entries[PIVOTRY], [entries[FAISS], entries[HNSWLIB]]
    to_peers = ours.queries_per_second / max(peer.queries_per_second for peer in peers if not peer.gave_up)
    to_scan = ours.queries_per_second / entries[SCAN].queries_per_second
    checks = {
        "recall": ours.scores[RECALL].mean >= DEFAULT_RECALL - RECALL_SLACK,
        "peers": to_peers >= PEER_RATIO,
        "scan": to_scan >= SCAN_RATIO,
    }
    missed = ", ".join(name for name, met in checks.items() if not met)
    yield from (cell(ours.scores[RECALL]), rate(ours.queries_per_second), *map(peer_cell, peers), ratio_cell(to_peers))
    yield from (rate(entries[SCAN].queries_per_second), ratio_cell(to_scan))
    yield f"{VERDICTS[False]}: {missed}" if missed else VERDICTS[True]


def detail_cells(entries: Mapping[str, Entry]) -> Iterator[str]:
    yield f"{entries[PIVOTRY].counts['matches']:,.0f}"
    yield from (duration(1 / entries[name].queries_per_second) for name in (FIRST_USE, SECOND_USE))
    yield from (entries[peer].setting + (", given up" if entries[peer].gave_up else "") for peer in (FAISS, HNSWLIB))


def describe(result: SetResult) -> Iterator[str]:
    yield (
        f"Targets: a recall of {DEFAULT_RECALL - RECALL_SLACK:.2f} or more, {PEER_RATIO}× the faster peer, "
        "and no slower than the scan of the matches."
    )
    headers = ("Filter", "Recall", PIVOTRY, FAISS, HNSWLIB, "To the peers", "Scan", "To the scan", "Verdict")
    yield table(headers, ((name, *speed_cells(entries)) for name, entries in result.entries.items()))
    headers_of_details = ("Filter", "Matches", "First use", "The same, cached", f"{FAISS} at its best", HNSWLIB)
    yield table(headers_of_details, ((name, *detail_cells(entries)) for name, entries in result.entries.items()))
