// A click on a heading sorts its table. Numbers come before text, and empty cells come last either way.
const NUMERAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const WITH_ZONE = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function keyOf(row, column) {
  const text = row.cells[column].textContent.trim();
  const number = NUMERAL.test(text) ? Number(text) : WITH_ZONE.test(text) ? Date.parse(text) : NaN;
  return { row, text, number };
}

function compare(a, b) {
  // Text settles a tie, since integers of more than 15 digits may be equal as numbers.
  return isNaN(a.number) - isNaN(b.number) || a.number - b.number || byText(a.text, b.text);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  if (!body) return;
  const keys = Array.from(body.rows, (row) => keyOf(row, heading.cellIndex));
  keys.sort((a, b) => !a.text - !b.text || sign * compare(a, b));
  body.replaceChildren(); // far quicker than taking the rows out one by one
  for (const { row } of keys) body.append(row);
}

for (const heading of document.querySelectorAll("th")) {
  const button = document.createElement("button");
  const first = heading.closest("table").rows[1]?.cells[heading.cellIndex];
  heading.className = first?.className ?? "";
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}
