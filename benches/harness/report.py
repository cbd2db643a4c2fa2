"""Turns a run's figures into Markdown, for the terminal and for docs/performance.md."""

import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace
from tabulate import tabulate

from harness import REPOSITORY, plots, scorecard
from harness.curves import speed_at
from harness.results import SPEED_RECALLS, Delivery, Run, SetResult

PAGE = REPOSITORY / "docs/performance.md"
PLOTS = REPOSITORY / "docs/performance"
BEGIN = "<!-- benches/run rewrites everything from here to the end marker. -->"
END = "<!-- End of the generated part. -->"
TARGET_HEADERS = ("Measure", "pivotry", "Against", "Ratio", "Target", "Verdict")
VERDICTS = {True: "met", False: "**missed**", None: ""}


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return tabulate(rows, headers, tablefmt="github", disable_numparse=True)


def title(result: SetResult) -> str:
    origin = " (generated)" if result.generated else ""
    return f"{result.name}{origin}: {result.objects:,} × {result.width}, {result.distance}"


def ratio_cell(ratio: float | None) -> str:
    return "" if not ratio else f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"


def target_cells(row: scorecard.Row) -> tuple[str, ...]:
    return (row.measure, row.ours, row.against, ratio_cell(row.ratio), row.target, VERDICTS[row.met])


def contenders_table(result: SetResult) -> str:
    rows = (
        (
            name,
            *(scorecard.rate(speed_at(recall, curves)) for recall in SPEED_RECALLS),
            f"{result.builds[name].seconds:.1f} s",
        )
        for name, curves in reversed(result.curves.items())
    )
    return table(("Contender", *(f"Recall {recall:.2f}" for recall in SPEED_RECALLS), "Build"), rows)


def recall_cell(delivery: Delivery) -> str:
    flag = " **under**" if scorecard.is_short(delivery) else ""
    return f"{delivery.recall:.3f} ± {delivery.standard_error:.3f}{flag}"


def delivery_cell(delivery: Delivery) -> str:
    return recall_cell(delivery) + (" **over**" if scorecard.is_far_over(delivery) else "")


def deliveries_table(result: SetResult) -> str:
    targets = dict.fromkeys(f"Target {delivery.target:.2f}" for delivery in result.deliveries)
    by_k = itertools.groupby(result.deliveries, lambda delivery: delivery.k)
    return table(("Recall delivered", *targets), ((f"k = {k}", *map(delivery_cell, row)) for k, row in by_k))


def section(result: SetResult) -> str:
    parts = [f"### {title(result)}", table(TARGET_HEADERS, map(target_cells, scorecard.rows(result)))]
    if result.curves:
        parts.append(contenders_table(result))
    if result.deliveries:
        parts.append(deliveries_table(result))
    parts += [f"**Failed:** {failure}" for failure in result.failures]
    return "\n\n".join(parts)


def provenance(run: Run) -> str:
    environment = run.environment
    kernel_levels = ", ".join(dict.fromkeys(result.kernel_level for result in run.sets if result.kernel_level))
    versions = ", ".join(f"{name} {version}" for name, version in environment.versions.items())
    return (
        f"Measured on {environment.date} by `{run.command}`.\n"
        f"CPU: {environment.cpu}, {environment.cores} cores. Kernel level: {kernel_levels}.\n"
        f"Versions: {versions}."
    )


def latest_of_each_set(runs: Sequence[Run]) -> list[Run]:
    """The runs, without the sets that a later one repeats."""
    latest = {result.name: result for run in runs for result in run.sets}
    trimmed = (replace(run, sets=[each for each in run.sets if each is latest[each.name]]) for run in runs)
    return [run for run in trimmed if run.sets]


def saved_runs(folder: Path) -> list[Run]:
    return latest_of_each_set([Run.load(path) for path in sorted(folder.glob("*.json"))])


def plot_link(result: SetResult) -> str:
    path = PLOTS / f"dense-{result.name}.svg"
    plots.draw(result, title(result), path)
    return f"![Recall against speed on {result.name}]({path.relative_to(PAGE.parent)})"


def rewrite_figures(page: Path, parts: Iterable[str]) -> None:
    before, rest = page.read_text("utf-8").split(BEGIN)
    _, after = rest.split(END)
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]), "utf-8")


def write_docs(runs: Sequence[Run]) -> None:
    for stale_plot in PLOTS.glob("dense-*.svg"):
        stale_plot.unlink()
    parts = []
    for run in runs:
        parts.append(provenance(run))
        for result in run.sets:
            parts += [section(result), plot_link(result)] if result.curves else [section(result)]
    rewrite_figures(PAGE, parts)
