"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const count = (number) => number.toLocaleString("en");
const toNumber = (cell) => Number(cell.replace("inf", "Infinity"));
const compareNumbers = (a, b) => (toNumber(a) > toNumber(b)) - (toNumber(a) < toNumber(b));

// Only one page of rows is ever in the document, so a long table costs no more than a short one.
function startGrid(grid) {
  const all = (selector) => [...grid.querySelectorAll(selector)];
  const headers = all("thead th"), filters = all("select"), steps = all("[data-step]");
  const search = grid.querySelector("input");
  const pageRows = Number(grid.dataset.pageRows);
  const rows = JSON.parse(grid.querySelector("script").textContent);
  let sorted = rows, shown = rows, first = 0;

  function draw() {
    const page = shown.slice(first, first + pageRows);
    const body = grid.querySelector("tbody");
    body.replaceChildren();
    for (const row of page) {
      const line = body.insertRow();
      row.forEach((textContent, column) => {
        Object.assign(line.insertCell(), { textContent, className: headers[column].className });
      });
    }
    grid.querySelector("output").textContent = page.length
      ? `Rows ${count(first + 1)} to ${count(first + page.length)} of ${count(shown.length)}`
      : "No rows";
    steps[0].disabled = first === 0;
    steps[1].disabled = first + pageRows >= shown.length;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const chosen = filters.filter((select) => select.value).map((select) => [select.dataset.column, select.value]);
    shown = sorted.filter((row) =>
      chosen.every(([column, value]) => row[column] === value) &&
      words.every((word) => row.some((cell) => cell.toLowerCase().includes(word))));
    first = 0;
    draw();
  }

  function sort(header, column) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = header.classList.contains("number") ? compareNumbers : collator.compare;
    // Empty cells go last in both directions.
    sorted = [...sorted].sort((a, b) => !a[column] - !b[column] || sign * compare(a[column], b[column]));
    filter();
  }

  headers.forEach((header, column) => header.addEventListener("click", () => sort(header, column)));
  [search, ...filters].forEach((control) => control.addEventListener("input", filter));
  steps.forEach((button) => button.addEventListener("click", () => {
    first += pageRows * Number(button.dataset.step);
    draw();
  }));
  addEventListener("pageshow", filter); // a reload may restore what the controls held
  draw();
}

function startSwitch(group) {
  const select = group.querySelector("select");
  const show = () => group.querySelectorAll(".scroll").forEach((panel, index) => {
    panel.hidden = index !== select.selectedIndex;
  });
  select.addEventListener("input", show);
  addEventListener("pageshow", show);
}

document.querySelectorAll(".grid").forEach(startGrid);
document.querySelectorAll(".switch").forEach(startSwitch);
document.body.classList.add("live");
