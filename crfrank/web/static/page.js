// The page's state, its requests and its keys.

import { $, drawChoice, drawItem, drawProgress, drawTree } from "./draw.js";
import { giveDigits } from "./digits.js";

const NO_PROPOSALS = { ticked: [], offers: [], marginals: {} };
const UNREACHABLE = "crfrank does not answer. Run the command again, and open its new address";

let view; // the server's last answer
let proposals = NO_PROPOSALS;
let isBusy = false; // while the item is about to change, keys must not decide on it
let reranking = Promise.resolve();

async function ask(action, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  throw Object.assign(new Error(answer?.error ?? UNREACHABLE), { status: response?.status });
}

function tell(message, isAlarm = false) {
  $("status").textContent = message;
  $("status").className = isAlarm ? "alarm" : "";
  if (isAlarm) $("status").scrollIntoView({ block: "nearest" });
}

async function exclusively(work, failure = "") {
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = "true";
  try {
    await reranking;
    await work();
  } catch (error) {
    tell(`${failure}${error.message}.`, true);
  } finally {
    isBusy = false;
    document.body.ariaBusy = "false";
  }
}

// Ticks and a comment that are not saved yet outlast a reload, and going back.
const draftKey = () => `${location.pathname} ${view.item?.row}`;

function keepDraft() {
  const draft = { ticked: proposals.ticked, comment: $("comment").value };
  sessionStorage.setItem(draftKey(), JSON.stringify(draft));
}

function show(answer) {
  view = answer;
  const { item, progress } = view;
  const draft = JSON.parse(sessionStorage.getItem(draftKey()));
  history.replaceState(null, "", item ? `#${item.row + 1}` : location.pathname);
  proposals = item?.proposals ?? NO_PROPOSALS;
  $("comment").value = draft?.comment ?? item?.comment ?? "";
  $("find").value = "";
  document.activeElement?.blur();
  $("skip").disabled = !item;
  $("undo").disabled = !progress.can_undo;
  $("back").disabled = view.previous === null;
  $("forward").hidden = $("new").hidden = !item?.decision;
  scrollTo(0, 0);
  drawProgress(progress);
  drawItem(item);
  drawLabels();
  if (draft) rerank(() => draft.ticked);
}

function drawLabels() {
  const focused = document.activeElement.closest("#tree input")?.value;
  giveDigits(proposals.offers);
  drawChoice(view, proposals, { choose: decide, toggle });
  drawTree(view, proposals, $("find").value.trim(), toggle);
  boxes().find((box) => box.value === focused)?.focus();
  $("save").disabled = !proposals.ticked.length && !view.item?.decision?.labels;
}

// Changes are queued, so that each starts from the ticks of the one before.
function rerank(change) {
  const { row } = view.item;
  reranking = reranking.then(async () => {
    try {
      proposals = await ask("proposals", { row, ticked: change(proposals.ticked) });
      keepDraft();
    } catch (error) {
      tell(`${error.message}.`, true);
    }
    drawLabels();
  });
}

function toggle(name) {
  if (isBusy) return drawLabels();
  const below = view.tree.find((node) => node.name === name)?.steps ?? [name];
  const isBelow = (other) => {
    const steps = view.tree.find((node) => node.name === other)?.steps ?? [other];
    return below.every((step, depth) => steps[depth] === step);
  };
  if ($("find").value) {
    $("find").value = "";
    document.activeElement.blur();
  }
  tell("");
  rerank((ticked) =>
    ticked.includes(name)
      ? ticked.filter((other) => other !== name)
      : [...ticked.filter((other) => !isBelow(other)), name],
  );
}

// `choice` is a list of labels, null to skip, or a function that gives either once ticks are in.
function decide(choice) {
  if (!view.item) return;
  exclusively(async () => {
    const labels = typeof choice === "function" ? choice() : choice;
    if (labels === undefined) return;
    const { row, version } = view.item;
    try {
      const next = await ask("decide", { row, labels, comment: $("comment").value, seen: version });
      sessionStorage.removeItem(draftKey());
      show(next);
      tell(labels ? `Saved: ${nameOf(labels)}` : "Skipped");
    } catch (error) {
      if (error.status !== 409) throw error;
      show(await ask("view", { row }));
      const other = view.item.decision?.labels;
      const now = other ? `is now “${nameOf(other)}”` : "is now undecided";
      throw new Error(`${error.message}, and ${now}. Choose again to replace that, or press n`);
    }
  }, "Not saved: ");
}

const nameOf = (labels) => labels.join(" + ") || view.progress.no_label;

function save() {
  decide(() => {
    const { ticked } = proposals;
    if (ticked.length || view.item.decision?.labels?.length === 0) return ticked;
    tell("Tick a label first, or press a digit to choose a set.");
  });
}

function go(action, body, message = "") {
  return exclusively(async () => {
    show(await ask(action, body));
    tell(message);
  });
}

const visit = (row) => go("view", { row });
const boxes = () => [...$("tree").querySelectorAll("input")];

function move(step) {
  const all = boxes();
  const isFinding = document.activeElement === $("find") && $("find").value.trim();
  const current = isFinding ? $("tree").querySelector(".current input") : document.activeElement;
  const place = all.indexOf(current);
  const next = all.at(place < 0 ? Math.min(step, 0) : (place + step) % all.length);
  if (!isFinding) return next?.focus();
  current.parentNode.classList.remove("current");
  next.parentNode.classList.add("current");
  next.scrollIntoView({ block: "nearest" });
}

function leaveField() {
  $("find").value = "";
  document.activeElement.blur();
  drawLabels();
}

function tickFound() {
  if ($("find").value.trim()) toggle($("tree").querySelector(".current input").value);
  else leaveField();
}

const ACTIONS = {
  save,
  skip: () => decide(null),
  undo: () => go("undo", {}, "Undone"),
  back: () => view.previous !== null && visit(view.previous),
  forward: () => view.item?.decision && visit(view.following),
  new: () => visit(null),
  skipped: () => view.progress.skipped && visit(view.progress.first_skipped),
};
const ARROWS = { ArrowDown: () => move(1), ArrowUp: () => move(-1) };
const KEYS = {
  ...ARROWS,
  Enter: save,
  Escape: () => !isBusy && view.item && rerank(() => []),
  PageDown: () => $("passages").scrollBy(0, 0.8 * $("passages").clientHeight),
  PageUp: () => $("passages").scrollBy(0, -0.8 * $("passages").clientHeight),
  ArrowLeft: ACTIONS.back,
  ArrowRight: ACTIONS.forward,
  0: () => decide([]),
  s: ACTIONS.skip,
  u: ACTIONS.undo,
  n: ACTIONS.new,
  r: ACTIONS.skipped,
  c: () => $("comment").focus(),
  f: () => $("find").focus(),
  "/": () => $("find").focus(),
};
for (let digit = 1; digit <= 9; digit++) {
  KEYS[digit] = () => decide(() => proposals.offers.find((offer) => offer.digit === digit)?.labels);
}
const KEYS_IN_FIELDS = {
  find: { ...ARROWS, Enter: tickFound, Escape: leaveField },
  comment: { Enter: leaveField, Escape: leaveField },
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Enter" && target.matches("button:focus-visible")) return;
  const action = (KEYS_IN_FIELDS[target.id] ?? KEYS)[key.length === 1 ? key.toLowerCase() : key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not decide on items that nobody has read.
  if (!event.repeat || key.startsWith("Arrow")) action();
});
for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = action;
$("find").oninput = drawLabels;
$("comment").oninput = keepDraft;

const rowInAddress = () => (/^#[1-9]\d{0,8}$/.test(location.hash) ? location.hash.slice(1) - 1 : null);
addEventListener("hashchange", () => visit(rowInAddress()));
await visit(rowInAddress());
if (!view) await visit(null);
