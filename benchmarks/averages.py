"""Average each model's records over a table's splits."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from benchmarks.models import MODELS
from benchmarks.records import Job, Record
from benchmarks.tables import TABLES

# averages[table][model's label][score]
Averages = dict[str, dict[str, dict[str, float]]]


def is_peer(label: str) -> bool:
    return MODELS[label.split()[0]].peer


def development_splits() -> dict[str, tuple[int, ...]]:
    return {name: table.development_splits for name, table in TABLES.items()}


def held_back_splits() -> dict[str, tuple[int, ...]]:
    return {name: table.held_back_splits for name, table in TABLES.items()}


def average(records: Mapping[Job, Record], splits: Mapping[str, tuple[int, ...]]) -> Averages:
    """Average over each table's ``splits``.

    A model that lacks one of the splits is left out, since its mean would compare with no other.
    """
    runs: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for job, record in records.items():
        if job.split in splits.get(job.table, ()) and "failure" not in record:
            runs[job.table][job.label].append(record)
    averages = {
        table: {
            label: _combine(group)
            for label, group in runs[table].items()
            if len(group) == len(splits[table])
        }
        for table in splits
    }
    return {table: models for table, models in averages.items() if models}


def _combine(records: list[Record]) -> dict[str, float]:
    scores = {
        name: fmean(record[name] for record in records)
        for name, value in records[0].items()
        if isinstance(value, float) and all(name in record for record in records)
    }
    scores["test_rows"] = sum(record["test_rows"] for record in records)
    scores["peak_megabytes"] = max(record["peak_megabytes"] for record in records)
    return scores
