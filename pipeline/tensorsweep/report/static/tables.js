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

function setUpTable(card) {
  for (const header of card.querySelectorAll("th")) header.onclick = () => sortBy(header);
  for (const button of card.querySelectorAll("[data-download]")) {
    const name = `${card.dataset.table}.${button.dataset.download}`;
    button.onclick = () => download(name, DATA.exports[name]);
  }
  card.querySelector("input")?.addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const row of card.querySelector("tbody").rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => text.includes(word));
    }
  });
}
