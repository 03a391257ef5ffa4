import datetime as dt

import numpy as np
import polars as pl
import pytest

from credenet._errors import CredenetError
from credenet._io.body import TopRows
from credenet._io.cells import guess_content, to_dates
from credenet._io.grid import Grid
from credenet._io.names import make_distinct, resolve_column
from credenet._io.numbers import parse_numbers


def test_numbers_with_a_decimal_point():
    expected = {
        **dict.fromkeys(["1234.5", " 1,234.5 ", "1 234.5", "1'234.5", "1.2345e3"], 1234.5),
        **dict.fromkeys(["$12", "12 €", "EUR 12", "12%", "+12", '="12"', "\uff11\uff12"], 12),
        **dict.fromkeys(["(12)", "12-", "\u221212", "-$12", "$-12", "($12)", "'-12"], -12),
        **dict.fromkeys(["1,5", "0,123", "12,34,5", "1 2", "<1", "1-2", "12 kg", "$", "--1"]),
        "12,34,567": 1234567,
    }
    assert dict(zip(expected, parse_numbers(pl.Series(list(expected))), strict=True)) == expected


def test_numbers_with_a_decimal_comma():
    cells = pl.Series(["1,5", "1.234,5", "1\xa0234,5", "1.234", "1.5", "0.123"])
    assert parse_numbers(cells, ",").to_list() == [1.5, 1234.5, 1234.5, 1234, None, None]


def test_spellings_of_one_day():
    cells = ["2024-03-05", "2024/3/5", "05/03/2024", "5.3.24", "5 Mar 2024", "05-MAR-24"]
    cells += ["March 5th, 2024", "Tue, 5 March 2024", "2024年3月5日"]
    assert to_dates(pl.Series(cells), True).to_list() == [dt.date(2024, 3, 5)] * len(cells)
    grid = Grid(pl.DataFrame({"0": cells}), np.arange(len(cells)), np.ones(len(cells), int))
    assert TopRows(grid, ()).runs == [slice(0, len(cells))]  # The search for the body agrees.


def test_spellings_of_one_moment():
    cells = ["2024-03-05T18:30:00Z", "2024-03-05 18:30", "3/5/2024 6:30 PM"]
    cells += ["2024-03-06T00:00:00.000+05:30", "2024-03-05 13:30-0500"]
    assert set(to_dates(pl.Series(cells), False)) == {dt.datetime(2024, 3, 5, 18, 30)}


def test_months_and_times_of_day():
    assert set(to_dates(pl.Series(["2024-03", "Mar 2024"]), None)) == {dt.date(2024, 3, 1)}
    times = to_dates(pl.Series(["18.00.00", "10.11.12", "12:05 am"]), None)
    assert times.to_list() == [dt.time(18), dt.time(10, 11, 12), dt.time(0, 5)]


@pytest.mark.parametrize("cell", ["2024-02-30", "2024-01-01 25:00", "soon"])
def test_an_impossible_date_is_named(cell):
    with pytest.raises(CredenetError, match=f"'{cell}' in row 1"):
        to_dates(pl.Series(["2024-01-01", cell]), None)


@pytest.mark.parametrize(
    ("cells", "content"),
    [
        (["0", "1", "2", "3+"] * 5, "words"),
        (["01234", "90210"], "words"),
        (["10-19", "20-29"], "words"),
        (["May", "June"], "words"),
        (["25:10", "31:45", "12:30", "47:02", "09:15"], "numbers"),
        (["01", "02", "12"], "numbers"),
        ([*map(str, range(20)), *["<0.5"] * 30], "numbers"),
        ([*[None] * 9000, "?", "7"], "numbers"),
    ],
)
def test_what_a_column_is_meant_to_hold(cells, content):
    assert guess_content(pl.Series(cells), ".") == content


def test_typed_names():
    names = ["Sale Price", "area", "0"]
    assert resolve_column(" sale  price", names) == "Sale Price"
    assert [resolve_column(typed, names) for typed in ("1", "0", 0)] == ["area", "0", "Sale Price"]
    with pytest.raises(CredenetError, match="Did you mean 'Sale Price'"):
        resolve_column("saleprize", names)
    assert make_distinct(["a", "a", "a_2"]) == ["a", "a_3", "a_2"]


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y %H:%M", "%d/%m/%Y"])
def test_years_of_two_digits_are_read_as_python_reads_them(form):
    cells = [f"{dt.datetime(year, 3, 14):{form}}" for year in range(2000, 2100)]
    expected = [dt.datetime.strptime(cell, form).year for cell in cells]
    assert to_dates(pl.Series(cells), True).dt.year().to_list() == expected
