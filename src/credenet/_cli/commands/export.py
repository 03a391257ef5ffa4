"""``credenet export``"""

from pathlib import Path

import click

from credenet._cli.messages import note
from credenet._cli.values import LEVEL


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .onnx, .html or .txt file.")
@click.option(
    "--level", type=LEVEL, default=0.9, show_default=True, help="The probability of the interval."
)
def export(model_path: str, output: str, level: float) -> None:
    """Write a model in a form that predicts without Python.

    .onnx is a graph for other programs, .html a calculator that works offline, and .txt the
    equation of one network.
    """
    from credenet._cli.files import check_output
    from credenet._estimators.loading import load
    from credenet._export.export import export

    check_output(output, [model_path])
    export(load(model_path), output, level=level)
    note(f"Wrote {output} ({max(Path(output).stat().st_size / 1000, 1):,.0f} kB).")
