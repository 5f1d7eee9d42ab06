// Only one page of columns is in the document at a time, so that 50,000 stay quick.
const element = (id) => document.getElementById(id);
const { rows, size } = JSON.parse(element("data").textContent);
const [NAME, OUTCOME, DUPLICATES] = [1, 3, 5];
let matches = rows;

function show(start) {
  const body = document.createElement("tbody");
  for (const row of matches.slice(start, start + size)) {
    const line = body.insertRow();
    line.classList.toggle("kept", row[OUTCOME].startsWith("Kept"));
    for (const cell of row) line.insertCell().textContent = cell;
  }
  element("columns").tBodies[0].replaceWith(body);
  const end = Math.min(start + size, matches.length);
  const [first, last, total] = [start + 1, end, matches.length].map((n) => n.toLocaleString("en"));
  element("shown").textContent = end ? `${first} to ${last} of ${total}` : "No column matches.";
  Object.assign(element("previous"), { disabled: start === 0, onclick: () => show(start - size) });
  Object.assign(element("next"), { disabled: end === matches.length, onclick: () => show(end) });
}

function filter() {
  const text = element("search").value.toLowerCase();
  const outcome = element("stage").value;
  const duplicatesOnly = element("duplicates").checked;
  matches = rows.filter(
    (row) =>
      row[NAME].toLowerCase().includes(text) &&
      (!outcome || row[OUTCOME] === outcome) &&
      (!duplicatesOnly || row[DUPLICATES]),
  );
  show(0);
}

for (const id of ["search", "stage", "duplicates"]) element(id).oninput = filter;
filter();
