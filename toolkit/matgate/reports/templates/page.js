// The list of cases. The address after its # says all that is shown.
// Text reaches the page only as text nodes, never as HTML.
"use strict";

const PAGE = 100;
const data = JSON.parse(document.getElementById("data").textContent);
const cases = data.cases.map(([id, runner, types, outcome, stage, section, cause], index) => (
  { id, runner, types, outcome, stage, section, cause, index }
));
const [filters, list, count, more] = ["filters", "cases", "count", "more"].map((id) => document.getElementById(id));
let matching = [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function view() {
  return new URLSearchParams(location.hash.slice(1));
}

function show() {
  const wanted = view();
  const choices = [...filters.querySelectorAll("select")];
  for (const field of [filters.elements.words, ...choices]) {
    const value = wanted.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
  }
  const chosen = choices.filter((field) => field.value);
  const words = filters.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  matching = cases.filter((each) => (
    chosen.every((field) => each[field.name] === field.value)
    && words.every((word) => columns(each).join(" ").toLowerCase().includes(word))
  ));
  count.value = `${matching.length} of ${cases.length} cases`;

  const isOpened = (each) => each.id === wanted.get("case") && each.runner === (wanted.get("on") ?? wanted.get("runner"));
  let opened = matching.findIndex(isOpened);
  if (opened >= PAGE) {
    matching.unshift(...matching.splice(opened, 1));
    opened = 0;
  }
  list.replaceChildren();
  showMore();
  if (opened >= 0) list.children[opened].open = true;
  const target = opened >= 0 ? list.children[opened].firstChild : document.getElementById(wanted.get("at"));
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matching.slice(shown, shown + PAGE).map(caseLine));
  more.hidden = list.childElementCount === matching.length;
}

// A word that is being typed is one step for Back, and not one for each letter.
function filter({ target }) {
  const chosen = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  const isTyping = target.name === "words";
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", `#${chosen}`);
  show();
}

function columns({ outcome, runner, id, stage, cause }) {
  return [outcome, runner, id, [stage, cause].filter(Boolean).join(": ")];
}

function caseLine(each) {
  const [outcome, runner, id, cause] = columns(each);
  const summary = element("summary", "",
    element("span", `badge ${outcome}`, outcome), " ",
    element("b", "", runner), " ",
    element("code", "", id), " ",
    element("span", "quiet", cause),
  );
  const line = element("details", "", summary);
  line.addEventListener("toggle", async () => line.append(...await caseDetail(each)), { once: true });
  summary.addEventListener("click", () => {
    const now = view();
    ["at", "case", "on"].forEach((name) => now.delete(name));
    const opening = line.open ? [] : [["case", id], ["on", runner]];
    history.replaceState(null, "", `#${new URLSearchParams([...now, ...opening])}`);
  });
  return line;
}

async function caseDetail({ index, runner, id }) {
  const bytes = Uint8Array.from(atob(data.details[Math.floor(index / data.chunk)]), (c) => c.charCodeAt(0));
  const chunk = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const [message, expectation, rerun, mismatch, finding] = chunk[index % data.chunk];
  const link = new URLSearchParams({ runner, case: id });
  return [
    finding && element("p", "", `In the gate, ${finding}.`),
    element("div", "copyable", element("pre", "command", rerun), element("button", "copy", "Copy")),
    expectation && element("p", "", `Expectation: ${expectation}`),
    mismatch && picture(mismatch),
    message && Object.assign(element("pre", "message", message), { tabIndex: 0 }),
    element("p", "", Object.assign(element("a", "", "A link to this case"), { href: `#${link}` })),
  ].filter(Boolean);
}

function picture({ wrong, total, rows, columns, picture: cells }) {
  const canvas = Object.assign(element("canvas", ""), { width: cells[0].length, height: cells.length });
  const scale = 192 / Math.max(rows, columns);
  canvas.style.width = `${Math.max(columns * scale, 16)}px`;
  canvas.style.height = `${Math.max(rows * scale, 16)}px`;
  const pen = canvas.getContext("2d");
  cells.forEach((line, y) => [...line].forEach((share, x) => {
    // Even one wrong element in a large cell must stand out.
    pen.fillStyle = share === "0" ? "#e6edf7" : `hsl(356 75% ${70 - 3 * share}%)`;
    pen.fillRect(x, y, 1, 1);
  }));
  const caption = `${wrong} of ${total} elements are wrong. They are red in this ${rows} by ${columns} result.`;
  return element("figure", "", canvas, element("figcaption", "", caption));
}

// The clipboard's own interface is missing on a page that is served without TLS.
function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  button.addEventListener("blur", () => { button.textContent = "Copy"; }, { once: true });
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.copy")) copy(target);
  if (target.closest("a")?.hash === location.hash) show(); // No event tells of a link to where one is.
});
document.getElementById("clear").addEventListener("click", (event) => {
  filters.reset();
  filter(event);
});
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
addEventListener("popstate", show);
show();
