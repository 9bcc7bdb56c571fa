// Counts again at the thresholds of the sliders. The scores come sorted, so each move is a few binary searches.
for (const section of document.querySelectorAll(".explorer")) {
  // A map is compared with the threshold in its own type: a float32 score of 0.3 is not above a threshold of 0.3.
  const ROUNDED = { float16: toFloat16, float32: Math.fround, float64: (value) => value };
  const isAbove = (score, threshold, type) => ROUNDED[type](score) > ROUNDED[type](threshold);

  // Math.f16round, which older browsers lack. Adding a large number rounds half to even.
  function toFloat16(value) {
    const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
    const large = 1.5 * 2 ** 52 * step;
    return value + large - large;
  }

  function countAbove(sorted, threshold, type) {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isAbove(sorted[middle], threshold, type)) high = middle;
      else low = middle + 1;
    }
    return sorted.length - low;
  }

  function figures(low, high) {
    const sum = (count) => Object.entries(data.scores).reduce((total, [type, own]) => total + count(own, type), 0);
    const above = (actual, threshold) => sum((own, type) => countAbove(own[actual], threshold, type));
    const [good, bad] = [sum((own) => own.good.length), sum((own) => own.bad.length)];
    const [tn, fn, fp, tp] = [good - above("good", low), bad - above("bad", low), above("good", high), above("bad", high)];
    const called = tp + good - tn; // a count for review is an error, whichever it is
    const toReview = good + bad - (tn + fn + fp + tp);
    return {
      tn, fn, fp, tp, toReview,
      intermediate_good: good - tn - fp,
      intermediate_bad: bad - fn - tp,
      precision: tp / called,
      recall: tp / bad,
      f1: (2 * tp) / (called + bad),
      escape_rate: fn / bad,
      false_call_rate: fp / good,
      review_rate: toReview / (good + bad),
    };
  }

  function entry({ view, place, score, actual, picture }) {
    const image = picture ? [element("img", { src: picture, alt: `${view}: ${place}` })] : [];
    const where = element("small", {}, sliders.length > 1 ? `${actual} ${place}` : place);
    return element("li", {}, ...image, element("b", {}, Number(score.toPrecision(4))), element("span", {}, view, where));
  }

  function list(name, total, belongs, distance) {
    const panel = all(`[data-list=${name}]`)[0];
    if (!panel) return;
    const counts = data.listed.filter(belongs).sort((a, b) => order.value * (distance(a.score) - distance(b.score)));
    panel.querySelector("output").textContent = withCommas(total) + (counts.length < total ? ` (${counts.length} are listed)` : "");
    panel.querySelector("ol").replaceChildren(...counts.map((count) => (count.entry ??= entry(count))));
  }

  function draw(beingTyped) {
    const [low, high = low] = thresholds;
    const now = figures(low, high);
    for (const cell of all("[data-outcome]")) cell.textContent = withCommas(now[cell.dataset.outcome]);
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
    const over = (threshold, { score, type }) => isAbove(score, threshold, type);
    list("missed", now.fn, (count) => count.actual === "bad" && !over(low, count), (score) => low - score);
    list("falseCalls", now.fp, (count) => count.actual === "good" && over(high, count), (score) => score - high);
    list("toReview", now.toReview, (count) => over(low, count) && !over(high, count), (score) => Math.min(score - low, high - score));
  }

  // One threshold pushes the other along, so that the lower never passes the upper. It pushes from where the other stood
  // when the move began: on the way to 0.8, a typed number is 0.
  function move(moved, value, beingTyped) {
    const pushed = (old, index) => (index === moved ? value : (index < moved ? Math.min : Math.max)(old, value));
    thresholds = Number.isNaN(value) ? settled : settled.map(pushed);
    draw(beingTyped);
  }

  function settle(values = thresholds) {
    settled = thresholds = values;
    draw();
  }

  const all = (selector) => [...section.querySelectorAll(selector)];
  const data = JSON.parse(all("script")[0].textContent);
  const [sliders, fields, [order]] = [all("[type=range]"), all("[type=number]"), all("select")];
  let thresholds, settled;

  sliders.forEach((slider, index) => {
    const field = fields[index];
    const magnitude = Math.floor(Math.log10(slider.max - slider.min));
    field.step = `1e${magnitude - 2}`;
    const decimals = Math.min(Math.max(3 - magnitude, 0), 100);
    slider.addEventListener("input", () => move(index, Number(slider.valueAsNumber.toFixed(decimals))));
    field.addEventListener("input", () => move(index, field.valueAsNumber, field));
    for (const input of [slider, field]) input.addEventListener("change", () => settle());
  });
  for (const preset of all("[data-thresholds]")) {
    const values = JSON.parse(preset.dataset.thresholds);
    preset.addEventListener("click", () => settle(thresholds.map((_, index) => values[index] ?? values[0])));
  }
  order.addEventListener("change", () => draw());
  settle(data.thresholds);
}
