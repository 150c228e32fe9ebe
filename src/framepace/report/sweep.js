// The sweep's cells as curves and a map, and the recommendations across scenarios.
"use strict";

for (const { figures } of data.cubes) {
  for (const [name, packed] of Object.entries(figures)) {
    figures[name] = new Float32Array(Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0)).buffer);
  }
}

const hangs = (cube) => cube.figures.hang_rate?.some((rate) => rate > 0) ?? false;
const inScenario = (axis) => data.scenario_axes.some(({ key }) => key === axis.key);
const heightOf = (row, name) => (name === "miss_rate" ? placed(row[name]) : name.endsWith("_us") ? inMs(row[name]) : 100 * row[name]);
const VARIABLES = ["miss_rate", "latency_mean_us", "animation_error_us", "pixel_share_mean", "hang_rate"];
const variablesOf = (cube) => VARIABLES.filter((name, place) => place < 2 || (name === "hang_rate" ? hangs(cube) : name in cube.figures));

function nearest(axis, value) {
  const gaps = axis.values.map((each) => (axis.numeric ? Math.abs(each - value) : Number(each !== value)));
  return Math.max(gaps.indexOf(Math.min(...gaps)), 0);
}

// The figures of the cell at these indices. Its hover text compares it with its own scenario's recommendation.
function cellAt(cube, indices) {
  const row = figuresAt(cube.figures, cube.axes.reduce((sum, axis, place) => sum * axis.values.length + indices[place], 0));
  const place = Object.fromEntries(cube.axes.map((axis, each) => [axis.key, axis.values[indices[each]]]));
  const best = data.scenarios.find((each) => sameScenario(placeOf(each), place))?.policies[0];
  row.setting = cube.axes.map((axis, each) => `${axis.key} ${axis.names[indices[each]]}`).join(", ");
  return { ...row, text: hoverText("", row, best && recommendationOf(best)) };
}

// Whether a recommendation lies in the slice through `indices` along the drawn axes.
const liesIn = (cube, indices, drawn, result) =>
  result.policy === cube.policy && recommendationOf(result) && drawn.some((axis) => axis.searched) &&
  cube.axes.every((axis, each) => (drawn.includes(axis) ? axis.key in result.place : result.place[axis.key] === axis.values[indices[each]]));

function showCurves(cube, indices, axis, scenario, target) {
  const [x, colour] = [positions(axis), colourOf(cube.policy)];
  const cells = axis.values.map((_, index) => cellAt(cube, indices.with(cube.axes.indexOf(axis), index)));
  const chosen = scenario.policies.filter((each) => liesIn(cube, indices, [axis], each));
  const mode = !axis.numeric ? "markers" : x.length > 30 ? "lines" : "lines+markers";
  const limits = {
    miss_rate: [(cell) => cell.band_low, (cell) => cell.band_high],
    latency_mean_us: [(cell) => inMs(cell.latency_mean_low_us), (cell) => inMs(cell.latency_mean_high_us)],
  };
  const charts = VARIABLES.map((name) => [name, chartIn(byId("curves"), `curve-${name}`)]);
  for (const [name, chart] of charts.filter(([name, chart]) => setShown(chart, variablesOf(cube).includes(name)))) {
    const line = { x, y: cells.map((cell) => heightOf(cell, name)), mode, line: { color: colour }, text: cells.map((cell) => cell.text), hoverinfo: "text" };
    const bands = axis.numeric && limits[name] ? [band(x, ...limits[name].map((limit) => cells.map(limit)), colour)] : [];
    const markers = chosen.map((each) => recommendedMarker(each, positionOf(axis, each.place[axis.key]), heightOf(recommendationOf(each), name)));
    const up = name === "miss_rate" ? rateLayout("y", target) : { yaxis: titled(data.labels[name], name === "hang_rate" ? { range: [-4, 104] } : {}) };
    draw(chart, [...bands, line, ...markers], { xaxis: parameterAxis(axis), showlegend: false, ...up });
  }
}

function rateColours() {
  const [least, ticks] = [Math.log10(data.floor), rateTicks(2 * data.floor, phoneWidth.matches ? 4 : 7)];
  const edge = Math.log10(2) / -least;
  const magma = ["#fcfdbf", "#fe9f6d", "#de4968", "#8c2981", "#3b0f70"].map((colour, place) => [1 - (1 - edge) * (1 - place / 4), colour]);
  return { zmin: least, zmax: 0, colorscale: [[0, "#dcecf5"], [magma[0][0], "#dcecf5"], ...magma], ticks: { tickvals: ticks.map(Math.log10), ticktext: ticks.map(percent) } };
}

function showMap(cube, indices, across, up, name, target) {
  const [columnAt, rowAt] = [across, up].map((axis) => cube.axes.indexOf(axis));
  const cells = up.values.map((_, row) => across.values.map((_, column) => cellAt(cube, indices.with(columnAt, column).with(rowAt, row))));
  const grid = (value) => cells.map((row) => row.map(value));
  const heights = grid((cell) => Math.log10(placed(cell.miss_rate) ?? NaN));
  const { ticks, ...scale } = name === "miss_rate" ? rateColours() : { colorscale: "Viridis", reversescale: true };
  const [x, y, level] = [positions(across), positions(up), Math.log10(target)];
  const z = name === "miss_rate" ? heights : grid((cell) => heightOf(cell, name));
  const colorbar = { title: { text: plain(data.labels[name]), side: "top" }, orientation: "h", thickness: 10, outlinewidth: 0, ...ticks };
  const contour = (color, width) => ({
    type: "contour", x, y, z: heights, autocontour: false, showscale: false, hoverinfo: "skip",
    line: { color, width, smoothing: 0 }, contours: { coloring: "none", start: level, end: level, size: 1 },
  });
  const markers = data.scenarios.flatMap(({ policies }) => policies).filter((each) => liesIn(cube, indices, [across, up], each))
    .map((each) => recommendedMarker(each, positionOf(across, each.place[across.key]), positionOf(up, each.place[up.key]), theme("paper")));
  const bounds = (at) => ({ range: [1.5 * at[0] - 0.5 * at[1], 1.5 * at.at(-1) - 0.5 * at.at(-2)], showgrid: false });
  draw(
    chartIn(byId("map"), "heat-map"),
    [{ type: "heatmap", x, y, z, text: grid((cell) => cell.text), hoverinfo: "text", colorbar, ...scale }, contour("white", 4), contour("black", 1.5), ...(markers.length > 40 ? [] : markers)],
    { xaxis: { ...parameterAxis(across), ...bounds(x) }, yaxis: { ...parameterAxis(up), ...bounds(y) }, showlegend: false, plot_bgcolor: "#9a9a9a" },
  );
}

// A setting that the reader has not chosen follows the scenario's recommendation.
function showSweep(scenario, target) {
  const cube = chosenOf("policy", data.cubes, ({ policy }) => policy);
  const { place } = scenario.policies.find(({ policy }) => policy === cube.policy) ?? scenario.policies[0];
  const indices = cube.axes.map((axis) => nearest(axis, inScenario(axis) ? place[axis.key] : chosenOf(heldName(axis), axis.values, String, place[axis.key])));
  const across = chosenOf("x", cube.axes, ({ key }) => key);
  const others = cube.axes.filter((axis) => axis !== across);
  const settings = others.filter((axis) => !inScenario(axis));
  menus("cut", [
    { name: "policy", label: "Policy", options: data.cubes.map(({ policy }) => [policy, policy]), value: cube.policy },
    axisMenu("x", "Against", cube.axes, across),
    ...settings.map((axis) => valueMenu(axis, axis.values[indices[cube.axes.indexOf(axis)]])),
  ]);
  byId("cut-reset").hidden = !settings.some((axis) => address().has(heldName(axis)));
  byId("cut-reset").onclick = () => choose(Object.fromEntries(settings.map((axis) => [heldName(axis), null])));
  showCurves(cube, indices, across, scenario, target);
  byId("map").hidden = !others.length;
  if (!others.length) return;
  const up = chosenOf("y", others, ({ key }) => key, others.find(({ key }) => key === "jitter") ?? others.find(inScenario) ?? others[0]);
  const name = chosenOf("map", variablesOf(cube), String);
  menus("map-cut", [
    { name: "map", label: "Map of", options: variablesOf(cube).map((each) => [each, data.labels[each]]), value: name },
    axisMenu("y", "Also against", others, up),
  ]);
  showMap(cube, indices, across, up, name, target);
}

function formulaLine(fitted) {
  const x = Array.from({ length: 41 }, (_, step) => fitted.domain[0] + ((fitted.domain[1] - fitted.domain[0]) * step) / 40);
  const y = x.map((value) => fitted.coefficients.reduceRight((sum, factor) => sum * value + factor, 0));
  return { x, y, mode: "lines", line: { color: colourOf(fitted.policy), width: 1.5 }, legendgroup: fitted.policy, showlegend: false, hoverinfo: "skip" };
}

function showTrends(scenario) {
  const [axis, place] = [chosenOf("along", data.scenario_axes, ({ key }) => key), placeOf(scenario)];
  menus("along", [axisMenu("along", "Against", data.scenario_axes, axis)]);
  const shown = data.scenarios.flatMap(({ policies }) => policies).filter((each) => recommendationOf(each) && sameScenario(each.place, place, axis.key));
  const fitted = data.formulas.filter((each) => each.variable === axis.key && sameScenario(each.scenario, place, axis.key));
  const here = positionOf(axis, place[axis.key]);
  for (const [name, chart] of data.trends.map((name) => [name, chartIn(byId("trends"), `trend-${name}`)])) {
    const isSetting = !VARIABLES.includes(name);
    const own = shown.filter((each) => !isSetting || each.setting === name);
    const points = [...Map.groupBy(own, ({ policy }) => policy)].map(([policy, part]) => ({
      name: brief(policy), legendgroup: policy, mode: "markers", showlegend: true, hoverinfo: "text",
      x: part.map((each) => positionOf(axis, each.place[axis.key])),
      y: part.map((each) => (isSetting ? each.place[name] : heightOf(recommendationOf(each), name))),
      text: part.map((each) => hoverText(policy, recommendationOf(each))),
      customdata: part.map((each) => each.place[axis.key]),
      marker: { size: 8, color: colourOf(policy), symbol: part.map((each) => (each.feasible ? "circle" : "circle-open")) },
    }));
    draw(chart, [...fitted.filter((each) => each.setting === name).map(formulaLine), ...points], {
      xaxis: parameterAxis(axis), yaxis: titled(data.labels[name]),
      shapes: [{ type: "line", layer: "below", x0: here, x1: here, yref: "paper", y0: 0, y1: 1, line: { color: theme("faint"), width: 1 } }],
    }, { onClick: (point) => choose({ [heldName(axis)]: point.customdata }) });
  }
}
