// The item that is shown, and all that changes it or moves on from it.

import {
  $, drawChoice, drawCurve, drawItem, drawProgress, drawTree, isChanged, nameOf,
} from "./draw.js";
import { ask, enqueue, tell } from "./requests.js";

const NO_PROPOSALS = { ticked: [], offers: [], digits: {}, marginals: {} };
const PAUSE = 1000; // ms before a comment is saved, and between looks at the training

export let view; // the server's last answer
let proposals = NO_PROPOSALS;
// While the item is about to change: its view, its comment, and whether a key has been refused.
let leaving = null;
let commentTimer, trainingTimer;

// Ticks and a comment that are not saved yet outlast a reload, and going back.
const draftKey = () => `${location.pathname} ${view.item?.row}`;

function unsavedTicks() {
  if (view?.item && isChanged(view.item, proposals.ticked)) return proposals.ticked;
}

function keepDraft() {
  const typed = leaving?.view === view ? leaving.comment : $("comment").value;
  const comment = typed === view.item.comment ? undefined : typed;
  sessionStorage.setItem(draftKey(), JSON.stringify({ ticked: unsavedTicks(), comment }));
}

// The focus and the field for labels stay as they are, since someone may be typing ahead.
function show(answer) {
  view = answer;
  const { item, progress } = view;
  const draft = JSON.parse(sessionStorage.getItem(draftKey())) ?? {};
  const typed = $("comment").value;
  const ahead = typed.startsWith(leaving.comment) ? typed.slice(leaving.comment.length) : typed;
  history.replaceState(null, "", item ? `#${item.row + 1}` : location.pathname);
  proposals = item?.proposals ?? NO_PROPOSALS;
  $("comment").value = (draft.comment ?? item?.comment ?? "") + ahead;
  $("skip").disabled = !item;
  $("undo").disabled = !progress.can_undo;
  $("back").disabled = view.previous === null;
  $("forward").hidden = $("new").hidden = !item?.decision;
  $("panes").scrollTop = $("choice").scrollTop = 0;
  drawProgress(progress);
  drawItem(item);
  drawLabels();
  watchTraining(progress);
  if (draft.ticked) rerank(() => draft.ticked);
  if (item && $("comment").value !== item.comment) commentTyped();
}

export function drawLabels() {
  const focused = document.activeElement.closest("#tree input")?.value;
  drawChoice(view, proposals, { choose: decide, toggle });
  drawTree(view, proposals, $("find").value.trim(), toggle);
  [...$("tree").querySelectorAll("input")].find((box) => box.value === focused)?.focus();
  $("save").disabled = !proposals.ticked.length && !view.item?.decision?.labels;
}

// A new model redraws the curve, but fills only an empty list: no set moves under the pointer.
function watchTraining({ is_training }) {
  clearTimeout(trainingTimer);
  if (!is_training) return;
  trainingTimer = setTimeout(async () => {
    const progress = await ask("progress").catch(() => null);
    if (!progress) return;
    drawCurve(progress);
    watchTraining(progress);
    if (!leaving && !proposals.offers.length && !$("find").value) rerank((ticked) => ticked);
  }, PAUSE);
}

function rerank(change) {
  enqueue(async () => {
    if (!view.item) return;
    try {
      proposals = await ask("proposals", { row: view.item.row, ticked: change(proposals.ticked) });
      keepDraft();
    } finally {
      drawLabels();
    }
  });
}

// A label that is typed during a save is for the next item. A click then is on the old one's tree.
export function toggle(name, isTyped = false) {
  if (leaving && !isTyped) return drawLabels();
  const stepsOf = (label) => view.tree.find((node) => node.name === label)?.steps ?? [label];
  const isBelow = (other) => stepsOf(name).every((step, depth) => stepsOf(other)[depth] === step);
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

export const clearTicks = () => leaving || rerank(() => []);

export function commentTyped() {
  clearTimeout(commentTimer);
  if (leaving?.view === view) return; // typed ahead, for the next item
  keepDraft();
  commentTimer = setTimeout(commentDone, PAUSE);
}

export function commentDone() {
  clearTimeout(commentTimer);
  if (!leaving) enqueue(() => leaving || saveComment($("comment").value), "Comment not saved: ");
}

async function saveComment(comment) {
  const { item } = view ?? {};
  if (!item || comment === item.comment) return;
  const { version } = await change("comment", { comment });
  Object.assign(item, { comment, version });
  keepDraft();
}

// Where someone else has changed the item, this shows how, and changes nothing.
async function change(action, body) {
  const { row, version } = view.item;
  try {
    return await ask(action, { row, seen: version, ...body });
  } catch (error) {
    if (error.status !== 409) throw error;
    const { item } = await ask("view", { row });
    if (!unsavedTicks()) proposals = item.proposals;
    if ($("comment").value === view.item.comment) $("comment").value = item.comment;
    view.item = item;
    drawLabels();
    const labels = item.decision?.labels;
    const now = labels ? `“${nameOf(labels, view.progress)}”` : "undecided";
    const comment = item.comment && `, with the comment “${item.comment}”`;
    const advice = "Choose again to replace that, or press n";
    throw new Error(`${error.message}, and is now ${now}${comment}. ${advice}`);
  }
}

// `work` gives the next view and a message. Until it is shown, no key may decide on it.
function leave(work, failure) {
  if (leaving) return void (leaving.hasRefused = true);
  leaving = { view, comment: $("comment").value };
  clearTimeout(commentTimer);
  $("find").value = "";
  document.activeElement?.blur();
  return enqueue(async () => {
    try {
      const [next, message, isAlarm] = await work(leaving.comment);
      show(next);
      const refused = leaving.hasRefused ? " A key came too early, and did nothing." : "";
      tell(message + refused, isAlarm);
    } finally {
      leaving = null;
    }
  }, failure);
}

// `choice` is a list of labels, null to skip, or a function that gives either once ticks are in.
export function decide(choice) {
  if (!view.item) return;
  leave(async (comment) => {
    const labels = typeof choice === "function" ? choice() : choice;
    const kept = view.item.decision?.labels ? "; its labels stay" : "";
    const next = await change("decide", { labels, comment });
    sessionStorage.removeItem(draftKey());
    return [next, labels ? `Saved: ${nameOf(labels, view.progress)}.` : `Skipped${kept}.`];
  }, "Not saved: ");
}

export function saveTicks() {
  decide(() => {
    const { ticked } = proposals;
    if (ticked.length || view.item.decision?.labels?.length === 0) return ticked;
    throw new Error("tick a label first, or press a digit to choose a set");
  });
}

export function saveSetOf(digit) {
  decide(() => {
    const { offers, digits } = proposals;
    const labels = offers.find((offer) => offer.digit === digit)?.labels ?? digits[digit];
    if (labels) return labels;
    throw new Error(`no set has the digit ${digit} yet`);
  });
}

function go(action, body, message = "") {
  return leave(async (comment) => {
    await saveComment(comment);
    const left = unsavedTicks() ? `The ticks on ${view.item.facts[0]} are not saved. ` : "";
    return [await ask(action, body), left + message, Boolean(left)];
  });
}

export const visit = (row) => go("view", { row });
export const undo = () => go("undo", {}, "Undone.");
