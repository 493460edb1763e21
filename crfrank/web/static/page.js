// The page's keys and buttons.

import { $, drawHits } from "./draw.js";
import {
  clearTicks, commentDone, commentTyped, decide, drawLabels, saveSetOf, saveTicks, toggle, undo,
  view, visit,
} from "./item.js";
import { ask, enqueue } from "./requests.js";

const DOUBLE_CLICK = { milliseconds: 500, pixels: 24 };

function moveCurrent(rows, step) {
  const place = rows.findIndex((row) => row.classList.contains("current"));
  const next = rows.at((place + step) % rows.length);
  rows[place]?.classList.remove("current");
  next?.classList.add("current");
  next?.scrollIntoView({ block: "nearest" });
}

function moveInTree(step) {
  if (document.activeElement === $("find") && $("find").value.trim()) {
    return moveCurrent([...$("tree").querySelectorAll(".node")], step);
  }
  const boxes = [...$("tree").querySelectorAll("input")];
  const place = boxes.indexOf(document.activeElement);
  boxes.at(place < 0 ? Math.min(step, 0) : (place + step) % boxes.length)?.focus();
}

function leaveField() {
  $("find").value = "";
  document.activeElement.blur();
  drawLabels();
}

function tickFound() {
  if ($("find").value.trim()) toggle($("tree").querySelector(".current input").value, true);
  else leaveField();
}

function openSearch() {
  $("search").showModal();
  $("query").select();
  search();
}

function search() {
  const query = $("query").value;
  const open = (row) => {
    $("search").close();
    visit(row);
  };
  enqueue(async () => {
    if (query === $("query").value) drawHits(await ask("search", { query }), query, open);
  });
}

const ACTIONS = {
  save: saveTicks,
  skip: () => decide(null),
  undo,
  back: () => view.previous !== null && visit(view.previous),
  forward: () => view.item?.decision && visit(view.following),
  new: () => visit(null),
  skipped: () => view.progress.skipped && visit(view.progress.first_skipped),
  seek: openSearch,
  notice: () => ($("notice").hidden = true),
};
const ARROWS = { ArrowDown: () => moveInTree(1), ArrowUp: () => moveInTree(-1) };
const KEYS = {
  ...ARROWS,
  Enter: saveTicks,
  Escape: clearTicks,
  PageDown: () => $("passages").scrollBy(0, 0.8 * $("passages").clientHeight),
  PageUp: () => $("passages").scrollBy(0, -0.8 * $("passages").clientHeight),
  ArrowLeft: ACTIONS.back,
  ArrowRight: ACTIONS.forward,
  0: () => decide([]),
  s: ACTIONS.skip,
  u: ACTIONS.undo,
  n: ACTIONS.new,
  r: ACTIONS.skipped,
  g: openSearch,
  c: () => $("comment").focus(),
  f: () => $("find").focus(),
  "/": () => $("find").focus(),
};
for (let digit = 1; digit <= 9; digit++) KEYS[digit] = () => saveSetOf(digit);
const KEYS_IN_FIELDS = {
  find: { ...ARROWS, Enter: tickFound, Escape: leaveField },
  comment: { Enter: leaveField, Escape: leaveField },
  query: {
    ArrowDown: () => moveCurrent([...$("hits").children], 1),
    ArrowUp: () => moveCurrent([...$("hits").children], -1),
    Enter: () => enqueue(() => $("hits").querySelector(".current")?.click()),
  },
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const isOnButton = [" ", "Enter"].includes(key) && target.matches("button:focus-visible");
  if (isOnButton) return;
  const keys = KEYS_IN_FIELDS[target.id] ?? ($("search").open ? {} : KEYS);
  const action = keys[key.length === 1 ? key.toLowerCase() : key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide on items that nobody has read.
  if (!event.repeat || key.startsWith("Arrow")) action();
});

// Nor may the second half of a double click or tap, which lands on whatever the next item has there.
let firstClick = null;
function dropSecondClick(event) {
  if (!event.detail) return; // by a key
  const isSoon = event.timeStamp - firstClick?.timeStamp < DOUBLE_CLICK.milliseconds;
  const isNear = Math.hypot(event.x - firstClick?.x, event.y - firstClick?.y) < DOUBLE_CLICK.pixels;
  if (firstClick && (event.detail > 1 || (isSoon && isNear))) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    firstClick = event.target.closest(".once") && event;
  }
}
document.addEventListener("click", dropSecondClick, { capture: true });

for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
$("find").oninput = drawLabels;
$("query").oninput = search;
$("comment").oninput = commentTyped;
$("comment").onblur = commentDone;

const rowInAddress = () => (/^#[1-9]\d{0,8}$/.test(location.hash) ? location.hash.slice(1) - 1 : null);
addEventListener("hashchange", () => visit(rowInAddress()));
await visit(rowInAddress());
if (!view) await visit(null);
