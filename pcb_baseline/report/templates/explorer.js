// Counts again at the thresholds of the sliders. The scores come sorted, so each move is a few binary searches.
function countUpTo(sorted, threshold) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= threshold) low = middle + 1;
    else high = middle;
  }
  return low;
}

function figures({ good, bad }, low, high = low) {
  const [tn, fn] = [countUpTo(good, low), countUpTo(bad, low)];
  const [fp, tp] = [good.length - countUpTo(good, high), bad.length - countUpTo(bad, high)];
  const called = tp + good.length - tn; // a count for review is an error, whichever it is
  return {
    tn, fn, fp, tp,
    intermediate_good: good.length - tn - fp,
    intermediate_bad: bad.length - fn - tp,
    precision: tp / called,
    recall: tp / bad.length,
    f1: (2 * tp) / (called + bad.length),
    escape_rate: fn / bad.length,
    false_call_rate: fp / good.length,
    review_rate: 1 - (tn + fn + fp + tp) / (good.length + bad.length),
  };
}

function list(panel, title, total, worstFirst) {
  const rows = worstFirst.slice(0, total);
  panel.querySelector("h3").textContent =
    `${title}: ${total.toLocaleString("en")}` + (rows.length < total ? ` (the worst ${rows.length})` : "");
  panel.querySelector("ol").replaceChildren(
    ...rows.map(({ view, place, score }) =>
      element("li", {}, element("b", {}, score.toPrecision(3)), element("span", {}, view, element("small", {}, place))),
    ),
  );
}

for (const section of document.querySelectorAll(".explorer")) {
  const all = (selector) => [...section.querySelectorAll(selector)];
  const data = JSON.parse(all("script")[0].textContent);
  const [sliders, fields] = [all("[type=range]"), all("[type=number]")];
  let thresholds = data.thresholds;

  // A float32 score of 0.3 is not above a threshold of 0.3. For the thresholds as counted, the scores show that already.
  const withTies = (value) => (data.thresholds.includes(value) ? value : Math.max(value, Math.fround(value)));

  const draw = (beingTyped) => {
    const now = figures(data, ...thresholds.map(withTies));
    for (const cell of all("[data-outcome]")) cell.textContent = now[cell.dataset.outcome].toLocaleString("en");
    for (const cell of all("[data-rate]")) {
      const rate = now[cell.dataset.rate];
      cell.textContent = Number.isNaN(rate) ? "-" : `${(100 * rate).toFixed(2)}\u00a0%`;
    }
    sliders.forEach((slider, index) => {
      slider.value = thresholds[index];
      if (fields[index] !== beingTyped) fields[index].value = thresholds[index];
      const x = (400 * (slider.value - slider.min)) / (slider.max - slider.min);
      all(".cursor")[index].setAttribute("transform", `translate(${x})`);
    });
    all(".point")[0]?.setAttribute("transform", `translate(${400 * now.false_call_rate} ${200 - 200 * now.recall})`);
    list(all("[data-list=missed]")[0], "Missed", now.fn, data.lowestBad);
    list(all("[data-list=falseCalls]")[0], "False calls", now.fp, data.highestGood);
  };

  const move = (moved, value, beingTyped) => {
    if (Number.isNaN(value)) return;
    // One threshold pushes the other along, so that the lower never passes the upper.
    thresholds = thresholds.map((old, index) => (index === moved ? value : (index < moved ? Math.min : Math.max)(old, value)));
    draw(beingTyped);
  };

  sliders.forEach((slider, index) => {
    const decimals = Math.min(Math.max(3 - Math.floor(Math.log10(slider.max - slider.min)), 0), 100);
    slider.addEventListener("input", () => move(index, Number(slider.valueAsNumber.toFixed(decimals))));
    fields[index].addEventListener("input", () => move(index, fields[index].valueAsNumber, fields[index]));
  });
  for (const preset of all("[data-thresholds]")) {
    preset.addEventListener("click", () => {
      const values = JSON.parse(preset.dataset.thresholds);
      thresholds = thresholds.map((_, index) => values[index] ?? values[0]);
      draw();
    });
  }
  draw();
}
