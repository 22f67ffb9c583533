// Filters, searches and sorts the table of engines. The page is complete without it.
// The choices live in the address, so they survive Back and a reload, and can be bookmarked.
(() => {
  const table = document.getElementById("engines");
  const filters = document.getElementById("filters");
  if (!table || !filters) return;
  const search = filters.querySelector("input");
  const shown = filters.querySelector("output");
  const counts = [...document.querySelectorAll("#counts button")];
  const headings = [...table.tHead.rows[0].cells].filter((cell) => !cell.matches(".finding"));
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
  const rows = [...table.tBodies[0].rows].map((element) => ({
    element,
    groups: element.dataset.groups.split(" "),
    names: [element.dataset.id, element.dataset.tail].map(plain),
    // Without amounts, dates and cycles, so that a number finds only ids, tails and sensors.
    words: plain(`${element.cells[1].textContent} ${element.cells[2].textContent}`).replace(/(^|[\s(])[+−]?\d[\d.,]*/g, " "),
  }));
  const state = { show: "", find: "", sort: "", down: "" };

  // 0 is the best match and -1 none.
  const match = (row, wanted) => [
    row.names.includes(wanted),
    row.names.some((name) => name.startsWith(wanted)),
    row.names.some((name) => name.includes(wanted)),
    row.words.includes(wanted),
  ].indexOf(true);

  const natural = new Intl.Collator(document.documentElement.lang, { numeric: true }).compare;
  function compare(a, b, column) {
    const sign = state.down ? -1 : 1;
    if (column === 0) return sign * natural(a.element.dataset.id, b.element.dataset.id);
    const [first, second] = [a, b].map((row) => row.element.cells[column].dataset.order);
    return first && second ? sign * (first - second) : !first - !second; // a row with no value goes last
  }

  function draw() {
    const wanted = plain(state.find);
    const sorted = headings.find((heading) => heading.className === state.sort);
    for (const row of rows) {
      row.match = wanted ? match(row, wanted) : 0;
      row.element.hidden = row.match < 0 || (state.show !== "" && !row.groups.includes(state.show));
    }
    const order = [...rows].sort((a, b) => a.match - b.match || (sorted ? compare(a, b, sorted.cellIndex) : 0));
    if (order.some((row, place) => table.tBodies[0].rows[place] !== row.element)) {
      table.tBodies[0].append(...order.map((row) => row.element));
    }
    for (const heading of headings) heading.removeAttribute("aria-sort");
    sorted?.setAttribute("aria-sort", state.down ? "descending" : "ascending");
    for (const button of counts) button.setAttribute("aria-pressed", button.value === state.show);
    const visible = rows.filter((row) => !row.element.hidden).length;
    shown.value = wanted || state.show ? `${shown.dataset.text} ${visible} / ${rows.length}` : "";
  }

  function choose(choice) {
    Object.assign(state, choice);
    const kept = new URLSearchParams(Object.entries(state).filter(([, value]) => value));
    history.replaceState(null, "", `#${kept}`);
    draw();
  }

  function restore() {
    const kept = new URLSearchParams(location.hash.slice(1));
    for (const key in state) state[key] = kept.get(key) ?? "";
    if (!counts.some((button) => button.value === state.show)) state.show = "";
    search.value = state.find;
    draw();
  }

  for (const button of counts) {
    button.disabled = false;
    button.addEventListener("click", () => choose({ show: state.show === button.value ? "" : button.value }));
  }
  for (const heading of headings) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    const sort = heading.className;
    // The first click puts the most urgent on top.
    const down = () => (state.sort === sort ? !state.down : sort === "score");
    button.addEventListener("click", () => choose({ sort, down: down() ? "1" : "" }));
  }
  search.addEventListener("input", () => choose({ find: search.value }));
  // Following this link would replace the choices in the address.
  document.querySelector('a[href="#plan"]')?.addEventListener("click", (event) => {
    event.preventDefault();
    document.getElementById("plan")?.scrollIntoView();
  });
  filters.hidden = false;
  restore();
  addEventListener("pageshow", restore); // after the browser has put back what it remembers of the field
  addEventListener("hashchange", restore);
})();
