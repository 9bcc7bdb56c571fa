// The yield, the false-call rate and the two Pareto tables, counted again after every verdict.
const MOST_ROWS = 8;
const NEAR = 0.025; // of a board's side: calls this near each other are at one place
const places = [];

const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)} %` : "-");

// On the design, however the board lay in its photo.
function placeOf(item) {
  if (item.place || !item.board.placements?.length) return item.place;
  const [x, y] = middleOf(item.box);
  const distance = ({ middle }) => Math.hypot(middle[0] - x, middle[1] - y);
  const { design, matrix, side } = item.board.placements.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const [across, down, scale] = matrix.map(([a, b, c]) => a * x + b * y + c);
  const here = { design, x: Math.round(across / scale), y: Math.round(down / scale) };
  const place = places.find((each) => each.design === design && Math.hypot(each.x - here.x, each.y - here.y) < NEAR * side);
  if (!place) places.push(here);
  return (item.place = `${design} at ${(place ?? here).x}, ${(place ?? here).y}`);
}

function pareto(table, nameOf, isCounted, onChoose) {
  const counts = new Map();
  const items = boards.flatMap(shownItems).filter((item) => isCounted(item) && nameOf(item));
  for (const name of items.map(nameOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  const rest = ranked.slice(MOST_ROWS).reduce((sum, [, number]) => sum + number, 0);
  let soFar = 0;
  const row = (title, number, share) => {
    const bar = element("i", {});
    bar.style.width = `${100 * share}%`;
    const cells = [bar, withCommas(number), percent((soFar += number), items.length)].map((cell) => element("td", {}, cell));
    return element("tr", {}, element("th", { scope: "row" }, title), ...cells);
  };
  table.tBodies[0].replaceChildren(
    ...ranked.slice(0, MOST_ROWS).map(([name, number]) => {
      const onclick = () => onChoose(name, (board) => shownItems(board).some((item) => isCounted(item) && nameOf(item) === name));
      return row(element("button", { onclick, title: "Show these photos" }, name), number, number / ranked[0][1]);
    }),
    ...(rest ? [row(`${withCommas(ranked.length - MOST_ROWS)} more`, rest, 0)] : []),
  );
}

function showFigures(onChoose) {
  const items = boards.flatMap(shownItems);
  const calls = items.filter((item) => item.called);
  const judged = calls.filter((item) => stateOf(item) !== "open").length;
  const decided = review.is_scored ? calls.length : judged;
  const photosWith = (is) => new Set(boards.filter(is).map((board) => board.photo)).size;
  const photos = photosWith(() => true);
  const stopped = photosWith((board) => board.reason || shownItems(board).some((item) => lookOf(item) !== "rejected"));
  const falseCalls = calls.filter((item) => lookOf(item) === "rejected").length;
  byId("first-pass").textContent = percent(photos - photosWith((board) => ["fail", "error"].includes(board.status)), photos);
  byId("yield").textContent = percent(photos - stopped, photos);
  byId("false-rate").textContent = percent(falseCalls, decided);
  byId("false-each").textContent = decided ? (falseCalls / photosWith((board) => board.status !== "error")).toFixed(2) : "-";
  byId("missed").textContent = withCommas(items.filter((item) => lookOf(item) === "missed").length);
  byId("progress").textContent = `${withCommas(judged)} of ${withCommas(calls.length)} calls have a verdict`;
  const isCounted = (item) => (lookOf(item) === "rejected") === (byId("counted").value === "rejected");
  pareto(byId("classes"), (item) => item.label, isCounted, onChoose);
  pareto(byId("places"), placeOf, isCounted, onChoose);
}
