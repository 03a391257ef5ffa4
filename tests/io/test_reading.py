import datetime as dt
import gzip
import io
import json
import sys

import numpy as np
import openpyxl
import polars as pl
import pytest
import xopen
from polars.testing import assert_frame_equal

from credenet._data.reading import read_file, read_table
from credenet._errors import CredenetError, CredenetWarning
from credenet._io import decoding, limits
from credenet._io.cells import is_censored
from credenet._io.options import ReadOptions

HEADER = "size,count,city,day\n"
ROWS = "1.5,10,Köln,2024-01-15\n-2.25,2000,Nice,2024-02-03\n3,30,Köln,2024-03-28\n"
CLEAN = HEADER + ROWS
FRAME = pl.DataFrame(
    {
        "size": [1.5, -2.25, 3],
        "count": [10, 2000, 30],
        "city": ["Köln", "Nice", "Köln"],
        "day": [dt.date(2024, 1, 15), dt.date(2024, 2, 3), dt.date(2024, 3, 28)],
    }
)
VARIATIONS = {
    "gzip": gzip.compress(CLEAN.encode()),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "titles": "Sales, by city\nExported,2024-05-01\n\n" + CLEAN,
    "padded titles": "Sales,,,\nRows,3,,\n,,,\n" + CLEAN,
    "title above spaces": "A long title of many words\n" + CLEAN.replace(",", "  "),
    "commented header": "# " + CLEAN.replace(",", " "),
    "group names": "a,a,b,b\n" + CLEAN,
    "rule": HEADER + "---,---,---,---\n" + ROWS,
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "units": HEADER + "m,pieces,,\n" + ROWS,
    "empty rows": CLEAN.replace("\n3,", "\n,,,\n \n3,") + "\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after the rows only": HEADER + ROWS.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded quotes": CLEAN.replace(",", ", ").replace("Nice", '"Nice"'),
    "totals": CLEAN + "2.25,2040,Total,\n",
    "source line": CLEAN + "\nSource: a survey\n",
    "spaces, and commas in quotations": CLEAN.replace(",", " ")
    .replace("2024-01-15", '"Jan 15, 2024"')
    .replace("2024-02-03", '"Feb 3, 2024"')
    .replace("2024-03-28", '"Mar 28, 2024"'),
    "signs": CLEAN.replace(",2000,", ',"$2,000",').replace("-2.25", "(2.25)"),
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_a_variation_reads_as_the_clean_file(save, name):
    assert_frame_equal(read_table(save(VARIATIONS[name])), FRAME)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_frame_equal(read_table("-"), FRAME)


def test_parquet_keeps_its_types(tmp_path):
    FRAME.write_parquet(tmp_path / "table")
    assert_frame_equal(read_table(tmp_path / "table"), FRAME)
    assert read_table(tmp_path / "table", missing=2000)["count"].to_list() == [10, None, 30]


def test_workbooks(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["A title"], [], FRAME.columns, *FRAME.rows()):
        workbook.active.append([None, *row])
    other = workbook.create_sheet("Other")
    for row in (["a", "b", "c"], [1.234, "1,5", "3.400"], [2, "2,5", 7]):
        other.append(row)
    workbook.create_sheet("Cover", 0).append(["Exported", "today"])
    workbook.save(path := tmp_path / "book.xlsx")
    assert_frame_equal(read_table(path), FRAME)
    assert read_table(path, sheet="other").rows() == [(1.234, 1.5, 3400), (2, 2.5, 7)]
    with pytest.raises(CredenetError, match="--sheet one of 'Cover', 'Sheet', 'Other'"):
        read_table(path, sheet="third")
    other["XFD1000000"] = 1
    workbook.save(path)
    with pytest.raises(CredenetError, match="Delete stray cells"):
        read_table(path)


def test_other_scripts_in_legacy_encodings(save):
    cities = ["Москва", "Новосибирск", "Екатеринбург", "Нижний Новгород"] * 5
    text = "город,n\n" + "".join(f"{city},{n}\n" for n, city in enumerate(cities))
    assert read_table(save(text.encode("cp1251")))["город"].to_list() == cities


def test_names_that_are_numbers(save):
    assert read_table(save("land,2020,2021\nA,5,6\n")).columns == ["land", "2020", "2021"]
    assert read_table(save("0,1,2\n0.5,0.25,3\n")).columns == ["0", "1", "2"]


def test_no_header(save):
    assert_frame_equal(read_table(save(ROWS)), FRAME.rename(lambda n: f"x{FRAME.columns.index(n)}"))
    assert read_table(save("a,b\nc,b\na,d\n")).height == 3
    assert read_table(save("<1,2\n3,4\n"), missing="<1").height == 2


@pytest.mark.parametrize("header", ['"a" "b"', '"" "a" "b"'])
def test_row_names_from_r(save, header):
    table = read_file(save(header + '\n"1" 1.5 2\n"20" 3 4\n"35" 5 7\n'), ReadOptions())
    assert table.schema.kinds == {"rownames": "identifier", "a": "numeric", "b": "numeric"}
    assert table.frame["a"].to_list() == [1.5, 3, 5]


def test_one_column_keeps_its_gaps(save):
    assert read_table(save("x\n1,5\n\n2\n\n"))["x"].to_list() == [1.5, None, 2]


def test_na_is_a_gap_among_numbers_and_a_region_among_regions(save):
    text = "n,region,sex\n1,NA,male\nNA,EU,NA\n?,NA,female\n-,EU,male\n#N/A,,male\n"
    assert read_table(save(text)).to_dict(as_series=False) == {
        "n": [1, None, None, None, None],
        "region": ["NA", "EU", "NA", "EU", None],
        "sex": ["male", None, "female", "male", "male"],
    }


def test_a_sentinel_is_suspected_until_it_is_declared(save):
    path = save("a;b\n1,5;7\n-200,0;8\n2,5;-200\n")
    with pytest.warns(CredenetWarning, match="'a', 'b'.*missing=.-200"):
        read_table(path)
    assert read_table(path, missing=-200).rows() == [(1.5, 7), (None, 8), (2.5, None)]


def test_categorical_and_drop(save):
    options = ReadOptions(categorical=["CODE"], drop=["*"])
    table = read_file(save("code,*,^b$\n007,1,1\n12,<2,2\nNA,3,3\n"), options)
    assert table.frame["code"].to_list() == ["007", "12", None]
    assert table.schema.kinds == {"code": "category", "^b$_": "numeric"}


def test_the_summary_is_json(save):
    summary = read_file(save("Title\n\na;b\n1,5;x\n;x\n"), ReadOptions()).summary()
    assert json.loads(json.dumps(summary)) == summary
    assert summary["columns"][0] == {"name": "a", "kind": "numeric", "missing": 1}
    assert (summary["rows"], summary["dialect"]["decimal"]) == (2, ",")
    assert [skipped["line"] for skipped in summary["skipped"]] == [1, 2]


@pytest.mark.parametrize(
    ("text", "flag", "options", "first_row"),
    [
        ("d,n\n01/02/2024,1\n", "day_first", {"day_first": True}, (dt.date(2024, 2, 1), 1)),
        ("a;b\n1.234;1\n", "decimal=", {"decimal": ","}, (1234, 1)),
        ("a\tb\n1,234\t1\n", "decimal=", {"decimal": ","}, (1.234, 1)),
        ("0,1,2\n5,6,7\n", "header=False", {"header": True}, (5, 6, 7)),
    ],
)
def test_an_ambiguity_names_the_argument_that_settles_it(save, text, flag, options, first_row):
    with pytest.raises(CredenetError, match=flag):
        read_table(save(text))
    assert read_table(save(text), **options).row(0) == first_row


LONG = "a,b,c\n" + "1,x,2\n" * 150
FAULTS = {
    "'a' holds '<0.5' in line 155": LONG + '1,"two\nlines",2\n\n<0.5,x,2\n',
    "'c' holds infinity in line 152": LONG + "1,x,inf\n",
    "Line 152 has 4 cells": LONG + "1,x,y,2\n",
    "Line 152 opens a quotation mark": LONG + '1,"x,2\n1,x,2\n',
    "Line 152 has a cell longer": LONG + f"1,{'x' * 100_001},2\n",
    "Line 2 has 3 cells": "a,b\n1,234,5\n",
    "Line 3 has too few cells": "a b c\n1 2 3\n4 5\n6 7 8\n",
    "Line 4 is not valid utf-8": "a\néé\nüü\n".encode("utf-8-sig") + b"\xff\n",
    "mixes units: '45%' in line 2 and '0.5'": "a,b\n45%,1\n0.5,2\n",
    "mixes units: '.5' in line 2 and '€6'": "a,b\n$5,1\n€6,2\n",
    "limit is 20,000": "1," * 20_001,
    "is empty": " \n",
    "no rows": "a,b\n",
    "not text": bytes(range(256)),
    "JSON": '[{"a": 1}]',
    "not every line is a valid object": '# made today\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n',
    "Cannot unpack": gzip.compress(LONG.encode())[:30],
    "no workbook": b"PK\x03\x04 and no more",
    "Parquet file is damaged": b"PAR1\x15 and no more",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(save, message):
    with pytest.raises(CredenetError, match=message):
        read_table(save(FAULTS[message]))


def test_stray_quotation_marks_and_short_rows_lose_nothing(save):
    assert read_table(save(LONG + '3,5" pipe,4\n5,6" pipe,6\n')).rows()[-2:] == [
        (3, '5" pipe', 4),
        (5, '6" pipe', 6),
    ]
    with pytest.warns(CredenetWarning, match="line 152"):
        assert read_table(save(LONG + "3,y\n")).row(-1) == (3, "y", None)


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst"])
def test_a_packed_file_is_read_whole_or_refused(tmp_path, packing):
    with xopen.xopen(path := tmp_path / f"t.{packing}", "w", threads=0) as packed:
        packed.write("a,b\n" + "".join(f"{n},{n * n}\n" for n in range(3000)))
    assert read_table(path).row(-1) == (2999, 2999**2)
    whole = path.read_bytes()
    for damaged in (whole[:12] + bytes(40) + whole[52:], whole[:-9], whole[:7] + whole[400:]):
        path.write_bytes(damaged)
        with pytest.raises(CredenetError, match="damaged or cut short"):
            read_table(path)


@pytest.mark.parametrize(
    ("cell", "encoding"),
    [
        ("£ each", "cp1252"),
        ("città", "cp1252"),
        ("Größe", "cp1252"),
        ("é", "utf-8"),
        ("высота", "cp1251"),
    ],
)
def test_one_telling_word_settles_the_encoding_however_late(save, cell, encoding):
    text = "n,word\n" + "1,plain\n" * 20_000 + f"2,{cell}\n"
    assert read_file(save(text.encode(encoding)), ReadOptions()).frame["word"][-1] == cell


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("klingon", "unknown"), ("hex", "unknown"), ("utf-16", "Line 1 is not"), ("ascii", "Line 2")],
)
def test_a_wrong_encoding_is_named(save, encoding, message):
    with pytest.raises(CredenetError, match=message):
        read_table(save(CLEAN), encoding=encoding)


def test_a_line_longer_than_a_piece_of_the_file_stays_one_row(save, monkeypatch):
    monkeypatch.setattr(decoding, "_CHUNK", 50)
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 30)
    assert read_table(save(f"{LONG}3,{'y' * 200},4\n5,z,6")).rows()[-2:] == [
        (3, "y" * 200, 4),
        (5, "z", 6),
    ]


def test_one_marker_or_column_may_be_a_numpy_number(save):
    table = read_table(save(CLEAN), missing=np.int64(2000), drop=np.int64(0), categorical=None)
    assert table.row(1) == (None, "Nice", dt.date(2024, 2, 3))


def test_unpacking_stops_at_the_limit(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(CredenetError, match="limit of 100 bytes"):
        read_table(save(gzip.compress(LONG.encode())))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "3", "low", "high"], "such as 'low', are not numbers"),
        (["1 kg", "2 kg", "3 kg"], "numbers with units"),
        (["45306", "45325"], "date serials"),
    ],
)
def test_values_in_disguise_draw_a_warning(save, cells, message):
    with pytest.warns(CredenetWarning, match=message):
        read_table(save("date,n\n" + "".join(f"{cell},1\n" for cell in cells)))


def test_date_serials_and_padded_apostrophes(save):
    with pytest.warns(CredenetWarning, match="date serials"):
        table = read_table(save("StartDay, charge\n45306, '+ve\n45325, '-ve\n"))
    assert table["charge"].to_list() == ["+ve", "-ve"]


def test_more_than_a_thousand_columns(save):
    names, values = [f"c{n}" for n in range(1100)], tuple(range(1100))
    text = ",".join(names) + "\n" + ",".join(map(str, values))
    assert read_table(save(text), drop=names[1:-1]).rows() == [(0, 1099)]


def test_a_control_character_is_not_a_blank(save):
    assert read_table(save("\x1f\n1\n"), encoding="utf-8")["\x1f"].to_list() == [1]


def test_limits_are_kept_in_a_target_and_refused_in_an_input(save):
    path = save("x;y\n" + "".join(f"{n};{n},5\n" for n in range(12)) + "1;< 0,6\n2;≥20\n3;NA\n")
    table = read_file(path, ReadOptions(), targets=["y"])
    assert table.frame["y"].to_list()[-4:] == ["11.5", "<0.6", ">20.0", None]
    censored = [column.name for column in table.frame if is_censored(column)]
    assert (censored, table.schema.kinds["y"], table.warnings) == (["y"], "numeric", ())
    with pytest.warns(CredenetWarning, match="limits such as '<0.6'"):
        assert_frame_equal(read_table(path), table.frame)
    with pytest.raises(CredenetError, match="'< 0,6' in line 14"):
        read_file(path, ReadOptions(), targets=["x"])
