// Runs an exported program. A tensor is {shape, data}, and its last axis is that of the rows.
const size = (shape) => shape.reduce((a, b) => a * b, 1);
const tensor = (shape) => ({ shape, data: new Float64Array(size(shape)) });
const around = (shape, axis) => [size(shape.slice(0, axis)), shape[axis], size(shape.slice(axis + 1))];
const withLength = (shape, axis, length) => shape.map((n, at) => (at === axis ? length : n));

function commonShape(shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from({ length: rank }, (_, at) => Math.max(...shapes.map((s) => s[at - rank + s.length] ?? 1)));
}

function strides(own, shape) {
  const skipped = shape.length - own.length;
  return shape.map((_, at) => (own[at - skipped] > 1 ? size(own.slice(at - skipped + 1)) : 0));
}

// The elements in the order of `shape`, where a step along each axis moves by `steps`.
function gathered(data, shape, steps) {
  const result = new Float64Array(size(shape));
  let filled = 0;
  (function walk(axis, from) {
    const length = shape[axis], step = steps[axis];
    if (axis < shape.length - 1) for (let i = 0; i < length; i++) walk(axis + 1, from + i * step);
    else for (let i = 0; i < length; i++) result[filled++] = data[from + i * step];
  })(0, 0);
  return result;
}

function broadcast({ shape: own, data }, shape) {
  if (data.length === size(shape)) return data;
  if (data.length === 1) return new Float64Array(size(shape)).fill(data[0]);
  return gathered(data, shape, strides(own, shape));
}

// Each has a loop of its own, which a browser compiles far better than one loop over callbacks.
const ELEMENTWISE = {
  add(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] + b[i]; },
  subtract(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] - b[i]; },
  multiply(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] * b[i]; },
  divide(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] / b[i]; },
  maximum(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = Math.max(a[i], b[i]); },
  minimum(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = Math.min(a[i], b[i]); },
  less(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] < b[i] ? 1 : 0; },
  equal(r, a, b) { for (let i = 0; i < r.length; i++) r[i] = a[i] === b[i] ? 1 : 0; },
  where(r, a, b, c) { for (let i = 0; i < r.length; i++) r[i] = a[i] ? b[i] : c[i]; },
};
const UNARY = {
  exp: Math.exp, log: Math.log, sqrt: Math.sqrt, absolute: Math.abs, floor: Math.floor, sin: Math.sin,
  cos: Math.cos, tanh: Math.tanh, arcsinh: Math.asinh, isnan: Number.isNaN,
};
for (const [op, apply] of Object.entries(UNARY)) {
  ELEMENTWISE[op] = (r, a) => { for (let i = 0; i < r.length; i++) r[i] = apply(a[i]); };
}

function reduced({ shape, data }, axis, combine) {
  const [outer, length, inner] = around(shape, axis), result = tensor(shape.filter((_, at) => at !== axis));
  for (let o = 0; o < outer; o++) for (let i = 0; i < inner; i++) {
    let value = data[o * length * inner + i];
    for (let k = 1; k < length; k++) value = combine(value, data[(o * length + k) * inner + i]);
    result.data[o * inner + i] = value;
  }
  return result;
}

const OTHERS = {
  sum: ([x], { axis }) => reduced(x, axis, (a, b) => a + b),
  max: ([x], { axis }) => reduced(x, axis, Math.max),
  item: ([state], { index }) => state[index],
  reshape: ([{ data }], { leading }) => ({ shape: [...leading, data.length / size(leading)], data }),
  transpose([x], { order }) {
    const shape = order.map((at) => x.shape[at]), steps = strides(x.shape, x.shape);
    return { shape, data: gathered(x.data, shape, order.map((at) => steps[at])) };
  },
  take([x], { axis, indices }) {
    const [outer, length, inner] = around(x.shape, axis), result = tensor(withLength(x.shape, axis, indices.length));
    for (let o = 0, to = 0; o < outer; o++) for (const index of indices) {
      for (let i = 0; i < inner; i++) result.data[to++] = x.data[(o * length + index) * inner + i];
    }
    return result;
  },
  concatenate(pieces, { axis }) {
    const length = pieces.reduce((total, piece) => total + piece.shape[axis], 0);
    const result = tensor(withLength(pieces[0].shape, axis, length)), [outer] = around(result.shape, axis);
    for (let o = 0, to = 0; o < outer; o++) for (const { data } of pieces) {
      const run = data.length / outer;
      result.data.set(data.subarray(o * run, (o + 1) * run), to);
      to += run;
    }
    return result;
  },
  sort([x], { axis }) {
    const [outer, length, inner] = around(x.shape, axis), result = tensor(x.shape);
    for (let o = 0; o < outer; o++) for (let i = 0; i < inner; i++) {
      const at = (k) => (o * length + k) * inner + i;
      Float64Array.from({ length }, (_, k) => x.data[at(k)]).sort().forEach((v, k) => (result.data[at(k)] = v));
    }
    return result;
  },
  matmul([left, right]) {
    const [height, depth] = left.shape.slice(-2), width = right.shape.at(-1);
    const lead = commonShape([left.shape.slice(0, -2), right.shape.slice(0, -2)]);
    const a = broadcast(left, [...lead, height, depth]), b = broadcast(right, [...lead, depth, width]);
    const result = tensor([...lead, height, width]), r = result.data;
    for (let row = 0; row < r.length / width; row++) {
      const first = Math.floor(row / height) * depth;
      for (let k = 0; k < depth; k++) {
        const weight = a[row * depth + k], from = (first + k) * width, to = row * width;
        for (let j = 0; j < width; j++) r[to + j] += weight * b[from + j];
      }
    }
    return result;
  },
};

function run(steps, values, columns) {
  for (const [number, op, places, settings] of steps) {
    const operands = places.map((place) => values[place]);
    if (op === "input") {
      const data = Float64Array.from(columns[settings.field]);
      values[number] = { shape: [data.length], data };
    } else if (op === "loop") {
      let [isNeeded, ...state] = operands;
      for (let round = 0; round < settings.most && isNeeded.data.some(Boolean); round++) {
        settings.variables.forEach((variable, at) => (values[variable] = state[at]));
        run(settings.steps, values, columns);
        [isNeeded, ...state] = settings.results.map((place) => values[place]);
      }
      values[number] = state;
    } else if (op in ELEMENTWISE) {
      const result = (values[number] = tensor(commonShape(operands.map((x) => x.shape))));
      ELEMENTWISE[op](result.data, ...operands.map((x) => broadcast(x, result.shape)));
    } else {
      values[number] = OTHERS[op](operands, settings);
    }
  }
}

// From a list of values for each field, to {result: [output][row]}. A gap is NaN.
function interpreter({ constants, steps, results }) {
  const fixed = [];
  for (const [number, shape, width, text] of constants) {
    const { buffer } = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    fixed[number] = { shape, data: Float64Array.from(new (width === 4 ? Float32Array : Float64Array)(buffer)) };
  }
  return (columns) => {
    const values = fixed.slice();
    run(steps, values, columns);
    const byOutput = ({ shape: [length, rows], data }) =>
      Array.from({ length }, (_, at) => Array.from(data.subarray(at * rows, (at + 1) * rows)));
    return Object.fromEntries(Object.entries(results).map(([name, at]) => [name, byOutput(values[at])]));
  };
}
