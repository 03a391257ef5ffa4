"""Dates and times of day in their usual spellings."""

import polars as pl

from credenet._errors import CredenetError
from credenet._io.names import quote

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: str(number)
    for number, name in enumerate(_MONTHS.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_TIME = (
    r"(?:^|t|,?\s+(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r"\s*(?<half>[ap]\.?m\.?)?\s*(?:z|utc|gmt)?"
    r"(?:(?<sign>[+-])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_YEAR = r"(?<year>[12]\d{3}|\d\d)"
_EITHER_ORDER = rf"^(?<first>\d\d?)(?<mark>[-/.]) ?(?<second>\d\d?)[-/.] ?{_YEAR}$"
_LAYOUTS = (
    r"^(?<year>[12]\d{3})[-/.](?<month>\d\d?|[a-z]+)[-/.](?<day>\d\d?)$",
    r"^(?<year>[12]\d{3})年(?<month>\d\d?)月(?<day>\d\d?)日$",
    rf"^(?<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?:of )?(?<month>[a-z]+)[-/., ]*{_YEAR}$",
    rf"^(?<month>[a-z]+)[-/. ]+(?<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+{_YEAR}$",
    r"^(?<year>[12]\d{3})[-/](?<month>\d\d)(?<day>)$",
    r"^(?<month>[a-z]+|\d\d)(?:[-/]|\.? )(?<day>)(?<year>[12]\d{3})$",
    r"^(?<year>(?:19|20)\d\d)(?<month>\d\d)(?<day>\d\d)$",
)


def parse_dates(text: pl.Series, day_first: bool) -> pl.Series:
    """Read text as Date, Datetime or Time, with null for every cell that is none of these.

    A moment with a time zone is moved to UTC. A month without a day starts on the first.
    """
    distinct = text.drop_nulls().unique()
    tidy = _tidy(distinct)
    days = _parse_days(tidy.str.replace(_TIME, ""), day_first)
    if days.count():
        has_time = tidy.str.contains(_TIME)
        parsed = days
        if has_time.any():
            midnight = days.cast(pl.Datetime("us"))
            parsed = (midnight + _since_midnight(tidy)).zip_with(has_time, midnight)
    else:
        parsed = parse_times(distinct)
    return text.replace_strict(distinct, parsed, default=None, return_dtype=parsed.dtype)


def parse_times(text: pl.Series) -> pl.Series:
    """Read times of day, such as ``18:00``, ``6:00 pm`` or ``18.00.00``."""
    tidy = _tidy(text).str.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)$", "$1:$2:$3")
    moments = _since_midnight(tidy).cast(pl.Int64).cast(pl.Datetime("us")).dt.time()
    is_bare = tidy.str.replace(_TIME, "") == ""
    return pl.select(pl.when(is_bare).then(moments).alias(text.name)).to_series()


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
            "have the day or the month first. Settle it with --day-first or --month-first "
            "(in Python, read_table's day_first, or convert the column to dates)."
        )


def _tidy(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().str.replace(_WEEKDAY, "")


def _either_order(text: pl.Series) -> pl.DataFrame:
    cells = text.drop_nulls().unique(maintain_order=True)
    parts = _tidy(cells).str.replace(_TIME, "").str.extract_groups(_EITHER_ORDER).struct.unnest()
    numbers = pl.col("first", "second").cast(pl.Int32, strict=False)
    return parts.with_columns(numbers, cell=cells).drop_nulls()


def _parse_days(text: pl.Series, day_first: bool) -> pl.Series:
    first, second = ("day", "month") if day_first else ("month", "day")
    either = _EITHER_ORDER.replace("first", first).replace("second", second)
    year = pl.col("year").cast(pl.Int32, strict=False)
    century = pl.when(year >= 100).then(0).when(year >= 69).then(1900).otherwise(2000)
    month, day = pl.col("month").replace(_MONTH_NUMBERS), pl.col("day").replace("", "1")
    assemble = pl.format("{}-{}-{}", year + century, month, day).str.to_date(
        "%Y-%m-%d", strict=False
    )

    days = pl.Series(dtype=pl.Date).extend_constant(None, len(text))
    for layout in (*_LAYOUTS, either):
        if (matches := text.str.contains(layout)).any():
            parts = text.str.extract_groups(layout).struct.unnest()
            days = parts.select(assemble).to_series().zip_with(matches, days)
    return days


def _since_midnight(text: pl.Series) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64, strict=False).fill_null(0)

    half = pl.col("half").str.head(1)
    hour = (
        pl.when(half.is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (half == "p"))
    )
    zone = number("zone_hour") * 60 + number("zone_minute")
    minutes = (
        hour * 60 + number("minute") + pl.when(pl.col("sign") == "-").then(zone).otherwise(-zone)
    )
    microseconds = ((minutes * 60 + number("second")) * 1e6).round().cast(pl.Int64)
    is_valid = (
        pl.col("hour").is_not_null()
        & (hour <= 24)
        & (number("minute") < 60)
        & (number("second") < 61)
    )
    parts = text.str.extract_groups(_TIME).struct.unnest()
    return parts.select(pl.when(is_valid).then(microseconds).cast(pl.Duration("us"))).to_series()
