// The list of cases. Text reaches the page only as text nodes, never as HTML.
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

function applyFilters() {
  const { words, ...choices } = Object.fromEntries(new FormData(filters));
  const chosen = Object.entries(choices).filter(([, value]) => value);
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  matching = cases.filter((each) => (
    chosen.every(([name, value]) => each[name] === value)
    && wanted.every((word) => `${each.id} ${each.cause}`.toLowerCase().includes(word))
  ));
  count.value = `${matching.length} of ${cases.length} cases`;
  list.replaceChildren();
  showMore();
}

function showMore() {
  const shown = list.childElementCount;
  list.append(...matching.slice(shown, shown + PAGE).map(caseLine));
  more.hidden = list.childElementCount === matching.length;
}

function caseLine(each) {
  const line = element("details", "", element("summary", "",
    element("span", `badge ${each.outcome}`, each.outcome),
    element("b", "", each.runner),
    element("code", "", each.id),
    element("span", "quiet", [each.stage, each.cause].filter(Boolean).join(": ")),
  ));
  line.addEventListener("toggle", async () => line.append(...await caseDetail(each)), { once: true });
  return line;
}

async function caseDetail({ index }) {
  const bytes = Uint8Array.from(atob(data.details[Math.floor(index / data.chunk)]), (c) => c.charCodeAt(0));
  const chunk = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const [message, expectation, rerun, mismatch] = chunk[index % data.chunk];
  return [
    element("pre", "command", rerun),
    expectation && element("p", "", `Expectation: ${expectation}`),
    mismatch && picture(mismatch),
    message && element("pre", "message", message),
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

document.getElementById("matrix").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.types) return;
  filters.reset();
  filters.elements.types.value = dataset.types;
  filters.elements.runner.value = dataset.runner;
  applyFilters();
  document.getElementById("cases-title").scrollIntoView();
});
filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
applyFilters();
