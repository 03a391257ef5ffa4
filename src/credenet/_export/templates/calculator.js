// The form, the answer and the curves. The address holds the row, and everything else follows it.
const $ = (id) => document.getElementById(id);
const model = JSON.parse($("model").textContent);
const isClassifier = "proba" in model.results, nFields = model.fields.length;
const POINTS = 17, LIFETIME_POINTS = 33, MOST_LEVELS = 6, MOST_OF_THE_WINDOW = 0.36;

// ---- The form: the model's inputs, and then for each target a value to compare it with

const entries = [...model.fields, ...model.limits].map((field, at) => {
  const id = `field-${at}`, common = { id, "aria-describedby": `${id}-range ${id}-message` };
  // A number field would silently drop what it cannot read, and turn 2,5 into 25.
  const keys = field.kind === "numeric" && field.low >= 0 ? "decimal" : "text";
  const control = field.options
    ? element("select", common, ...field.options.map(([text]) => element("option", { value: text }, text || "(not known)")))
    : element("input", { ...common, type: "text", inputmode: keys, autocomplete: "off", spellcheck: "false" });
  const range = element("span", { id: `${id}-range` }, field.range), message = element("span", { id: `${id}-message`, class: "message" });
  const label = element("label", { for: id }, named(field.name));
  $(at < nFields ? "fields" : "limits").append(element("div", {}, label, control, element("div", { class: "aside" }, range, message)));
  return { field, control, message };
});

// A `problem` keeps the value from being used, and a `caution` does not.
function read({ field, control }) {
  const { value, problem } = field.options ? { value: field.options[control.selectedIndex][1] ?? NaN } : readText(field.kind, control.value);
  let caution;
  if (Number.isNaN(value)) caution = !field.hadGaps && "is not known. Training had no gaps here, so the answer averages over its usual values.";
  else if (field.options) caution = value < 0 && "is a value that training never met.";
  else caution = (value < field.low || value > field.high) && `is outside its training range, ${field.range}.`;
  return { value, problem, caution };
}

let state;
function update() {
  const readings = entries.map(read), values = readings.map(({ value }) => value), cautions = [];
  entries.forEach(({ field, control, message }, at) => {
    const { problem, caution } = readings[at], words = problem || caution;
    message.textContent = words ? `This ${words}` : "";
    control.ariaInvalid = Boolean(problem);
    control.classList.toggle("doubted", Boolean(caution));
    if (words && at < nFields) cautions.push([named(field.name), ` ${words}`]);
  });
  const row = values.slice(0, nFields), isReadable = !readings.slice(0, nFields).some(({ problem }) => problem);
  if (!cautions.length && anomaly(model.novelty, row) > model.novelty.most) {
    cautions.push(["Each value is in range, but their combination is unfamiliar: training had few rows like it, or none. Do not rely on this answer."]);
  }
  state = { row, limits: values.slice(nFields), isReadable, cautions };
  $("copied").hidden = true;
  refreshAnswer();
  refreshCurves();
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const { field, control } of entries) {
    control.value = given.get(field.key) ?? field.typical;
    if (control.selectedIndex === -1) control.selectedIndex = field.options.length - 2;  // Another value
  }
  update();
}
const address = () => `#${new URLSearchParams(entries.map(({ field, control }) => [field.key, control.value]))}`;

// ---- Predicting, in workers, so that typing never waits for a large model

// Returns a function that has `job` catch up with the latest state, skipping any in between.
function inBackground(section, job) {
  const serve = "let predict; onmessage = ({ data }) => (predict ? postMessage(predict(data)) : (predict = interpreter(data)));";
  const worker = new Worker(URL.createObjectURL(new Blob([$("engine").textContent, serve], { type: "text/javascript" })));
  worker.onerror = () => section.replaceChildren("This browser cannot run the calculator here. Save the page, and open the file.");
  worker.postMessage(model);
  const predict = (columns) => new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.postMessage(columns);
  });
  return async () => {
    if (section.ariaBusy === "true") return;
    section.ariaBusy = "true";
    for (let done; done !== state;) await job(predict, (done = state));
    section.ariaBusy = "false";
  };
}

// ---- The answer

const line = (...parts) => element("div", {}, ...parts);
const headline = (label, text) => line(element("span", {}, `${label}: `), element("strong", {}, text));
const aside = (text) => line(element("span", {}, text));
const chanceAxis = { ticks: [0, 0.25, 0.5, 0.75, 1], spell: (share) => `${100 * share}%` };

function describe({ name, followUp }, answer, at, grid) {
  const [value, lower, upper] = [answer.proba ?? answer.mean, answer.lower, answer.upper].map((each) => each[at][0]);
  const spell = isClassifier ? percent : (one) => figure(one, upper - lower);
  const interval = `${model.level} interval${isClassifier ? "" : " for a new value"}: ${spell(lower)} to ${spell(upper)}`;
  const parts = [line(named(name)), headline(isClassifier ? "Probability" : "Mean", spell(value)), aside(interval)];
  const restsOnTail = followUp && (lower < (followUp.low ?? -Infinity) || upper > (followUp.high ?? Infinity));
  const caution = restsOnTail && [followUp.sentence];
  if (!grid.length) return { caution, box: element("div", { class: "result" }, ...parts) };

  const middle = answer.survival[at].slice(-grid.length), spellTime = (time) => figure(time, grid.at(-1) - grid[0]);
  const across = { ticks: steps(grid[0], grid.at(-1), 5), spell: spellTime }, title = "The chance of lasting beyond each time";
  const words = line(parts[0], headline(`Chance of lasting beyond ${spellTime(grid.at(-1))}, the longest follow-up`, percent(middle.at(-1))),
    aside(`Mean${restsOnTail ? ", which rests on an assumed tail" : ""}: ${spell(value)}`), parts[2]);
  const curve = element("figure", {}, element("figcaption", {}, title), chart({ xs: grid, middle, across, down: chanceAxis, title }));
  return { caution, box: element("div", { class: "result lifetime" }, curve, words) };
}

function compare({ name, followUp }, limit, above) {
  if (Number.isNaN(limit ?? NaN)) return "";
  const text = limit.toLocaleString("en", { maximumSignificantDigits: 15 });
  const isBeyond = followUp && (limit < (followUp.low ?? -Infinity) || limit > (followUp.high ?? Infinity));
  return element("div", { class: "result" }, line(named(name)),
    headline(`Chance of being above ${text}`, percent(above)), headline(`Chance of being ${text} or below`, percent(1 - above)),
    isBeyond ? element("div", { class: "message" }, followUp.sentence) : "");
}

const refreshAnswer = inBackground($("verdict"), async (predict, now) => {
  const { row, limits, isReadable } = now, cautions = [...now.cautions];
  let boxes = [element("strong", {}, "No answer until every field can be read.")], chances = [];
  if (isReadable) {
    // The model compares all targets with one value, so each target gets rows of its own.
    const grids = model.outputs.map(({ lifetimes }) => (lifetimes ? steps(...lifetimes, LIFETIME_POINTS) : []));
    [boxes, chances] = [[], []];
    let answer;
    for (const [at, output] of model.outputs.entries()) {
      const values = [limits[at] || 0, ...grids[at]];
      if (!answer || !isClassifier) answer = await predict([...row.map((value) => values.map(() => value)), values]);
      const { box, caution } = describe(output, answer, at, grids[at]);
      boxes.push(box);
      if (caution) cautions.push(caution);
      if (!isClassifier) chances.push(compare(output, limits[at], answer.survival[at][0]));
    }
  }
  if (now !== state) return;
  $("answer").replaceChildren(...boxes);
  $("chances").replaceChildren(...chances);
  $("cautions").replaceChildren(...cautions.map((parts) => element("div", { class: "finding caution" },
    element("span", { class: "sign", role: "img", "aria-label": "caution" }, "!"), element("p", {}, ...parts))));
});

// ---- The curves

function placesAlong(field, here) {
  const between = steps(here < field.low ? here : field.low, here > field.high ? here : field.high, POINTS);
  const places = field.options?.slice(0, -2).slice(0, MOST_LEVELS).map(([, code]) => code) ?? (field.isWhole ? between.map(Math.round) : between);
  return [...new Set(Number.isNaN(here) ? places : [...places, here])].sort((a, b) => a - b);
}

function axisOf(field, xs) {
  if (field.options) {
    const room = Math.floor(38 / xs.length), name = (code) => field.options.find((one) => one[1] === code)[0];
    return { ticks: xs, spell: (code) => (name(code).length > room ? `${name(code).slice(0, room - 1)}…` : name(code)) };
  }
  const [from, to] = field.kind === "time" ? [11, 16] : [0, xs.at(-1) - xs[0] > 10 ? 10 : 16];
  const moment = (days) => new Date(days * DAY).toISOString().slice(from, to).replace("T", " ");
  return { ticks: [xs[0], xs.at(-1)], spell: field.kind === "numeric" ? (x) => figure(x, (xs.at(-1) - xs[0]) / 10) : moment };
}

const refreshCurves = inBackground($("curves"), async (predict, now) => {
  const at = $("output").selectedIndex, { name, lifetimes } = model.outputs[at], curves = [];
  // A lifetime's mean may rest on an assumed tail, so its curves show a chance instead.
  const limit = lifetimes && !Number.isNaN(now.limits[at] ?? NaN) ? now.limits[at] : lifetimes?.[1] ?? 0;
  for (const place of now.isReadable ? model.curves : []) {
    const field = model.fields[place], here = now.row[place], xs = placesAlong(field, here);
    const answer = await predict([...now.row, limit].map((value, other) => (other === place ? xs : xs.map(() => value))));
    if (now !== state) return;
    const [middle, lower, upper] = (lifetimes ? [answer.survival] : [answer.proba ?? answer.mean, answer.lower, answer.upper]).map((each) => each[at]);
    curves.push({ field, xs, here, middle, lower, upper, isCategory: Boolean(field.options), across: axisOf(field, xs) });
  }
  const values = curves.flatMap(({ middle, lower = [], upper = [] }) => [...middle, ...lower, ...upper]);
  const [bottom, top] = [Math.min(...values), Math.max(...values)];
  const spell = isClassifier || lifetimes ? percent : (value) => figure(value, top - bottom);
  const down = (isClassifier || lifetimes) && top > 0.25 ? chanceAxis : { ticks: steps(bottom, top, 3), spell };
  const what = lifetimes ? `the chance of lasting beyond ${figure(limit, 1)}` : `the ${isClassifier ? "probability" : "mean"} and its ${model.level} interval`;
  $("shown").replaceChildren("The curves show ", named(name), `: ${what}.`);
  $("curves").replaceChildren(...curves.map((curve) => element("figure", {}, element("h4", {}, named(curve.field.name)),
    chart({ ...curve, down, title: `${name} against ${curve.field.name}` }))));
});

// ---- Sharing, and keeping the answer in view

async function copy() {
  while ($("verdict").ariaBusy === "true") await new Promise(requestAnimationFrame);
  const typed = entries.slice(0, nFields).map(({ field, control }) => `${field.name}: ${control.value || "(not known)"}`);
  const lines = [...document.querySelectorAll("#answer > strong, .result div:not(:has(div)), #cautions p")].map((one) => one.textContent);
  const text = [document.title, "", ...typed, "", ...lines, "", $("identity").textContent, new URL(address(), location).href].join("\n");
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  $("copied").replaceChildren(isCopied ? "Copied:" : "This browser would not copy it. Select it, and copy:", element("pre", {}, text));
  $("copied").hidden = false;
}

// The box follows the reader only while it is small, and then keeps clear of the field in use.
function placeAnswer() {
  const height = $("verdict").offsetHeight, isPinned = height <= MOST_OF_THE_WINDOW * visualViewport.height;
  $("verdict").classList.toggle("pinned", isPinned);
  document.documentElement.style.scrollPaddingTop = `${isPinned ? height + 8 : 0}px`;
}
function uncoverField() {
  placeAnswer();
  const field = document.activeElement.closest("form > div"), place = field?.getBoundingClientRect();
  if (place?.bottom > 0 && place.top < innerHeight) field.scrollIntoView({ block: "nearest" });
}

$("output").append(...model.outputs.map(({ name }) => element("option", {}, name)));
$("output").selectedIndex = isClassifier && model.outputs.length === 2 ? 1 : 0;
$("output").parentNode.hidden = model.outputs.length === 1;
$("output").addEventListener("change", update);
$("copy").addEventListener("click", copy);
for (const form of document.forms) {
  form.addEventListener("input", () => (update(), history.replaceState(null, "", address())));
  form.addEventListener("focusin", () => requestAnimationFrame(uncoverField));
  form.addEventListener("submit", (event) => event.preventDefault());
}
new ResizeObserver(uncoverField).observe($("verdict"));
visualViewport.addEventListener("resize", placeAnswer);
addEventListener("hashchange", readAddress);
readAddress();
