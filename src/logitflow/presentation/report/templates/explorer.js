(() => {
  const part = (name) => document.getElementById("explorer-" + name);
  const explorer = document.getElementById("explorer");
  const models = JSON.parse(part("data").textContent);
  const chosen = () => models[part("model").selectedIndex];
  const write = (value, least, most) =>
    Number.isFinite(value)
      ? value.toLocaleString(document.documentElement.lang, {
          minimumFractionDigits: least,
          maximumFractionDigits: most,
        })
      : "–";
  const place = ([tp, fp, fn, tn]) => [(100 * fp) / (fp + tn), (100 * fn) / (tp + fn)];
  let threshold = part("threshold").valueAsNumber;

  function showThreshold() {
    const model = chosen();
    const row = model.counts[model.thresholds.findLastIndex((each) => each <= threshold)];
    const [tp, fp, fn, tn] = row;
    const counts = { tp, fp, fn, tn };
    const sensitivity = tp / (tp + fn);
    const specificity = tn / (tn + fp);
    const rates = {
      sensitivity,
      specificity,
      precision: tp / (tp + fp),
      accuracy: (tp + tn) / (tp + fp + fn + tn),
      balanced_accuracy: (sensitivity + specificity) / 2,
      f1: (2 * tp) / (2 * tp + fp + fn),
    };
    for (const cell of explorer.querySelectorAll("[data-count]"))
      cell.textContent = write(counts[cell.dataset.count], 0, 1);
    for (const cell of explorer.querySelectorAll("[data-rate]"))
      cell.textContent = write(rates[cell.dataset.rate], 3, 3);
    const [x, y] = place(row);
    part("point").setAttribute("cx", x);
    part("point").setAttribute("cy", y);
    part("value").textContent = write(threshold, 3, 3);
  }

  function showModel() {
    const model = chosen();
    part("curve").setAttribute("points", ["100,0", ...model.counts.map(place), "0,100"].join(" "));
    part("rules").replaceChildren(
      ...model.rules.map(([name, value]) => {
        const button = document.createElement("button");
        button.textContent = name;
        button.onclick = () => {
          part("threshold").value = threshold = value; // the slider rounds it; the counts do not
          showThreshold();
        };
        return button;
      }),
    );
    showThreshold();
  }

  part("threshold").oninput = () => {
    threshold = part("threshold").valueAsNumber;
    showThreshold();
  };
  part("model").onchange = showModel;
  showModel();
  explorer.hidden = false;
})();
