"""Turn the results file into the Markdown tables of the benchmarks page."""

import argparse
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from statistics import geometric_mean

from benchmarks.averages import Averages, average, development_splits, held_back_splits, is_peer
from benchmarks.markdown import markdown_table, publish
from benchmarks.records import DEFAULT_RESULTS, Job, Record, latest_records
from benchmarks.tables import TABLES

SPIKE_FREE = {
    "integer_log_probability": "Log probability of the integer",
    "nll_without_pile": "NLL without the piled-up rows",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}"


def duel(row: dict[str, dict[str, float]], score: str, spell=number, sign=1) -> list[str]:
    """credenet's score and the best peer's, with the better one in bold."""
    peers = {label: row[label][score] for label in row if is_peer(label) and score in row[label]}
    best = min(peers, key=lambda label: sign * peers[label])
    ours, theirs = spell(row["credenet"][score]), spell(peers[best])
    if ours == theirs:
        return [ours, f"{theirs} {best}"]
    wins = sign * row["credenet"][score] < sign * peers[best]
    return [f"**{ours}**", f"{theirs} {best}"] if wins else [ours, f"**{theirs}** {best}"]


def contested(averages: Averages) -> Averages:
    return {t: row for t, row in averages.items() if "credenet" in row and any(map(is_peer, row))}


def score_table(averages: Averages) -> str:
    rows = []
    for name, row in contested(averages).items():
        if TABLES[name].regression:
            rest = [*duel(row, "rmse"), f"{row['credenet']['coverage']:.0%}"]
        else:
            rest = [*duel(row, "error_rate", "{:.1%}".format), ""]
        rows.append([name, *duel(row, "nll", "{:.3f}".format), *rest])
    header = ["Table", "NLL", "Best peer", "RMSE or error rate", "Best peer", "Coverage"]
    return markdown_table(header, rows)


def spike_table(averages: Averages) -> str:
    rows = [
        [name, title, *duel(row, score, "{:.3f}".format, 1 if "nll" in score else -1)]
        for name, row in contested(averages).items()
        for score, title in SPIKE_FREE.items()
        if score in row["credenet"]
    ]
    return markdown_table(["Table", "Score", "credenet", "Best peer"], rows)


def headline_table(averages: Averages) -> str:
    """The likelihoods alone, in two halves side by side."""
    cells = [
        [name, *duel(row, "nll", "{:.3f}".format)] for name, row in contested(averages).items()
    ]
    half = (len(cells) + 1) // 2
    rows = [
        [*left, "", *right]
        for left, right in zip_longest(cells[:half], cells[half:], fillvalue=[""] * 3)
    ]
    header = ["Table", "credenet", "Best peer"]
    return markdown_table([*header, "", *header], rows)


def speed_table(averages: Averages, other: str) -> str:
    """credenet, with the other model in brackets."""
    rows, ratios = [], []
    forms = {"fit_cpu_seconds": ".1f", "peak_megabytes": ".0f", "nll": ".3f"}
    for name, row in averages.items():
        if {"credenet", other} <= row.keys():
            ours, theirs = row["credenet"], row[other]
            ratios.append(ours["fit_cpu_seconds"] / theirs["fit_cpu_seconds"])
            pairs = [f"{ours[key]:{form}} ({theirs[key]:{form}})" for key, form in forms.items()]
            rows.append([name, f"{ratios[-1]:.2f}", *pairs])
    if ratios:
        rows.append(["Geometric mean", f"{geometric_mean(ratios):.2f}", "", "", ""])
    return markdown_table(["Table", "Times as long", "CPU seconds", "Peak, MiB", "NLL"], rows)


def all_tables(records: Mapping[Job, Record]) -> dict[str, str]:
    """Return every table, by the name of its region. The pages have none for the release."""
    development, held_back = (
        average(records, one()) for one in (development_splits, held_back_splits)
    )
    first = average(records, dict.fromkeys(TABLES, (0,)))
    return {
        "scores": score_table(development),
        "held-back": score_table(held_back),
        "headline-nll": headline_table(held_back),
        "spikes": spike_table(development),
        "speed": speed_table(first, "hist-boosting"),
        "release": speed_table(first, "release"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.summarize", description=__doc__)
    parser.add_argument("--results", type=Path, default=DEFAULT_RESULTS)
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    records = latest_records(options.results)
    if not records:
        parser.error(f"{options.results} holds no results; run benchmarks.run first")
    for name, table in all_tables(records).items():
        publish(name, table, options.write_docs)
    for job, record in records.items():
        if "failure" in record:
            print(f"Failed: {job.label} on {job.table}, split {job.split}")


if __name__ == "__main__":
    main()
