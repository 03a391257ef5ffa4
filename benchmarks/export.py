"""The size and speed of a default concrete model's exports."""

import tempfile
import time
import timeit
from pathlib import Path

import onnxruntime

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import load_split
from credenet import BayesianMLPRegressor, export


def main():
    options = parse_options(__doc__)
    X, y, new, _ = load_split(options.folder, "concrete", 0)
    model, rows = BayesianMLPRegressor().fit(X, y), []
    with tempfile.TemporaryDirectory() as folder:
        for ending in (".html", ".onnx"):
            export(model, path := Path(folder, f"concrete{ending}"))
            rows.append([f"Size of `{ending}`", f"{path.stat().st_size / 1e6:.2f} MB"])
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # Its idle threads spin, which counts as CPU time.
        session = onnxruntime.InferenceSession(path, settings)
    # The search for an interval takes more steps on some rows than on others.
    singles = new.to_numpy(float)[:20, None]

    def in_onnx():
        for row in singles:
            session.run(None, dict(zip(new, row.T, strict=True)))

    def in_python():
        for row in singles:
            belief = model.predict_distribution(row)
            _ = belief.mean, belief.std, belief.interval()

    for name, call in ("onnxruntime", in_onnx), ("Python", in_python):
        seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=10)) / len(
            singles
        )
        rows.append([f"One row's mean, spread and interval, in {name}", f"{1000 * seconds:.1f} ms"])
    publish("export", markdown_table(["Measure", "Value"], rows), options.write_docs)


if __name__ == "__main__":
    main()
