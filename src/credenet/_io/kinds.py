"""What part a column can play in a model, judged from its type, its values and its name."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import polars as pl

from credenet._arrays import FloatArray
from credenet._io.names import fold, words
from credenet._io.numbers import sample
from credenet._io.sources import as_labels

Kind = Literal["numeric", "category", "date", "identifier", "key", "text", "constant", "result"]

# A spread this small, relative to the values, is a few hundred units of float64 rounding.
ROUNDING = 1e-13
# With fewer values, a lot or a batch is the factor of an experiment, and tells of no spread.
FEWEST_KEYS = 5

_NUMBERED = r"(?: ?(?:id|no|nr|num|number|code|name))?"
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|key|identifier)|id( .*)?|(p|user|customer|row)id|row ?names?"
)
_COUNTER_NAME = re.compile(
    r"|unnamed \d+|index|idx|obs|serial|instant|"
    r"((row|line|record|sample|serial|case|order|item|s|sl|sr) ?)?(no|nr|num|number)|row"
)
# These may also be measurements, such as years of experience, so they must look like a numbering.
_RUN_NAME = re.compile(
    r"(run|exp|expt|experiment|trial|test|std|standard|design|recipe|formulation|mix|versuch|essai)"
    rf"( ?(order|index)|{_NUMBERED})"
)
# Things that are measured several times, and of which a prediction meets new ones.
_UNIT_NAME = re.compile(
    r"p?id|uuid|name|(u?subj(ect)?|patient|participant|person|individual|respondent|donor|user"
    r"|customer|student|household|specimen|sample|lot|batch|wafer|plate|animal|litter|mouse|rat"
    r"|client|employee|member|family|twin|athlete|volunteer|coupon|cage|run"
    rf"|chick|pig|cow|dog|bird|fish|tree){_NUMBERED}|(case|record|study|pat|pt|unit) ?id"
)
_ACCOUNT_NAME = re.compile(
    r"(.* )?((tele|cell)?phone|tele?|telefon|mobile|fax|contact|account|acct|iban|card|ssn|nhs"
    rf"|mrn|passport|policy){_NUMBERED}( ?\d)?"
)
_PROSE_NAME = re.compile(r"(.* )?(comment|note|remark)s?")
_MARKS = ("novelty", "p_better", "p_within")
# A whole number at the end of a name is set aside first, since it may only number a repeat.
_RESULT_ENDINGS = (
    r"_(mean|lower|upper|(noise_|model_)?std|base|from_.+|beyond_follow_up|q[-+\d.e]+"
    r"|(above|below|survival)(_[-+\d.e]+)?)"
)


def guess_kind(column: pl.Series) -> Kind:
    """Judge a column in which any numbers and dates already have their proper type."""
    name = words(column.name)
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        values = as_floats(column)
        if is_constant(values):
            return "constant"
        return "date" if column.dtype.is_temporal() else _kind_of_numbers(values, name)

    labels = as_labels(column).drop_nulls()
    distinct = labels.n_unique()
    if distinct == 0 or (distinct == 1 and len(labels) == len(column)):
        return "constant"
    if column.dtype != pl.String:
        return "category"

    some = sample(labels)
    words_per_cell = some.str.count_matches(r"\S+").sum() / max(len(some), 1)
    if _PROSE_NAME.fullmatch(name) and words_per_cell >= 3:
        return "text"
    # In a short table, a true category may have few repeats too.
    if distinct > max(2, (0.5 if distinct > 20 else 0.9) * len(labels)):
        is_sparse = 2 * len(labels) < len(column)
        return "text" if words_per_cell >= 5 or is_sparse else "identifier"
    # A few plain words under such a name are school subjects or species.
    are_codes = distinct > 20 or (distinct >= FEWEST_KEYS and some.str.contains(r"\d|^.$").all())
    are_accounts = _ACCOUNT_NAME.fullmatch(name) and some.str.contains(r"(\d\D?\D?){6}").all()
    return "key" if are_accounts or (are_codes and _UNIT_NAME.fullmatch(name)) else "category"


def _kind_of_numbers(values: FloatArray, name: str) -> Kind:
    """Numbers are labels only if they are both named like labels and look like them."""
    values = values[~np.isnan(values)]
    is_id, is_unit = _ID_NAME.fullmatch(name), _UNIT_NAME.fullmatch(name)
    is_account = are_account_numbers(values, name)
    is_named = bool(is_id or is_unit or is_account or _COUNTER_NAME.fullmatch(name))
    if _RUN_NAME.fullmatch(name) and np.ptp(values) < 1.25 * len(values):
        is_named = is_named or len(np.unique(values)) == len(values)
    if not is_named or np.any(values != np.round(values)):
        return "numeric"
    counts = np.unique(values, return_counts=True)[1]
    distinct = len(counts)
    is_unique = distinct >= 0.9 * len(values)
    counts_up = np.sum(np.diff(values) == 1) >= 0.9 * (len(values) - 1)
    is_counter = counts_up and not (is_id or is_unit)
    if is_counter or (is_unique and (counts_up or is_id or is_account)):
        return "identifier"
    # A numbering leaves few holes, even if shuffled or thinned out. The area of a lot does.
    is_numbering = np.ptp(values) < 5 * distinct
    if distinct == len(values) and is_numbering:
        return "identifier"
    if is_account:
        return "key"
    # A count of fish piles up on its smallest values, and the tags of fish do not.
    is_even = counts.max() <= 5 * np.median(counts) or counts.argmax() > 1
    if not is_id and not (is_unit and is_even and (is_numbering or 2 * distinct <= len(values))):
        return "numeric"
    # Stores and sites come again in new rows, so they are categories.
    return "key" if is_unit and distinct >= FEWEST_KEYS else "category"


def find_results(names: Sequence[str], column: Callable[[str], pl.Series]) -> list[str]:
    """The columns that `suggest` or `predict` wrote, and that were pasted back with their rows.

    A user's own column may be called novelty or size_mean. Ours come as a family, and have their
    gaps in the same rows.
    """
    plain = {name: re.sub(r"_\d+$", "", fold(name)) for name in names}
    taken = {*plain.values()}
    stems = [n[:-6] for n in taken if n.endswith("_lower") and f"{n[:-6]}_upper" in taken]
    family = [*_MARKS, *(re.escape(stem) + _RESULT_ENDINGS for stem in stems)]
    if any(name.startswith("p_") for name in stems) or any(n.endswith("_predicted") for n in taken):
        family += ["p_.+", ".+_predicted"]
        if "expected_loss" in taken:
            family += ["decision", "expected_loss", "agreement"]
    pattern = re.compile("|".join(family))
    gaps = {n: as_labels(column(n)).is_null() for n in names if pattern.fullmatch(plain[n])}
    # With the marks deleted, what is left still starts below the first runs.
    marks = [n for n in gaps if plain[n] in _MARKS] or [
        n for n in gaps if plain[n].endswith("_mean") and gaps[n].head(5).all()
    ]
    found = [name for name in gaps if any(gaps[name].equals(gaps[mark]) for mark in marks)]
    return found if len(found) > 2 or any(plain[name] in _MARKS[1:] for name in found) else []


def are_account_numbers(values: FloatArray, name: str) -> bool:
    """Recognise telephone and account numbers, by their name or else by their digits."""
    if not len(values) or (low := values.min()) < 1e5 or np.any(values != np.round(values)):
        return False
    if _ACCOUNT_NAME.fullmatch(words(name)):
        return True
    # Ten digits or more, as many in every row, all of them significant. A leading 1 could be a
    # clock's count of seconds, and a narrow range a measurement with an offset.
    power = 10 ** np.floor(np.log10(low))
    return bool(
        1e9 <= power < 2**53 / 10
        and 2 * power <= low < values.max() - power / 100
        and values.max() < 10 * power
        and np.mean(values % 10 == 0) < 0.5
        and len(np.unique(values)) >= max(20, 0.9 * len(values))
    )


def as_floats(column: pl.Series) -> FloatArray:
    """Return numbers as they are, and dates and times in days since 1970. A gap is NaN."""
    if column.dtype == pl.Time:
        return np.asarray(column.cast(pl.Int64).to_numpy() / 86_400e9)
    if column.dtype.is_temporal():
        return np.asarray(column.dt.epoch("us").to_numpy() / 86_400e6)
    return column.cast(pl.Float64).to_numpy()


def is_constant(values: FloatArray) -> bool:
    """Say whether a column is empty, or has one value in every row, rounding apart.

    One value mixed with gaps is not constant: where the gaps fall may matter.
    """
    low, high = float(values.min()), float(values.max())
    if np.isnan(low):
        return bool(np.isnan(values).all())
    return bool(np.isfinite(high - low)) and high - low <= ROUNDING * max(abs(low), abs(high))
