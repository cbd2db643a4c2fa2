"""Recall against speed: which settings are worth timing, and the speed between two of them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, pairwise

import numpy as np

from harness.recall import mean_recall
from harness.results import SPEED_RECALLS, Curve, Point
from harness.sets.layout import DataSet
from harness.timing import Contender, take_turn

TOP_RECALL = max(SPEED_RECALLS)
SLOWEST_QUERIES_PER_SECOND = 400
# A sweep has stalled when this many times the cost closes less than this share of its gap to the top recall.
STALL_COST, STALL_GAIN = 2, 0.1
# A setting is beyond saving by a luckier pass when another of the same contender is as good and so much faster.
OUTCLASSING_SPEED = 1.25
ROUNDS = 4

# Searches in order of rising cost, by the description of their settings.
Sweep = Mapping[str, Contender]


def looks_hopeless(curve: Curve) -> bool:
    last = curve[-1]
    if last.queries_per_second < SLOWEST_QUERIES_PER_SECOND:
        return True
    cheaper = [point.recall for point in curve if point.queries_per_second > STALL_COST * last.queries_per_second]
    return bool(cheaper) and last.recall - max(cheaper) < STALL_GAIN * (TOP_RECALL - max(cheaper))


def scout(
    data: DataSet, sweep: Sweep, top_recall: float = TOP_RECALL, is_hopeless: Callable[[Curve], bool] = looks_hopeless
) -> Curve:
    """One pass at each setting, in order of rising cost, until going on is pointless."""
    curve = []
    warnings = 0
    for setting, contender in sweep.items():
        trial = contender()
        point = Point(setting, mean_recall(data, trial.neighbours), trial.queries_per_second)
        curve.append(point)
        # One slow pass may be the machine's fault, and must not cut a contender's sweep short.
        warnings = warnings + 1 if is_hopeless(curve) else 0
        if point.recall >= top_recall or warnings == 2:
            break
    return curve


def is_outclassed(point: Point, curves: list[Curve]) -> bool:
    return any(
        other.recall >= point.recall and other.queries_per_second > OUTCLASSING_SPEED * point.queries_per_second
        for other in chain(*curves)
    )


def retime(curves: Mapping[str, list[Curve]], sweeps: Mapping[str, list[Sweep]]) -> None:
    """Raises each point to its fastest pass, with all contenders taking turns."""
    for round_number in range(ROUNDS):
        for name, own_curves in curves.items():
            searches = {setting: search for sweep in sweeps[name] for setting, search in sweep.items()}
            for point in chain(*own_curves):
                if round_number == 0 or not is_outclassed(point, own_curves):
                    latest = take_turn(searches[point.setting])
                    point.queries_per_second = max(point.queries_per_second, latest.queries_per_second)


def speed_at(recall: float, curves: list[Curve]) -> float | None:
    """The best speed of any setting that reaches `recall`, or between two neighbours that lie either side of it."""
    speeds = [point.queries_per_second for point in chain(*curves) if point.recall >= recall]
    for below, above in chain(*map(pairwise, curves)):
        if below.recall < recall < above.recall:
            log_speeds = np.log([below.queries_per_second, above.queries_per_second])
            speeds.append(float(np.exp(np.interp(recall, [below.recall, above.recall], log_speeds))))
    return max(speeds, default=None)


def deciding_points(curve: Curve, recalls: Sequence[float]) -> Curve:
    """For each recall, the first point that reaches it and the one before."""
    firsts = {next((at for at, point in enumerate(curve) if point.recall >= recall), None) for recall in recalls}
    return [point for at, point in enumerate(curve) if {at, at + 1} & firsts]


def frontier(curves: list[Curve]) -> Curve:
    """The points that no faster one matches in recall."""
    kept: Curve = []
    for point in sorted(chain(*curves), key=lambda point: -point.queries_per_second):
        if not kept or point.recall > kept[-1].recall:
            kept.append(point)
    return kept
