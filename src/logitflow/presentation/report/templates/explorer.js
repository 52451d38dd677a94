(() => {
  const part = (name) => document.getElementById("explorer-" + name);
  const explorer = document.getElementById("explorer");
  const { models, samples, marks } = JSON.parse(part("data").textContent);
  const storageKey = "logitflow explorer " + location.pathname;

  // Everything on show follows from this, so that no control can disagree with the counts.
  const state = { model: models[0].name, sample: samples[0], wanted: null };
  state.threshold = Number(part("threshold").defaultValue);
  const model = () => models.find((each) => each.name === state.model);

  /** As the tables write numbers: their marks, and a half rounded to even. */
  function write(value, least, most = least) {
    if (!Number.isFinite(value)) return "–";
    const digits = { minimumFractionDigits: least, maximumFractionDigits: most };
    return new Intl.NumberFormat("en", { ...digits, roundingMode: "halfEven" })
      .format(value.toFixed(40))
      .replace(/[,.]/g, (mark) => marks[mark]);
  }

  /** A share from "0.2", "0,2" or "20%"; null if it is none. */
  function read(text) {
    const found = text.match(/^\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*$/);
    const value = found && Number(found[1].replace(",", ".") + (found[2] && "e-2"));
    return found && value <= 1 ? value : null;
  }

  function ratesOf([, tp, fp, fn, tn]) {
    const sensitivity = tp / (tp + fn);
    const specificity = tn / (tn + fp);
    return {
      sensitivity,
      specificity,
      precision: tp / (tp + fp),
      npv: tn / (tn + fn),
      accuracy: (tp + tn) / (tp + fp + fn + tn),
      balanced_accuracy: (sensitivity + specificity) / 2,
      f1: (2 * tp) / (2 * tp + fp + fn),
    };
  }

  const haveSameCounts = (one, other) => one[1] === other[1] && one[2] === other[2];
  const place = ([, tp, fp, fn, tn]) => [(100 * fp) / (fp + tn), (100 * fn) / (tp + fn)];

  /** The counts at a threshold if they are known, and else the nearest step. */
  function stepAt(steps, threshold) {
    const under = steps.findLast(([each]) => each <= threshold);
    const above = steps.find(([each]) => each >= threshold);
    if (!under || !above) return under ?? above;
    if (haveSameCounts(under, above)) return [threshold, ...under.slice(1)];
    return threshold - under[0] < above[0] - threshold ? under : above;
  }

  /** The most specific step that is sensitive enough, by its roundest threshold. */
  function stepFor(steps, wanted) {
    const best = steps.findLast((step) => ratesOf(step).sensitivity >= wanted - 1e-9) ?? steps[0];
    const digits = ([threshold]) => String(threshold).length;
    return steps.filter((step) => haveSameCounts(step, best)).sort((a, b) => digits(a) - digits(b))[0];
  }

  /** `typing` is the box that the reader is in, whose text is left alone. */
  function show(typing) {
    const { steps, rules } = model();
    const status = part("status").dataset;
    const said = [];
    if (!steps[state.sample]) state.sample = "apparent";
    for (const option of part("sample").options) option.disabled = !steps[option.value];
    if (state.wanted !== null) {
      const found = stepFor(steps.apparent, state.wanted);
      state.threshold = found[0];
      said.push(status.found.replace("{}", write(ratesOf(found).sensitivity, 3)));
    }
    part("model").selectedIndex = models.indexOf(model());
    part("sample").value = state.sample;
    part("threshold").value = state.threshold;
    for (const [name, value] of [["typed", state.threshold], ["wanted", state.wanted]]) {
      part(name).removeAttribute("aria-invalid");
      if (part(name) !== typing) part(name).value = value === null ? "" : write(value, 0, 6);
    }
    if (part("rules").dataset.model !== state.model) showRules(rules);

    const step = stepAt(steps[state.sample], state.threshold);
    said.push(part("sample").selectedOptions[0].dataset.about);
    if (step[0] !== state.threshold) said.push(status.moved.replace("{}", write(step[0], 0, 6)));
    part("status").textContent = said.join(" ");
    showCounts(step);
    const curve = ["100,0", ...steps[state.sample].map(place), "0,100"];
    part("curve").setAttribute("points", curve.join(" "));
  }

  function showCounts(step) {
    const [, tp, fp, fn, tn] = step;
    for (const cell of explorer.querySelectorAll("[data-count]")) {
      const count = { tp, fp, fn, tn }[cell.dataset.count];
      cell.textContent = write(count, count % 1 && count < 1e6 ? 1 : 0);
    }
    for (const cell of explorer.querySelectorAll("[data-rate]"))
      cell.textContent = write(ratesOf(step)[cell.dataset.rate], 3);
    const [x, y] = place(step);
    part("point").setAttribute("cx", x);
    part("point").setAttribute("cy", y);
  }

  function showRules(rules) {
    const buttons = rules.map(([textContent, threshold]) =>
      Object.assign(document.createElement("button"), {
        type: "button",
        textContent,
        onclick: () => change({ threshold, wanted: null }),
      }),
    );
    part("rules").replaceChildren(...buttons);
    part("rules").dataset.model = state.model;
  }

  function change(changes, typing) {
    Object.assign(state, changes);
    show(typing);
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(state));
    } catch {} // a browser may forbid storage; the explorer then starts afresh
  }

  function restore() {
    try {
      const saved = JSON.parse(sessionStorage.getItem(storageKey));
      if (models.some((each) => each.name === saved.model)) Object.assign(state, saved);
    } catch {} // nothing was saved
    show();
  }

  function onTyping(box, changesFor) {
    box.oninput = () => {
      const value = read(box.value);
      if (value !== null) return change(changesFor(value), box);
      if (!box.value.trim()) return change({ wanted: null }, box);
      box.setAttribute("aria-invalid", true);
      part("status").textContent = part("status").dataset.invalid;
    };
    box.onblur = () => box.hasAttribute("aria-invalid") || show();
  }

  onTyping(part("typed"), (threshold) => ({ threshold, wanted: null }));
  onTyping(part("wanted"), (wanted) => ({ wanted }));
  part("threshold").oninput = ({ target }) => change({ threshold: target.valueAsNumber, wanted: null });
  part("model").onchange = ({ target }) => change({ model: models[target.selectedIndex].name });
  part("sample").onchange = ({ target }) => change({ sample: target.value });
  explorer.onsubmit = (event) => event.preventDefault();
  addEventListener("pageshow", restore);
  restore();
  explorer.hidden = false;
})();
