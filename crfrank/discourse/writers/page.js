// What style rules cannot do. Without this script, the page still shows and filters.
let place = null;  // the passage that is being read, and how far down the window it is

const isShown = (element) => element.getClientRects().length > 0;
const topOf = (element) => element.getBoundingClientRect().top;

function remember(passage) {
  if (passage) place = { passage, top: topOf(passage) };
}

function rememberFirstInView() {
  const edge = document.querySelector("nav").getBoundingClientRect().bottom;
  const inView = (passage) =>
    isShown(passage) && topOf(passage) >= edge - 1 && topOf(passage) < innerHeight;
  const passages = [...document.querySelectorAll(".passage")];
  remember(place && inView(place.passage) ? place.passage : passages.find(inView));
}

function filter(sense) {
  for (const mark of document.querySelectorAll("mark[data-first]")) {
    mark.tabIndex = !sense || mark.classList.contains(sense) ? 0 : -1;
  }
  let heading = [];
  for (const element of document.querySelectorAll("h2, p, div")) {
    if (element.tagName === "H2") heading = [];
    if (element.tagName !== "DIV") heading.push(element);
    element.hidden = Boolean(sense) && !element.querySelector(`.${sense}`);
    if (!element.hidden) heading.forEach((line) => (line.hidden = false));
  }
}

addEventListener("focusin", ({ target }) => {
  if (target.matches("mark")) remember(target.closest(".passage"));
  if (target.matches("select")) rememberFirstInView();
});
for (const event of ["pointerdown", "keydown"]) {
  addEventListener(event, ({ target }) => target.closest("nav") && rememberFirstInView());
}
addEventListener("pointermove", ({ target }) => {
  const focused = document.activeElement;
  if (target.matches("mark") && focused !== target && focused.matches("mark")) focused.blur();
});
addEventListener("change", ({ target }) => {
  filter(target.value);
  if (!place) return;
  const shown = [...document.querySelectorAll(".passage")].filter(isShown);
  const follows = (passage) => passage === place.passage ||
    place.passage.compareDocumentPosition(passage) & Node.DOCUMENT_POSITION_FOLLOWING;
  scrollBy(0, topOf(shown.find(follows) ?? shown.at(-1)) - place.top);
});
