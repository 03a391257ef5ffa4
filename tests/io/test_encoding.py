import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credenet import BayesianMLPRegressor
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Month, Ramps, Scaled, Season, place_in_month
from credenet._data.schema import Schema


def learn(table, weights=None, soften=True, **options):
    """The encoding of a table, and a function that applies it to any other."""
    schema = Schema.learn(table)
    cells = schema.read(table)
    weights = np.ones(len(cells)) if weights is None else weights
    encoding = Encoding.learn(schema, cells, weights, soften=soften, **options)
    return encoding, lambda other: encoding.encode(schema.read(other))


@pytest.fixture
def table(rng):
    return pl.DataFrame(
        {
            "batch": 1,
            "dose": np.where(np.arange(200) % 10, rng.uniform(0, 50, 200), np.nan),
            "site": rng.choice(["north", "south", "west"], 200, p=[0.6, 0.3, 0.1]),
            "age": rng.normal(40, 10, 200),
        }
    )


def test_every_input_is_centred_and_knows_its_column(table):
    encoding, encode = learn(table, soften=False, n_ramps=4)
    assert encoding.input_columns.tolist() == [1, 1, 2, 2, 2, 3] + [1] * 4 + [3] * 4
    assert encoding.is_ramp.tolist() == [False] * 6 + [True] * 8
    assert_allclose(encode(table).mean(axis=1), 0, atol=1e-12)


def test_the_plain_inputs_come_first(table):
    encoding, encode = learn(table, n_ramps=5)
    plain, encode_plain = learn(table)
    assert encoding.without_ramps().n_inputs == plain.n_inputs == np.sum(~encoding.is_ramp)
    assert_array_equal(encode(table)[: plain.n_inputs], encode_plain(table))


def test_a_gap_or_an_unseen_category_counts_as_average(table):
    encoding, encode = learn(table, n_ramps=4)
    inputs = encode(table[:1].with_columns(dose=None, site=pl.lit("moon"), age=None))[:, 0]
    expected = np.zeros(encoding.n_inputs)
    expected[1] = 0.9  # The dose is missing, as it was in a tenth of the training rows.
    assert_allclose(inputs, expected)


def test_a_category_is_its_indicator_less_its_share():
    _, encode = learn({"site": ["north"] * 6 + ["south"] * 3 + ["west"]})
    assert_allclose(encode({"site": ["south"]})[:, 0], [-0.6, 0.7, -0.1])


def test_weights_are_repeated_rows(table, rng):
    counts = rng.integers(1, 4, 200)
    _, weighted = learn(table, counts.astype(float))
    _, repeated = learn(table[np.repeat(np.arange(200), counts)])
    assert_allclose(weighted(table), repeated(table), atol=1e-12)


@given(exponent=st.integers(-200, 200), offset=st.floats(-1e6, 1e6), soften=st.booleans())
def test_units_and_offsets_do_not_matter(exponent, offset, soften):
    X = np.random.default_rng(0).standard_t(3, (50, 1))
    moved = (X + offset) * 10.0**exponent
    expected = learn(X, soften=soften, n_ramps=6)[1](X)
    assert_allclose(learn(moved, soften=soften, n_ramps=6)[1](moved), expected, atol=1e-7)


def test_without_softening_a_column_is_exactly_standardised(rng):
    X = rng.standard_cauchy((100, 1))
    assert_allclose(learn(X, soften=False)[1](1e3 * X), (1e3 * X.T - X.mean()) / X.std())


def test_softening_keeps_usual_values_and_the_order_of_far_ones():
    soft = Scaled(0, center=10.0, scale=2.0, soften=True)
    assert_allclose(soft(np.array([6.0, 10.0, 13.0])), [[-2, 0, 1.5]])
    assert np.all(np.diff(soft(np.geomspace(10, 1e4, 50))) > 0)
    assert np.abs(soft(np.array([-1e308, 1e308]))).max() < 20


def test_one_wild_value_does_not_squeeze_a_column_of_two_values():
    values = np.array([0.0, 1.0] * 100 + [999.0])
    low, high = Scaled.learn(0, values, np.ones(201), soften=True)(np.array([0.0, 1.0]))[0]
    assert high - low == pytest.approx(2, rel=0.15)


def test_one_wild_value_does_not_squeeze_the_others(rng):
    X = rng.normal(size=(200, 1))
    _, encode = learn(np.vstack([X, [[1e12]]]))
    assert encode(X).std() > 0.75


def test_one_value_among_gaps_has_no_spread_to_magnify():
    X = np.where(np.arange(60) % 3, 0.1, np.nan)[:, None]
    _, encode = learn(X, soften=False)
    assert_allclose(encode([[0.1], [0.1 + 1e-9]])[0], 0, atol=1e-6)


def test_a_table_with_no_usable_column_still_has_an_input():
    X = np.ones((5, 2))
    assert_array_equal(learn(X, n_ramps=4)[1](X), np.zeros((1, 5)))


def test_ramps_span_the_functions_that_are_linear_between_their_knots(rng):
    values = rng.normal(size=500)
    ramps = Ramps.learn(0, values, 8)
    assert_allclose(np.mean(values[:, None] <= ramps.knots, axis=0), np.arange(9) / 8, atol=0.01)
    points = np.linspace(-6, 6, 100)
    broken_line = np.interp(points, ramps.knots, rng.normal(size=9))
    basis = np.vstack([ramps(points), np.ones(100)]).T
    assert_allclose(basis @ np.linalg.lstsq(basis, broken_line)[0], broken_line, atol=1e-10)


def test_a_column_that_is_mostly_zero_spends_its_knots_on_the_rest(rng):
    values = np.concatenate([np.zeros(900), rng.uniform(1, 2, 100)])
    assert np.sum(Ramps.learn(0, values, 8).knots > 0) >= 6


def test_two_values_need_no_ramps():
    assert not learn(np.resize([0.0, 1.0], (50, 1)), n_ramps=8)[0].is_ramp.any()


@pytest.mark.parametrize(
    ("step_hours", "n_rows", "periods"),
    [(1, 72, [1]), (24, 5, []), (24, 60, [7]), (24, 800, [7, 365]), (7 * 24, 110, [365])],
)
def test_dates_get_the_cycles_that_they_cover(step_hours, n_rows, periods):
    moments = np.datetime64("2023-01-01T09") + step_hours * np.arange(n_rows)
    encoding, _ = learn({"when": moments})
    assert [int(p.period_days) for p in encoding.parts if isinstance(p, Season)] == periods


def test_the_weekly_inputs_can_give_each_weekday_its_own_level(rng):
    days = np.arange(19_000.0, 19_070.0)
    levels = rng.normal(size=7)[days.astype(int) % 7]
    basis = np.vstack([Season(0, 7.0, 3)(days), np.ones(70)]).T
    assert_allclose(basis @ np.linalg.lstsq(basis, levels)[0], levels, atol=1e-9)


def test_the_place_in_the_month_follows_the_calendar():
    days = np.arange("1599-01-01", "2401-01-01", dtype="M8[D]")
    months = days.astype("M8[M]")
    gone, left = place_in_month(days.astype(float) + 0.75)
    assert_array_equal(gone, (days - months).astype(int))
    assert_array_equal(left, (months + 1 - days).astype(int) - 1)


@pytest.mark.parametrize(
    ("dates", "has_months"),
    [
        (np.arange("2023-01-01", "2023-04-01", dtype="M8[D]"), True),
        (np.arange("2023-01-01", "2023-02-10", dtype="M8[D]"), False),
        (np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]"), False),
        (np.arange("2020-01", "2024-01", dtype="M8[M]").astype("M8[D]") - 1, False),
    ],
)
def test_dates_get_the_month_if_they_move_about_in_it(dates, has_months):
    assert any(isinstance(p, Month) for p in learn({"when": dates})[0].parts) == has_months


def test_a_rise_on_payday_is_found_in_months_to_come(rng):
    days = np.arange("2022-01-01", "2023-09-01", dtype="M8[D]")
    is_payday = (days - days.astype("M8[M]")).astype(int) == 14
    y = 10 * is_payday + rng.normal(size=len(days))
    model = BayesianMLPRegressor(hidden_layer_sizes=(), method="evidence")
    later = model.fit({"day": days[:500]}, y[:500]).predict({"day": days[500:]})
    assert later[is_payday[500:]].mean() - later[~is_payday[500:]].mean() == pytest.approx(
        10, abs=2
    )
    assert "day on day 15 of month" in model.coefficients_


def test_a_wandering_series_with_a_week_seldom_has_a_special_day_of_the_month(rng):
    days = np.arange(19_000.0, 19_700.0)
    series = rng.normal(size=(100, 700)).cumsum(axis=1) + 3 * (days % 7 > 4)
    assert sum(Month.learn(0, days, y[:, None]).days is not None for y in series) <= 5


def test_a_rise_on_each_months_last_days_is_found_in_months_to_come(rng):
    days = np.arange("2022-01-01", "2023-09-01", dtype="M8[D]")
    is_late = (days + 3).astype("M8[M]") > days.astype("M8[M]")
    y = 10 * is_late + rng.normal(size=len(days))
    model = BayesianMLPRegressor(noise="constant", effort=0.1).fit({"day": days[:500]}, y[:500])
    later = model.predict({"day": days[500:]})
    assert later[is_late[500:]].mean() - later[~is_late[500:]].mean() == pytest.approx(10, abs=2)
