// Axes, marks and controls that the page's charts share.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const INK = "#1a1a1a";
const colours = new Map(data.colours);
const byId = (id) => document.getElementById(id);

// Plotly reads some HTML in any text that it shows, and templates in hover text.
const plain = (text) => String(text).replace(/[&<>%$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const brief = (text) => plain(text.length > 28 ? `${text.slice(0, 13)}…${text.slice(-13)}` : text);
const percent = (rate) => (100 * rate).toLocaleString("en", { maximumSignificantDigits: 3 });
const placed = (rate) => (rate === null || Number.isNaN(rate) ? null : Math.max(rate, data.floor));

function scoreText([rate, low, high, latencyMs]) {
  const missed = rate ? `${percent(rate)} % missed (${percent(low)} to ${percent(high)} %)` : `no miss seen (below ${percent(high)} %)`;
  return rate === null || Number.isNaN(rate) ? "no figure" : `${missed}<br>mean latency ${latencyMs.toFixed(2)} ms`;
}

function rateTicks(most) {
  const decades = Math.floor(-Math.log10(2 * data.floor));
  const step = Math.ceil((decades + 1) / most);
  return Array.from({ length: Math.floor(decades / step) + 1 }, (_, place) => 10 ** (-place * step));
}

const titled = (text, rest = {}) => ({ title: { text: plain(text), standoff: 8 }, automargin: true, zeroline: false, showline: true, gridcolor: "#e8e8e8", exponentformat: "none", separatethousands: true, ...rest });

// A logarithmic axis of miss rates, with the target's line and a band for rates of zero.
function rateLayout(along, top = 1.6) {
  const other = along === "x" ? "y" : "x";
  const ticks = rateTicks(along === "x" && innerWidth < 640 ? 5 : 8);
  const across = (from, to) => ({ [`${along}0`]: from, [`${along}1`]: to, [`${other}ref`]: "paper", [`${other}0`]: 0, [`${other}1`]: 1 });
  return {
    [`${along}axis`]: titled(data.labels.miss_rate, {
      type: "log",
      range: [Math.log10(data.floor / 2), Math.log10(top)],
      tickvals: [...ticks.filter((tick) => tick > 5 * data.floor), data.floor],
      ticktext: [...ticks.filter((tick) => tick > 5 * data.floor).map(percent), "none"],
    }),
    shapes: [
      { type: "rect", layer: "below", fillcolor: "#efefef", line: { width: 0 }, ...across(data.floor / 2, data.floor * 2) },
      { type: "line", line: { color: INK, width: 1, dash: "dash" }, ...across(data.target, data.target) },
    ],
  };
}

// Names sit at whole numbers, so that Plotly never takes one for a date or a number.
const positions = (axis) => (axis.numeric ? axis.values : axis.values.map((_, place) => place));
const positionOf = (axis, value) => (axis.numeric ? value : axis.values.indexOf(value));
const parameterAxis = (axis) =>
  titled(axis.label, axis.numeric && axis.values.length > 3 ? {} : { tickvals: positions(axis), ticktext: axis.names.map(brief) });

function recommended(chosen, x, y, colour = colours.get(chosen.policy)) {
  return {
    x: [x], y: [y], mode: "markers", showlegend: false, legendgroup: chosen.policy, hoverinfo: "text", cliponaxis: false,
    text: [`${chosen.feasible ? "Recommended" : "Best found"}: ${brief(chosen.policy)}<br>${pointText(chosen.point)}`],
    marker: { symbol: chosen.feasible ? "star" : "triangle-down", size: 14, color: colour, line: { color: INK, width: 1 } },
  };
}

const pointText = (point) => `${plain(point[4]).replaceAll(", ", "<br>")}<br>${scoreText(point)}`;

function draw(id, traces, layout) {
  const empty = { text: "No figures here: unfinished, or the GPU hung.", xref: "paper", yref: "paper", showarrow: false };
  const any = traces.some((trace) => (trace.z?.flat() ?? trace.y).some(Number.isFinite));
  const shared = {
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    margin: { l: 10, r: 12, t: 28, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    hoverlabel: { align: "left" },
    dragmode: matchMedia("(hover: hover)").matches && "zoom", // on a phone, dragging scrolls the page
    annotations: any ? [] : [empty],
  };
  Plotly.react(id, traces, { ...shared, ...(any ? layout : { xaxis: { visible: false }, yaxis: { visible: false } }) }, { responsive: true, displayModeBar: false });
}

// Replaces a row of menus. Each is its label, its options' names, the index chosen and what a choice does.
function menus(id, entries) {
  const focused = [...byId(id).querySelectorAll("select")].indexOf(document.activeElement);
  byId(id).replaceChildren(
    ...entries.map(([label, names, index, choose]) => {
      const [row, menu] = [document.createElement("label"), document.createElement("select")];
      menu.append(...names.map((name) => new Option(name)));
      menu.selectedIndex = index;
      menu.onchange = () => choose(menu.selectedIndex);
      row.append(label, menu);
      return row;
    }),
  );
  byId(id).querySelectorAll("select")[focused]?.focus({ preventScroll: true });
}
