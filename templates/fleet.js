// Sorts and filters the table of all engines. The page is complete without it.
(() => {
  const table = document.getElementById("engines");
  const filters = document.getElementById("filters");
  if (!table || !filters) return;
  const rows = [...table.tBodies[0].rows];
  const [search, status, shown] = filters.querySelectorAll("input, select, output");

  filters.hidden = false;
  filters.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of rows) {
      const words = [row.cells[0], row.cells[1], row.lastElementChild].map((cell) => cell.textContent.toLowerCase());
      row.hidden = !words.some((text) => text.includes(wanted)) || (status.value !== "" && row.dataset.status !== status.value);
    }
    shown.value = `${shown.dataset.text} ${rows.filter((row) => !row.hidden).length} / ${rows.length}`;
  });

  const natural = new Intl.Collator(document.documentElement.lang, { numeric: true }).compare;
  const compare = (a, b) => ("order" in a.dataset ? a.dataset.order - b.dataset.order : natural(a.textContent, b.textContent));
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      table.tBodies[0].append(...[...rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    });
  });
})();
