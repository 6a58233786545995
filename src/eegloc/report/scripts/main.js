// Starts the page.

import { chart } from "report/chart.js";
import { byId, html, unbroken } from "report/dom.js";
import { unpack } from "report/packing.js";
import { Viewer } from "report/viewer.js";

async function brainFrom(spec) {
  const brain = await unpack(spec);
  for (const [owner, keys] of [
    [brain, ["positions", "places", "native"]],
    [brain.cortex ?? {}, ["folded", "inflated"]],
  ]) {
    for (const key of keys) owner[key] &&= Float32Array.from(owner[key], (steps) => steps / brain.stepsPerMm);
  }
  return brain;
}

// A report that was mailed has no index beside it, so only one that was reached from the index links back.
byId("home").hidden = new URLSearchParams(location.search).get("from") !== "index";

// The viewer fills what the header and any notice leave of the first screen.
new ResizeObserver(() => byId("viewer")?.style.setProperty("--above", `${byId("viewer").offsetTop}px`)).observe(
  document.querySelector(".top"),
);

const charts = new ResizeObserver((entries) =>
  entries.forEach(({ target }) => chart(target, JSON.parse(target.dataset.chart))),
);
for (const box of document.querySelectorAll("[data-chart]")) charts.observe(box);

for (const cell of document.querySelectorAll(".listing td.long")) cell.replaceChildren(...unbroken(cell.textContent));

byId("copy")?.addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(byId("paragraph"));
  target.textContent = "Selected: press Ctrl+C";
  // A page that is served over plain http has no clipboard, and any may be refused it.
  await navigator.clipboard?.writeText(byId("paragraph").textContent).then(
    () => (target.textContent = "Copied"),
    () => {},
  );
});

// After an error the brain may show one map under another's name, so it is taken away.
function fail(error) {
  const words = `The brain can't be drawn (${error?.message}). Reload the page, in a browser from 2024 or later.`;
  byId("viewer")?.replaceWith(html("p", { class: "notice" }, words));
  for (const id of ["slices", "time-frequency", "connectivity"]) byId(id)?.remove();
  console.error(error);
}

const { brain, cap, cases, palettes } = JSON.parse(byId("data").textContent);
try {
  if (cases.length) new Viewer(await brainFrom(brain), await unpack(cap), cases, palettes, fail);
} catch (error) {
  fail(error);
}
