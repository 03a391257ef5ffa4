"""Markdown tables, and the marked regions of a page that hold them."""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "docs" / "benchmarks.md", ROOT / "README.md")
REGION = re.compile(r"(<!-- table:([\w-]+) -->).*?(<!-- /table -->)", re.DOTALL)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table of the given cells, or a plain note if there are no rows."""
    rows = list(rows)
    if not rows:
        return "Not measured."
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def fill_regions(page: str, tables: Mapping[str, str]) -> str:
    """Replace the content of each region named in ``tables``, and leave the others alone."""

    def filled(region: re.Match[str]) -> str:
        opening, name, closing = region.groups()
        return f"{opening}\n\n{tables[name]}\n\n{closing}" if name in tables else region[0]

    return REGION.sub(filled, page)


def publish(name: str, table: str, to_docs: bool) -> None:
    """Print a table and, if asked, put it in its region of the benchmarks page or the README."""
    print(table)
    for page in PAGES if to_docs else ():
        page.write_text(fill_regions(page.read_text("utf-8"), {name: table}), "utf-8")


def parse_options(description: str, has_folder: bool = True) -> argparse.Namespace:
    """The options of a script that prints one table."""
    parser = argparse.ArgumentParser(description=description)
    if has_folder:
        parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    return parser.parse_args()
