// Colours, words, axes and markers that the page's charts share.
"use strict";

const darkTheme = matchMedia("(prefers-color-scheme: dark)");
const phoneWidth = matchMedia("(max-width: 40rem)");
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// A palette colour, lifted towards white on a dark page as the style sheet lifts the swatches.
function themed(colour) {
  const lift = parseFloat(theme("lift")) / 100;
  return colour.replace(/\w\w/g, (part) => Math.round(255 * lift + parseInt(part, 16) * (1 - lift)).toString(16).padStart(2, "0"));
}

const colourOf = (policy) => themed(new Map(data.colours).get(policy));

// Plotly reads some HTML in any text that it shows, and templates in hover text.
const plain = (text) => String(text).replace(/[&<>%$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const brief = (text) => plain(text.length > 28 ? `${text.slice(0, 13)}…${text.slice(-13)}` : text);
const wrapped = (text) => text.match(/\S.{0,41}(?=\s|$)|\S+/g)?.map(plain).join("<br>") ?? "";
const percent = (rate) => (100 * rate).toLocaleString("en", { maximumSignificantDigits: 3 });
const msText = (timeUs) => (Number.isFinite(timeUs) ? `${(timeUs / 1000).toFixed(2)} ms` : "-");
const inMs = (timeUs) => (Number.isFinite(timeUs) ? timeUs / 1000 : null);
const placed = (rate) => (Number.isFinite(rate) ? Math.max(rate, data.floor) : null);

const figuresAt = (figures, index) => Object.fromEntries(Object.entries(figures).map(([name, values]) => [name, values[index]]));
const rowsOf = ({ settings, figures }) => settings.map((setting, index) => ({ setting, ...figuresAt(figures, index) }));
const recommendationOf = (result) => rowsOf(result.chosen)[0];

// What hovering says of a setting. Where it has less latency than `best`, that includes why it was not chosen.
function hoverText(heading, row, best) {
  const { miss_rate: rate, miss_rate_low: low, miss_rate_high: high } = row;
  const lines = [heading, row.setting];
  if (Number.isFinite(rate)) {
    lines.push(rate ? `${percent(rate)} % missed (${percent(low)} to ${percent(high)} %)` : `no miss seen (below ${percent(high)} %)`);
    lines.push(`mean latency ${msText(row.latency_mean_us)}`);
  } else if (!row.hang_rate) lines.push("unfinished");
  if (Number.isFinite(row.animation_error_us)) lines.push(`animation error ${msText(row.animation_error_us)}`);
  if (Number.isFinite(row.pixel_share_mean)) lines.push(`${percent(row.pixel_share_mean)} % of the pixels`);
  if (row.hang_rate > 0) lines.push(`GPU hung on ${percent(row.hang_rate)} % of devices`);
  if (best && row.latency_mean_us < best.latency_mean_us - 5) lines.push(`Less latency than the recommendation, but ${data.objections[row.objection]}.`);
  return lines.filter(Boolean).map(wrapped).join("<br>");
}

function rateTicks(least, most) {
  const decades = Math.floor(-Math.log10(least));
  const step = Math.ceil((decades + 1) / most);
  return Array.from({ length: Math.floor(decades / step) + 1 }, (_, place) => 10 ** (-place * step));
}

const titled = (text, rest = {}) => ({
  title: { text: plain(text), standoff: 8 }, automargin: true, zeroline: false, showline: true, linecolor: theme("faint"),
  gridcolor: theme("grid"), exponentformat: "none", separatethousands: true, ...rest,
});

// A logarithmic axis of miss rates, with the target's line and, where there are any, a band for rates of zero.
function rateLayout(along, target, top = 1.6) {
  const other = along === "x" ? "y" : "x";
  const least = data.has_zeros ? 5 * data.floor : Math.min(data.floor, target);
  const decades = rateTicks(least / 10, along === "x" ? 5 : 8);
  const parts = along === "x" && innerWidth < 640 ? [1, 0.3] : [1, 0.5, 0.2]; // of a decade, as many as have room
  const ticks = (top / least > 300 ? decades : rateTicks(least / 10, 9).flatMap((tick) => parts.map((part) => part * tick))).filter((tick) => tick >= least);
  const across = (from, to) => ({ [`${along}0`]: from, [`${along}1`]: to, [`${other}ref`]: "paper", [`${other}0`]: 0, [`${other}1`]: 1 });
  const zeros = data.has_zeros ? [data.floor] : [];
  return {
    [`${along}axis`]: titled(data.labels.miss_rate, {
      type: "log", range: [Math.log10(data.has_zeros ? data.floor / 2 : least / 1.1), Math.log10(top)],
      tickvals: [...ticks, ...zeros], ticktext: [...ticks.map(percent), ...zeros.map(() => "none")],
    }),
    shapes: [
      ...zeros.map((at) => ({ type: "rect", layer: "below", fillcolor: theme("grid"), line: { width: 0 }, ...across(at / 2, at * 2) })),
      { type: "line", line: { color: theme("ink"), width: 1, dash: "dash" }, ...across(target, target) },
    ],
  };
}

// Names sit at whole numbers, so that Plotly never takes one for a date or a number.
const positions = (axis) => (axis.numeric ? axis.values : axis.values.map((_, place) => place));
const positionOf = (axis, value) => (axis.numeric ? value : axis.values.indexOf(value));
const parameterAxis = (axis) =>
  titled(axis.label, axis.numeric && axis.values.length > 3 ? {} : { tickvals: positions(axis), ticktext: axis.names.map(brief) });

// A band between two limits at each position. Each unbroken stretch is its own outline, so none crosses a gap.
function band(at, low, high, colour, along = "x") {
  const stretches = [[]];
  at.forEach((_, index) => (Number.isFinite(low[index]) && Number.isFinite(high[index]) ? stretches.at(-1).push(index) : stretches.push([])));
  const outline = (out, back) => stretches.filter(({ length }) => length > 1)
    .flatMap((stretch) => [...stretch.map((index) => out[index]), ...stretch.toReversed().map((index) => back[index]), null]);
  return {
    [along]: outline(at, at), [along === "x" ? "y" : "x"]: outline(low, high),
    mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: `${colour}40`, hoverinfo: "skip", showlegend: false,
  };
}

function recommendedMarker(result, x, y, colour = colourOf(result.policy)) {
  return {
    x: [x], y: [y], mode: "markers", showlegend: false, legendgroup: result.policy, hoverinfo: "text", cliponaxis: false,
    text: [hoverText(`${result.feasible ? "Recommended" : "Best found"}: ${result.policy}`, recommendationOf(result))],
    marker: { symbol: result.feasible ? "star" : "triangle-down", size: 13, color: colour, line: { color: theme("ink"), width: 1 } },
  };
}

// The chart with this id, made inside `parent` on first use, with a button that saves it as SVG.
function chartIn(parent, id) {
  if (!byId(id)) {
    const figure = byId("chart-template").content.firstElementChild.cloneNode(true);
    figure.querySelector(".chart").id = id;
    figure.querySelector("button").onclick = () => Plotly.downloadImage(id, { format: "svg", filename: id, width: null, height: null });
    parent.append(figure);
  }
  return byId(id);
}

function setShown(chart, shown) {
  chart.parentElement.hidden = !shown;
  return shown;
}

// A chart is drawn once it nears the screen, so that the page opens and answers its menus at once.
const undrawn = new Map();
const nearScreen = new IntersectionObserver((entries) => entries.filter((each) => each.isIntersecting).forEach(({ target }) => drawNow(target)), { rootMargin: "200px" });

function drawNow(chart) {
  nearScreen.unobserve(chart);
  undrawn.get(chart)?.();
  undrawn.delete(chart);
  chart.ariaBusy = "false";
}

addEventListener("beforeprint", () => [...undrawn.keys()].forEach(drawNow));

function draw(chart, traces, layout, { ifEmpty = "No figures here: unfinished, or the GPU hung.", onClick } = {}) {
  const any = traces.some((trace) => (trace.z?.flat() ?? trace.y).some(Number.isFinite));
  const empty = { xaxis: { visible: false }, yaxis: { visible: false }, annotations: [{ text: wrapped(ifEmpty), xref: "paper", yref: "paper", showarrow: false }] };
  const whole = {
    font: { family: "system-ui, sans-serif", size: 12, color: theme("ink") },
    paper_bgcolor: theme("paper"), plot_bgcolor: theme("paper"),
    margin: { l: 10, r: 12, t: 16, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", tracegroupgap: 0 },
    hovermode: "closest", hoverlabel: { align: "left" },
    dragmode: !matchMedia("(pointer: coarse)").matches && "zoom", // on a phone, dragging scrolls the page
    ...(any ? layout : empty),
  };
  const content = JSON.stringify([traces, whole]);
  if (content === chart.content) return;
  Object.assign(chart, { content, ariaBusy: "true" });
  undrawn.set(chart, () => {
    // Made anew, since Plotly would otherwise keep its first axes for a double click to restore.
    Plotly.newPlot(chart, any ? traces : [], whole, { responsive: true, displayModeBar: false, showTips: false, doubleClick: "reset" });
    if (onClick) chart.on("plotly_click", ({ points }) => onClick(points[0]));
  });
  nearScreen.observe(chart);
}
