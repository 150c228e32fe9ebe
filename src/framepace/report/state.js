// The page's data, and what the reader has chosen. The address is the only record of those choices, so
// Back, Reload and a shared link all give the same page.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const address = () => new URLSearchParams(location.hash.slice(1));

// A value of null forgets a choice. With `replace`, as while dragging, Back gets no step of its own.
function choose(changes, replace = false) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) value === null ? next.delete(name) : next.set(name, value);
  history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  show();
}

// The item that the address names, or else the default.
const chosenOf = (name, items, nameOf, otherwise = items[0]) => items.find((item) => String(nameOf(item)) === address().get(name)) ?? otherwise;

// Where the address keeps a study key's value, be it of the scenario or of a setting.
const heldName = (axis) => `at.${axis.key}`;
const sameScenario = (first, second, except) => data.scenario_axes.every(({ key }) => key === except || first[key] === second[key]);
const placeOf = (scenario) => scenario.policies[0].place;

function currentScenario() {
  const headline = data.scenarios[data.headline];
  const place = Object.fromEntries(data.scenario_axes.map((axis) => [axis.key, chosenOf(heldName(axis), axis.values, String, placeOf(headline)[axis.key])]));
  return data.scenarios.find((each) => sameScenario(placeOf(each), place)) ?? headline;
}

function currentTarget() {
  const target = Number(address().get("target"));
  return target > 0 && target < 1 ? target : data.target;
}

// Replaces a row of menus. Each sets one name in the address, to one of its [value, text] options.
function menus(id, entries) {
  const focused = byId(id).contains(document.activeElement) && document.activeElement.name;
  byId(id).replaceChildren(
    ...entries.map(({ name, label, options, value }) => {
      const [row, menu] = [document.createElement("label"), document.createElement("select")];
      menu.append(...options.map(([each, text]) => new Option(text, each)));
      Object.assign(menu, { name, value, autocomplete: "off", onchange: () => choose({ [name]: menu.value }) });
      row.append(label, menu);
      return row;
    }),
  );
  [...byId(id).querySelectorAll("select")].find(({ name }) => name === focused)?.focus({ preventScroll: true });
}

const valueMenu = (axis, value) => ({ name: heldName(axis), label: axis.label, options: axis.values.map((each, index) => [each, axis.names[index]]), value });
const axisMenu = (name, label, axes, axis) => ({ name, label, options: axes.map((each) => [each.key, each.label]), value: axis.key });
