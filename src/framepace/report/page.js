// What the reader has chosen, and the charts that follow from it.
"use strict";

const view = { scenario: data.headline, cube: 0, x: 0, y: null, held: new Map(), variable: 0, along: 0 };
const group = () => data.scenarios[view.scenario];
const MAP_VARIABLES = ["miss_rate", "latency_mean_us", "hang_rate"];

for (const cube of data.cubes) {
  for (const [name, packed] of Object.entries(cube.cells)) {
    cube.cells[name] = new Float32Array(Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0)).buffer);
  }
  cube.hangs = cube.cells.hang_rate.some((rate) => rate > 0);
}

const sameScenario = (first, second, except) => data.scenarioAxes.every(({ key }) => key === except || first[key] === second[key]);

function goTo(place) {
  const found = data.scenarios.findIndex(([best]) => sameScenario(best.place, place));
  if (found >= 0) view.scenario = found;
  view.held.clear();
  show();
}

function showAnswer() {
  const [answer, checks] = document.querySelectorAll("body > template")[view.scenario].content.cloneNode(true).children;
  byId("answer").replaceChildren(answer);
  byId("checks").replaceChildren(checks);
  const { place } = group()[0];
  menus("scenario", data.scenarioAxes.map(({ key, label, names, values }) =>
    [label, names, values.indexOf(place[key]), (index) => goTo({ ...place, [key]: values[index] })]));
}

function showFrontier() {
  const lines = group().map(({ policy, frontier, point }) => {
    const points = frontier.length || !point ? frontier : [point];
    return {
      name: brief(policy), legendgroup: policy, mode: "lines+markers", showlegend: true, hoverinfo: "text",
      x: points.map((each) => placed(each[0])), y: points.map((each) => each[3]),
      text: points.map((each) => `${brief(policy)}<br>${pointText(each)}`),
      line: { color: colours.get(policy) }, marker: { size: 5 },
    };
  });
  const marks = group().filter(({ point }) => point).map((each) => recommended(each, placed(each.point[0]), each.point[3]));
  const top = Math.min(2 * Math.max(5 * data.target, ...[...lines, ...marks].flatMap(({ x }) => x)), 1.6);
  draw("frontier", [...lines, ...marks], { ...rateLayout("x", top), yaxis: titled(data.labels.latency_mean_us) });
}

function nearest(axis, value) {
  const gaps = axis.values.map((each) => (axis.numeric ? Math.abs(each - value) : Number(each !== value)));
  return Math.max(gaps.indexOf(Math.min(...gaps)), 0);
}

// The figures of the cell at these indices.
function cellAt(cube, indices) {
  const at = cube.axes.reduce((sum, axis, place) => sum * axis.values.length + indices[place], 0);
  const cell = Object.fromEntries(Object.entries(cube.cells).map(([name, values]) => [name, values[at]]));
  const score = scoreText([cell.miss_rate, cell.miss_rate_low, cell.miss_rate_high, cell.latency_mean_us / 1000]);
  const lines = cube.axes.map((axis, place) => `${plain(axis.key)} ${brief(axis.names[indices[place]])}`);
  lines.push(Number.isNaN(cell.hang_rate) ? "unfinished" : score);
  if (cell.hang_rate > 0) lines.push(`GPU hung on ${percent(cell.hang_rate)} % of devices`);
  return { ...cell, text: lines.join("<br>") };
}

// Whether a recommendation lies in the slice through `indices` along the drawn axes.
const liesIn = (cube, indices, drawn, { policy, point, place }) =>
  policy === cube.policy && point && drawn.some((each) => cube.axes[each].searched) &&
  cube.axes.every((axis, each) => (drawn.includes(each) ? axis.key in place : place[axis.key] === axis.values[indices[each]]));

function showCurves(cube, indices) {
  const [axis, colour] = [cube.axes[view.x], colours.get(cube.policy)];
  const [x, cells] = [positions(axis), axis.values.map((_, index) => cellAt(cube, indices.with(view.x, index)))];
  const chosen = group().filter((each) => liesIn(cube, indices, [view.x], each));
  const mode = !axis.numeric ? "markers" : x.length > 30 ? "lines" : "lines+markers";
  const line = (y) => ({ x, y: cells.map(y), mode, line: { color: colour }, text: cells.map((cell) => cell.text), hoverinfo: "text" });
  const edge = (y) => ({ x, y: cells.map(y), mode: "lines", line: { width: 0 }, hoverinfo: "skip" });
  const band = (low, high) => (axis.numeric ? [edge(low), { ...edge(high), fill: "tonexty", fillcolor: `${colour}40` }] : []);
  const marks = (y) => chosen.map((each) => recommended(each, positionOf(axis, each.place[axis.key]), y(each.point)));
  const rate = (name) => (cell) => placed(cell.miss_rate && cell[name]) ?? null;
  const ms = (name) => (cell) => cell[name] / 1000;
  const layout = (rest) => ({ xaxis: parameterAxis(axis), showlegend: false, ...rest });
  byId("curve-hang").hidden = !cube.hangs;
  draw("curve-miss", [...band(rate("miss_rate_low"), rate("miss_rate_high")), line((cell) => placed(cell.miss_rate)), ...marks((point) => placed(point[0]))], layout(rateLayout("y")));
  draw("curve-latency", [...band(ms("latency_mean_low_us"), ms("latency_mean_high_us")), line(ms("latency_mean_us")), ...marks((point) => point[3])], layout({ yaxis: titled(data.labels.latency_mean_us) }));
  if (cube.hangs) draw("curve-hang", [line((cell) => 100 * cell.hang_rate)], layout({ yaxis: titled(data.labels.hang_rate, { range: [-4, 104] }) }));
}

function rateColours() {
  const [least, ticks] = [Math.log10(data.floor), rateTicks(innerWidth < 640 ? 4 : 7)];
  const edge = Math.log10(2) / -least;
  const magma = ["#fcfdbf", "#fe9f6d", "#de4968", "#8c2981", "#3b0f70"].map((colour, place) => [1 - (1 - edge) * (1 - place / 4), colour]);
  return { zmin: least, zmax: 0, colorscale: [[0, "#dcecf5"], [magma[0][0], "#dcecf5"], ...magma], ticks: { tickvals: ticks.map(Math.log10), ticktext: ticks.map(percent) } };
}

function showMap(cube, indices) {
  const [across, up, name] = [cube.axes[view.x], cube.axes[view.y], MAP_VARIABLES[view.variable]];
  const cells = up.values.map((_, row) => across.values.map((_, column) => cellAt(cube, indices.with(view.x, column).with(view.y, row))));
  const grid = (value) => cells.map((row) => row.map(value));
  const heights = grid((cell) => Math.log10(placed(cell.miss_rate) ?? NaN));
  const { ticks, ...scale } = name === "miss_rate" ? rateColours() : { colorscale: "Viridis", reversescale: true };
  const [x, y, target] = [positions(across), positions(up), Math.log10(data.target)];
  const z = name === "miss_rate" ? heights : grid((cell) => cell[name] * (name === "hang_rate" ? 100 : 0.001));
  const colorbar = { title: { text: plain(data.labels[name]), side: "top" }, orientation: "h", thickness: 10, outlinewidth: 0, ...ticks };
  const contour = (color, width) => ({ type: "contour", x, y, z: heights, autocontour: false, showscale: false, hoverinfo: "skip", line: { color, width, smoothing: 0 }, contours: { coloring: "none", start: target, end: target, size: 1 } });
  const marks = data.scenarios.flat().filter((each) => liesIn(cube, indices, [view.x, view.y], each))
    .map((each) => recommended(each, positionOf(across, each.place[across.key]), positionOf(up, each.place[up.key]), "white"));
  const bounds = (at) => ({ range: [1.5 * at[0] - 0.5 * at[1], 1.5 * at.at(-1) - 0.5 * at.at(-2)], showgrid: false });
  draw(
    "heat",
    [{ type: "heatmap", x, y, z, text: grid((cell) => cell.text), hoverinfo: "text", colorbar, ...scale }, contour("white", 4), contour(INK, 1.5), ...(marks.length > 40 ? [] : marks)],
    { xaxis: { ...parameterAxis(across), ...bounds(x) }, yaxis: { ...parameterAxis(up), ...bounds(y) }, showlegend: false, plot_bgcolor: "#9a9a9a" },
  );
}

function showSweep() {
  const cube = data.cubes[view.cube];
  const { place } = group().find(({ policy }) => policy === cube.policy) ?? group()[0];
  const indices = cube.axes.map((axis) => view.held.get(axis.key) ?? nearest(axis, place[axis.key]));
  const inScenario = (axis) => data.scenarioAxes.some(({ key }) => key === axis.key);
  const others = cube.axes.filter((_, each) => each !== view.x);
  view.y ??= cube.axes.indexOf(others.find(({ key }) => key === "jitter") ?? others.find(inScenario) ?? others[0]);
  const change = (act) => (index) => { act(index); showSweep(); };
  const labels = (axes) => axes.map(({ label }) => label);
  menus("cut", [
    ["Policy", data.cubes.map(({ policy }) => policy), view.cube, change((index) => Object.assign(view, { cube: index, x: 0, y: null, variable: 0, held: new Map() }))],
    ["Against", labels(cube.axes), view.x, change((index) => Object.assign(view, { x: index, y: null }))],
    ...others.filter((axis) => !inScenario(axis)).map((axis) =>
      [axis.label, axis.names, indices[cube.axes.indexOf(axis)], change((index) => view.held.set(axis.key, index))]),
  ]);
  showCurves(cube, indices);
  byId("map").hidden = !others.length;
  if (!others.length) return;
  menus("map-cut", [
    ["Map of", MAP_VARIABLES.slice(0, cube.hangs ? 3 : 2).map((name) => data.labels[name]), view.variable, change((index) => (view.variable = index))],
    ["Also against", labels(others), others.indexOf(cube.axes[view.y]), change((index) => (view.y = cube.axes.indexOf(others[index])))],
  ]);
  showMap(cube, indices);
}

function formulaLine(fitted) {
  const x = Array.from({ length: 41 }, (_, step) => fitted.domain[0] + ((fitted.domain[1] - fitted.domain[0]) * step) / 40);
  const y = x.map((value) => fitted.coefficients.reduceRight((sum, factor) => sum * value + factor, 0));
  return { x, y, mode: "lines", line: { color: colours.get(fitted.policy), width: 1.5 }, legendgroup: fitted.policy, showlegend: false, hoverinfo: "skip" };
}

function showTrends() {
  const [axis, { place }] = [data.scenarioAxes[view.along], group()[0]];
  menus("along", [["Against", data.scenarioAxes.map(({ label }) => label), view.along, (index) => { view.along = index; showTrends(); }]]);
  const shown = data.scenarios.flat().filter((each) => each.point && sameScenario(each.place, place, axis.key));
  const fitted = data.formulas.filter((each) => each.variable === axis.key && sameScenario(each.scenario, place, axis.key));
  const here = positionOf(axis, place[axis.key]);
  for (const name of ["offset_us", "margin_us", "latency"]) {
    const chart = byId(`trend-${name}`);
    if (chart.hidden) continue;
    const own = shown.filter((each) => name === "latency" || each.setting === name);
    const points = [...Map.groupBy(own, ({ policy }) => policy)].map(([policy, part]) => ({
      name: brief(policy), legendgroup: policy, mode: "markers", showlegend: true, hoverinfo: "text",
      x: part.map((each) => positionOf(axis, each.place[axis.key])),
      y: part.map((each) => (name === "latency" ? each.point[3] : each.place[name])),
      text: part.map((each) => `${brief(policy)}<br>${pointText(each.point)}`),
      customdata: part.map((each) => each.place),
      marker: { size: 8, color: colours.get(policy), symbol: part.map((each) => (each.feasible ? "circle" : "circle-open")) },
    }));
    draw(chart.id, [...fitted.filter((each) => each.setting === name).map(formulaLine), ...points], {
      xaxis: parameterAxis(axis),
      yaxis: titled(data.labels[name] ?? data.labels.latency_mean_us),
      shapes: [{ type: "line", layer: "below", x0: here, x1: here, yref: "paper", y0: 0, y1: 1, line: { color: "#b5b5b5", width: 1 } }],
    });
    chart.removeAllListeners("plotly_click");
    chart.on("plotly_click", (event) => goTo(event.points[0].customdata));
  }
}

function show() {
  showAnswer();
  showFrontier();
  if (data.cubes.length) showSweep();
  if (data.scenarioAxes.length) showTrends();
}

for (const name of data.scenarioAxes.length ? ["offset_us", "margin_us"] : []) {
  byId(`trend-${name}`).hidden = !data.scenarios.flat().some(({ setting }) => setting === name);
}
view.cube = Math.max(data.cubes.findIndex(({ policy }) => policy === group()[0].policy), 0);
show();
