"use strict";

const MOST_PRINTED_ROWS = 5000; // of one table: a hundred sheets
const collator = new Intl.Collator("en", { numeric: true });
const count = (number) => number.toLocaleString("en");
const toNumber = (cell) => Number(cell.replace("inf", "Infinity"));
const compareNumbers = (a, b) => (toNumber(a) > toNumber(b)) - (toNumber(a) < toNumber(b));

const plain = (text) => text.toLowerCase().replace(/(?<=\p{L})[-_](?=\p{L})/gu, " ").replace(/,(?= |$)/g, "").replace(/\s+/g, " ").trim();

// As `format_cell` in grid.py.
function rounded(cell) {
  const value = toNumber(cell), size = Math.abs(value);
  if (!cell || size === Infinity) return cell;
  return size === 0 || (size >= 1e-4 && size < 1e6) ? value.toFixed(4) : value.toExponential(2).replace(/(?<=e[-+])(?=\d$)/, "0");
}

// Whether the query can be cut into phrases that each stand in a cell, as "d10 likelihood" can. A phrase starts where a
// word does, and ends there too unless the words are `halfTyped`.
function matches(cells, words, halfTyped) {
  const stands = (phrase) => cells.some((cell) => ` ${cell} `.includes(` ${phrase}${halfTyped ? "" : " "}`));
  // "RSM is better" must not find RSM in one cell, and that another method is better in the next.
  const covers = (from) => from === words.length || (!(from && words[from] === "is") &&
    words.some((_, last) => last >= from && stands(words.slice(from, last + 1).join(" ")) && covers(last + 1)));
  return covers(0);
}

// The strictest reading that finds anything, so that "df=2" finds no "df=20" if there is a "df=2".
function found(rows, cellsOf, query) {
  const words = query.split(" ");
  const readings = [
    (cells) => matches(cells, words, false),
    (cells) => matches(cells, words, true),
    (cells) => cells.some((cell) => cell.includes(query)),
  ];
  return readings.reduce((kept, reading) => (kept.length ? kept : rows.filter((row) => reading(cellsOf(row)))), []);
}

// The page lies in the results folder, so its own address says where that is.
function replayCall(experiment, domain, replicate, method) {
  const folder = location.protocol === "file:" && decodeURIComponent(new URL(".", location).pathname).replace(/^\/(?=\w:)/, "");
  const values = [experiment, domain, Number(replicate), method].map((value) => JSON.stringify(value));
  if (folder) values.push(`results_dir=${JSON.stringify(folder)}`);
  return `import reltask\nproblem, estimator, scores = reltask.replay(${values.join(", ")})`;
}

function saveCsv(name, columns, rows) {
  // As `write_csv` does, text that a spreadsheet would run as a formula gets an apostrophe.
  const field = (cell, isNumber) => {
    const safe = !isNumber && /^'*\s*(?![+-]\d+(\.\d+)?$)[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
    return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const lines = [
    columns.map((column) => field(column.name)),
    ...rows.map((row) => row.map((cell, at) => field(cell, columns[at].rounded))),
  ];
  const href = URL.createObjectURL(new Blob(lines.map((line) => `${line.join(",")}\n`), { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${decodeURIComponent(name)}.csv` }).click();
}

const dataOf = (grid) => JSON.parse(grid.querySelector("script").textContent);

// Only one page of rows is ever in the document, so a long table costs no more than a short one.
function startGrid(grid) {
  const all = (selector) => [...grid.querySelectorAll(selector)];
  const headers = all("thead th"), filters = all("select"), steps = all("[data-step]");
  const search = grid.querySelector("input");
  const pageRows = Number(grid.dataset.pageRows);
  const { columns, rows } = dataOf(grid);
  let sorted = rows, shown = rows, first = 0;

  const text = (cell, at) =>
    columns[at].rounded ? rounded(cell) : Object.hasOwn(columns[at].labels, cell) ? columns[at].labels[cell] : cell;
  const searched = new Map();
  function searchable(row) {
    if (!searched.has(row)) searched.set(row, [...row.map(text), ...row.filter((_, at) => !columns[at].rounded)].map(plain));
    return searched.get(row);
  }

  const replay = grid.parentElement.querySelector(":scope > .replay");
  function replayButton([domain, replicate, method]) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "pick" });
    button.setAttribute("aria-label", `Replay ${domain}, replicate ${replicate}, ${method}`);
    button.addEventListener("click", () => {
      replay.textContent = replayCall(replay.dataset.experiment, domain, replicate, method);
      replay.scrollIntoView({ block: "nearest" });
    });
    return button;
  }

  // Paper has no controls, so the line under the table says what they hold.
  function filtersInWords() {
    const chosen = filters.filter((select) => select.value)
      .map((select) => `${columns[select.dataset.column].name} is ${select.selectedOptions[0].textContent}`);
    if (search.value.trim()) chosen.push(`the search is “${search.value.trim()}”`);
    return chosen.length ? `, where ${chosen.join(" and ")}` : "";
  }

  function draw(forPaper = false) {
    const start = forPaper ? 0 : first;
    const page = shown.slice(start, start + (forPaper ? MOST_PRINTED_ROWS : pageRows));
    const body = grid.querySelector("tbody");
    body.replaceChildren();
    for (const row of page) {
      const line = body.insertRow(), texts = row.map(text);
      texts.forEach((textContent, column) => {
        Object.assign(line.insertCell(), { textContent, className: headers[column].className });
      });
      line.cells[0].dataset.names = texts.filter((cell, at) => cell && at && columns[at].names_row).join(" · ");
      if (replay && row[2] !== "bound") line.cells[0].append(replayButton(row));
    }
    const range = page.length ? `Rows ${count(start + 1)} to ${count(start + page.length)} of ${count(shown.length)}` : "No rows";
    grid.querySelector("output").textContent = range + (forPaper ? filtersInWords() : "");
    // A button that was `disabled` would lose the focus.
    steps[0].setAttribute("aria-disabled", first === 0);
    steps[1].setAttribute("aria-disabled", first + pageRows >= shown.length);
  }

  function filter() {
    const query = plain(search.value);
    const chosen = filters.filter((select) => select.value).map((select) => [select.dataset.column, select.value]);
    shown = sorted.filter((row) => chosen.every(([column, value]) => row[column] === value));
    if (query) shown = found(shown, searchable, query);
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
    if (button.getAttribute("aria-disabled") === "true") return;
    first += pageRows * Number(button.dataset.step);
    draw();
  }));
  grid.querySelector("[data-save]").addEventListener("click", () => saveCsv(grid.id, columns, shown));
  // The first column stays in view, and would cover a heading that the keyboard moves to.
  const panel = grid.querySelector(".scroll");
  headers.slice(1).forEach((header) => header.addEventListener("focusin", () => {
    const covered = headers[0].getBoundingClientRect().right - header.getBoundingClientRect().left;
    if (covered > 0) panel.scrollLeft -= covered;
  }));
  addEventListener("beforeprint", () => draw(!grid.closest("details:not([open])")));
  addEventListener("afterprint", () => draw());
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
  group.querySelector("button").addEventListener("click", () => {
    const { columns, rows } = dataOf(document.getElementById(group.dataset.summary));
    const metric = columns.findIndex((column) => column.name === "metric");
    saveCsv(`${group.dataset.summary}-${select.value}`, columns, rows.filter((row) => row[metric] === select.value));
  });
}

function openLinked() {
  const linked = document.querySelector("details:target");
  if (linked) linked.open = true;
}

addEventListener("hashchange", openLinked);
addEventListener("load", openLinked);
document.querySelectorAll(".grid").forEach(startGrid);
document.querySelectorAll(".switch").forEach(startSwitch);
document.querySelectorAll("[data-png]").forEach((link) => {
  link.href = link.closest("figure").querySelector("img").src; // so that the page holds each image once
});
document.body.classList.add("live");
