// Draws crops: the galleries of the page, and that of the matrix cell that was clicked.
const { crops, groups } = JSON.parse(document.getElementById("gallery").textContent);
const [AT_FIRST, AT_A_CLICK] = [24, 500]; // crops

const wrapping = (text) => String(text).split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

function card([name, label, prediction, confidence, picture]) {
  const caption = element("figcaption", {}, element("b", {}, ...wrapping(label)));
  if (prediction !== label) caption.append(element("em", {}, ...wrapping(`→ ${prediction}`)));
  if (confidence !== null) caption.append(element("span", {}, `confidence ${confidence.toFixed(2)}`));
  caption.append(element("small", {}, name));
  const image = picture ? [element("img", { src: picture, alt: name, width: 64, height: 64 })] : [];
  return element("figure", { title: `${name}: ${label}, predicted as ${prediction}` }, ...image, caption);
}

const cards = (rows) => rows.map((row) => card(crops[row]));

for (const gallery of document.querySelectorAll("[data-group]")) {
  const rows = groups[gallery.dataset.group];
  const more = element("button", { className: "more" });
  const show = (count) => {
    gallery.append(...cards(rows.slice(gallery.childElementCount).slice(0, count)));
    const left = rows.length - gallery.childElementCount;
    more.textContent = left > AT_A_CLICK ? `Show ${AT_A_CLICK} more of ${withCommas(left)}` : `Show the other ${left}`;
    more.hidden = !left;
  };
  more.addEventListener("click", () => show(AT_A_CLICK));
  gallery.after(more);
  show(AT_FIRST);
}

const cells = [...document.querySelectorAll("[data-cell]")];
const panel = document.getElementById("cell");

function choose(button) {
  const [count, rows] = [Number(button.dataset.count), groups[button.dataset.cell]];
  const order = button.matches(".right") ? ", least confident first" : ", most confident first";
  for (const cell of cells) cell.setAttribute("aria-pressed", cell === button);
  panel.querySelector("h3").replaceChildren(...wrapping(button.title));
  panel.querySelector("p").textContent =
    `${rows.length < count ? `${rows.length} of ` : ""}${withCommas(count)} ${count === 1 ? "crop" : "crops"}` +
    (panel.dataset.ordered && count > 1 ? order : "");
  panel.querySelector(".gallery").replaceChildren(...cards(rows));
  panel.querySelector(".gallery").scrollTo(0, 0);
}

for (const cell of cells) {
  cell.addEventListener("click", () => {
    choose(cell);
    panel.classList.add("held");
    panel.scrollIntoView({ block: "nearest" });
    // Below the matrix, the panel now stays at the foot of the screen, and must not hide the cell.
    const [{ right, bottom }, { left, top }] = [cell, panel].map((each) => each.getBoundingClientRect());
    if (left < right) scrollBy(0, Math.max(bottom - top, 0));
  });
}
const errorsIn = (cell) => (cell.matches(".wrong") ? Number(cell.dataset.count) : 0);
if (cells.length) choose(cells.reduce((worst, cell) => (errorsIn(cell) > errorsIn(worst) ? cell : worst)));
