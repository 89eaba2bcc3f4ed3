// Sort, filter and download tables.

const collator = new Intl.Collator(undefined, { numeric: true });

/** A cell's number, or NaN if it has none. */
const orderOf = (cell) => Number((cell.dataset.order ?? cell.textContent).replace("inf", "Infinity") || NaN);

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = (...rows) => {
    const cells = rows.map((row) => row.cells[header.cellIndex]), [a, b] = cells.map(orderOf);
    if (known(a, b)) return sign * ((a > b) - (a < b));
    return known(b) - known(a) || sign * collator.compare(...cells.map((cell) => cell.textContent));
  };
  body.append(...[...body.rows].sort(compare));
}

/** An export's text with only these rows, as `Export.text` in tables/formats.py. */
function exportText({ blocks, opening, closing, heights, most_height: most }, rows) {
  const pages = [[]];
  let used = 0;
  for (const row of rows) {
    const height = most ? heights[row] : 0;
    if (pages.at(-1).length && used + height > most) (used = 0), pages.push([]);
    pages.at(-1).push(row);
    used += height;
  }
  const parts = blocks.flatMap((block) => pages.map((page) => block.head + page.map((row) => block.rows[row]).join("") + block.foot));
  return opening + parts.join("") + closing;
}

function setUpTable(card) {
  const body = card.querySelector("tbody"), filter = card.querySelector("input"), original = [...body.rows];
  for (const header of card.querySelectorAll("th")) {
    header.onclick = () => sortBy(header);
    header.firstChild.disabled = false;
  }
  for (const button of card.querySelectorAll("[data-download]")) {
    button.onclick = () => {
      const { table } = card.dataset, format = button.dataset.download, words = filter?.value.trim() ?? "";
      const rows = [...body.rows].filter((row) => !row.hidden).map((row) => original.indexOf(row));
      const note = words && format === "tex" ? `% Only the rows that match: ${words.replace(/\s/g, " ")}\n` : "";
      const suffix = words && `-${words.replace(/[^\w=]+/g, "_").slice(0, 40)}`;
      download(`${table}${suffix}.${format}`, note + exportText(DATA.exports[`${table}.${format}`], rows));
    };
  }
  filter?.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of original) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => text.includes(word));
    }
  });
}
