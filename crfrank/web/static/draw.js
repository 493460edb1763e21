// From the server's answers to elements. Strings become text nodes only, never markup.

const MOST_NODES = 300;
const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function labelName(name, tree) {
  const steps = tree.find((node) => node.name === name)?.steps ?? [name];
  const above = steps.slice(0, -1).map((step) => `${step} › `).join("");
  return element("bdi", {}, element("span", { className: "above" }, above), steps.at(-1));
}

export function drawProgress(progress) {
  const { source, decided, total, skipped } = progress;
  document.title = `${source} · crfrank`;
  $("source").textContent = source;
  $("annotator").textContent = progress.annotator;
  $("mode").textContent = progress.mode;
  $("output").textContent = progress.output;
  $("done").textContent = `${number(decided)} of ${number(total)} decided`;
  $("skipped").textContent = `${number(skipped)} skipped`;
  $("skipped").hidden = !skipped;
  $("end-title").textContent = skipped ? "Only skipped items are left" : "Every item is decided";
  Object.assign($("bar"), { max: total, value: decided });
  drawCurve(progress);
}

function drawCurve({ curve, training_error: error }) {
  $("learning").hidden = !curve;
  const points = curve?.points ?? [];
  $("curve").replaceChildren();
  $("curve-note").textContent = error || "It appears after about 15 decisions.";
  if (!points.length || error) return;
  const [most, last] = points.at(-1);
  const x = (labels) => 40 + (305 * labels) / most;
  const y = (share) => 90 - 84 * share;
  const text = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);
  for (const share of [0, 0.5, 1]) {
    const rule = shape("line", { x1: x(0), x2: x(most), y1: y(share), y2: y(share) });
    $("curve").append(rule, text(34, y(share) + 4, "end", percent(share)));
  }
  $("curve").append(shape("polyline", { points: points.map(([n, s]) => [x(n), y(s)]).join(" ") }));
  for (const [labels, share] of points) {
    const dot = shape("circle", { cx: x(labels), cy: y(share), r: 2.5 });
    $("curve").append(dot, text(x(labels), 105, "middle", number(labels)));
  }
  $("curve-note").textContent =
    `Trained on ${number(most)} decisions, the model gets ${percent(last)} of ` +
    `${number(curve.tested)} held-out items exactly right.`;
}

export function drawItem(item) {
  $("item").hidden = $("choice").hidden = $("find").hidden = !item;
  $("end").hidden = Boolean(item);
  if (!item) return;
  const passages = item.passages.flatMap(({ pieces, title, is_context }) => {
    const marked = pieces.map((piece, n) => (n % 2 ? element("mark", {}, piece) : piece));
    const text = element("p", { dir: "auto", className: is_context ? "context" : "" }, ...marked);
    return title ? [element("h2", {}, title), text] : [text];
  });
  const remarks = item.remarks.map(([name, comment]) =>
    element("p", {}, element("b", {}, `${name}: `), comment),
  );
  $("passages").replaceChildren(...passages);
  $("remarks").replaceChildren(...remarks);
  const mark = $("passages").querySelector("mark");
  $("passages").scrollTop = mark ? mark.offsetTop - $("passages").clientHeight / 2 : 0;
  $("facts").textContent = [...item.facts, ...describe(item.decision)].join("  ·  ");
}

function describe(decision) {
  if (!decision) return [];
  const by = decision.annotator ? ` by ${decision.annotator}` : " in the input";
  return [decision.labels ? `decided${by}` : `skipped${by}`];
}

export function drawChoice({ item, tree, progress }, proposals, { choose, toggle }) {
  const { ticked, offers } = proposals;
  const chip = (name) =>
    element("button", { onclick: () => toggle(name), title: "Untick" }, labelName(name, tree));
  $("ticked").replaceChildren(...ticked.map(chip));

  const none = offers.some(({ labels }) => !labels.length) ? [] : [{ labels: [], digit: 0 }];
  const rows = [...offers, ...none].map(({ labels, probability, source, digit }) => {
    const names = labels.flatMap((name) => [" + ", labelName(name, tree)]).slice(1);
    const chance = probability && percent(probability);
    const row = element(
      "button",
      { className: "offer", onclick: () => choose(labels) },
      element("kbd", {}, digit),
      element("span", {}, ...(names.length ? names : [progress.no_label])),
      element("span", { className: "aside" }, [source, chance].filter(Boolean).join(" · ")),
    );
    row.style.setProperty("--share", percent(probability ?? 0));
    row.classList.toggle("chosen", isSameSet(labels, item?.decision?.labels));
    return row;
  });
  $("offers").replaceChildren(...rows);
  $("offers-title").textContent = offersTitle(proposals, progress.mode);
}

const isSameSet = (one, other) => one.length === other?.length && one.every((x) => other.includes(x));

function offersTitle({ ticked, offers }, mode) {
  if (!offers.length) return ticked.length ? "Save, or tick more" : "Tick labels, or add one with f";
  if (mode) return mode === "blind" ? "Sets you have used" : "The annotators chose";
  const title = offers[0].probability ? "Likeliest sets" : "Suggestions";
  return ticked.length ? `${title}, given what is ticked` : title;
}

// The whole tree, or the labels that have every word of the query and then the query as a new one.
export function drawTree({ item, tree, progress }, { ticked, marginals }, query, toggle) {
  const fresh = ticked.filter((name) => !tree.some((node) => node.name === name));
  const nodes = [...tree, ...fresh.map((name) => ({ name, steps: [name], count: 0 }))];
  const shown = query ? matches(nodes, query) : nodes;
  const chances = new Map(Object.entries(marginals));

  function row(name, count, ...words) {
    const checked = ticked.includes(name);
    const onchange = () => toggle(name);
    const box = element("input", { type: "checkbox", value: name, checked, disabled: !item, onchange });
    const counted = element("span", { className: "count" }, count ? number(count) : "");
    const made = element("label", { className: "node" }, box, element("span", {}, ...words), counted);
    made.style.setProperty("--share", percent(chances.get(name) ?? 0));
    return made;
  }

  const branches = [];
  for (const { name, steps, count } of shown.slice(0, MOST_NODES)) {
    if (query || steps.length === 1) branches.push(element("div", { className: "branch" }));
    const made = row(name, count, query ? labelName(name, nodes) : steps.at(-1));
    made.style.setProperty("--depth", query ? 0 : steps.length - 1);
    branches.at(-1).append(made);
  }
  if (query && !shown.some((node) => node.name.toLowerCase() === query.toLowerCase())) {
    branches.push(row(query, 0, `Add “${query}” as a new label`));
  }
  $("tree").className = query ? "found" : "";
  $("tree").replaceChildren(...branches);
  $("tree").querySelector(".node")?.classList.add("current");
  $("tree-note").textContent = treeNote(shown.length, query, progress);
}

function treeNote(nodes, query, { no_label, without_label }) {
  if (nodes > MOST_NODES) return `${number(nodes - MOST_NODES)} more: type to find them.`;
  if (query || !nodes) return "Enter ticks. Write Parent > Child for a new label below another.";
  const none = without_label ? `${no_label}: ${number(without_label)}. ` : "";
  return `${none}↑ and ↓ move, and Space ticks.`;
}

// Exact names come first, then matches in the last step, and among equals the most used.
function matches(nodes, query) {
  const words = query.toLowerCase().split(/[\s>.]+/).filter(Boolean);
  const rank = ({ name, steps }) => {
    const last = steps.at(-1).toLowerCase();
    if ([name.toLowerCase(), last].includes(query.toLowerCase())) return 0;
    return last.startsWith(words.at(-1)) ? 1 : last.includes(words.at(-1)) ? 2 : 3;
  };
  const found = nodes.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
  return found.sort((a, b) => rank(a) - rank(b) || b.count - a.count);
}
