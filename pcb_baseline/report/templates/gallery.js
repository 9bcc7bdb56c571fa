// Draws crops: the fixed galleries, and those of the matrix cell that was clicked.
const { crops, groups } = JSON.parse(document.getElementById("gallery").textContent);

function card({ name, label, prediction, confidence, picture }) {
  const caption = element("figcaption", {}, element("b", {}, label));
  if (prediction !== label) caption.append(element("em", {}, `→ ${prediction}`));
  if (confidence !== null) caption.append(element("span", {}, `confidence ${confidence.toFixed(2)}`));
  caption.append(element("small", {}, name));
  const image = picture ? [element("img", { src: picture, alt: name, width: 64, height: 64 })] : [];
  return element("figure", { title: `${name}: ${label}, predicted as ${prediction}` }, ...image, caption);
}

function fill(gallery, group) {
  gallery.replaceChildren(...groups[group].map((row) => card(crops[row])));
  gallery.scrollTop = 0;
}

const cells = [...document.querySelectorAll("[data-cell]")];

function choose(button) {
  const panel = document.getElementById("cell");
  const count = Number(button.dataset.count);
  const shown = groups[button.dataset.cell].length;
  const order = button.matches(".right") ? ", least confident first" : ", most confident first";
  for (const cell of cells) cell.setAttribute("aria-pressed", cell === button);
  panel.querySelector("h3").textContent = button.title;
  panel.querySelector("p").textContent =
    `${shown < count ? `${shown} of ` : ""}${count.toLocaleString("en")} ${count === 1 ? "crop" : "crops"}` +
    (panel.dataset.ordered && count > 1 ? order : "");
  fill(panel.querySelector(".gallery"), button.dataset.cell);
}

for (const gallery of document.querySelectorAll("[data-group]")) fill(gallery, gallery.dataset.group);
for (const cell of cells) cell.addEventListener("click", () => choose(cell));
const errorsIn = (cell) => (cell.matches(".wrong") ? Number(cell.dataset.count) : 0);
if (cells.length) choose(cells.reduce((worst, cell) => (errorsIn(cell) > errorsIn(worst) ? cell : worst)));
