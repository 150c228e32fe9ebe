// Shows the page that the address describes, and wires up its buttons and links.
"use strict";

function showAnswer(scenario) {
  menus("scenario", data.scenario_axes.map((axis) => valueMenu(axis, placeOf(scenario)[axis.key])));
  const index = String(data.scenarios.indexOf(scenario));
  if (byId("answer").dataset.scenario === index) return;
  byId("answer").dataset.scenario = index;
  const [answer, checks] = document.querySelectorAll("template.scenario")[index].content.cloneNode(true).children;
  byId("answer").replaceChildren(answer);
  byId("checks").replaceChildren(checks);
}

function show() {
  const [scenario, target] = [currentScenario(), currentTarget()];
  showAnswer(scenario);
  showTarget(scenario, target);
  showFrontier(scenario, target);
  showChart("pixels", scenario.pixels);
  if (data.cubes.length) showSweep(scenario, target);
  if (data.scenario_axes.length) showTrends(scenario);
  showFrames();
}

// Where the browser refuses the clipboard, the text is left selected for the reader to copy.
async function copy(button) {
  const code = button.parentElement.querySelector("pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

const scrollToSection = () => byId(address().get("section"))?.scrollIntoView();

document.addEventListener("click", (event) => {
  if (event.target.matches("button.copy")) copy(event.target);
  // A plain link within the page would replace the choices in the address.
  if (event.target.matches('a[href^="#"]')) {
    event.preventDefault();
    choose({ section: event.target.hash.slice(1) });
    scrollToSection();
  }
});
addEventListener("hashchange", show);
// A browser may put back the slider's old position after the scripts have run.
addEventListener("pageshow", () => showTarget(currentScenario(), currentTarget()));
darkTheme.addEventListener("change", show);
phoneWidth.addEventListener("change", show);
show();
scrollToSection();
