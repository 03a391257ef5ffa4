// Figures and charts. A user's text only ever reaches the page as a text node.
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const steps = (low, high, n) => Array.from({ length: n }, (_, i) => low + ((high - low) * i) / (n - 1));

function element(tag, attributes, ...children) {
  const isDrawn = ["svg", "path", "circle", "text"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const named = (text) => element("bdi", {}, text);

// With as many digits as tell apart values that lie `spread` apart.
function figure(value, spread) {
  const digits = Math.ceil(Math.log10(Math.abs(value) / (spread || Math.abs(value)))) + 2;
  const rounded = Number(value.toPrecision(clip(digits || 0, Math.abs(value) < 1000 ? 3 : 4, 15)));
  const isEveryday = !rounded || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e12);
  return isEveryday ? rounded.toLocaleString("en", { maximumSignificantDigits: 15 }) : rounded.toExponential();
}

// Nothing is shown as certain, and a rare thing keeps two digits.
function percent(share) {
  if (share > 0.999) return ">99.9%";
  if (share < 1e-5) return "<0.001%";
  return `${share < 0.01 ? (100 * share).toPrecision(2) : (100 * share).toFixed(1)}%`;
}

// `middle`, and `lower` and `upper` if given, against `xs`. A category's are bars, not a line.
// `across` and `down` have an axis's `ticks` and `spell` them. The dot is at `here`.
function chart({ xs, middle, lower, upper, here, isCategory, across, down, title }) {
  const left = 10 + 6.2 * Math.max(...down.ticks.map((tick) => down.spell(tick).length));
  const [right, ceiling, floor, bottom, top] = [292, 10, 140, down.ticks[0], down.ticks.at(-1)];
  const share = (x) => (isCategory ? (xs.indexOf(x) + 0.5) / xs.length : (x - xs[0]) / (xs.at(-1) - xs[0] || 1));
  const x = (value) => left + (right - left) * share(value);
  const y = (value) => floor - ((floor - ceiling) * (value - bottom)) / (top - bottom || 1);
  const points = (values) => values.map((value, i) => [x(xs[i]), y(value)]);
  const path = (kind, corners) => element("path", { class: kind, d: `M${corners.join("L")}` });
  const dot = (kind, i, r) => element("circle", { class: kind, cx: x(xs[i]), cy: y(middle[i]), r });
  const label = (at, anchor, text) => element("text", { x: at[0], y: at[1], "text-anchor": anchor }, text);
  const marks = [path("axis", [[left, ceiling], [left, floor], [right, floor]])];
  for (const tick of down.ticks) marks.push(label([left - 5, y(tick) + 4], "end", down.spell(tick)));
  for (const tick of across.ticks) {
    const anchor = { 0: "start", 1: "end" }[Number(share(tick).toFixed(6))] ?? "middle";
    marks.push(label([x(tick), floor + 16], anchor, across.spell(tick)));
  }
  if (isCategory) {
    xs.forEach((_, i) => marks.push(lower ? path("bar", [points(lower)[i], points(upper)[i]]) : "", dot("level", i, 3)));
  } else {
    marks.push(lower ? path("band", [...points(lower), ...points(upper).reverse()]) : "", path("line", points(middle)));
  }
  if (xs.includes(here)) marks.push(dot("here", xs.indexOf(here), 5));
  return element("svg", { viewBox: "0 0 300 165", role: "img", "aria-label": title }, ...marks);
}
