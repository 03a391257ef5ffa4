"""Files as instruments, surveys and statistics packages write them."""

import datetime as dt
import gzip
import subprocess
import sys

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text
from polars.testing import assert_frame_equal

from credenet import CredenetError, CredenetWarning, read_table
from credenet._data.reading import batches_for_model, read_file, read_for_model
from credenet._io import decoding, formats, limits
from credenet._io.options import ReadOptions

ROWS = [f"{400 + 2 * i},{0.1 + i / 50:.2f}" for i in range(15)]
SPECTRUM = pl.DataFrame(
    {"wavelength": range(400, 430, 2), "absorbance": [round(0.1 + i / 50, 2) for i in range(15)]}
)


def lines(*parts):
    return "".join(f"{line}\n" for line in parts)


@pytest.mark.parametrize(
    ("above", "under", "separator"),
    [
        (["Gain,5", "Integration time,100", "Operator,Bob"], [], ","),
        ([f"Setting {i},{i}" for i in range(300)], ["nm,a.u."], ","),
        (["Morning scan"], ["nm %"], " "),
        (["Morning scan"], [], "\t"),
        (["# made by the lab", "#"], ["(nm),(-)"], ";"),
    ],
)
def test_what_is_as_wide_as_the_table_is_not_its_header(save, above, under, separator):
    body = lines("wavelength,absorbance", *under, *ROWS).replace(",", separator)
    with pytest.warns(CredenetWarning, match="Skipped line.*header_line") as said:
        assert_frame_equal(read_table(save(lines(*above) + body)), SPECTRUM)
    assert len(said) == 1


@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("title", ["My title", "Run 7\nBatch 12\n", "Report of 2024"])
@pytest.mark.parametrize(
    ("names", "row", "read"),
    [
        ("a, b", "1, 2", {"a": 1, "b": 2}),
        ("first name,age", "Ann Lee,30", {"first name": "Ann Lee", "age": 30}),
        ("dose (mg),yield (%)", "1.5,20", {"dose (mg)": 1.5, "yield (%)": 20}),
        ("w x y z", "1,5 2,5 3 4", {"w": 1.5, "x": 2.5, "y": 3, "z": 4}),
    ],
)
def test_a_title_has_no_say_in_the_separator_of_one_row(save, title, names, row, read, end):
    table = read_file(save(f"{title}\n{names}\n{row}{end}"), ReadOptions())
    assert table.frame.to_dicts() == [read]


def test_a_title_above_one_column_is_not_the_table(save):
    schema = read_file(save(lines("dose", 1, 2, 3)), ReadOptions()).schema
    path = save(lines("Report of 2024", "dose", 1.5))
    assert read_for_model(path, ReadOptions(), schema, None).frame.rows() == [(1.5,)]


def test_the_lines_can_be_dictated(save):
    path = save(lines("1,2", "3,4", "wavelength,absorbance", "7,8", *ROWS))
    with pytest.warns(CredenetWarning, match=r"lines 1 to 2 \(above.*line 4 \(under"):
        assert_frame_equal(read_table(path, header_line=3, skip=1), SPECTRUM)
    assert read_file(path, ReadOptions(skip=2)).frame.row(0) == (7, 8)
    assert read_file(path, ReadOptions(skip=4, header=False)).frame.rows() == SPECTRUM.rows()
    with pytest.raises(CredenetError, match="nothing after line 98"):
        read_table(path, header_line=99)


@pytest.mark.parametrize("at", [0, 1, 7, 14])
def test_a_faulty_row_is_named_and_never_cuts_the_table_short(save, at):
    rows = [f"S{i},{row}" for i, row in enumerate(ROWS)]
    rows[at] = "S99,402,broken"
    with pytest.raises(CredenetError, match=f"'broken' in line {at + 2}"):
        read_table(save(lines("specimen,wavelength,absorbance", *rows)))


def test_a_second_header_in_the_body_is_named(save):
    with pytest.raises(CredenetError, match="'a' in line 5"):
        read_table(save(lines("a,b", *ROWS[:3], "a,b", *ROWS)))


@pytest.mark.parametrize("first", ["2001-{:02}", "20{:02}", "0.{:02}", "S{}"])
def test_a_header_one_name_short_is_refused(save, first):
    rows = [f"{first.format(i + 1)},{row}" for i, row in enumerate(ROWS[:12])]
    with pytest.raises(CredenetError, match="2 names, but the rows have 3"):
        read_table(save(lines("sample,level", *rows)))


COLUMNS = {
    "elapsed": (["1:20:00", "23:59:00", "124:20:30"], [4800, 86340, 447630]),
    "fortran": (["1.2500D+03", "5.0d-01", "0.25+101"], [1250, 0.5, 2.5e100]),
    "lettered_gaps": (["900", ".a", "._", ".Z", "7"], [900, None, None, None, 7]),
    "ward": (["063", "0063", "528"], ["063", "0063", "528"]),
    "icd9": (["250.0", "250.00", "401.9"], ["250.0", "250.00", "401.9"]),
    "hour": (["07", "7", "12"], [7, 7, 12]),
    "relapse": (["yes", ".", "no", ".b"], ["yes", None, "no", None]),
    "strand": (["+", ".", "-"], ["+", ".", "-"]),
    "drawn": (
        ["03FEB2022:09:15:00", "4mar22:00:00:30"],
        [dt.datetime(2022, 2, 3, 9, 15), dt.datetime(2022, 3, 4, 0, 0, 30)],
    ),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_cells_as_packages_spell_them(save, name):
    cells, values = COLUMNS[name]
    path = save(lines(f"n,{name}", *(f"{i},{cell}" for i, cell in enumerate(cells))))
    assert read_table(path)[name].to_list() == values


@pytest.mark.parametrize(
    ("cells", "message", "last"),
    [
        (["61.5", ":", "62.5 p"], "status", 62.5),
        (["13/01/75", "14/02/68"], "in the future", dt.date(2068, 2, 14)),
        (["2021-01-09", "9999-12-31"], "9999-12-31 lies far", dt.date(9999, 12, 31)),
    ],
)
def test_doubtful_cells_are_read_with_a_warning(save, cells, message, last):
    with pytest.warns(CredenetWarning, match=message):
        assert read_table(save(lines("n,c", *(f"1,{cell}" for cell in cells))))["c"][-1] == last


def test_a_legacy_encoding_is_shown_and_remembered(save):
    cities = ["Łódź", "Gdańsk", "Białystok", "Częstochowa", "Świętochłowice"] * 4
    path = save(lines("miasto,n", *(f"{city},1" for city in cities)).encode("cp1250"))
    with pytest.warns(CredenetWarning, match="cp1250, which reads one word as 'Świętochłowice'"):
        assert read_table(path)["miasto"].to_list() == cities
    training = read_file(path, ReadOptions())
    short = save("miasto\nGdańsk\n".encode("cp1250"), "short.csv")
    table = read_for_model(short, ReadOptions(), training.schema, training.conventions)
    assert table.frame["miasto"].to_list() == ["Gdańsk"]


def test_an_encoding_that_was_dictated_in_training_needs_no_guessing(save):
    path = save("city,n\nKöln,1\nNice,1\nKöln,1\n".encode("cp850"))
    training = read_file(path, ReadOptions(encoding="850"))
    for city, encoding in [("Köln", "cp850"), ("Köln", "utf-8"), ("Nice", "ascii")]:
        short = save(f"city\n{city}\n".encode(encoding), "short.csv")
        table = read_for_model(short, ReadOptions(), training.schema, training.conventions)
        assert table.frame["city"].to_list() == [city]


def write_xlsx(path, cells, merged):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        if merged:
            sheet.merge_range(1, 0, 2, 0, "")
        for (row, column), value in cells.items():
            sheet.write(row, column, value)


def write_xls(path, cells, merged):
    sheet = (book := xlwt.Workbook()).add_sheet("data", cell_overwrite_ok=True)
    if merged:
        sheet.merge(1, 2, 0, 0)
    for (row, column), value in cells.items():
        sheet.write(row, column, value)
    book.save(path)


def write_ods(path, cells, merged):
    sheet, top = table.Table(name="data"), 0
    for row in sorted({row for row, _ in cells}):
        if row > top:
            sheet.addElement(gap := table.TableRow(numberrowsrepeated=row - top))
            gap.addElement(table.TableCell())
        sheet.addElement(line := table.TableRow())
        top, left = row + 1, 0
        for column in sorted(column for own, column in cells if own == row):
            if column > left:
                line.addElement(table.TableCell(numbercolumnsrepeated=column - left))
            span = 2 if merged and (row, column) == (1, 0) else 1
            line.addElement(cell := table.TableCell(valuetype="string", numberrowsspanned=span))
            cell.addElement(text.P(text=str(cells[row, column])))
            left = column + 1
    (book := opendocument.OpenDocumentSpreadsheet()).spreadsheet.addElement(sheet)
    book.save(path)


@pytest.mark.parametrize(
    ("write", "corner"),
    [(write_xlsx, (1_000_000, 16_000)), (write_xls, (65_000, 255)), (write_ods, (1_000_000, 1000))],
)
def test_workbooks_fill_merged_cells_and_refuse_a_far_stray_one(tmp_path, write, corner):
    cells = {(0, 0): "resin", (0, 1): "load", (1, 0): "epoxy", (3, 0): "vinyl"}
    cells |= {(row, 1): row + 0.5 for row in (1, 2, 3)}
    write(path := tmp_path / "book", cells, merged=True)
    assert read_table(path).rows() == [("epoxy", 1.5), ("epoxy", 2.5), ("vinyl", 3.5)]
    write(path, cells | {corner: "x"}, merged=False)
    with pytest.raises(CredenetError, match="Delete stray cells"):
        read_table(path)


def test_statistics_files_keep_their_labels_and_missing_codes(tmp_path):
    frame = pd.DataFrame(
        {"sex": [1.0, 2, 9], "age": [31.0, 99, 45], "day": [dt.date(2020, 1, 2)] * 3}
    )
    labels = {"sex": {1: "male", 2: "female", 9: "refused"}, "age": {99: "not asked"}}
    pyreadstat.write_sav(
        frame,
        tmp_path / "t.sav",
        variable_value_labels=labels,
        missing_ranges={"sex": [9], "age": [99]},
    )
    assert read_table(tmp_path / "t.sav").to_dict(as_series=False) == {
        "sex": ["male", "female", None],
        "age": [31, None, 45],
        "day": [dt.date(2020, 1, 2)] * 3,
    }
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_value_labels=labels)
    assert read_table(tmp_path / "t.dta").row(2)[:2] == ("refused", 45)
    pyreadstat.write_xport(frame, tmp_path / "t.xpt")
    assert read_table(tmp_path / "t.xpt")["age"].to_list() == [31, 99, 45]
    (tmp_path / "cut.sav").write_bytes((tmp_path / "t.sav").read_bytes()[:200])
    with pytest.raises(CredenetError, match="SPSS file is damaged"):
        read_table(tmp_path / "cut.sav")


def test_periods_and_intervals_in_parquet_need_neither_pandas_nor_pyarrow(tmp_path):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms"]
    days = ["1955-05-17 03:00", None, "2024-11-30 18:45"]
    frame = pd.DataFrame({name: pd.PeriodIndex(days, freq=name) for name in frequencies})
    frame.assign(band=pd.interval_range(0, 3)).to_parquet(path := tmp_path / "t.parquet")
    starts = pl.DataFrame({name: frame[name].dt.start_time.to_numpy("M8[us]") for name in frame})
    expected = starts.with_columns(band=pl.Series(["0 to 1", "1 to 2", "2 to 3"]))
    assert read_table(path).rows() == expected.rows()
    script = f"""
import sys; sys.modules["pyarrow"] = sys.modules["pandas"] = None
import credenet
print(credenet.read_table({str(path)!r}).write_csv(), end="")
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == expected.write_csv()
    )


def test_batches_join_up_to_the_whole_file(save, monkeypatch):
    rows = [f'{i},5;"two\nlines {i % 3}";{13 + i % 9}/01/2024' for i in range(3000)]
    path = save(gzip.compress(lines("A title", "", "x;label;day", *rows, "", "The end").encode()))
    whole = read_file(path, ReadOptions())
    monkeypatch.setattr(decoding, "_CHUNK", 10_001)
    batches = list(batches_for_model(path, ReadOptions(), whole.schema, whole.conventions, {}))
    assert len(batches) > 5
    assert_frame_equal(pl.concat(batch.frame for batch in batches), whole.frame)
    assert [line for batch in batches for line in batch.lines] == list(range(4, 6004, 2))


def test_a_fault_in_a_later_batch_of_parquet_is_named_by_its_row_in_the_file(tmp_path, monkeypatch):
    SPECTRUM.write_parquet(path := tmp_path / "t.parquet")
    schema = read_file(path, ReadOptions()).schema
    pl.DataFrame({"wavelength": range(15), "absorbance": [0.5] * 14 + [1e999]}).write_parquet(path)
    monkeypatch.setattr(formats, "_BATCH_CELLS", 8)
    with pytest.raises(CredenetError, match="infinity in row 15"):
        list(batches_for_model(path, ReadOptions(), schema, None, {}))


def test_a_table_that_declares_too_many_cells_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20)
    SPECTRUM.write_parquet(tmp_path / "t.parquet")
    with pytest.raises(CredenetError, match="15 rows by 2 columns"):
        read_table(tmp_path / "t.parquet")


def test_a_units_row_of_dashes_is_no_row(save):
    assert read_table(save("site,dose,level\n,-,-\na,1,2\nb,3,4\n"))["dose"].to_list() == [1, 3]


def test_a_quotation_may_run_from_one_piece_of_the_file_into_the_next(save, monkeypatch):
    notes = [f"first line {row}\nsecond, with a comma\nthird" for row in range(300)]
    text = "x,note\n" + "".join(f'{row},"{note}"\n' for row, note in enumerate(notes))
    monkeypatch.setattr(decoding, "_CHUNK", 1001)
    assert read_table(save(text))["note"].to_list() == notes
    with pytest.raises(CredenetError, match=r"[Ll]ine 902"):
        read_table(save(text + 'oops,"a note"\n' + text[7:]))
