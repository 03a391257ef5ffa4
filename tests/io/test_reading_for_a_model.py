import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from credenet._data.reading import read_file, read_for_model
from credenet._data.schema import Schema
from credenet._data.suspicions import find_leaks
from credenet._errors import CredenetError
from credenet._io.options import ReadOptions

TRAINING = """id;day;size;code;y
1;13/01/1970;1,5;NA;1
2;14/01/1970;-200;007;2
3;15/01/1970;2,5;NA;3
4;16/01/1970;3,5;EU;4
"""


@pytest.fixture
def train(save):
    def train(text, target, **options):
        table = read_file(save(text, "training.csv"), ReadOptions(**options))
        schema = Schema.learn(table.frame.drop(target))

        def read(text, targets=None, **options):
            new = read_for_model(
                save(text), ReadOptions(**options), schema, table.conventions, targets
            )
            return new, schema.read(new.frame)

        return read

    return train


def test_one_row_is_read_with_the_training_conventions(train):
    read = train(TRAINING, "y", missing=["-200"])
    assert_array_equal(read("day;size;code\n02/01/1970;1,250;NA\n")[1][0, 1:], [1, 1.25, 0])
    assert_array_equal(read("CODE, size ,day\n007,-200.0,1970-01-03\n")[1][0, 1:], [2, np.nan, 1])


def test_a_file_with_evidence_of_its_own_overrules_training(train):
    read = train(TRAINING, "y")
    _, matrix = read("day,size,code\n01/02/1970,1.250,EU\n01/31/1970,2,EU\n")
    assert matrix[:, 1:3].tolist() == [[1, 1.25], [30, 2]]


def test_cells_pass_through_and_unused_columns_are_not_parsed(train):
    table, _ = train(TRAINING, "y")("note,day,size,code,y\n a ,,01.50,007,1\nb,,2,,<2\n")
    assert table.cells.rows() == [(" a ", None, "01.50", "007", "1"), ("b", None, "2", None, "<2")]


def test_faults_are_named(train):
    read = train(TRAINING, "y")
    with pytest.raises(CredenetError, match=r"lacks 'size'.*Did you mean 'sise'"):
        read("day,sise,code\n,1,EU\n")
    with pytest.raises(CredenetError, match="'size' holds 'big' in line 2"):
        read("day,size,code\n,big,EU\n")


def test_files_without_headers_go_by_position_with_or_without_the_target(train):
    read = train("1 10 5 a\n2 20 6 b\n3 30 7 a\n", "x1", drop=["2"])
    for text in ("4,40,8,b\n", "4,8,b\n", "4,b\n", "p,q\n4,b\n"):
        assert read(text)[1].tolist() == [[4, 1]]
    assert read("4,40,8,b\n", {"x1": "numeric"})[0].frame["x1"].to_list() == [40]
    assert_array_equal(read("4,40,8,\n")[1], [[4, np.nan]])
    with pytest.raises(CredenetError, match="expects 2 or 3 or 4"):
        read("1,2,3,4,5\n")


def test_a_first_row_of_words_is_kept_when_training_had_no_header(train):
    read = train("a,p,1\nb,q,2\na,q,3\n", "x2")
    assert read("a,p\nb,q\n")[1].tolist() == [[0, 1], [1, 0]]


def test_columns_that_give_the_target_away(rng):
    y = rng.normal(size=300)
    labels = np.where(y > 0, "up", "down")
    inputs = pl.DataFrame(
        {"strong": y + rng.normal(0, 0.3, 300), "noise": rng.random(300), "leak": np.exp(y)}
    )
    (warning,) = find_leaks(inputs, pl.Series("y", y), is_class=False)
    assert "'leak' alone gives 'y' away" in str(warning)
    warnings = find_leaks(inputs.with_columns(copy=labels), pl.Series(labels), is_class=True)
    assert [str(warning).split("'")[1] for warning in warnings] == ["leak", "copy"]
