// Shows the values behind the charts, and redraws the charts for a span that the reader chooses.
(async () => {
  const unpack = async ({ data, base, decimals }) => {
    const packed = new Blob([Uint8Array.from(atob(data), (each) => each.charCodeAt(0))]).stream();
    const planes = new Uint8Array(await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
    const floats = new Float32Array(planes.map((_, at) => planes[(at % 4) * (planes.length / 4) + (at >> 2)]).buffer);
    return Object.assign(Float64Array.from(floats, (value) => (value + base) / 10 ** decimals), { decimals });
  };
  const unpackAll = async (series) =>
    Object.fromEntries(await Promise.all(Object.entries(series).map(async ([name, each]) => [name, each && (await unpack(each))])));
  const { cycle: cycles, day: days, score: scores } = await unpackAll(DATA.axis);
  const sensors = new Map(await Promise.all(DATA.sensors.map(async (each) => [each.key, { ...each, ...(await unpackAll(each.series)) }])));
  const last = cycles.length - 1, [threshold] = DATA.thresholds, colours = DATA.colours;

  const locale = document.documentElement.lang;
  const number = (value, options) =>
    Number.isFinite(value) ? value.toLocaleString(locale, { useGrouping: "always", ...options }).replace("-", "−") : "–";
  const fixed = (value, decimals, signDisplay) =>
    number(value, { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay });
  const dateOf = (row) => {
    const day = new Date((days?.[row] ?? NaN) * 864e5);
    return Number.isNaN(day.getTime()) ? [] : [day.getUTCDate(), DATA.months[day.getUTCMonth()], day.getUTCFullYear()];
  };
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const nearest = (cycle) => {
    const after = cycles.findIndex((each) => each >= cycle);
    return after < 0 ? last : after > 0 && cycle - cycles[after - 1] < cycles[after] - cycle ? after - 1 : after;
  };
  const filled = (element, attributes, children) => {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  };
  const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
  const svg = (tag, attributes, ...children) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

  // What one flight read.
  const heading = (row) => {
    const digits = scores[row] < 100 ? { minimumSignificantDigits: 3, maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
    const score = Number.isNaN(scores[row]) ? WORDS.unscored : `${WORDS.score} ${number(scores[row], digits)}`;
    const parts = [`${WORDS.cycle} ${cycles[row]}`, dateOf(row).join(" "), score, flaggedRows.has(cycles[row]) && WORDS.flagged];
    return html("p", {}, html("b", {}, parts.filter(Boolean).join(" · ")));
  };
  const readings = (row, keys) => {
    const line = ({ name, unit, raw, corrected }) => {
      const cell = (text) => html("td", { class: "n" }, text === "–" ? text : `${text}\xa0${unit}`);
      const values = [number(raw[row], { maximumFractionDigits: raw.decimals }), fixed(corrected[row], corrected.decimals, "exceptZero")];
      return html("tr", {}, html("th", { scope: "row" }, name), ...values.map(cell));
    };
    const names = [WORDS.parameter, WORDS.raw, WORDS.corrected].map((text, at) => html("th", { scope: "col", class: at ? "n" : "" }, text));
    const lines = [...new Set(keys)].map((key) => sensors.get(key)).filter(Boolean).map(line);
    return html("table", { class: "figures" }, html("thead", {}, html("tr", {}, ...names)), html("tbody", {}, ...lines));
  };

  // A flagged cycle's explanation is its row of the table, as bars.
  const table = document.getElementById("flagged");
  const flaggedRows = new Map([...(table?.tBodies[0].rows ?? [])].map((row) => [Number(row.cells[0].textContent), row]));
  const explanation = (row) => {
    const methods = [...row.cells].slice(2, table.rows[0].cells.length - 1).filter((cell) => cell.textContent.trim());
    const bar = (text) => {
      const width = Math.min(text.match(/\xa0(\d+)\s?%\s*$/)?.[1] ?? 0, 100);
      return html("p", {}, text, html("i", { style: `width:${width}%` }));
    };
    const bars = (cell) => html("div", {}, html("b", {}, table.rows[0].cells[cell.cellIndex].textContent), ...cell.textContent.split(" · ").map(bar));
    const failed = [...row.querySelectorAll(".fail")].map((cell) => html("p", { class: "fail" }, `${WORDS.failed}: ${cell.textContent}`));
    return [html("p", { class: "note" }, WORDS.shares), html("div", { class: "bars" }, ...methods.map(bars)), ...failed];
  };
  const chosen = html("section", { id: "chosen", "aria-live": "polite" });
  const choose = (row, place) => {
    const close = html("button", { type: "button" }, WORDS.close), flagged = flaggedRows.get(cycles[row]);
    close.onclick = () => { chosen.remove(); place.focus(); };
    const partial = DATA.isWhole ? [] : [html("p", { class: "note" }, WORDS.partial)];
    chosen.replaceChildren(close, heading(row), ...(flagged ? explanation(flagged) : []), readings(row, sensors.keys()), ...partial);
    place.after(chosen);
  };
  for (const [cycle, row] of flaggedRows) row.cells[0].replaceChildren(html("button", { type: "button" }, cycle));
  table?.addEventListener("click", ({ target }) => {
    if (!target.closest("tbody tr")) return;
    choose(nearest(Number(target.closest("tr").cells[0].textContent)), table.parentElement);
    chosen.firstChild.focus({ preventScroll: true });
    chosen.scrollIntoView({ block: "nearest" });
  });

  // The charts. One that stands beside a larger one keeps the whole life, and shades the chosen span.
  const charts = [...document.querySelectorAll(".chart[data-span]")].map((element) => ({
    element,
    key: element.dataset.series,
    plot: element.firstChild,
    drawn: [...element.firstChild.childNodes],
    span: element.dataset.span.split(" ").map(Number),
    edges: element.dataset.plot.split(" ").map(Number),
    keepsLife: element.matches(".beside-life > :nth-child(even)"),
  }));
  if (!charts.length) return;
  const share = ({ span: [low, high] }, cycle) => (cycle - low) / (high - low);
  const percent = (chart, cycle) => `${100 * clamp(share(chart, cycle), 0, 1)}%`;
  const shade = (chart, from, to, attributes) => {
    const width = 100 * (clamp(share(chart, to), 0, 1) - clamp(share(chart, from), 0, 1)), [top, bottom] = chart.edges;
    return svg("rect", { x: percent(chart, from), width: `${Math.max(width, 0.3)}%`, y: top, height: bottom - top, ...attributes });
  };
  const label = (text, attributes) => svg("text", { fill: colours.text, "text-anchor": "middle", ...attributes }, text);

  const redraw = (chart, first, end) => {
    const sensor = sensors.get(chart.key), [top, bottom] = chart.edges;
    const rows = Array.from({ length: end - first + 1 }, (_, at) => first + at);
    const line = sensor ? sensor.smooth : scores, points = sensor ? (sensor.asRead ? sensor.raw : sensor.corrected) : scores;
    const limits = sensor ? sensor.limits : DATA.thresholds;
    const usual = (row) => (Math.abs(points[row] - line[row]) <= 4 * sensor.band ? points[row] : line[row]);
    const held = sensor ? rows.flatMap((row) => [usual(row), sensor.level[row] - sensor.band, sensor.level[row] + sensor.band]) : [0];
    const sorted = Float64Array.from([...held, ...limits, ...rows.map((row) => line[row])].filter(Number.isFinite)).sort();
    const room = 0.05 * (sorted.at(-1) - sorted[0]) || 1, low = (sorted[0] ?? 0) - room, high = (sorted.at(-1) ?? 0) + room;
    const y = (value) => bottom - clamp((value - low) / (high - low), 0, 1) * (bottom - top);
    const at = (row, value) => `${(2000 * share(chart, cycles[row])).toFixed(1)} ${y(value).toFixed(1)}`;
    const known = (values) => rows.filter((row) => Number.isFinite(values[row]));
    const dots = (shown, stroke, width) =>
      svg("path", { d: shown.map((row) => `M${at(row, points[row])}h.01`).join(""), stroke, "stroke-width": width, "stroke-linecap": "round" });
    const through = (steps, attributes) => svg("path", { d: steps.length ? `M${steps.join(" ")}` : "", ...attributes });
    const rule = (value, attributes) => through([`0 ${y(value)}`, `2000 ${y(value)}`], attributes);
    const wanted = (high - low) / ((bottom - top) / 17), decade = 10 ** Math.floor(Math.log10(wanted));
    const step = decade * [1, 2, 5, 10].find((each) => each * decade >= wanted), ticks = [];
    for (let count = Math.ceil(low / step); count * step <= high; count++) ticks.push(count * step || 0);
    const band = sensor ? known(sensor.level) : [], isOff = (row) => points[row] < low || points[row] > high;
    const edge = (sign) => band.map((row) => at(row, sensor.level[row] + sign * sensor.band));
    const marks = svg("svg", { viewBox: `0 0 2000 ${chart.plot.getAttribute("height")}`, preserveAspectRatio: "none" },
      through([...edge(1), ...edge(-1).reverse()], { fill: colours.band }),
      ...ticks.map((tick) => rule(tick, { stroke: colours.grid })),
      ...limits.map((limit, index) => rule(limit, { stroke: !sensor && index ? colours.off : colours.limit, "stroke-dasharray": "5 3" })),
      ...(sensor ? [dots(known(points), colours.dot, rows.length < 150 ? 3 : 1.8), dots(rows.filter(isOff), colours.off, 3.2)] : []),
      through(known(line).map((row) => at(row, line[row])), { stroke: colours.line, "stroke-width": 1.4 }),
      dots(sensor ? [] : rows.filter((row) => scores[row] > threshold), colours.limit, 4));
    const count = Math.max(Math.floor(chart.plot.clientWidth / 110), 2), parts = days && days[end] - days[first] > 200 ? [1, 3] : [0, 2];
    const marked = new Set(Array.from({ length: count }, (_, index) => rows[Math.floor((rows.length * (index + 0.5)) / count)]));
    const inSpan = (from, to) => to >= chart.span[0] && from <= chart.span[1];
    const signs = sensor && !sensor.asRead ? "exceptZero" : "auto";
    chart.plot.replaceChildren(
      ...[...DATA.bands, ...(sensor ? [] : DATA.unscored)]
        .filter(([from, to, , keys]) => inSpan(from, to) && (!keys.length || keys.includes(chart.key)))
        .map(([from, to, fill]) => shade(chart, from - 0.5, to + 0.5, { fill })),
      marks,
      ...(sensor ? chart.drawn.filter((each) => each.matches("text") && each.getAttribute("y") < 12) : [label(WORDS.score, { y: 12, "font-weight": 600 })]),
      ...ticks.map((tick) => label(fixed(tick, Math.max(-Math.floor(Math.log10(step)), 0), signs), { dx: -6, y: y(tick) + 4, "text-anchor": "end" })),
      ...[...marked].map((row) => label(dateOf(row).slice(...parts).join(" ") || cycles[row], { x: percent(chart, cycles[row]), y: bottom + 15 })),
      ...DATA.pins.filter(([cycle]) => inSpan(cycle, cycle)).map(([cycle, glyph, fill]) => label(glyph, { x: percent(chart, cycle), y: top + 3, fill })));
  };

  const form = document.getElementById("zoom").content.firstElementChild.cloneNode(true);
  const zoom = (from, to) => {
    const first = clamp(nearest(Math.min(from, to)), 0, Math.max(last - 4, 0)), end = clamp(nearest(Math.max(from, to)), first + 4, last);
    [form.from.value, form.to.value] = [cycles[first], cycles[end]];
    for (const chart of charts) {
      if (chart.keepsLife) chart.plot.replaceChildren(...chart.drawn, shade(chart, cycles[first], cycles[end], { class: "span" }));
      else if (!chart.key || sensors.has(chart.key)) {
        const room = Math.max(0.01 * (cycles[end] - cycles[first]), 0.5);
        chart.span = [cycles[first] - room, cycles[end] + room];
        redraw(chart, first, end);
      }
    }
  };
  [form.from.defaultValue, form.to.defaultValue] = charts[0].span.map((cycle) => cycles[nearest(cycle)]);
  form.onsubmit = (event) => { event.preventDefault(); zoom(form.from.valueAsNumber, form.to.valueAsNumber); };
  form.onreset = () => {
    for (const chart of charts) {
      chart.span = chart.element.dataset.span.split(" ").map(Number);
      chart.plot.replaceChildren(...chart.drawn);
    }
  };
  charts[0].element.closest("figure").before(form);

  const tip = html("div", { id: "tip", role: "status", hidden: "" });
  document.querySelector("main").append(tip);
  let pointed = last, dragged = null;
  const clear = () => {
    tip.hidden = true;
    document.querySelectorAll(".cursor").forEach((each) => each.remove());
  };
  const point = (chart, row, from = cycles[row]) => {
    clear();
    pointed = row;
    for (const each of charts.filter((other) => Math.abs(share(other, cycles[row]) - 0.5) <= 0.5))
      each.plot.append(shade(each, Math.min(from, cycles[row]), Math.max(from, cycles[row]), { class: from === cycles[row] ? "cursor" : "cursor span" }));
    tip.replaceChildren(heading(row), readings(row, [chart.key, ...DATA.leading]));
    tip.hidden = false;
    const box = chart.plot.getBoundingClientRect(), x = box.left + box.width * share(chart, cycles[row]) - tip.offsetWidth / 2;
    const below = box.bottom + tip.offsetHeight < innerHeight || box.top < tip.offsetHeight;
    tip.style.left = `${scrollX + clamp(x, 4, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${scrollY + (below ? box.bottom : box.top - tip.offsetHeight)}px`;
  };
  for (const chart of charts) {
    const rowAt = ({ clientX }) => {
      const box = chart.plot.getBoundingClientRect();
      return nearest(chart.span[0] + clamp((clientX - box.left) / box.width, 0, 1) * (chart.span[1] - chart.span[0]));
    };
    const isDrag = (event) => dragged && Math.abs(event.clientX - dragged.x) > 8;
    chart.element.onpointerdown = (event) => {
      dragged = { x: event.clientX, cycle: cycles[rowAt(event)] };
      chart.element.setPointerCapture(event.pointerId);
    };
    chart.element.onpointermove = (event) => point(chart, rowAt(event), isDrag(event) ? dragged.cycle : undefined);
    chart.element.onpointerup = (event) => {
      if (isDrag(event)) { zoom(dragged.cycle, cycles[rowAt(event)]); clear(); }
      else if (dragged) { point(chart, rowAt(event)); choose(pointed, chart.element.closest("figure")); }
      dragged = null;
    };
    chart.element.onpointercancel = () => { dragged = null; clear(); };
    chart.element.onpointerleave = (event) => event.pointerType === "touch" || clear();
  }
  for (const figure of new Set(charts.map((chart) => chart.element.closest("figure")))) {
    const chart = charts.find((each) => figure.contains(each.element));
    filled(figure, { tabindex: 0, "aria-describedby": "chart-help" }, []);
    figure.onfocus = () => figure.matches(":focus-visible") && point(chart, clamp(pointed, ...chart.span.map(nearest)));
    figure.onblur = clear;
    figure.onkeydown = (event) => {
      const [first, end] = chart.span.map(nearest), here = cycles[pointed];
      const row = { ArrowLeft: pointed - 1, ArrowRight: pointed + 1, PageUp: pointed - 10, PageDown: pointed + 10, Home: first, End: end }[event.key];
      const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (factor) zoom(here + (chart.span[0] - here) * factor, here + (chart.span[1] - here) * factor);
      else if (event.key === "Enter") choose(pointed, figure);
      else if (event.key === "Escape") { form.reset(); chosen.remove(); return clear(); }
      else if (row === undefined) return;
      event.preventDefault();
      point(chart, clamp(row ?? pointed, ...chart.span.map(nearest)));
    };
  }
})();
