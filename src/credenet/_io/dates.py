"""Dates and times of day in their usual spellings, which polars parses from a list of formats."""

import numpy as np
import polars as pl

from credenet._errors import CredenetError, Phrase
from credenet._io.names import quote

_CLOCK = (
    r"(?:^|t|:|,?\s+(?:at )?)(?<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]\.?m\.?)?)"
    r"\s*(?:z|utc|gmt)?(?<zone>[+-]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_EITHER_ORDER = r"^(?<first>\d\d?)(?<mark>[-/.]) ?(?<second>\d\d?)[-/.] ?(?:\d{4}|\d\d)$"
# The shapes that a day has once its parts are joined by dashes, and their formats. A month
# without a day starts on the first.
_YEAR = r"(?:[12]\d{3}|9999)"
_DAYS = {
    rf"{_YEAR}-\d\d?-\d\d?": "%Y-%m-%d",
    rf"{_YEAR}-[a-z]+-\d\d?": "%Y-%B-%d",
    rf"{_YEAR}-\d\d": "%Y-%m",
    r"(?:19|20)\d{6}": "%Y%m%d",
    rf"\d\d-{_YEAR}": "%m-%Y",
    rf"[a-z]+-{_YEAR}": "%B-%Y",
    **{
        f"{shape}-{year}": f"{parts}-{code}"
        for shape, parts in (
            (r"\d\d?-[a-z]+", "%d-%B"),
            (r"[a-z]+-\d\d?", "%B-%d"),
            (r"\d\d?-\d\d?", "{}"),
        )
        for year, code in ((_YEAR, "%Y"), (r"\d\d", "%y"))
    },
}
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
# pandas counts periods from 1970. Each is some of NumPy's units, and ends in any month or day.
_PERIODS = {"Y": "12M", "A": "12M", "Q": "3M", "W": "7D", "H": "h", "T": "m", "min": "m", "S": "s"}
_PERIOD_ENDS = ("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC", "SUN MON TUE WED THU FRI SAT")


def parse_dates(text: pl.Series, day_first: bool) -> pl.Series:
    """Read text as Date, Datetime or Time, with null for every cell that is none of these.

    A moment with a time zone is moved to UTC.
    """
    distinct = text.drop_nulls().unique()
    tidy = _tidy(distinct)
    parsed = _parse_days(tidy.str.replace(_CLOCK, ""), day_first)
    if not parsed.count():
        parsed = parse_times(distinct)
    elif (has_time := tidy.str.contains(_CLOCK)).any():
        midnight = parsed.cast(pl.Datetime("us"))
        parsed = (midnight + _since_midnight(tidy)).zip_with(has_time, midnight)
    return text.replace_strict(distinct, parsed, default=None, return_dtype=parsed.dtype)


def parse_times(text: pl.Series) -> pl.Series:
    """Read times of day, such as ``18:00``, ``6:00 pm`` or ``18.00.00``."""
    tidy = _tidy(text).str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)$", "$1:$2:$3")
    moments = _since_midnight(tidy).cast(pl.Int64).cast(pl.Datetime("us")).dt.time()
    is_bare = tidy.str.replace(_CLOCK, "") == ""
    return pl.select(pl.when(is_bare).then(moments).alias(text.name)).to_series()


def period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """When the periods begin that pandas has numbered, for a frequency such as ``Q-MAR``."""
    kind, _, end = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if kind == "B":
        starts = np.busday_offset(np.zeros(len(counts), "M8[D]"), counts)
    else:
        starts = counts.astype(f"M8[{_PERIODS.get(kind, kind)}]")
    for unit, first, ends in zip("MD", (-11, -10), _PERIOD_ENDS, strict=True):
        if end in ends.split():
            starts = starts + np.array(first + ends.split().index(end), f"m8[{unit}]")
    moments = pl.Series(ordinals.name, starts.astype("M8[us]"))
    return moments.scatter(ordinals.is_null().arg_true(), None)


def evident_order(text: pl.Series) -> bool | None:
    """Say whether the day comes first, if a number above 12 shows it."""
    parts = _either_order(text)
    day_first = ((parts["first"] > 12) & (parts["second"] <= 12)).sum()
    month_first = ((parts["second"] > 12) & (parts["first"] <= 12)).sum()
    return None if day_first == month_first == 0 else day_first >= month_first


def require_no_ambiguity(text: pl.Series) -> None:
    """Refuse dates whose meaning depends on the order of day and month."""
    # Dates with dots are written day first wherever they are in use.
    doubtful = _either_order(text).filter(
        pl.col("first") != pl.col("second"), pl.col("mark") != "."
    )
    if doubtful.height:
        raise CredenetError(
            f"The dates in column {quote(text.name)}, such as {quote(doubtful['cell'][0])}, could "
            "have the day or the month first. Settle it with ",
            Phrase(
                "read_table's day_first, or convert the column to dates.",
                "--day-first or --month-first.",
            ),
        )


def _tidy(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().str.replace(_WEEKDAY, "")


def _either_order(text: pl.Series) -> pl.DataFrame:
    cells = text.drop_nulls().unique(maintain_order=True)
    parts = _tidy(cells).str.replace(_CLOCK, "").str.extract_groups(_EITHER_ORDER).struct.unnest()
    numbers = pl.col("first", "second").cast(pl.Int32, strict=False)
    return parts.with_columns(numbers, cell=cells).drop_nulls()


def _parse_days(text: pl.Series, day_first: bool) -> pl.Series:
    joined = (
        text.str.replace(r"^\d+\.\d+$", "")  # A plain number is no month and year.
        .str.replace(r"(\d)(?:st|nd|rd|th)\b(?: of)?|日$", "$1")
        .str.replace(r"^(\d\d?)([a-z]{3})(\d+)$", "$1-$2-$3")
        .str.replace_all(r"[-/., 年月]+", "-")
        .str.replace(r"\bsept\b", "sep")
    )
    days = pl.Series(dtype=pl.Date).extend_constant(None, len(text))
    for shape, form in _DAYS.items():
        if (matches := joined.str.contains(f"^{shape}$")).any():
            form = form.format("%d-%m" if day_first else "%m-%d")
            whole, form = (joined, form) if "%d" in form else (joined + "-1", form + "-%d")
            days = whole.str.to_date(form, strict=False).zip_with(matches, days)
    # Polars reads 69 as 2069. C and Python take it for 1969, and so does the manual.
    is_late = (days.dt.year() == 2069) & ~joined.str.contains("2069")
    return days.dt.offset_by("-100y").zip_with(is_late, days)


def _since_midnight(text: pl.Series) -> pl.Series:
    clock = pl.col("clock").str.replace_all(r"\s|\.$", "").str.replace(r"([ap])\.", "$1")
    # 24:00 ends a day.
    early = clock.str.replace("^24:", "00:")
    time = pl.coalesce(early.str.to_time(form, strict=False) for form in _CLOCKS)
    zone = pl.col("zone").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64).fill_null(0)
    minutes = 1440 * (early != clock) - zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)
    since = (time.cast(pl.Int64) // 1000 + minutes * 60_000_000).cast(pl.Duration("us"))
    return text.str.extract_groups(_CLOCK).struct.unnest().select(since).to_series()
