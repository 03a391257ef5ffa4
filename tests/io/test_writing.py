import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from credenet._data.reading import read_table
from credenet._errors import CredenetError
from credenet._io.writing import append_columns, refuse_overwriting, write_table

RISKY = pl.DataFrame({"=h": ["=1+1", "@a", "-b", " +c", "-1.5", "-2,5", "007", "<b>", "1.10"]})


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.parquet", "a.xlsx", "a.jsonl"])
def test_every_format_reads_back(tmp_path, name):
    frame = pl.DataFrame({"a, b": [1.5, None, -3], "*": ["x\ty", 'say "hi"', "é"], "n": [1, 2, 3]})
    frame = frame.hstack(pl.DataFrame({"+/-": ["+ve", "'-ve", "=1+1"], "'@": ["'-1", "'t", "@"]}))
    write_table(frame, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), frame)


def test_formulas_are_defused_unless_told_otherwise(capsys):
    write_table(RISKY, None)
    expected = ["'=h", "'=1+1", "'@a", "'-b", "' +c", "-1.5", '"-2,5"', "007", "<b>", "1.10"]
    assert capsys.readouterr().out.splitlines() == expected
    write_table(RISKY, "-", defuse=False)
    assert capsys.readouterr().out.splitlines() == [line.lstrip("'") for line in expected]


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(RISKY, tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [cell.value for cell in cells] == [
        -1.5 if text == "-1.5" else text for text in ["=h", *RISKY["=h"]]
    ]
    assert "f" not in {cell.data_type for cell in cells}


def test_a_failure_leaves_the_earlier_file(save):
    path = save("earlier", "a.xlsx")
    with pytest.raises(CredenetError, match="longer"):
        write_table(pl.DataFrame({"a": ["x" * 40_000]}), path)
    assert path.read_text() == "earlier"
    with pytest.raises(CredenetError, match="End the name in"):
        write_table(RISKY, path.with_suffix(".xls"))


def test_an_input_is_never_the_output(save, tmp_path):
    path = save("a\n1\n")
    (tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(CredenetError, match="also an input"):
        refuse_overwriting(tmp_path / "link.csv", [None, path])
    refuse_overwriting(save("", "other.csv"), [path])


def test_results_never_replace_an_input_column():
    joined = append_columns(pl.DataFrame({"novelty": ["old"]}), pl.DataFrame({"novelty": [0.5]}))
    assert joined.to_dicts() == [{"novelty": "old", "novelty_2": 0.5}]
