"""``credenet export``"""

from pathlib import Path

import click

from credenet._cli import options
from credenet._cli.messages import note
from credenet._cli.values import LEVEL
from credenet._io.options import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("table", required=False)
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="A .html, .xlsx, .c, .txt or .onnx file."
)
@click.option(
    "--level", type=LEVEL, default=0.9, show_default=True, help="The probability of the interval."
)
@options.dialect_options
def export(
    model_path: str, table: str | None, output: str, level: float, reading: ReadOptions
) -> None:
    """Write a model in a form that predicts without Python.

    .html is a calculator that works offline, and .onnx a graph for other programs. .xlsx, .c and
    .txt hold a small stand-in for the model, as a workbook, a C function or an equation. TABLE
    holds rows on which it should be faithful, such as the training rows. None is written out.
    """
    from credenet._cli.files import check_output, open_model, read_inputs
    from credenet._export.export import write_export

    check_output(output, [model_path, table])
    model, fitted = open_model(model_path)
    X = None if table is None else read_inputs(fitted, table, reading)
    write_export(model, output, X, level, Path(model_path).expanduser())
    note(f"Wrote {output} ({max(Path(output).stat().st_size / 1000, 1):,.0f} kB).")
