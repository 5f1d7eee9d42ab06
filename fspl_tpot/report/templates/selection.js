// Only one page of features is in the document at a time, so that 100,000 stay quick.
const ROWS_PER_PAGE = 25;
// The table for print gets more rows than this only when printing starts.
const ROWS_READY_TO_PRINT = 500;
const CSV_FIELDS = ["outcome", "mark", "importance", "q_value", "frequency", "substitutes", "reason"];

const element = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

// A feature is known by its row, which is its rank less one.
const { names, fields, order, fileName } = JSON.parse(element("data").textContent);
const allRows = [...names.keys()];
let matchingRows = [];
let printedRows = [];

function field(name, row) {
  if (name === "rank") return count(row + 1);
  if (name === "name") return names[row];
  const [codes, texts] = fields[name];
  return texts[codes[row]];
}

// The table

function makeRow(row) {
  const line = element("row").content.firstElementChild.cloneNode(true);
  for (const cell of line.querySelectorAll("[data-field]")) {
    cell.textContent = field(cell.dataset.field, row);
  }
  if (field("mark", row)) {
    line.className = "leak";
  } else if (field("kept", row)) {
    line.className = "kept";
  }
  return line;
}

function fillTable(id, rows) {
  const body = document.createElement("tbody");
  for (const row of rows) body.append(makeRow(row));
  element(id).tBodies[0].replaceWith(body);
}

function showPage(start) {
  const end = Math.min(start + ROWS_PER_PAGE, matchingRows.length);
  fillTable("features", matchingRows.slice(start, end));
  element("shown").textContent = `${count(start + 1)} to ${count(end)} of ${count(matchingRows.length)}`;

  const previous = element("previous");
  const next = element("next");
  const focused = document.activeElement;
  previous.disabled = start === 0;
  previous.onclick = () => showPage(start - ROWS_PER_PAGE);
  next.disabled = end === matchingRows.length;
  next.onclick = () => showPage(end);
  // A disabled button would lose the keyboard's place.
  if (focused === next && next.disabled) previous.focus();
  if (focused === previous && previous.disabled) next.focus();
}

// Searching and filtering

// Case, accents, spaces and punctuation do not count, so that "IL-7" finds "IL_7".
function simplified(text) {
  // The way through capitals turns "ß" into "ss".
  const folded = text.normalize("NFKD").toUpperCase().toLowerCase();
  return folded.replace(/[^\p{L}\p{N}]/gu, "");
}
const simplifiedNames = names.map(simplified);

// Whole names come before those that only contain the text.
function rowsNamedLike(text) {
  const wanted = simplified(text);
  if (!wanted) return allRows.filter((row) => names[row].includes(text));
  const rows = allRows.filter((row) => simplifiedNames[row].includes(wanted));
  const whole = rows.filter((row) => simplifiedNames[row] === wanted);
  const partial = rows.filter((row) => simplifiedNames[row] !== wanted);
  return whole.concat(partial);
}

function describeHidden(nHidden) {
  const which = nHidden > 1 ? "features that match" : "feature that matches";
  return `The filter hides ${count(nHidden)} ${which}.`;
}

function applyFilter() {
  const text = element("search").value.trim();
  const outcome = element("outcome").value;
  const named = rowsNamedLike(text);
  matchingRows = named.filter((row) => field("outcome", row).startsWith(outcome));
  showPage(0);

  const nHidden = text ? named.length - matchingRows.length : 0;
  if (!matchingRows.length) {
    element("shown").textContent = nHidden ? describeHidden(nHidden) : "No feature matches.";
  } else if (nHidden) {
    element("shown").textContent += `. ${describeHidden(nHidden)}`;
  }

  let title = "The kept features";
  printedRows = allRows.filter((row) => field("kept", row));
  if (text || outcome) {
    title = element("outcome").selectedOptions[0].text;
    printedRows = matchingRows;
  }
  if (text) title += `, named like “${text}”`;
  element("printed-title").textContent = title;
  fillTable("printed", printedRows.slice(0, ROWS_READY_TO_PRINT));
}

// The download

function csvCell(value) {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const text = String(value).replace(/^\s*[=+\-@]/, "'$&");
  return `"${text.replaceAll('"', '""')}"`;
}

function csvLine(values) {
  return values.map(csvCell).join(",") + "\r\n";
}

function download() {
  const byteOrderMark = "\ufeff";
  const header = CSV_FIELDS.map((name) => (name === "mark" ? "warning" : name));
  const lines = [byteOrderMark, csvLine(["rank", "feature", ...header])];
  for (const row of matchingRows) {
    const values = CSV_FIELDS.map((name) => field(name, row));
    lines.push(csvLine([row + 1, names[row], ...values]));
  }
  const outcome = element("outcome").value.toLowerCase().replaceAll(" ", "-");
  const nameParts = [fileName, outcome, simplified(element("search").value)];

  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = `${nameParts.filter(Boolean).join("-")}.csv`;
  link.click();
}

// The list of the size that is chosen on the curve

function showChosenList() {
  const chosen = document.querySelector("[name=size]:checked");
  const listed = order.slice(0, Number(chosen.value)).map((row) => names[row]);
  element("picked").textContent = chosen.dataset.text;
  element("doubt").textContent = chosen.dataset.doubt;
  element("list").value = `[${listed.map((name) => JSON.stringify(name)).join(", ")}]`;
  element("printed-list").textContent = listed.join(", ");
}

element("curve").oninput = showChosenList;
element("download").onclick = download;
element("search").oninput = applyFilter;
element("outcome").oninput = applyFilter;
addEventListener("beforeprint", () => fillTable("printed", printedRows));
applyFilter();
showChosenList();
