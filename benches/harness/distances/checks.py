"""What is measured on an index, each with the rows that it adds to the table of targets."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from harness import measurements, scorecard
from harness.contest import Contest
from harness.curves import deciding_points, retime, scout, speed_at
from harness.engine import CommandLine, Settings, open_api
from harness.environment import CORES
from harness.passes import default_speeds, queries_to_score
from harness.peers.index import EXACT_SETTING
from harness.recall import delivery, mean_recall, recalls, recalls_against
from harness.report import recall_cell
from harness.results import DEFAULT_RECALL, PIVOTRY, Curve, K, Outcome, SetResult
from harness.scorecard import Row, megabytes, rate, with_ceiling

SLOWEST_QUERIES_PER_SECOND = 30
SCAN = "scan"


class Check:
    peer: str | None = None

    def measure(self, contest: Contest) -> None:
        """Takes the figures that the rows need, beyond the build."""

    def rows(self, result: SetResult) -> Iterator[Row]:
        """None for the figures that are missing."""
        return iter(())


@dataclass
class BuildTime(Check):
    peer: str | None = None
    most_ratio: float | None = None

    def measure(self, contest: Contest) -> None:
        if self.peer:
            contest.peer(self.peer)

    def rows(self, result: SetResult) -> Iterator[Row]:
        yield scorecard.build_time_row(result, self.peer, self.most_ratio)


@dataclass
class Size(Check):
    most_megabytes: float | None = None

    def rows(self, result: SetResult) -> Iterator[Row]:
        if size := result.builds[PIVOTRY].saved_bytes:
            yield with_ceiling(Row("Size on disk", megabytes(size)), size / 1e6, self.most_megabytes, " MB")


class DefaultTarget(Check):
    def measure(self, contest: Contest) -> None:
        with contest.api() as api:
            count = queries_to_score(api)
            scored = api.search(DEFAULT_RECALL, count=count)
            delivered = delivery(K, DEFAULT_RECALL, recalls(contest.data, scored.neighbours))
            (speed,) = default_speeds(api)
            contest.result.outcome = Outcome(delivered, count, speed, scored.distances_per_query)

    def rows(self, result: SetResult) -> Iterator[Row]:
        if outcome := result.outcome:
            ours = f"{recall_cell(outcome.delivery)} at {rate(outcome.queries_per_second)}"
            met = not scorecard.is_short(outcome.delivery)
            yield Row("Recall at the default target", ours, target=str(DEFAULT_RECALL), met=met)


@dataclass
class ShareMeasured(Check):
    most_percent: float

    def rows(self, result: SetResult) -> Iterator[Row]:
        if outcome := result.outcome:
            percent = 100 * outcome.distances_per_query / result.objects
            row = Row("Distances a query, pivots included", f"{outcome.distances_per_query:,.0f}, or {percent:.2f}%")
            yield with_ceiling(row, percent, self.most_percent, "%")


def is_too_slow(curve: Curve) -> bool:
    return curve[-1].queries_per_second < SLOWEST_QUERIES_PER_SECOND


@dataclass
class Speed(Check):
    """Both sides are swept, and compared where they deliver the same recall."""

    peer: str = field()
    least_ratio: float
    recalls: tuple[float, ...] = (DEFAULT_RECALL,)
    # How many of the queries each side answers in a pass; all of them by default.
    queries: int | None = None
    peer_queries: int | None = None

    def measure(self, contest: Contest) -> None:
        peer = contest.peer(self.peer)
        with contest.api() as api:
            sweeps = {self.peer: peer.sweeps(self.peer_queries or self.queries)} if peer else {}
            sweeps[PIVOTRY] = [measurements.recall_sweep(api, self.queries)]
            curves = contest.result.curves = {
                name: [scout(contest.data, sweep, max(self.recalls), is_too_slow) for sweep in sweeps[name]]
                for name in sweeps
            }
            retime({name: [deciding_points(each, self.recalls) for each in curves[name]] for name in curves}, sweeps)

    def rows(self, result: SetResult) -> Iterator[Row]:
        for recall in self.recalls if result.curves else ():
            ours, theirs = (speed_at(recall, result.curves.get(name, [])) for name in (PIVOTRY, self.peer))
            row = scorecard.speed_row(f"Queries at recall {recall:.2f}", ours, self.peer, theirs, self.least_ratio)
            unreached = self.peer in result.curves and theirs is None
            yield row._replace(against=f"{self.peer} {rate(None)}") if unreached else row


@dataclass
class Exactness(Check):
    """Speed against an exact peer, which counts only at recall 1."""

    peer: str = field()
    least_ratio: float
    peer_queries: int | None = None
    # Whether a search with the default settings must be exact too.
    by_default: bool = False

    def measure(self, contest: Contest) -> None:
        peer = contest.peer(self.peer)
        theirs = partial(peer.search, EXACT_SETTING, self.peer_queries) if peer else None
        targets = {"Default search": DEFAULT_RECALL} if self.by_default else {}
        with contest.api() as api:
            for setting, target in {**targets, "`exact`": None}.items():
                comparison = measurements.compare(contest.data, setting, partial(api.search, target), theirs)
                contest.result.exact.append(comparison)

    def rows(self, result: SetResult) -> Iterator[Row]:
        for each in result.exact:
            measure = f"{each.subject.setting}, at recall 1"
            yield scorecard.comparison_row(measure, each, self.peer, self.least_ratio, least_recall=1)


class CommandLineSpeed(Check):
    def measure(self, contest: Contest) -> None:
        measurements.command_line(contest, [DEFAULT_RECALL])

    def rows(self, result: SetResult) -> Iterator[Row]:
        return map(scorecard.command_line_row, result.command_line)


def fewest_candidates(suffice: Callable[[int], bool], objects: int) -> int:
    """To within 2%."""
    too_few, enough = K, 2 * K
    while not suffice(enough):
        if enough > objects // 4:
            raise RuntimeError(f"even {enough:,} candidates fall short of the recall")
        too_few, enough = enough, 2 * enough
    while enough - too_few > max(1, enough // 50):
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffice(middle) else (middle, enough)
    return enough


def rebuilt(contest: Contest, name: str, schema: Mapping[str, object]) -> CommandLine:
    """A further index of the set, with these settings in place of the part's."""
    built = contest.command_line
    other = replace(built, settings=Settings({**built.settings.schema, **schema}), scratch=built.scratch / name)
    other.scratch.mkdir()
    contest.result.builds[name] = other.add()
    return other


@dataclass
class Sketches(Check):
    """The recall lost when the sketches pass on half of the candidates that give the default recall."""

    most_points_lost: float

    def measure(self, contest: Contest) -> None:
        with contest.api() as api:

            def suffice(count: int) -> bool:
                found = api.search(DEFAULT_RECALL, candidates=(count, count)).neighbours
                return mean_recall(contest.data, found) >= DEFAULT_RECALL

            enough = fewest_candidates(suffice, contest.data.size)
            half, whole = (
                partial(api.search, DEFAULT_RECALL, candidates=(enough, kept)) for kept in (enough // 2, enough)
            )
            contest.result.sketches = measurements.compare(contest.data, f"{enough:,} candidates", half, whole)

    def rows(self, result: SetResult) -> Iterator[Row]:
        if result.sketches and (whole := result.sketches.baseline):
            half = result.sketches.subject
            lost = 100 * (whole.recall - half.recall)
            ours, against = (f"{each.recall:.4f} at {rate(each.queries_per_second)}" for each in (half, whole))
            yield Row(f"Recall, measuring half of {half.setting}", ours, f"all of them {against}")
            yield with_ceiling(Row("Points of recall lost", f"{lost:.2f}"), lost, self.most_points_lost, "")


class AgainstScan(Check):
    """Speed and recall at the default target, against a second index that scans the same objects."""

    def measure(self, contest: Contest) -> None:
        scan = rebuilt(contest, SCAN, {"method": SCAN})
        with open_api(scan, CORES) as api:
            count = queries_to_score(api)
            truth = api.search(None, count=count, batch=True).distances
        with contest.api() as api, open_api(scan) as scanner:
            found = api.search(DEFAULT_RECALL, count=count).distances
            speed, contest.result.scan_queries_per_second = default_speeds(api, scanner)
            contest.result.outcome = Outcome(
                delivery(K, DEFAULT_RECALL, recalls_against(truth, found)), count, speed, 0
            )
