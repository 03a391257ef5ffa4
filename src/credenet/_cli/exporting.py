"""``credenet export``"""

from pathlib import Path

from credenet._cli.files import check_output, open_model, read_inputs
from credenet._cli.messages import note
from credenet._cli.usage import ExportFlags
from credenet._export.export import write_export


def export(flags: ExportFlags) -> None:
    check_output(flags.output, [flags.model, flags.table])
    model, fitted = open_model(flags.model)
    X = None if flags.table is None else read_inputs(fitted, flags.table, flags.reading).frame
    write_export(model, flags.output, X, flags.level, Path(flags.model).expanduser())
    note(f"Wrote {flags.output} ({max(Path(flags.output).stat().st_size / 1000, 1):,.0f} kB).")
