// The form, the answer and the curves. A user's text only ever reaches the page as a text node.
const model = JSON.parse(document.getElementById("model").textContent);
const predict = interpreter(model);
const isClassifier = "proba" in model.results, center = isClassifier ? "proba" : "mean";
const DAY = 864e5, POINTS = 17, MOST_LEVELS = 6;
const $ = (id) => document.getElementById(id);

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
  if (isClassifier) return `${(100 * value).toFixed(Math.min(value, 1 - value) < 0.001 ? 3 : 1)}%`;
  return plain(value, spread);
}
function plain(value, spread) {
  const digits = Math.ceil(Math.log10(Math.abs(value) / (spread || Math.abs(value)))) + 2;
  const rounded = Number(value.toPrecision(Math.min(Math.max(digits || 0, 3), 15)));
  const isEveryday = !rounded || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e12);
  return isEveryday ? rounded.toLocaleString("en", { maximumSignificantDigits: 15 }) : rounded.toExponential();
}
const spell = (field, value) =>
  field.kind === "date" ? new Date(value * DAY).toISOString().slice(0, 10) : plain(value, field.high - field.low);

const controls = model.fields.map((field, at) => {
  const id = `field-${at}`, common = { id, "aria-describedby": `${id}-range` };
  let control, range = "";
  if (field.kind === "category") {
    control = element("select", common);
    field.levels.forEach((level, code) => control.append(element("option", { value: code }, level)));
    control.append(element("option", { value: field.other }, "(another value)"), element("option", { value: "" }, "(not known)"));
  } else {
    const type = field.kind === "numeric" ? "number" : field.high - field.low < 60 ? "datetime-local" : "date";
    control = element("input", { ...common, type, step: "any" });
    control.valueAsNumber = field.typical * (field.kind === "date" ? DAY : 1);
    range = `${spell(field, field.low)} to ${spell(field, field.high)}`;
  }
  const hint = element("span", { id: `${id}-range`, class: "aside" }, range);
  $("fields").append(element("div", {}, element("label", { for: id }, named(field.name)), control, hint));
  return control;
});

const read = (control, { kind }) =>
  kind === "category" ? parseFloat(control.value) : control.valueAsNumber / (kind === "date" ? DAY : 1);

function caution(field, value, control) {
  if (control.validity.badInput) return " cannot be read, and counts as not known.";
  if (Number.isNaN(value)) return field.hadGaps ? "" : " was always known in training.";
  if (field.kind === "category") return value < 0 ? " has a value that training never met." : "";
  const isOutside = value < field.low || value > field.high;
  return isOutside ? ` is outside its training range, ${spell(field, field.low)} to ${spell(field, field.high)}.` : "";
}

function showAnswer(row) {
  const answer = predict(row.map((value) => [value]));
  $("answer").replaceChildren(...model.outputs.map((name, at) => {
    const [value, lower, upper] = [center, "lower", "upper"].map((key) => answer[key][at][0]);
    const [text, low, high] = [value, lower, upper].map((one) => figure(one, upper - lower));
    return element("div", { class: "result" }, named(name), element("strong", {}, text),
      element("span", {}, `${model.level} interval: ${low} to ${high}`));
  }));
  const cautions = model.fields.map((field, at) => caution(field, row[at], controls[at]));
  controls.forEach((control, at) => control.classList.toggle("doubted", Boolean(cautions[at])));
  $("cautions").replaceChildren(...cautions.flatMap((text, at) => !text ? [] : element("div", { class: "finding caution" },
    element("span", { class: "sign", role: "img", "aria-label": "caution" }, "!"), element("p", {}, named(model.fields[at].name), text))));
  return answer;
}

function traceCurve(row, at) {
  const field = model.fields[at], here = row[at];
  const low = here < field.low ? here : field.low, high = here > field.high ? here : field.high;
  let xs = field.levels.slice(0, MOST_LEVELS).map((_, code) => code);
  if (field.kind !== "category") xs = Array.from({ length: POINTS }, (_, i) => low + ((high - low) * i) / (POINTS - 1));
  if (!Number.isNaN(here)) xs = [...new Set([...xs, here])].sort((a, b) => a - b);
  return { field, here, xs, answer: predict(row.map((value, other) => (other === at ? xs : xs.map(() => value)))) };
}

function drawCurve({ field, here, xs, answer }, output, bottom, top) {
  const isCategory = field.kind === "category", [left, right, ceiling, floor] = [52, 292, 10, 140];
  const share = (i) => (isCategory ? (i + 0.5) / xs.length : (xs[i] - xs[0]) / (xs.at(-1) - xs[0] || 1));
  const x = (i) => left + (right - left) * share(i);
  const y = (value) => floor - ((floor - ceiling) * (value - bottom)) / (top - bottom || 1);
  const [middle, lower, upper] = [center, "lower", "upper"].map((key) => answer[key][output].map((v, i) => [x(i), y(v)]));
  const label = (across, down, anchor, text) => element("text", { x: across, y: down, "text-anchor": anchor }, text);
  const marks = [element("path", { class: "axis", d: `M${left},${ceiling}V${floor}H${right}` })];
  for (const value of [bottom, (bottom + top) / 2, top]) marks.push(label(left - 5, y(value) + 4, "end", figure(value, top - bottom)));
  if (isCategory) {
    const room = Math.floor(38 / xs.length), short = (text) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
    xs.forEach((code, i) => marks.push(element("path", { class: "bar", d: `M${lower[i]}L${upper[i]}` }),
      element("circle", { class: "level", cx: x(i), cy: middle[i][1], r: 3 }), label(x(i), floor + 16, "middle", short(field.levels[code] ?? "other"))));
  } else {
    marks.push(element("path", { class: "band", d: `M${[...lower, ...upper.reverse()].join("L")}Z` }),
      element("path", { class: "line", d: `M${middle.join("L")}` }),
      label(left, floor + 16, "start", spell(field, xs[0])), label(right, floor + 16, "end", spell(field, xs.at(-1))));
  }
  if (xs.includes(here)) marks.push(element("circle", { class: "here", cx: x(xs.indexOf(here)), cy: middle[xs.indexOf(here)][1], r: 5 }));
  const picture = element("svg", { viewBox: "0 0 300 165", role: "img", "aria-label": `${model.outputs[output]} against ${field.name}` }, ...marks);
  return element("figure", {}, element("h4", {}, named(field.name)), picture);
}

const curves = [];
let timer;
function showCurves() {
  const output = $("output").selectedIndex;
  const values = curves.flatMap(({ answer }) => [center, "lower", "upper"].flatMap((key) => answer[key][output]));
  $("curves").replaceChildren(...curves.map((curve) => drawCurve(curve, output, Math.min(...values), Math.max(...values))));
}

// One curve at a time, so that typing is never held up for long.
function update() {
  clearTimeout(timer);
  const row = controls.map((control, at) => read(control, model.fields[at])), traced = [];
  showAnswer(row);
  $("curves").ariaBusy = "true";
  timer = setTimeout(function next() {
    traced.push(traceCurve(row, model.curves[traced.length]));
    curves[traced.length - 1] = traced.at(-1);
    showCurves();
    if (traced.length < model.curves.length) timer = setTimeout(next);
    else $("curves").ariaBusy = "false";
  }, 60);
}

$("output").append(...model.outputs.map((name) => element("option", {}, name)));
$("output").selectedIndex = isClassifier && model.outputs.length === 2 ? 1 : 0;
$("output").parentNode.hidden = model.outputs.length === 1;
$("output").addEventListener("change", showCurves);
$("fields").addEventListener("input", update);
$("fields").addEventListener("submit", (event) => event.preventDefault());
update();
