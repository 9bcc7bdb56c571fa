// The zoom fills the window, so it is always in view. On a board it is also where a missed defect is drawn.
const [dialog, stage] = [byId("zoom"), byId("stage")];
const MOST_ZOOM = 16;
const TAP = 6; // pixels of the screen: a shorter drag is a tap
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const zoom = { board: null, factor: 1, draft: null, from: null };

function showInZoom(mode, title, content) {
  dialog.dataset.mode = mode;
  byId("zoom-title").textContent = title;
  stage.replaceChildren(content);
  if (!dialog.open) dialog.showModal();
}

function zoomOnCall(item) {
  const big = card(item);
  zoom.board = null;
  showInZoom("call", titleOf(item.board), big);
  big.focus();
}

// It opens enlarged about `point` of the photo, if one is given, and else whole.
function zoomOnBoard(board, point) {
  zoom.board = board;
  showInZoom("board", titleOf(board), boardPicture(board));
  byId("marking").disabled = board.status === "error";
  setMarking(false);
  setZoom(point ? 2.5 : 1, point ?? middleOf(wholeOf(board)));
  stage.focus();
}

function setZoom(factor, point = middleOfStage()) {
  const [frame, [width, height]] = [stage.firstChild, zoom.board.size];
  zoom.factor = Math.min(MOST_ZOOM, Math.max(1, factor));
  const scale = zoom.factor * Math.min(stage.offsetWidth / width, stage.offsetHeight / height);
  frame.style.width = `${Math.floor(scale * width)}px`;
  stage.scrollTo(scale * point[0] - stage.clientWidth / 2, scale * point[1] - stage.clientHeight / 2);
}

function pointOn(board, frame, { clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share, axis) => Math.min(1, Math.max(0, share)) * board.size[axis]);
}

function middleOfStage() {
  const { left, top } = stage.getBoundingClientRect();
  return pointOn(zoom.board, stage.firstChild, { clientX: left + stage.clientWidth / 2, clientY: top + stage.clientHeight / 2 });
}

function setMarking(isOn) {
  byId("marking").ariaPressed = isOn;
  dialog.classList.toggle("marking", isOn);
  stage.querySelector(".draft")?.remove();
  zoom.from = null;
  if (!isOn) return;
  stage.firstChild.append(element("i", { className: "box draft" }));
  setZoom(zoom.factor); // the hint has taken some of the room
  setDraft(usualBox(middleOfStage()));
  stage.focus();
}

const isMarking = () => zoom.board && dialog.classList.contains("marking");

function usualBox([x, y]) {
  const reach = Math.max(8, ...zoom.board.size.map((side) => side / 60));
  return [x - reach, y - reach, x + reach, y + reach];
}

// Whole pixels, within the photo, and never empty.
function setDraft(box) {
  const within = (axis, edge, least, short) => Math.min(Math.max(Math.round(edge), least), zoom.board.size[axis] - short);
  const starts = [0, 1].map((axis) => within(axis, Math.min(box[axis], box[axis + 2]), 0, 2));
  zoom.draft = [...starts, ...starts.map((start, axis) => within(axis, Math.max(box[axis], box[axis + 2]), start + 2, 0))];
  return lay(stage.querySelector(".draft"), zoom.draft, wholeOf(zoom.board));
}

// Its card then opens in the zoom, to be given a class.
function markDraft() {
  const item = addMissed(zoom.board, zoom.draft, "other");
  setMarking(false);
  zoomOnCall(item);
}

stage.addEventListener("pointerdown", (event) => {
  if (!isMarking() || event.button || !stage.firstChild.contains(event.target)) return;
  zoom.from = event;
  stage.setPointerCapture(event.pointerId);
});
stage.addEventListener("pointermove", (event) => {
  if (zoom.from) setDraft([zoom.from, event].flatMap((end) => pointOn(zoom.board, stage.firstChild, end)));
});
stage.addEventListener("pointercancel", () => (zoom.from = null));
stage.addEventListener("pointerup", (event) => {
  if (!zoom.from) return;
  const isTap = Math.hypot(event.clientX - zoom.from.clientX, event.clientY - zoom.from.clientY) < TAP;
  if (isTap) setDraft(usualBox(pointOn(zoom.board, stage.firstChild, event)));
  markDraft();
});
// The tap that marks a box must not also press what then appears beneath it.
stage.addEventListener("touchstart", (event) => zoom.from && event.preventDefault(), { passive: false });

dialog.addEventListener("keydown", (event) => {
  if (!zoom.board || event.ctrlKey || event.metaKey || event.altKey) return;
  const way = ARROWS[event.key];
  if ("+=-".includes(event.key)) setZoom(zoom.factor * (event.key === "-" ? 1 / 1.6 : 1.6));
  else if (event.key.toLowerCase() === "m") byId("marking").click();
  else if (isMarking() && event.key === "Enter" && event.target === stage) markDraft();
  else if (isMarking() && way) {
    const step = Math.max(1, Math.round(Math.max(...zoom.board.size) / 100 / zoom.factor));
    const moved = zoom.draft.map((edge, side) => (event.shiftKey && side < 2 ? edge : edge + step * way[side % 2]));
    setDraft(moved).scrollIntoView({ block: "nearest", inline: "nearest" });
  } else return;
  event.preventDefault();
});
byId("zoom-in").onclick = () => setZoom(zoom.factor * 1.6);
byId("zoom-out").onclick = () => setZoom(zoom.factor / 1.6);
byId("marking").onclick = () => setMarking(!isMarking());
byId("close").onclick = () => dialog.close();
