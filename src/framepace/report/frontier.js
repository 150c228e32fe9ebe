// Each policy's frontier, and what it gives at the target that the reader sets.
"use strict";

// At the fit's own target that is the recommendation. Elsewhere it is the least latency that meets the target.
function settingAt(result, target) {
  if (target === data.target) return recommendationOf(result);
  const meeting = [...rowsOf(result.frontier), ...rowsOf(result.chosen)].filter((row) => (row.least_target ?? 1) <= target);
  return meeting.sort((first, second) => first.latency_mean_us - second.latency_mean_us)[0];
}

function showTarget({ policies }, target) {
  const isOwn = target === data.target;
  byId("target").value = Math.max(data.targets.findLastIndex((each) => each <= target), 0);
  byId("target").ariaValueText = byId("target-text").textContent = `${percent(target)} %`;
  byId("target-reset").hidden = byId("target-moved").hidden = isOwn;
  byId("target-option").textContent = `--miss-rate ${percent(target)}%`;
  const rows = policies.map((result) => ({ result, row: settingAt(result, target) }));
  if (!isOwn) rows.sort((first, second) => (first.row?.latency_mean_us ?? 1e12) - (second.row?.latency_mean_us ?? 1e12));
  byId("at-target").replaceChildren(...rows.map(({ result, row }) => {
    const line = byId("target-row-template").content.firstElementChild.cloneNode(true);
    const [name, latency, animationError, missed, setting] = line.cells;
    name.querySelector(".swatch").style.setProperty("--colour", new Map(data.colours).get(result.policy));
    name.querySelector("b").textContent = result.policy;
    name.querySelector("span.aside").textContent = isOwn ? (result.feasible ? "" : result.verdict) : row ? "" : "not met";
    setting.firstChild.textContent = row?.setting ?? "";
    latency.textContent = msText(row?.latency_mean_us);
    animationError.textContent = msText(row?.animation_error_us);
    missed.textContent = row ? `${percent(row.miss_rate)} %` : "-";
    return line;
  }));
}

function showFrontier({ policies }, target) {
  const best = recommendationOf(policies[0]);
  const rates = policies.flatMap((each) => [...rowsOf(each.frontier), ...rowsOf(each.chosen)]).map((row) => row.miss_rate);
  const top = Math.min(1.5 * Math.max(2 * data.target, target, ...rates), 1.6);
  const isMeasured = (name) => policies.some(({ frontier }) => name in frontier.figures);
  const charts = ["latency_mean_us", "animation_error_us"].map((name) => [name, chartIn(byId("frontiers"), `frontier-${name}`)]);
  for (const [name, chart] of charts.filter(([name, chart]) => setShown(chart, name === "latency_mean_us" || isMeasured(name)))) {
    const [bands, lines, markers] = [[], [], []];
    for (const [rank, result] of policies.entries()) {
      const [rows, colour, row] = [rowsOf(result.frontier), colourOf(result.policy), settingAt(result, target)];
      const y = rows.map((each) => inMs(each[name]));
      if (name === "latency_mean_us" && (rank === 0 || policies.length <= 3)) {
        bands.push({ ...band(y, result.frontier.figures.band_low, result.frontier.figures.band_high, colour, "y"), legendgroup: result.policy });
      }
      lines.push({
        name: brief(result.policy), legendgroup: result.policy, mode: "lines+markers", showlegend: true, hoverinfo: "text",
        x: rows.map((each) => placed(each.miss_rate)), y, text: rows.map((each) => hoverText(result.policy, each, best)),
        line: { color: colour, width: 1.6 }, marker: { size: 4 },
      });
      if (!row) continue;
      const marker = recommendedMarker(result, placed(row.miss_rate), inMs(row[name]));
      if (target !== data.target || rank > 0) Object.assign(marker.marker, { symbol: "circle", size: 9 });
      if (target !== data.target) marker.text = [hoverText(result.policy, row)];
      markers.unshift(marker);
    }
    draw(chart, [...bands, ...lines, ...markers], { ...rateLayout("x", target, top), yaxis: titled(data.labels[name]) });
  }
}

byId("target").oninput = ({ target: slider }) => choose({ target: data.targets[slider.value] }, address().has("target"));
byId("target-reset").onclick = () => choose({ target: null });
