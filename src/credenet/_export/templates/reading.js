// From typed text to a number, a date or a time: the value that was meant, or else an objection.
// Each reader gives {value} or {problem}. Dates are days since 1970, and times fractions of a day.
const DAY = 864e5;

function readNumber(typed) {
  // Only look-alikes are replaced. Unicode's own folding would turn 5² into 52.
  const text = typed.replace(/[−–]/g, "-").replace(/[＋-９]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0));
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { problem: `could mean ${text.replace(",", "")} or ${text.replace(",", ".")}. Type one of those.` };
  }
  // Thousands must come in threes, parted by one mark that is not also the decimal mark.
  const grouped = /^(?<whole>[-+]?[1-9]\d{0,2}(?<mark>[,.\s'’])\d{3}(?:\k<mark>\d{3})*)(?<rest>(?!\k<mark>)[.,]\d*)?$/.exec(text)?.groups;
  const isPlain = (one) => /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(one);
  const bare = isPlain(text) || !grouped ? text : grouped.whole.replaceAll(grouped.mark, "") + (grouped.rest ?? "");
  const value = isPlain(bare) ? Number(bare.replace(",", ".")) : NaN;
  return Number.isFinite(value) ? { value } : { problem: "is not a number. Type one such as 2.5, or leave it empty." };
}

function readTime(text) {
  const [, hour, minute, second = 0, half] = /^(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?$/i.exec(text) ?? [];
  if (!(half ? hour >= 1 && hour <= 12 : hour < 24)) return { problem: "is not a time of day. Type one such as 18:30." };
  const hours = half ? (hour % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  return { value: (3600 * hours + 60 * minute + Number(second)) / 86400 };
}

// The year must come first, since 03/04 is a different day in different countries.
function readDate(text) {
  const pattern = /^([1-9]\d{3})[-/.](\d\d?)[-/.](\d\d?)(?:[T\s]\s*(.+?)\s*(?:Z|UTC|([-+])([01]\d):?([0-5]\d)?)?)?$/i;
  const [, year, month, day, clock = "0:00", sign = "+", hours = 0, minutes = 0] = pattern.exec(text) ?? [];
  const midnight = new Date(Date.UTC(year, month - 1, day)), time = readTime(clock);
  if (midnight.getUTCMonth() !== month - 1 || time.problem) {
    return { problem: "is not a date with the year first. Type one such as 2024-03-31 or 2024-03-31 18:30." };
  }
  return { value: midnight / DAY + time.value - Number(sign + (60 * hours + Number(minutes))) / 1440 };
}

const READERS = { numeric: readNumber, date: readDate, time: readTime };
const readText = (kind, text) => (text.trim() ? READERS[kind](text.trim()) : { value: NaN });
