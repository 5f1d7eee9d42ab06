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

function show(matches, start) {
  const end = Math.min(start + PAGE, matches.length);
  element("features").tBodies[0].replaceChildren(...matches.slice(start, end).map(makeRow));
  element("shown").textContent = end
    ? `${count(start + 1)} to ${count(end)} of ${count(matches.length)}`
    : "No feature matches.";
  const turnTo = (first) => () => {
    show(matches, first);
    element("top").scrollIntoView();
  };
  Object.assign(element("previous"), { disabled: start === 0, onclick: turnTo(start - PAGE) });
  Object.assign(element("next"), { disabled: end === matches.length, onclick: turnTo(end) });
}

function filter() {
  const text = element("search").value.trim().toLowerCase();
  const [outcome, copiesOnly] = [element("outcome").value, element("copies").checked];
  const matches = [...names.keys()].filter(
    (row) =>
      folded[row].includes(text) &&
      field("outcome", row).startsWith(outcome) &&
      (!copiesOnly || field("substitutes", row)),
  );
  if (text) matches.sort((a, b) => (folded[b] === text) - (folded[a] === text));
  show(matches, 0);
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
for (const id of ["search", "outcome", "copies"]) element(id).oninput = filter;
filter();
pick();
