// Draws the plain charts of plots/series.py and the timeline of plots/pipeline.py, at any width.
"use strict";

const EVENT_SYMBOLS = { Origin: "triangle-down", Flip: "diamond", "Missed flip": "x", "Torn flip": "diamond-tall-open" };
const POINT_SYMBOLS = {
  o: "circle", s: "square", D: "diamond", "^": "triangle-up", P: "cross", "<": "triangle-left",
  X: "x", ">": "triangle-right", h: "hexagon", p: "pentagon", d: "diamond-tall",
};

function tracesOf({ label, colour: given, x, y, style, band: limits, width, marker }, inPercent) {
  const colour = style === "misses" ? theme("ink") : themed(given);
  const isPoints = style === "misses" || style === "points";
  const trace = {
    x, y: inPercent ? y.map((share) => 100 * share) : y, name: wrapped(label), showlegend: Boolean(label),
    mode: isPoints ? "markers" : x.length < 40 && style === "line" ? "lines+markers" : "lines",
    line: { color: colour, width: 1.4 * width, shape: style === "steps" ? "vh" : "linear" },
    marker: { color: colour, size: style === "points" ? 10 : 6, symbol: style === "misses" ? "x" : POINT_SYMBOLS[marker] },
    hovertemplate: `${wrapped(label)}${label && "<br>"}%{x:,.5~r}, %{y:,.4~r}<extra></extra>`,
  };
  return limits ? [band(x, ...limits, colour), trace] : [trace];
}

function showWords(id, { title, note }) {
  byId(id).querySelector("h3").textContent = title;
  byId(id).querySelector(".aside").textContent = note;
}

// Each column of panels is a stack, and the stacks wrap on a narrow page.
function showChart(id, content) {
  byId(id).hidden = !content;
  if (!content) return;
  showWords(id, content);
  const stacks = byId(id).querySelector(".pair");
  while (stacks.children.length < content.rows[0].length) stacks.append(document.createElement("div"));
  for (const [row, panels] of content.rows.entries()) {
    const highest = Math.max(1, ...panels.flatMap(({ series }) => series.map((each) => Math.max(...(each.band?.[1] ?? each.y)))));
    const linear = content.rows.length > 1 ? { range: [-0.03 * highest, 1.05 * highest] } : { rangemode: "tozero" };
    for (const [column, panel] of panels.entries()) {
      const chart = chartIn(stacks.children[column], `${id}-${row + 1}-${column + 1}`);
      chart.classList.toggle("short", row > 0);
      chart.parentElement.querySelector("figcaption").textContent = panel.title.replace("\n", ": ");
      const ticks = panel.least_share && rateTicks(panel.least_share, 7);
      const up = ticks ? { type: "log", range: [Math.log10(100 * panel.least_share), 2.15], tickvals: ticks.map((tick) => 100 * tick), ticktext: ticks.map(percent) } : linear;
      const layout = { xaxis: titled(panel.x_label, panel.x_range ? { range: panel.x_range } : {}), yaxis: titled(panel.y_label, up) };
      draw(chart, panel.series.flatMap((each) => tracesOf(each, Boolean(ticks))), layout, { ifEmpty: content.if_empty });
    }
  }
}

function timelineBars({ bars, length_ms: lengthMs }, waiting, widthPx) {
  const own = bars.filter((bar) => bar.waiting === waiting).map((bar) => ({ ...bar, from: Math.max(bar.start_ms, 0), to: Math.min(bar.end_ms, lengthMs) }));
  const fits = (bar) => (text) => 7 * text.length + 4 < ((bar.to - bar.from) / lengthMs) * widthPx;
  const label = (bar) => [bar.detail && `${bar.frame}: ${bar.detail}`, String(bar.frame)].filter(Boolean).find(fits(bar)) ?? "";
  const colours = own.map((bar) => themed(bar.colour));
  return {
    type: "bar", orientation: "h", name: waiting ? "Wait" : "Work", width: waiting ? 0.32 : 0.64,
    y: own.map((bar) => bar.row), base: own.map((bar) => bar.from), x: own.map((bar) => bar.to - bar.from),
    text: own.map((bar) => (waiting ? "" : plain(label(bar)))), textposition: "inside", insidetextanchor: "middle",
    textangle: 0, constraintext: "none", textfont: { size: 11, color: theme("ink") },
    hoverinfo: "text", hovertext: own.map((bar) => wrapped(`Frame ${bar.frame}: ${bar.name}, ${(bar.end_ms - bar.start_ms).toFixed(2)} ms`)),
    marker: {
      color: colours.map((colour) => `${colour}70`), line: { color: colours, width: 1 },
      ...(waiting && { pattern: { shape: "/", size: 4, solidity: 0.35, fgcolor: colours, bgcolor: theme("paper") } }),
    },
  };
}

function showTimeline(id, content) {
  byId(id).hidden = false;
  showWords(id, content);
  const { tracks, events, vblanks_ms: vblanks } = content;
  const chart = chartIn(byId(id), `${id}-chart`);
  chart.style.height = `${130 + 36 * tracks.length}px`;
  const grid = {
    name: "Vblank", mode: "lines", line: { color: theme("faint"), width: 1, dash: "dot" }, hoverinfo: "skip",
    x: vblanks.flatMap((at) => [at, at, null]), y: vblanks.flatMap(() => [-0.5, tracks.length - 0.5, null]),
  };
  const markers = events.map(({ kind, row, times_ms: x }) => ({
    name: kind, x, y: x.map(() => row), mode: "markers", marker: { symbol: EVENT_SYMBOLS[kind], size: 8, color: theme("ink") },
    hovertemplate: `${kind} at %{x:.2f} ms<extra></extra>`, cliponaxis: false,
  }));
  const names = tracks.map((track) => (phoneWidth.matches ? track.replace(" ", "<br>") : track));
  draw(chart, [...[false, true].map((waiting) => timelineBars(content, waiting, chart.clientWidth - 100)), ...markers, ...(vblanks.length ? [grid] : [])], {
    barmode: "overlay",
    xaxis: titled(content.x_label, { range: [0, content.length_ms], showgrid: false }),
    yaxis: titled("", { range: [tracks.length - 0.5, -0.5], tickvals: tracks.map((_, row) => row), ticktext: names, showgrid: false }),
  });
}

function showFrames() {
  const { latency, offsets, timeline, worst_episode: worstEpisode, captures } = data.frames;
  showChart("latency-distribution", latency);
  showChart("offset-over-time", offsets);
  if (timeline) showTimeline("timeline", timeline);
  if (worstEpisode) showTimeline("worst-episode", worstEpisode);
  const capture = chosenOf("capture", captures, ({ label }) => label);
  if (captures.length > 1) menus("capture-menu", [{ name: "capture", label: "Capture", options: captures.map(({ label }) => [label, label]), value: capture.label }]);
  showChart("capture", capture?.chart);
}
