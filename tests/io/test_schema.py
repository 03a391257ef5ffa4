import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from credenet._data.schema import MAX_LEVELS, UNSEEN, Schema
from credenet._errors import CredenetError

NAN = np.nan


def kinds(table):
    return [column.kind for column in Schema.learn(table).columns]


def learn_and_read(table):
    return Schema.learn(table).read(table)


def test_a_float_array_passes_through_uncopied(rng):
    X = np.column_stack([np.arange(50.0), rng.normal(size=50)])
    assert kinds(X) == ["numeric", "numeric"]
    assert learn_and_read(X) is X


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0.3, 0.1 + 0.2, 0.3], "constant"),
        ([NAN, NAN, NAN], "constant"),
        ([0.0, 0.0, 0.0], "constant"),
        ([1e8, 1e8 + 1e-3, 1e8], "numeric"),
        ([1e-9, 2e-9, 3e-9], "numeric"),
        ([1.0, NAN, 1.0], "numeric"),
    ],
)
def test_only_what_never_varies_is_constant(values, kind):
    assert kinds(np.array(values)[:, None]) == kinds({"a": values}) == [kind]


PANDAS_COLUMNS = {
    "nullable": (pd.array([1, None, 3], dtype="Int64"), "numeric", [1, NAN, 3]),
    "boolean": (pd.array([True, None, False], dtype="boolean"), "category", [1, NAN, 0]),
    "categorical": (pd.Categorical([7, None, 5]), "category", [1, NAN, 0]),
    "intervals": (pd.cut([1, 9, 2], [0, 5, 10]), "category", [0, 1, 0]),
    "string": (pd.array(["b", None, "a"], dtype="string"), "category", [1, NAN, 0]),
    "mixed": (pd.array([1, "x", None], dtype=object), "category", [0, 1, NAN]),
    "decimal": ([Decimal("1.5"), None, Decimal(2)], "numeric", [1.5, NAN, 2]),
    "duration": (pd.to_timedelta(["1min", None, "2s"]), "numeric", [60, NAN, 2]),
    "naive": (pd.to_datetime(["1970-01-02", None, "1970-01-04"]), "date", [1, NAN, 3]),
    "zoned": (
        pd.to_datetime(["1970-01-02 06:00+06:00", None, "1970-01-04 18:00+06:00"]),
        "date",
        [1, NAN, 3.5],
    ),
    "dates": ([dt.date(1970, 1, 2), None, dt.date(1970, 1, 4)], "date", [1, NAN, 3]),
    "date text": (["02/01/1970", "?", "14/01/1970"], "date", [1, NAN, 13]),
    "number text": (["1.5", "NA", " 2 "], "numeric", [1.5, NAN, 2]),
    "comma text": (["1,5", "", "2"], "numeric", [1.5, NAN, 2]),
}


@pytest.mark.parametrize("name", PANDAS_COLUMNS)
def test_pandas_types(name):
    values, kind, expected = PANDAS_COLUMNS[name]
    frame = pd.DataFrame({name: values})
    assert kinds(frame) == [kind]
    assert_allclose(learn_and_read(frame)[:, 0], expected)


def test_pandas_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from credenet._data.schema import Schema
frame = pd.DataFrame({"a": ["x", None, "x"], "b": pd.Categorical([1, 2, 1]),
                      "c": pd.date_range("2020", periods=3, tz="UTC")})
assert Schema.learn(frame).read(frame)[2].tolist() == [0, 0, 18264]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_polars_types():
    frame = pl.DataFrame(
        {
            "time": [dt.time(6), dt.time(18)],
            "zoned": [dt.datetime(1970, 1, day, tzinfo=dt.UTC) for day in (2, 3)],
            "duration": [dt.timedelta(seconds=1.5), None],
            "decimal": [Decimal("1.25"), Decimal(2)],
            "enum": pl.Series(["2", "1"], dtype=pl.Enum(["1", "2"])),
        }
    )
    assert_allclose(learn_and_read(frame.lazy()), [[0.25, 1, 1.5, 1.25, 1], [0.75, 2, NAN, 2, 0]])


def test_lists_and_object_arrays_may_mix_text_and_numbers():
    rows = [[1.5, "a"], [None, "b"], [3, "b"], [4, NAN]]
    expected = [[1.5, 1], [NAN, 0], [3, 0], [4, NAN]]
    assert_array_equal(learn_and_read(rows), expected)
    assert_array_equal(learn_and_read(np.array(rows, dtype=object)), expected)


def test_repeated_and_unusual_names():
    frame = pd.DataFrame([[1, 2, 3], [4, 5, 7]], columns=["a", "a", 3])
    assert Schema.learn(frame).names == ["a", "a_2", "3"]
    assert_array_equal(learn_and_read(frame), frame.to_numpy())
    assert not Schema.learn(pd.DataFrame(frame.to_numpy())).has_names


def test_frames_match_by_name_and_arrays_by_position():
    schema = Schema.learn({"Age": [1, 2], "same": [0, 0], "t": [3, 4], "T": [5, 6]})
    shuffled = pl.DataFrame({"T": [9], "extra": [[1]], " age ": [7], "t": [8]})
    assert schema.read(shuffled)[0, [0, 2, 3]].tolist() == [7, 8, 9]
    assert schema.read([[7, 0, 8, 9]]).tolist() == [[7, 0, 8, 9]]
    with pytest.raises(CredenetError, match="lacks 't'"):
        schema.read(shuffled.drop("t"))
    with pytest.raises(CredenetError, match="X has 1 features, but Net is expecting 4 features"):
        schema.read([[1]], owner="Net")


def test_labels_agree_as_text():
    schema = Schema.learn({"a": [1, 1, 2]}, {"a": "category"})
    for values in ([2, 1, 3], [2.0, 1.0, 3.5], ["2", "1.0", "x"]):
        *known, new = schema.read({"a": values})[:, 0]
        assert known == [1, 0]
        assert new <= UNSEEN
    first, again, other = schema.read({"a": ["x", "X", "y"]})[:, 0]
    assert first == again == schema.read({"a": ["x"]})[0, 0] != other
    assert np.isnan(schema.read({"a": [None]})).all()


def test_a_category_keeps_its_levels_up_to_the_limit():
    schema = Schema.learn({"a": [f"c{i % MAX_LEVELS}" for i in range(2 * MAX_LEVELS)]})
    assert (len(schema.columns[0].levels), schema.notices) == (20_000, [])

    schema = Schema.learn({"a": [f"c{i % MAX_LEVELS}" for i in range(3 * MAX_LEVELS)] + [*"xxy"]})
    assert schema.read({"a": ["x", "c0"]})[:, 0].tolist() == [MAX_LEVELS, 0]
    assert "20,000 most frequent values of 'a', which affects 3 rows" in str(schema.notices[0])


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("id", np.arange(60) // 2, "key"),
        ("Subject", np.arange(60) % 12, "key"),
        ("lot", [f"L-{i % 8}" for i in range(60)], "key"),
        ("patientID", 7919 * (np.arange(60) // 3), "key"),
        ("lot", np.arange(60) % 3, "category"),
        ("subject", ["art", "music", "law", "maths", "latin", "greek"] * 10, "category"),
        ("store_id", np.arange(60) % 12, "category"),
        ("lot", 4000 + 137 * np.arange(60), "numeric"),
        ("fish", [0] * 40 + [1] * 10 + [2, 2, 2, 3, 3, 4, 4, 5, 6, 9], "numeric"),
        ("sample", np.arange(60) % 6 / 4, "numeric"),
    ],
)
def test_a_key_that_repeats_is_no_measurement(name, values, kind):
    schema = Schema.learn({name: values})
    assert schema.columns[0].kind == kind
    assert schema.keys == [name] * (kind == "key")
    if kind == "key":
        (notice,) = schema.notices
        assert not schema.columns[0].levels
        assert name in str(notice)
        assert "with groups" in str(notice)
        assert "with --group" in notice.for_command()


def test_identifiers_and_prose_are_left_out_and_not_stored(rng):
    table = {
        "customerID": rng.permutation(1000)[:40],
        "No": np.arange(40),
        "who": [f"secret{i}" for i in range(40)],
        "story": [f"a secret tale about the number {i}" for i in range(40)],
        "step": np.arange(40),
        "Reynolds number": np.arange(40) * 100,
        "store_id": np.arange(40) % 3,
    }
    assert kinds(table) == ["identifier"] * 3 + ["text"] + ["numeric"] * 2 + ["category"]
    assert "secret" not in repr(Schema.learn(table))
    first, second = map(str, Schema.learn(table).notices)
    assert "'customerID', 'No', 'who'" in first
    assert "'story': free text" in second


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (sparse.eye(3), "sparse"),
        (np.arange(3), "Reshape your data"),
        (np.empty((0, 3)), r"0 sample\(s\)"),
        (np.empty((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1 is required."),
        (np.eye(2) * 1j, "Complex data not supported"),
        ([[1, 2], [3]], "differ in length"),
        (np.array([[1, 2], [3, np.inf]]), "'x1' holds infinity in row 1"),
        ({"a": [1, -np.inf]}, "'a' holds infinity in row 1"),
        ({"a": ["1", "2", "<0.5", "4"]}, "'a' holds '<0.5' in row 2"),
        ({"a": ["01/02/2024", "03/04/2024"]}, "day_first"),
    ],
)
def test_bad_tables_are_explained(table, message):
    with pytest.raises(CredenetError, match=message):
        learn_and_read(table)


def test_a_container_in_a_cell_is_a_type_error():
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        Schema.learn(np.array([[{"a": 1}], [2.0]], dtype=object))


def test_one_row_is_read_with_the_training_conventions():
    schema = Schema.learn({"day": ["13/01/1970", "14/01/1970"], "size": ["1,5", "2"]})
    assert schema.read({"day": ["02/01/1970"], "size": ["1,250"]}).tolist() == [[1, 1.25]]
    with pytest.raises(CredenetError, match="held dates in training"):
        schema.read({"day": [45000], "size": [1]})
