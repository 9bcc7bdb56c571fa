// The pictures of a board and the card of a call. Nothing is written over a photo: numbers stand on rails beside it.
const WORDS = { open: review.is_scored ? "found" : "no verdict", confirmed: "confirmed", rejected: "false call", missed: "missed" };
const MOST_ON_A_RAIL = 14;
const itemOf = new WeakMap(); // by its card, box and number

const byId = (id) => document.getElementById(id);
const numberOf = (item) => shownItems(item.board).indexOf(item) + 1;
const middleOf = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
const titleOf = (board) => board.image + (board.page ? `, page ${board.page}` : "");
const wholeOf = (board) => [0, 0, ...board.size];

// Until the operator says otherwise, an item is what the source's annotations make of it.
function lookOf(item) {
  const state = stateOf(item);
  return state !== "open" ? state : item.is_false ? "rejected" : item.called ? "open" : "missed";
}

function standFor(item, node) {
  itemOf.set(node, item);
  node.classList.add("item");
  node.dataset.look = lookOf(item);
  return node;
}

function lay(node, [x0, y0, x1, y1], [left, top, right, bottom]) {
  const [across, down] = [right - left, bottom - top].map((side) => (length) => `${(100 * length) / side}%`);
  Object.assign(node.style, { left: across(x0 - left), top: down(y0 - top), width: across(x1 - x0), height: down(y1 - y0) });
  return node;
}

// The part `view` of a picture that shows the box `shows` of a photo.
function picture(src, alt, shows, view) {
  const frame = element("span", { className: "picture" }, lay(element("img", { src, alt, draggable: false }), shows, view));
  frame.style.setProperty("--ratio", (view[2] - view[0]) / (view[3] - view[1]));
  return frame;
}

function boardPicture(board) {
  const frame = picture(board.overview, titleOf(board), wholeOf(board), wholeOf(board));
  for (const item of shownItems(board)) frame.append(lay(standFor(item, element("i", { className: "box" })), item.box, wholeOf(board)));
  return frame;
}

// Each number as near as it can be to straight above or below its box, with a line to it.
function rail(board, isTop, frame) {
  const [width, height] = board.size;
  const items = shownItems(board).filter((item) => middleOf(item.box)[1] < height / 2 === isTop).slice(0, MOST_ON_A_RAIL);
  const gap = 100 / MOST_ON_A_RAIL;
  let x = -gap / 2;
  const numbers = items.sort((a, b) => a.box[0] + a.box[2] - b.box[0] - b.box[2]).map((item, place) => {
    const wanted = (100 * middleOf(item.box)[0]) / width;
    x = Math.min(Math.max(wanted, x + gap), 100 - gap * (items.length - place - 0.5));
    const [dx, dy] = [((wanted - x) * width) / 100, isTop ? item.box[1] : item.box[3] - height];
    const line = standFor(item, element("i", { className: "leader" }));
    Object.assign(line.style, { left: `${x}%`, top: isTop ? 0 : "100%", width: `${(100 * Math.hypot(dx, dy)) / width}%` });
    line.style.rotate = `${Math.atan2(dy, dx)}rad`;
    frame.append(line);
    const number = element("button", { className: "number", tabIndex: -1, ariaLabel: `Call ${numberOf(item)}` }, numberOf(item));
    number.style.left = `${x}%`;
    return standFor(item, number);
  });
  return element("div", { className: "rail" }, ...numbers);
}

function closeUps({ board, box, close_up: closeUp }) {
  const pane = (caption, src, shows, view) => {
    const frame = picture(src, `${caption} at ${box.join(", ")}`, shows, view);
    frame.append(lay(element("i", { className: "box" }), box, view));
    return element("span", {}, frame, caption);
  };
  if (closeUp) return ["photo", "reference"].map((side) => pane(side, closeUp[side], closeUp.window, closeUp.window));
  const [[x, y], reach] = [middleOf(box), Math.max(box[2] - box[0], box[3] - box[1], 32)];
  return board.overview ? [pane("photo", board.overview, wholeOf(board), [x - reach, y - reach, x + reach, y + reach])] : [];
}

function card(item) {
  const button = (action, text) => element("button", { value: action }, text);
  const [pictures, canJudge] = [closeUps(item), Boolean(item.board.key)];
  const names = element("select", { ariaLabel: "Class", disabled: !canJudge });
  const node = element(
    "div", { className: "call", tabIndex: 0, role: "group" },
    element("div", { className: "name" }, element("b", { className: "number" }), names, element("span", { className: "state" })),
    pictures.length
      ? element("button", { className: "close-up", value: "zoom", ariaLabel: "Zoom in on this call" }, ...pictures)
      : element("p", {}, `at ${item.box.join(", ")}`),
  );
  const choices = item.given ? [button("confirmed", "Confirm"), button("rejected", "Reject")] : [button("rejected", "Remove")];
  if (canJudge) node.append(element("div", { className: "choices" }, ...choices));
  return paint(standFor(item, node));
}

function paint(node) {
  const item = itemOf.get(node);
  node.dataset.look = lookOf(item);
  if (!node.matches(".call")) return node;
  const [state, sure] = [stateOf(item), item.called && item.label === item.given ? ` ${Math.round(100 * item.confidence)} %` : ""];
  const options = classes.map((name) => new Option(name + (name === item.label ? sure : ""), name, false, name === item.label));
  node.querySelector("select").replaceChildren(...options, new Option("New class…", ""));
  node.querySelector(".number").textContent = numberOf(item);
  node.querySelector(".state").textContent = WORDS[node.dataset.look];
  node.ariaLabel = `Call ${numberOf(item)} of ${titleOf(item.board)}: ${item.label}, ${WORDS[node.dataset.look]}`;
  for (const choice of node.querySelectorAll(".choices button")) choice.ariaPressed = (choice.value === "rejected") === (state === "rejected") && state !== "open";
  return node;
}

function link(path, text) {
  return element("a", { href: path.split("/").map(encodeURIComponent).join("/"), target: "_blank" }, text);
}

function whereabouts({ marked, image }) {
  const where = marked ? ["With its boxes it is in ", link(marked, marked)] : [`It is ${image}; inspect fewer at a time to see it here`];
  return element("p", {}, "The page has no room for the whole photo. ", ...where, ".");
}

function article(board) {
  const items = shownItems(board);
  const status = element("b", { className: "status" }, board.status === "error" ? "not inspected" : board.status);
  status.dataset.status = board.status;
  const whole = element("div", { className: "whole" });
  if (board.overview) {
    const frame = boardPicture(board);
    const rails = items.length ? [true, false].map((isTop) => rail(board, isTop, frame)) : ["", ""];
    whole.append(rails[0], element("button", { className: "overview", value: "board", ariaLabel: `Zoom in on ${titleOf(board)}` }, frame), rails[1]);
    if (board.status !== "error") whole.append(element("button", { value: "mark" }, "Mark a missed defect"));
  } else if (board.key) whole.append(whereabouts(board));
  return element(
    "article", { className: items.length ? "board" : "board plain" },
    element("h3", {}, status, board.marked ? link(board.file.paths[0], titleOf(board)) : titleOf(board)),
    ...(board.reason ? [element("p", {}, board.reason)] : []),
    whole,
    element("div", { className: "calls" }, ...items.map(card)),
  );
}
