"""A random table, written in a random dialect, reads back the same."""

import csv
import datetime as dt
import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from credenet._data.reading import read_file, read_table
from credenet._io.options import ReadOptions

LABELS = ["red", "Köln", "two words", 'a "quote"', "a,b", "c;d", "line\nbreak", "=1+1", "<b>"]


def random_table(rng, rows):
    def days(first):
        return [first + dt.timedelta(int(n)) for n in rng.integers(0, 9000, rows)]

    columns = {
        "weight (kg)": np.round(rng.normal(0, 5000, rows), 2).tolist(),
        "count": rng.integers(-5000, 5000, rows).tolist(),
        "label": rng.choice(LABELS, rows).tolist(),
        "day": days(dt.date(2000, 1, 1)),
    }
    for values in columns.values():
        values[rng.integers(rows)] = None
    # These make the order of day and month, and the decimal mark, plain to see.
    columns["day"][0], columns["weight (kg)"][0] = dt.date(2024, 1, 31), 0.25
    columns["score"] = np.round(rng.random(rows), 4).tolist()
    return {str(name): columns[name] for name in rng.permutation(list(columns))}


@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([3, 12, 130]),
    separator=st.sampled_from(",;\t| "),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
    date_format=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"]),
    gap=st.sampled_from(["?", "#N/A"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Results\n\n"]),
)
def test_round_trip(
    tmp_path_factory,
    seed,
    rows,
    separator,
    marks,
    date_format,
    gap,
    quoting,
    line_end,
    encoding,
    title,
):
    def spell(value):
        if isinstance(value, int | float):
            return f"{value:,}".translate(dict(zip(b",.", marks, strict=True)))
        return value.strftime(date_format) if isinstance(value, dt.date) else value or gap

    table = random_table(np.random.default_rng(seed), rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerow(table)
    writer.writerows(map(spell, row) for row in zip(*table.values(), strict=True))
    path = tmp_path_factory.getbasetemp() / "round-trip.txt"
    path.write_bytes((title + text.getvalue()).encode(encoding))

    assert read_table(path).to_dict(as_series=False) == table


PREAMBLES = {
    "remarks": lambda rng, sep, n: [f"# note {i}, " + "on the gauge " * (i % 3) for i in range(n)],
    "settings": lambda rng, sep, n: [
        f"setting {i}{sep}{rng.choice(['on', 2.5])}" for i in range(n)
    ],
    "title": lambda rng, sep, n: ["Annual river peak flows"],
    "nothing": lambda rng, sep, n: [],
}
UNDER_THE_NAMES = {
    "units": {"weight (kg)": "kg", "count": "1/s", "label": "", "day": "", "score": "%"},
    "questions": {
        name: f"What is the {name}?" for name in ("weight (kg)", "count", "label", "day", "score")
    },
    "formats": {"weight (kg)": "12n", "count": "8n", "label": "15s", "day": "10d", "score": "6n"},
}


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([6, 40]),
    separator=st.sampled_from(",;\t"),
    preamble=st.sampled_from(list(PREAMBLES)),
    n_above=st.sampled_from([1, 3, 250]),
    is_apart=st.booleans(),
    under=st.lists(st.sampled_from(list(UNDER_THE_NAMES)), max_size=3, unique=True),
    footer=st.sampled_from(["", "\nSource: a survey, 2024\nSee the notes\n", "# end\n"]),
)
def test_the_body_is_found_under_any_preamble_and_header_rows(
    tmp_path_factory, seed, rows, separator, preamble, n_above, is_apart, under, footer
):
    rng = np.random.default_rng(seed)
    table, text = random_table(rng, rows), io.StringIO()
    text.writelines(
        f"{line}\n" for line in PREAMBLES[preamble](rng, separator, n_above) + [""] * is_apart
    )
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(table)
    writer.writerows([UNDER_THE_NAMES[kind][name] for name in table] for kind in under)
    writer.writerows(zip(*table.values(), strict=True))
    path = tmp_path_factory.getbasetemp() / "export.txt"
    path.write_text(text.getvalue() + footer, encoding="utf-8")

    read = read_file(path, ReadOptions())
    assert read.frame.to_dict(as_series=False) == table
    assert len(read.guesses) == bool(preamble != "nothing" or under or footer)
