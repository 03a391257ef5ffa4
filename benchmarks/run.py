"""Run models on the benchmark's tables, each fit in a fresh process, resuming earlier runs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

from benchmarks.models import MODELS
from benchmarks.records import DEFAULT_RESULTS, Job, Record, append_record, latest_records
from benchmarks.tables import TABLES

REPOSITORY = Path(__file__).resolve().parent.parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
OWN_ENVIRONMENT = ("release", "laplace", "bde")


def planned_jobs(options: argparse.Namespace) -> Iterator[Job]:
    """Yield the requested jobs, leaving out models and splits that a table does not have."""
    # Models take turns on each table, so that a slow spell of the machine falls on them all.
    for table in (TABLES[name] for name in options.tables):
        available = table.development_splits + table.held_back_splits
        for split, name in product(options.splits or table.development_splits, options.models):
            if split in available and table.name in MODELS[name].tables:
                settings = (options.effort, options.method) if name == "credenet" else ()
                yield Job(table.name, split, name, *settings)


def run_job(job: Job, folder: Path, python: str = sys.executable) -> Record:
    """Return the job's record; if its process failed, the record has a ``failure``."""
    environment = os.environ | (ONE_THREAD if MODELS[job.model].peer else {})
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "record.json"
        arguments = [str(folder.resolve()), json.dumps(asdict(job)), str(output)]
        process = subprocess.run(
            [python, "-m", "benchmarks.worker", *arguments],
            cwd=REPOSITORY,
            env=environment,
            capture_output=True,
            text=True,
        )
        if process.returncode == 0:
            return {**asdict(job), **json.loads(output.read_text())}
    return {**asdict(job), "failure": f"exit {process.returncode}: {process.stderr[-2000:]}"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--models", nargs="+", choices=MODELS, help="default: all that can run")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument(
        "--splits", nargs="+", type=int, choices=range(5), help="default: the development splits"
    )
    parser.add_argument("--effort", type=float, help="credenet's effort")
    parser.add_argument("--method", help="credenet's method")
    parser.add_argument("--results", type=Path, default=DEFAULT_RESULTS)
    parser.add_argument("--redo", action="store_true", help="repeat jobs that already have scores")
    for name in OWN_ENVIRONMENT:
        parser.add_argument(f"--{name}-python", type=Path, help=f"the interpreter that has {name}")
    options = parser.parse_args()

    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    # Not resolve(): following a virtual environment's link would leave the environment.
    options.pythons = {name: sys.executable for name in MODELS if name not in OWN_ENVIRONMENT}
    for name in OWN_ENVIRONMENT:
        python = getattr(options, f"{name}_python")
        if python is not None and python.is_file():
            options.pythons[name] = str(python.absolute())
        elif python is not None or name in (options.models or ()):
            parser.error(f"{name} needs --{name}-python, the path of its environment's Python")
    options.models = options.models or list(options.pythons)
    return options


def main() -> int:
    """Run every planned job that has no scores yet; return 1 if any failed."""
    options = parse_options()
    failed = False
    for job in planned_jobs(options):
        earlier = latest_records(options.results).get(job)
        if earlier and "failure" not in earlier and not options.redo:
            continue
        record = run_job(job, options.folder, options.pythons[job.model])
        append_record(options.results, record)
        if "failure" in record:
            failed = True
            outcome = f"FAILED, {record['failure']}"
        else:
            outcome = f"NLL {record['nll']:.3f} in {record['fit_wall_seconds']:.1f} s"
        print(f"{job.label} on {job.table}, split {job.split}: {outcome}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
