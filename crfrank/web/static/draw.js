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

// A long name such as card_not_working may wrap after an underscore.
const wrappable = (name) => name.split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);

function labelName(name, tree) {
  const steps = tree.find((node) => node.name === name)?.steps ?? [name];
  const above = steps.slice(0, -1).map((step) => `${step} › `).join("");
  return element("bdi", {}, element("span", { className: "above" }, above), ...wrappable(steps.at(-1)));
}

export function drawProgress(progress) {
  const { source, decided, total, skipped, notice, labelled_in } = progress;
  const done = progress.mode === "reviewing" ? "reviewed" : "decided";
  document.title = `${source} · crfrank`;
  $("source").textContent = source;
  $("annotator").textContent = progress.annotator;
  $("mode").textContent = progress.mode;
  $("output").textContent = progress.output;
  $("output").parentNode.hidden = !progress.output;
  $("done").textContent = `${number(decided)} of ${number(total)} ${done}`;
  $("skipped").textContent = `${number(skipped)} skipped`;
  $("skipped").hidden = !skipped;
  const end = decided < total ? "Only skipped items are left" : `Every item is ${done}`;
  $("end-title").textContent = labelled_in ? `Every row has labels already, in ${labelled_in}` : end;
  $("end-advice").hidden = !labelled_in;
  if ($("notice").textContent !== notice) $("notice").hidden = !notice; // it may be dismissed
  $("notice").textContent = notice;
  Object.assign($("bar"), { max: total, value: decided });
  drawCurve(progress);
}

export function drawCurve({ curve, is_training, decided, training_error: error }) {
  $("learning").hidden = !curve;
  const points = curve?.points ?? [];
  $("curve").replaceChildren();
  const waiting = is_training && decided >= 15 ? "Training…" : "It appears after about 15 decisions.";
  $("curve-note").textContent = error || waiting;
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
  if (item.repeats.length) {
    const ids = item.repeats.slice(0, 3).join(", ") + (item.repeats.length > 3 ? ", …" : "");
    remarks.push(element("p", {}, `The same sentence is decided in ${ids}. Your answer replaces that one too.`));
  }
  $("remarks").replaceChildren(...remarks);
  const mark = $("passages").querySelector("mark");
  $("passages").scrollTop = mark ? mark.offsetTop - $("passages").clientHeight / 2 : 0;
}

export const nameOf = (labels, { no_label }) => labels.join(" + ") || no_label;

export const isChanged = (item, ticked) =>
  JSON.stringify(ticked) !== JSON.stringify(item.decision?.labels ?? []);

function savedState({ item, progress }, ticked) {
  const { labels, annotator, origin } = item.decision ?? {};
  if (isChanged(item, ticked)) {
    const saved = labels ? `; still saved: ${nameOf(labels, progress)}` : "";
    return [element("span", { className: "unsaved" }, `ticks not saved${saved}`)];
  }
  if (!item.decision) return [];
  const by = origin === "edit" ? "in the result" : annotator ? `by ${annotator}` : "in the input";
  return [`${labels ? "decided" : "skipped"} ${by}`];
}

export function drawChoice(view, proposals, { choose, toggle }) {
  const { item, tree, progress } = view;
  const { ticked, offers, digits } = proposals;
  const facts = item ? [...item.facts, ...savedState(view, ticked)] : [];
  $("facts").replaceChildren(...facts.flatMap((fact) => ["  ·  ", fact]).slice(1));
  const chip = (name) =>
    element("button", { onclick: () => toggle(name), title: "Untick" }, labelName(name, tree));
  $("ticked").replaceChildren(...ticked.map(chip));

  function setButton(labels, digit, className, ...after) {
    const names = labels.flatMap((name) => [" + ", labelName(name, tree)]).slice(1);
    return element(
      "button",
      { className: `${className} once`, onclick: () => choose(labels) },
      element("kbd", {}, digit ?? ""),
      element("span", {}, ...(names.length ? names : [progress.no_label])),
      ...after,
    );
  }

  const none = offers.some(({ labels }) => !labels.length) ? [] : [{ labels: [], digit: 0 }];
  const rows = [...offers, ...none].map(({ labels, probability, source, digit }) => {
    const aside = [source, probability && percent(probability)].filter(Boolean).join(" · ");
    const row = setButton(labels, digit, "offer", element("span", { className: "aside" }, aside));
    row.style.setProperty("--share", percent(probability ?? 0));
    row.classList.toggle("chosen", isSameSet(labels, item?.decision?.labels));
    return row;
  });
  const unlisted = Object.entries(digits).filter(([d]) => !offers.some(({ digit }) => digit === +d));
  $("offers").replaceChildren(...rows);
  $("other-digits").replaceChildren(...unlisted.map(([digit, labels]) => setButton(labels, digit, "")));
  const required = item && isChanged(item, ticked) ? ticked : [];
  $("offers-title").textContent = offersTitle(required, offers, progress.mode);
}

const isSameSet = (one, other) => one.length === other?.length && one.every((x) => other.includes(x));

export function drawHits({ hits, total }, query, open) {
  const rows = hits.map(({ row, id, text, labels }) => {
    const facts = element("span", { className: "note" }, [id, labels].filter(Boolean).join("  ·  "));
    const properties = { className: "hit once", onclick: () => open(row) };
    return element("button", properties, element("bdi", {}, text), facts);
  });
  rows[0]?.classList.add("current");
  $("hits").replaceChildren(...rows);
  const more = total > hits.length ? `; these are the first ${hits.length}` : "";
  $("hits-note").textContent = query && `${number(total)} found${more}.`;
}

function offersTitle(ticked, offers, mode) {
  if (!offers.length) return ticked.length ? "Save, or tick more" : "Tick labels, or add one with f";
  if (mode === "blind") return "Sets you have used";
  if (mode === "adjudicating") return "The annotators chose";
  if (mode === "reviewing") return "Enter confirms. Or choose another set";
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
  for (const { name, steps, count, description } of shown.slice(0, MOST_NODES)) {
    if (query || steps.length === 1) branches.push(element("div", { className: "branch" }));
    const described = description ? [element("span", { className: "description" }, description)] : [];
    const words = query ? [labelName(name, nodes)] : wrappable(steps.at(-1));
    const made = row(name, count, ...words, ...described);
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

// Exact names come first, then matches in the last step, last those in a description, and among
// equals the most used.
function matches(nodes, query) {
  const words = query.toLowerCase().split(/[\s>.]+/).filter(Boolean);
  const hasWords = (text) => words.every((word) => text.toLowerCase().includes(word));
  const rank = ({ name, steps }) => {
    const last = steps.at(-1).toLowerCase();
    if ([name.toLowerCase(), last].includes(query.toLowerCase())) return 0;
    if (!hasWords(name)) return 4;
    return last.startsWith(words.at(-1)) ? 1 : last.includes(words.at(-1)) ? 2 : 3;
  };
  const found = nodes.filter(({ name, description }) => hasWords(`${name} ${description ?? ""}`));
  return found.sort((a, b) => rank(a) - rank(b) || b.count - a.count);
}
