// The list of boards, and what keys, clicks and taps do. Boards are drawn a few at a time.
const CARDS_AT_A_TIME = 200;
const articles = new Map(); // by board
const filters = {
  all: () => true,
  open: (board) => shownItems(board).some((item) => stateOf(item) === "open"),
  fail: (board) => board.status === "fail",
  pass: (board) => board.status.includes("pass"),
  error: (board) => board.status === "error",
};
let listed = boards;
let isTyping = false; // whether a key was pressed since the last click or tap
let current = null; // the item that keys act on

const say = (text) => (byId("message").textContent = text);
const nodesOf = (root) => [...root.querySelectorAll(".item")];
const boardOf = (node) => listed.find((board) => articles.get(board)?.contains(node));
const cardOf = (item) => item && articles.has(item.board) && nodesOf(articles.get(item.board).lastChild).find((node) => itemOf.get(node) === item);

function drawMore() {
  for (let cards = 0; cards < CARDS_AT_A_TIME && articles.size < listed.length; ) {
    const board = listed[articles.size];
    articles.set(board, byId("boards").appendChild(article(board)));
    cards += Math.max(2, shownItems(board).length);
  }
  byId("more").textContent = `Show more (${withCommas(listed.length - articles.size)} left)`;
  byId("more").hidden = articles.size === listed.length;
}

function drawList() {
  listed = boards.filter(filters[byId("filter").value]);
  current = null;
  articles.clear();
  byId("boards").replaceChildren(...(listed.length ? [] : [element("p", {}, "No such photo.")]));
  drawMore();
}

function showOnly(name, filter) {
  filters.pareto = filter;
  Object.assign(byId("filter").lastElementChild, { textContent: name, hidden: false, selected: true });
  drawList();
  byId("photos").scrollIntoView();
}

let pendingFigures;
listeners.push((board) => {
  const drawn = articles.get(board);
  const [before, now] = [drawn ? nodesOf(drawn.lastChild).map((node) => itemOf.get(node)) : [], shownItems(board)];
  if (drawn && (before.length !== now.length || now.some((item, place) => item !== before[place]))) {
    drawn.replaceWith(articles.set(board, article(board)).get(board));
  } else if (drawn) nodesOf(drawn).forEach(paint);
  nodesOf(stage).filter((node) => stateOf(itemOf.get(node))).forEach(paint);
  if (unkept) say("This browser keeps nothing for this page. Save the verdicts before you close it.");
  pendingFigures ??= Promise.resolve().then(() => {
    pendingFigures = null;
    showFigures(showOnly);
  });
});

function light(item, className) {
  for (const node of document.querySelectorAll(`.${className}`)) node.classList.remove(className);
  for (const node of articles.has(item?.board) ? nodesOf(articles.get(item.board)) : []) {
    node.classList.toggle(className, itemOf.get(node) === item);
  }
}

function goTo(item) {
  while (!articles.has(item.board) && articles.size < listed.length) drawMore();
  if (dialog.open) return zoomOnCall(item);
  cardOf(item).focus({ preventScroll: true });
  cardOf(item).scrollIntoView({ block: "nearest" });
}

function step(way, isWanted = () => true) {
  const items = listed.flatMap(shownItems);
  const ahead = way > 0 ? items.slice(items.indexOf(current) + 1) : items.slice(0, Math.max(0, items.indexOf(current))).reverse();
  const next = ahead.find(isWanted);
  if (next) goTo(next);
}

const stepToOpen = () => step(1, (item) => stateOf(item) === "open");

function judge(item, state, label) {
  if (!item.board.key) return;
  setState(item, item.given || state === "confirmed" ? state : "rejected", label); // a drawn box is never open
  if (stateOf(item)) return;
  current = null; // a drawn box was removed
  dialog.close();
  articles.get(item.board)?.querySelector("[value=mark]")?.focus();
}

function judgeAndGoOn(state) {
  judge(current, state);
  if (current) stepToOpen();
}

function rename(item, names) {
  const name = names.value || prompt("The name of the new class")?.trim();
  if (!name) return paint(names.closest(".call"));
  if (!classes.includes(name)) classes.push(name);
  judge(item, "confirmed", name);
  if (!isTyping) names.closest(".call").focus(); // or the next key would choose another class
}

function markOn(board) {
  if (!board.overview || board.status === "error") return;
  zoomOnBoard(board);
  setMarking(true);
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  c: () => judgeAndGoOn("confirmed"),
  r: () => judgeAndGoOn("rejected"),
  u: () => judge(current, "open"),
  n: () => (dialog.open ? stage : cardOf(current)).querySelector("select").focus(),
  z: () => (dialog.open ? dialog.close() : zoomOnCall(current)),
  m: () => markOn(current.board),
};

document.addEventListener("keydown", (event) => {
  const { target } = event;
  isTyping = true;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || (dialog.open && zoom.board)) return;
  const call = target.closest(".call");
  if (target.matches("select, input")) {
    if (call && event.key === "Escape" && !dialog.open) call.focus();
    return;
  }
  const onCard = call === target ? { ArrowRight: "j", ArrowDown: "j", ArrowLeft: "k", ArrowUp: "k", Enter: "z" } : {};
  const key = onCard[event.key] ?? event.key.toLowerCase();
  if (!(key in KEYS || key === "s") || (event.repeat && !"jk".includes(key))) return;
  event.preventDefault();
  if (key === "s") saveFile();
  else if (key === "m" && boardOf(target)) markOn(boardOf(target));
  else if (call || (current && "jk".includes(key))) KEYS[key]();
  else if (current) goTo(current); // no verdict is given on a call that does not have the focus
  else if (listed.some(filters.open)) stepToOpen();
  else step(1);
});

document.addEventListener("pointerdown", () => (isTyping = false));
document.addEventListener("focusin", ({ target }) => {
  const call = target.closest(".call");
  if (call) light((current = itemOf.get(call)), "current");
});
byId("boards").addEventListener("pointerover", ({ target }) => light(itemOf.get(target.closest(".item")), "pointed"));

document.addEventListener("click", (event) => {
  const { target } = event;
  const [item, action] = [itemOf.get(target.closest(".item")), target.closest("button")?.value];
  if (action === "confirmed" || action === "rejected") judge(item, stateOf(item) === action ? "open" : action);
  else if (action === "zoom") zoomOnCall(item);
  else if (action === "mark") markOn(boardOf(target));
  else if (item && !target.closest(".call") && !isMarking()) goTo(item);
  else if (action === "board") {
    const board = boardOf(target);
    zoomOnBoard(board, event.detail ? pointOn(board, target.closest("button"), event) : null);
  }
});
document.addEventListener("change", ({ target }) => target.matches(".call select") && rename(itemOf.get(target.closest(".call")), target));

dialog.addEventListener("close", () => {
  const wasOnCall = !zoom.board;
  setMarking(false);
  if (wasOnCall && current) goTo(current);
});

const chooser = document.querySelector("input[type=file]");
chooser.onchange = async () => {
  say((await Promise.all([...chooser.files].map(openFile))).join(" "));
  chooser.value = "";
};
byId("open").onclick = () => chooser.click();
byId("save").onclick = saveFile;
byId("more").onclick = drawMore;
byId("filter").onchange = () => {
  drawList();
  if (byId("boards").getBoundingClientRect().top < 0) byId("photos").scrollIntoView();
};
byId("counted").onchange = () => showFigures(showOnly);

drawList();
showFigures(showOnly);
