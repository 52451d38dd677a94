// Runs the steps that logitflow/formula/program.py writes. It knows nothing of any one model.
"use strict";

const OPERATIONS = {
  constant: (_, value) => value,
  input: (_, place, inputs) => inputs[place],
  "+": ([a, b]) => a + b,
  "-": ([a, b]) => a - b,
  "*": ([a, b]) => a * b,
  "/": ([a, b]) => a / b,
  "^": ([a, b]) => a ** b,
  "%%": ([a, b]) => modulo(a, b),
  "%/%": ([a, b]) => Math.round((a - modulo(a, b)) / b),
  ...Object.fromEntries(
    ["log", "log1p", "log2", "log10", "exp", "sqrt", "abs", "floor"].map((name) => [name, ([x]) => Math[name](x)]),
  ),
  ceiling: ([x]) => Math.ceil(x),
  "as.integer": ([x]) => Math.trunc(x),
  round: ([x], scale) => {
    const steps = Math.floor(x * scale), low = steps / scale, high = Math.ceil(x * scale) / scale;
    return x - low < high - x || (x - low === high - x && steps % 2 === 0) ? low : high;
  },
  pmin: (values, skips) => Math.min(...known(values, skips)),
  pmax: (values, skips) => Math.max(...known(values, skips)),
  is: ([x], value) => (Number.isNaN(x) ? NaN : +(x === value)),
  lookup: ([place], table) => table[place] ?? NaN,
  pick: ([place, ...options]) => options[place] ?? NaN,
  among: ([x], edges) =>
    Number.isNaN(x) ? 2 * edges.length + 1 : edges.reduce((place, edge) => place + (x >= edge) + (x > edge), 0),
  pieces: ([x], { ends, series }) => {
    const piece = ends.slice(1, -1).filter((end) => end <= x).length;
    const t = (2 * x - ends[piece] - ends[piece + 1]) / (ends[piece + 1] - ends[piece]);
    let [total, now, before] = [0, 1, t];
    for (const weight of series[piece]) [total, now, before] = [total + weight * now, 2 * t * now - before, now];
    return total;
  },
  sum: (values, weights) =>
    values.every(Number.isFinite) ? values.reduce((total, x, at) => total + x * weights[at], 0) : NaN,
  "inverse logit": ([x]) => 1 / (1 + Math.exp(-x)),
  "inverse probit": ([x]) => normal(x),
  "inverse cloglog": ([x]) => -Math.expm1(-Math.exp(x)),
  "inverse log": ([x]) => Math.exp(x),
  "inverse identity": ([x]) => x,
  "inverse inverse": ([x]) => 1 / x,
};

function modulo(a, b) {
  const rest = a % b;
  return rest && rest < 0 !== b < 0 ? rest + b : rest;
}

function known(values, skips) {
  return skips && !values.every(Number.isNaN) ? values.filter((x) => !Number.isNaN(x)) : values;
}

function normal(x) {
  if (Math.abs(x) > 8) return +(x > 0);
  let total = 0;
  for (let term = x, odd = 3; Math.abs(term) > 1e-17; term *= (x * x) / odd, odd += 2) total += term;
  return Math.min(Math.max(0.5 + (total * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI), 0), 1);
}

function run(steps, inputs) {
  const values = [];
  for (const [operation, places, given] of steps) {
    values.push(OPERATIONS[operation](places.map((place) => values[place]), given, inputs));
  }
  return values;
}
