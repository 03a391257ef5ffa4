"""A default fit to concrete in a fresh process: the first after an install, later, and on AVX2."""

import os
import tempfile
from unittest import mock

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.records import Job
from benchmarks.run import run_job

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}


def main():
    options, rows = parse_options(__doc__), []
    for name, settings in ("All of this processor's", {}), ("AVX2", AVX2):
        with (
            tempfile.TemporaryDirectory() as cache,
            mock.patch.dict(os.environ, settings, NUMBA_CACHE_DIR=cache),
        ):
            fits = [run_job(Job("concrete", 0, "credenet"), options.folder) for _ in range(2)]
        rows.append([name, *(f"{fit['fit_cpu_seconds']:.1f}" for fit in fits)])
    header = ["Instructions", "First fit, CPU seconds", "Later fits"]
    publish("startup", markdown_table(header, rows), options.write_docs)


if __name__ == "__main__":
    main()
