"""The emitter for a workbook: a stand-in as plain formulas, all of a row's within that row.

Users' text is only ever written as a string cell. Formulas refer to it, and never hold it.
"""

import io
from collections.abc import Sequence
from textwrap import wrap
from typing import Any

import numpy as np
import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from credenet._arrays import FloatArray
from credenet._data.schema import Column
from credenet._export.formula import Formula
from credenet._export.request import Field, decimals_for
from credenet._export.stand_in import StandIn, Writer, is_unfamiliar
from credenet._io.names import fold
from credenet._io.numbers import GAP_MARKERS

# A gap is the empty text, and a cell that cannot be read is an error, which spreads.
_LANGUAGE = {
    **{name: f"{name.upper()}({{}})" for name in ("exp", "sin", "cos")},
    "arcsinh": "ASINH({})",
    "clip": "MIN(MAX({},{}),{})",
    "equal": "{}={}",
    "floor": "INT({})",
    "isnan": "ISTEXT({})",
    "maximum": "MAX({},{})",
    "minimum": "MIN({},{})",
    "remainder": "MOD({},{})",
    "where": "IF({},{},{})",
}
_ROW = "@"  # In a formula, it stands for the number of the formula's own row.
_N_ROWS, _LAST_ROW = 100, 1_048_575
_UNIX_EPOCH = 25_569  # among a spreadsheet's days
_INSTRUCTIONS = (
    "On the sheet Predict, type or paste one case in each row, in the order of the headings. Its "
    "first row is made up. Leave a cell empty if its value is not known. Read the last column: it "
    "says when a value cannot be read, or is unlike those in training.",
    f"{_N_ROWS} rows are ready. For more, select one from its first answer to its last column, and "
    "fill down. That takes along the hidden columns between them, which hold the working.",
)


class _Working(Writer):
    """Gives each value the next column from ``first``, and each unit a row of the weights."""

    def __init__(self, first: int, weights_sheet: Any) -> None:
        self.first, self.sheet, self.n_units = first, weights_sheet, 0
        self.formulas: list[Formula] = []

    def define(self, stem: str, value: Formula) -> Formula:
        self.formulas.append(value)
        column = xl_col_to_name(self.first + len(self.formulas) - 1)
        return Formula(column + _ROW, value.value, _LANGUAGE)

    def layer(self, stem: str, weights: FloatArray, values: Sequence[Formula]) -> list[Formula]:
        units, worked = [], super().layer(stem, weights, [[one.value] for one in values])
        for at, (own, [value]) in enumerate(zip(weights, worked, strict=True), 1):
            row = self.n_units = self.n_units + 1
            self.sheet.write_row(row, 0, [f"{stem}{at}", *own])
            products = f"Weights!{xl_range_abs(row, 2, row, len(own))},"
            text = f"Weights!$B${row + 1}+SUMPRODUCT({products}{values[0].text}:{values[-1].text})"
            text = text if stem == "o" else f"TANH({text})"
            units.append(self.define(stem, Formula(text, value, _LANGUAGE)))
        return units


def emit_workbook(stand_in: StandIn, labels: Sequence[str], preamble: Sequence[str]) -> bytes:
    stream, fields = io.BytesIO(), stand_in.fields
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        book.set_properties({"comments": preamble[0]})
        sheets = [book.add_worksheet(name) for name in ("Predict", "About", "Weights", "Lists")]
        for one in sheets:
            one.add_write_handler(str, type(one).write_string)  # Never a formula or a link.
        sheet, about, weights, lists = sheets
        lines = [line for text in (*preamble, *_INSTRUCTIONS) for line in (*wrap(text, 110), "")]
        ranges = [f"{one.column.name}: {one.range}" for one in fields if one.range]
        about.write_column(0, 0, [*lines, "The ranges in training:", *ranges])
        weights.write_row(0, 0, ["Unit", "Bias", "Weights"])
        lists.write_column(0, 0, ["Gaps", *filter(None, GAP_MARKERS)])

        working = _Working(len(fields) + len(labels), weights)
        columns = [
            working.define("c", Formula(_add_input(book, at, field), field.typical, _LANGUAGE))
            for at, field in enumerate(fields)
        ]
        answers = stand_in.run(columns, working)
        remarks = [
            working.define("r", Formula(_remark(at, *pair), np.nan, _LANGUAGE)).text
            for at, pair in enumerate(zip(fields, columns, strict=True))
        ]
        last = working.first + len(working.formulas)
        if_any = f'IF(COUNTA(A{_ROW}:{xl_col_to_name(len(fields) - 1)}{_ROW})=0,"",{{}})'
        cells = [
            *((if_any.format(f'IFERROR({one.text},"")'), one.value) for one in answers),
            *((one.text, "") for one in working.formulas),
            (if_any.format("&".join(remarks)), ""),
        ]
        for row in range(1, _N_ROWS + 1):
            for at, (text, value) in enumerate(cells, len(fields)):
                # A result that is left empty makes every program work it out afresh.
                formula = text.replace(_ROW, str(row + 1))
                sheet.write_formula(row, at, formula, None, value if row == 1 else "")

        heading = book.add_format({"bold": True, "text_wrap": True, "bottom": 1, "valign": "top"})
        sheet.write_row(0, 0, [*(one.column.name for one in fields), *labels], heading)
        sheet.write(0, last, "Warnings", heading)
        for at, style in enumerate(_answer_styles(stand_in), len(fields)):
            sheet.set_column(
                at, at, 16, book.add_format({"bg_color": "#E8F1F8", "num_format": style})
            )
        sheet.set_column(working.first, last - 1, None, None, {"hidden": True})
        sheet.set_column(last, last, 70, book.add_format({"font_color": "#C44500", "bold": True}))
        sheet.freeze_panes(1, 0)
    return stream.getvalue()


def _add_input(book: Any, at: int, field: Field) -> str:
    """Set up the column where a field is typed. Returns the formula that reads it."""
    sheet, lists = (book.get_worksheet_by_name(name) for name in ("Predict", "Lists"))
    cell, column = xl_col_to_name(at) + _ROW, field.column
    is_gap = f'OR(TRIM({cell})="",SUMPRODUCT(--(Lists!$A$2:$A${len(GAP_MARKERS)}=TRIM({cell})))>0)'
    rule = {"validate": "any", "input_message": f"In training: {field.range}"}
    typical: Any = field.typical
    if column.kind == "category":
        style, typical = "@", column.levels[int(typical)]  # Typed as text, 007 stays 007.
        reader = _add_list(lists, 2 * at + 1, column, cell, is_gap)
        levels = xl_range_abs(1, 2 * at + 1, len(column.levels), 2 * at + 1)
        rule = {"validate": "list", "source": f"=Lists!{levels}", "error_type": "warning"}
    elif column.kind == "date":
        # Of text, only the international form is read, since it means the same in every country.
        style, origin, shape = "hh:mm:ss", "", f'MID({cell},3,1)=":"'
        if not field.is_time_of_day:
            style, origin = "yyyy-mm-dd" + " hh:mm" * (not field.is_whole), "-DATE(1970,1,1)"
            typical, shape = typical + _UNIX_EPOCH, f'MID({cell},5,1)&MID({cell},8,1)="--"'
        text = f'IF(AND({shape},LEN({cell})<20),VALUE(SUBSTITUTE({cell},"T"," ")){origin},NA())'
        reader = f'IF(ISNUMBER({cell}),{cell}{origin},IF({is_gap},"",{text}))'
    else:
        style = "General"
        reader = f'IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),{cell}+0,IF({is_gap},"",NA()))'
    sheet.set_column(at, at, 17, book.add_format({"num_format": style}))
    sheet.data_validation(1, at, _LAST_ROW, at, rule)
    sheet.write(1, at, typical)
    return reader


def _add_list(lists: Any, place: int, column: Column, cell: str, is_gap: str) -> str:
    """Write a category's spellings and codes. Returns the formula that looks a cell up in them."""
    # After the levels comes what is left of them once a spreadsheet has taken them for numbers.
    altered = [one.lstrip("0") or "0" for one in column.levels if one.isdecimal()]
    altered += [one.replace(".", ",") for one in column.levels]
    folded = set(map(fold, column.levels))
    texts = [*column.levels, *sorted({fold(one) for one in altered} - folded)]
    *codes, other = column.read(pl.Series([*texts, "\0"]))
    lists.write_column(0, place, [column.name, *texts])
    lists.write_column(0, place + 1, ["Code + 1", *np.add(codes, 1)])
    names, numbers = (f"Lists!{xl_range_abs(1, at, len(texts), at)}" for at in (place, place + 1))
    # MATCH would take * and ? for wildcards. Some programs need an array formula for EXACT.
    needs_case = len(folded) < len(column.levels) or any(
        one != " ".join(one.split()) for one in texts
    )
    is_it = f'EXACT({names},{cell}&"")' if needs_case else f"({names}=TRIM({cell}))"
    found = f"SUMPRODUCT({is_it}*{numbers})"
    reader = f'IF({found}>0,{found}-1,IF({is_gap},"",{other}))'
    return f"{{={reader}}}" if needs_case else reader


def _remark(at: int, field: Field, value: Formula) -> str:
    name = f"${xl_col_to_name(at)}$1"
    unlike = f'IF({is_unfamiliar(field, value).text}=1,{name}&" is unlike training. ","")'
    return f'IF(ISERROR({value.text}),{name}&" cannot be read. ",{unlike})'


def _answer_styles(stand_in: StandIn) -> list[str]:
    """A target is shown to about a ten-thousandth of its spread."""
    styles = []
    for scale in stand_in.scales:
        decimals = max(decimals_for(scale.spread) + 2, 0)
        style = f"{0:.{decimals}f}" if scale.shift is None and decimals < 10 else "General"
        styles += [style, *["0" if scale.is_whole else style] * 2]
    return styles or ["0.0%"] * len(stand_in.layers[-1])
