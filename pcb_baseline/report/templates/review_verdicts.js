// The verdicts: what each box is now, kept in the browser at every change, and read and written as one file.
const review = JSON.parse(document.getElementById("review-data").textContent);
const { boards, classes } = review;
const listeners = [];
let unkept = false; // whether the browser refused to keep a change that is in no file yet

// An item is a call, a source's defect that was not called, a box that the operator drew, or one from another run.
for (const board of boards) {
  board.key = board.file && keyOf(board.file);
  board.items = board.calls.map((call) => (
    { ...call, board, given: call.label, called: call.confidence !== null, verdict: "open", at: null }
  ));
}
const boardsByKey = new Map();
for (const board of boards.filter((each) => each.key)) boardsByKey.set(board.key, [...(boardsByKey.get(board.key) ?? []), board]);

function keyOf({ digest, page }) {
  return `${review.file.format} ${digest} ${page}`;
}

// "open", "confirmed", "rejected" or "missed"; null for what only the file needs to remember.
function stateOf({ verdict, called, given }) {
  if (verdict === "confirmed" || verdict === "missed") return called ? "confirmed" : "missed";
  if (!given) return null;
  return verdict === "rejected" || (verdict === "withdrawn" && !called) ? "rejected" : "open";
}

const shownItems = (board) => board.items.filter(stateOf);

function setState(item, state, label = item.label) {
  const verdict = item.called ? state : ({ confirmed: "missed", rejected: "withdrawn" }[state] ?? state);
  // A clock that was set back must not let an older verdict win.
  const at = new Date(Math.max(Date.now(), timeOf(item) + 1)).toISOString();
  Object.assign(item, { verdict, at, label: state === "confirmed" ? label : (item.given ?? label) });
  changed(item.board);
}

function addMissed(board, box, label) {
  const item = { board, box, label, verdict: "open", at: null };
  board.items.push(item);
  setState(item, "confirmed");
  return item;
}

function boxesOf(board) {
  return board.items.map((item) => (
    { box: item.box, label: item.label, verdict: stateOf(item) === "open" ? "open" : item.verdict, at: item.at }
  ));
}

function changed(board) {
  const boxes = boxesOf(board);
  try {
    localStorage.setItem(board.key, JSON.stringify(boxes));
  } catch {
    unkept = true;
  }
  for (const twin of boardsByKey.get(board.key)) {
    if (twin !== board) absorb(twin, boxes);
    for (const listener of listeners) listener(twin);
  }
}

function timeOf({ at, verdict }) {
  return at ? Date.parse(at) : verdict === "open" ? -1 : 0;
}

function iou(a, b) {
  const [width, height] = [0, 1].map((i) => Math.max(0, Math.min(a[i + 2], b[i + 2]) - Math.max(a[i], b[i])));
  const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
  return (width * height) / (area(a) + area(b) - width * height);
}

// Boxes of the same photo, perhaps from another run, pair off with its items. The later verdict counts.
function absorb(board, boxes) {
  const pairs = boxes.flatMap((box) => board.items.map((item) => ({ box, item, overlap: iou(box.box, item.box) })));
  const paired = new Set();
  for (const { box, item } of pairs.filter((pair) => pair.overlap > review.same_place).sort((a, b) => b.overlap - a.overlap)) {
    if (paired.has(box) || paired.has(item)) continue;
    paired.add(box).add(item);
    if (timeOf(box) > timeOf(item)) {
      Object.assign(item, { verdict: box.verdict, at: box.at, label: box.verdict === "open" ? (item.given ?? box.label) : box.label });
    }
  }
  for (const { box, label, verdict, at } of boxes.filter((each) => !paired.has(each) && timeOf(each) >= 0)) {
    board.items.push({ board, box, label, verdict, at });
  }
  for (const { label } of shownItems(board)) if (!classes.includes(label)) classes.push(label);
}

function restore(key) {
  try {
    const kept = localStorage.getItem(key);
    for (const board of (kept && boardsByKey.get(key)) || []) absorb(board, JSON.parse(kept));
  } catch {
    // There is nothing to restore where storage is switched off. The first change says so.
  }
}

function saveFile() {
  const photos = [...boardsByKey.values()].map(([board]) => board).filter((board) => board.items.length);
  const saved = {
    ...review.file,
    // From a file's address, as a path: the photos' paths start there.
    report: location.protocol === "file:" ? (location.host && `//${location.host}`) + location.pathname.replace(/^\/(\w:)/, "$1") : null,
    photos: photos.map((board) => ({ image: board.image, ...board.file, boxes: boxesOf(board) })),
  };
  const href = URL.createObjectURL(new Blob([JSON.stringify(saved, null, 1)], { type: "application/json" }));
  element("a", { href, download: review.file_name }).click();
  unkept = false;
}

// Returns what came of it, in a sentence.
async function openFile(file) {
  const saved = await file.text().then(JSON.parse).catch(() => null);
  const isBox = ({ box, label, verdict }) => box?.length === 4 && typeof label === "string" && review.verdicts.includes(verdict);
  if (saved?.format !== review.file.format) return `${file.name} holds no verdicts.`;
  if (saved.format_version > review.file.format_version) return `${file.name} is from a later release of pcb-defects.`;
  if (!saved.photos?.every?.((photo) => photo?.boxes?.every?.((box) => box && isBox(box)))) return `${file.name} is damaged.`;
  const known = saved.photos.filter((photo) => boardsByKey.has(keyOf(photo)));
  for (const photo of known) {
    const [board] = boardsByKey.get(keyOf(photo));
    absorb(board, photo.boxes);
    changed(board);
  }
  const others = known.length < saved.photos.length ? " Keep the file: the others are not saved from here." : "";
  return `${file.name}: ${known.length} of its ${saved.photos.length} photos are in this report.${others}`;
}

for (const key of boardsByKey.keys()) restore(key);
addEventListener("storage", ({ key }) => { // another tab
  restore(key);
  for (const board of boardsByKey.get(key) ?? []) for (const listener of listeners) listener(board);
});
addEventListener("beforeunload", (event) => unkept && event.preventDefault());
