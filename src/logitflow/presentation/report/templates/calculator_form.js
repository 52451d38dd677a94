// Reads the form, and shows the prediction with whatever its reader must know.
const model = JSON.parse(document.getElementById("model").textContent, (_, value) =>
  value?.number ? Number(value.number) : value,
);
const form = document.querySelector("form");
const fields = model.inputs.map((_, at) => document.getElementById(`input-${at}`));
const say = (key, values = {}) => model.words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const spell = (x, options) => x.toLocaleString("en", options).replace(/[.,-]/g, (mark) => model.marks[mark]);
const plain = (x) => spell(x, { maximumSignificantDigits: 4, useGrouping: false });
const listed = (names) => names.slice(0, 4).join("; ") + (names.length > 4 ? ` (+${names.length - 4})` : "");

// Either decimal mark will do, but 1,500 could be two numbers where commas part thousands.
function read(text) {
  const isDoubtful = model.marks["."] === "." && /^[-+]?[1-9]\d{0,2},\d{3}$/.test(text);
  const number = text.replace("−", "-").replace(",", ".");
  return !isDoubtful && /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(number) ? Number(number) : NaN;
}

function shown(mean) {
  if (!model.is_risk) return plain(mean);
  const percent = (x) => say("percent", { number: spell(x, { minimumFractionDigits: 1, maximumFractionDigits: 1 }) });
  if (mean >= 0 && mean < 0.0005) return `< ${percent(0.1)}`;
  return mean > 0.9995 && mean <= 1 ? `> ${percent(99.9)}` : percent(100 * mean);
}

function update() {
  const texts = fields.map((field) => field.value.trim());
  const inputs = model.inputs.map(({ levels }, at) => (levels ? Number(texts[at] || levels.length) : read(texts[at])));
  const values = run(model.steps, inputs);
  const means = model.means.map((place) => values[place]);
  const labels = (holds) => model.inputs.filter((_, at) => holds(at)).map((input) => input.label);
  const isWrong = (at) => texts[at] !== "" && Number.isNaN(inputs[at]);
  const isCode = (at) => model.ranges.some((range) => range.input === at && Number.isNaN(values[range.step]));
  const wrong = labels(isWrong), blank = labels((at) => texts[at] === "" || isCode(at));
  const outside = model.ranges.filter(({ step, low, high }) => values[step] < low || values[step] > high);

  fields.forEach((field, at) => {
    const problem = isWrong(at) ? say("unreadable") : outside.some((range) => range.input === at) ? say("outside") : "";
    field.setAttribute("aria-invalid", isWrong(at));
    field.parentElement.classList.toggle("flagged", problem !== "");
    field.parentElement.querySelector(".flag").textContent = problem;
  });

  const isKnown = !wrong.length && means.every(Number.isFinite);
  const notes = [];
  if (wrong.length) notes.push(say("correct", { names: listed(wrong) }));
  else if (blank.length) notes.push(say(isKnown ? "missing" : "needed", { names: listed(blank) }));
  else if (!isKnown) {
    const terms = model.terms.filter(({ step }) => !Number.isFinite(values[step])).map(({ label }) => label);
    notes.push(terms.length ? say("undefined", { names: listed(terms) }) : say("unseen"));
  }
  for (const { label, step, low, high } of isKnown ? outside : []) {
    notes.push(say("extrapolation", { name: label, value: plain(values[step]), low: plain(low), high: plain(high) }));
  }
  if (isKnown && model.is_risk && means.some((mean) => mean < 0 || mean > 1)) notes.push(say("overshoot"));

  document.querySelectorAll("output").forEach((output, at) => {
    output.textContent = isKnown ? shown(means[at]) : "–";
    output.dataset.value = isKnown ? means[at] : NaN;
  });
  document.getElementById("result").classList.toggle("flagged", isKnown && notes.length > 0);
  document.getElementById("result").classList.toggle("known", isKnown);
  document.getElementById("notes").replaceChildren(
    ...notes.map((textContent) => Object.assign(document.createElement("p"), { textContent })),
  );
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(update));
addEventListener("pageshow", update);
