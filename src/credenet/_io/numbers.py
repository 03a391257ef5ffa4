"""Numbers as people write them, and the marks that they leave for a gap."""

import polars as pl

_SAMPLE_SIZE = 2000

# In lower case. Among numbers or dates, each of these can only mean a gap.
GAP_MARKERS = (
    *("", "?", "#n/a", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)"),
    *("none", "nil", "missing", "\\n", ".", "..", "-", "--", "---", "\u2013", "\u2014"),
    *("'-", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    *(":", ": c", ": z", ": u", "._", *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")),
)
# What statistics offices put after a number: provisional, estimated, a break in the series.
STATUS_LETTERS = r"(?: [bcdefnprsuz]{1,3}| [AEPR]| ?\*+)$"

CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|kr\\.?|zł|Kč"
UNIT_SIGN = rf"(?:(?:US|[ACR])?\p{{Sc}}|%|{CURRENCY_CODES})"
_LOOK_ALIKES = {"\u2212": "-", "\u2013": "-"} | {
    chr(ord(plain) + 0xFEE0): plain  # The full-width forms.
    for plain in "0123456789.-"
}


def is_gap(text: pl.Series) -> pl.Series:
    """Mark the cells that are null or hold one of the usual markers."""
    return text.str.strip_chars().str.to_lowercase().is_in(GAP_MARKERS).fill_null(True)


def spread(text: pl.Series) -> pl.Series:
    """Take cells from all along a column."""
    return text if len(text) < 2 * _SAMPLE_SIZE else text.gather_every(len(text) // _SAMPLE_SIZE)


def sample(text: pl.Series) -> pl.Series:
    """The same without gaps. In a column that is nearly all gaps, the cells are sought out."""
    some = spread(text)
    filled = some.filter(~is_gap(some))
    if len(filled) < _SAMPLE_SIZE // 10 and len(some) < len(text):
        return text.filter(~is_gap(text)).head(_SAMPLE_SIZE)
    return filled


def parse_numbers(text: pl.Series, decimal: str = ".") -> pl.Series:
    """Read text as Float64, with null for every cell that is not a number.

    Thousands marks must group the digits properly, so ``1,5`` is no number where the decimal
    mark is a point. Currency and percent signs are dropped: ``45%`` is 45.
    """
    plain = text
    if decimal == ",":
        # With the marks swapped, one grammar serves both conventions.
        plain = text.str.replace_many([",", "."], [".", ","])
    numbers = plain.cast(pl.Float64, strict=False)
    failed = (numbers.is_null() & text.is_not_null()).arg_true()
    if len(failed) and text.gather(failed).str.contains(r"\d|[iI][nN][fF]").any():
        numbers.scatter(failed, _parse_decorated(plain.gather(failed)))
    return numbers.fill_nan(None)


def _parse_decorated(text: pl.Series) -> pl.Series:
    bare = (
        text.str.strip_chars()
        .str.replace(r'^(?:\'(.*)|="(.*)")$', "${1}${2}")  # A spreadsheet's ways to keep text.
        .str.replace_many(_LOOK_ALIKES)
        .str.replace(rf"(\d){STATUS_LETTERS}", "$1")
        .str.replace(
            r"^([-+]?\d*\.\d*)(?:[dD]([-+]?\d+)|([-+]\d{3}))$", "${1}e${2}${3}"
        )  # Fortran's.
        .str.replace(rf"^([-+(]?)\s*{UNIT_SIGN}\s*|\s*{UNIT_SIGN}(\)?)$", "${1}${2}")
        .str.replace(r"^(?:\((\d.*)\)|(\d.*\d|\d)-)$", "-${1}${2}")  # Accountants' negatives.
    )
    thousands = r"[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[\s'\u2019]\d{3})+)"
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}"
    is_grouped = bare.str.contains(rf"^[-+]?(?:{thousands}|{lakhs})(?:\.\d*)?$")
    digits = bare.str.replace_all(r"[,\s'\u2019]", "").zip_with(is_grouped, bare)
    return digits.cast(pl.Float64, strict=False)


def parse_elapsed(text: pl.Series) -> pl.Series:
    """Read hours and minutes, with or without seconds, as seconds."""
    parts = text.str.extract_groups(
        r"^\s*(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*$"
    ).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Float64) for part in parts)
    return (3600 * hours + 60 * minutes + seconds.fill_null(0)).alias(text.name)
