// Only one page of features is in the document at a time, so that 100,000 stay quick.
const PAGE = 25;
const element = (id) => document.getElementById(id);
const { names, fields, order } = JSON.parse(element("data").textContent);
const field = (name, row) => fields[name][1][fields[name][0][row]];
const count = (number) => number.toLocaleString("en");
const folded = names.map((name) => name.trim().toLowerCase());

function makeRow(row) {
  const line = element("row").content.firstChild.cloneNode(true);
  const texts = ["importance", "q_value", "frequency", "substitutes", "mark", "outcome", "reason"];
  const values = [count(row + 1), names[row], ...texts.map((name) => field(name, row))];
  line.querySelectorAll(":empty").forEach((cell, i) => (cell.textContent = values[i]));
  line.className = field("mark", row) ? "leak" : field("kept", row) ? "kept" : "";
  return line;
}

const rowsWhere = (test) => [...names.keys()].filter(test);
let matches = [];
let printed = [];

function show(start) {
  const end = Math.min(start + PAGE, matches.length);
  const [previous, next] = [element("previous"), element("next")];
  const focused = document.activeElement;
  element("features").tBodies[0].replaceChildren(...matches.slice(start, end).map(makeRow));
  element("shown").textContent = `${count(start + 1)} to ${count(end)} of ${count(matches.length)}`;
  Object.assign(previous, { disabled: start === 0, onclick: () => show(start - PAGE) });
  Object.assign(next, { disabled: end === matches.length, onclick: () => show(end) });
  if (focused.disabled) (focused === next ? previous : next).focus();
}

function fillPrint(most) {
  const rows = document.createElement("tbody");
  for (const row of printed.slice(0, most)) rows.append(makeRow(row));
  element("printed").tBodies[0].replaceWith(rows);
}

function filter() {
  const text = element("search").value.trim().toLowerCase();
  const { value, selectedOptions } = element("outcome");
  const named = rowsWhere((row) => folded[row].includes(text));
  matches = named.filter((row) => field("outcome", row).startsWith(value));
  if (text) matches.sort((a, b) => (folded[b] === text) - (folded[a] === text));
  show(0);
  const hidden = text ? named.length - matches.length : 0;
  if (!matches.length) element("shown").textContent = hidden ? "" : "No feature matches.";
  else if (hidden) element("shown").textContent += ".";
  if (hidden) {
    const which = hidden > 1 ? "features that match" : "feature that matches";
    element("shown").textContent += ` The filter hides ${count(hidden)} ${which}.`;
  }
  const title = selectedOptions[0].text + (text && `, named like “${text}”`);
  element("printed-title").textContent = text || value ? title : "The kept features";
  printed = text || value ? matches : rowsWhere((row) => field("kept", row));
  fillPrint(500);
}

// The apostrophe keeps a spreadsheet from running a name as a formula.
const cell = (text) => `"${String(text).replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;

function download() {
  const texts = ["outcome", "importance", "q_value", "frequency", "substitutes", "reason"];
  const rows = matches.map((row) => [row + 1, names[row], ...texts.map((name) => field(name, row))]);
  const lines = [["rank", "feature", ...texts], ...rows].map((row) => row.map(cell).join(",") + "\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "features.csv" }).click();
}

function pick() {
  const { value, dataset } = document.querySelector("[name=size]:checked");
  const list = order.slice(0, Number(value)).map((row) => JSON.stringify(names[row]));
  element("picked").textContent = dataset.text;
  element("doubt").textContent = dataset.warning;
  element("list").value = `[${list.join(", ")}]`;
  element("copy").textContent = "Copy the list";
}

// A notebook's frame may not use navigator.clipboard.
element("copy").onclick = () => {
  element("list").select();
  element("copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
};
element("curve").oninput = pick;
element("download").onclick = download;
element("search").oninput = element("outcome").oninput = filter;
addEventListener("beforeprint", () => fillPrint(Infinity));
filter();
pick();
