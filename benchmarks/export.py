"""The size and speed of a default concrete model's exports."""

import tempfile
import timeit
from pathlib import Path

import onnxruntime

from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import load_split
from credenet import BayesianMLPRegressor, export


def main():
    options = parse_options(__doc__)
    X, y, new, _ = load_split(options.folder, "concrete", 0)
    model, row, rows = BayesianMLPRegressor().fit(X, y), new[:1], []
    with tempfile.TemporaryDirectory() as folder:
        for ending in (".html", ".txt", ".onnx"):
            export(model, path := Path(folder, f"concrete{ending}"))
            rows.append([f"Size of `{ending}`", f"{path.stat().st_size / 1e6:.2f} MB"])
        session = onnxruntime.InferenceSession(path)
    feed, array = {name: row[name].to_numpy(float) for name in row}, row.to_numpy(float)

    def in_python():
        belief = model.predict_distribution(array)
        return belief.mean, belief.std, belief.interval()

    for name, call in ("onnxruntime", lambda: session.run(None, feed)), ("Python", in_python):
        seconds = min(timeit.repeat(call, number=10, repeat=20)) / 10
        rows.append([f"One row's mean, spread and interval, in {name}", f"{1000 * seconds:.1f} ms"])
    publish("export", markdown_table(["Measure", "Value"], rows), options.write_docs)


if __name__ == "__main__":
    main()
