// Starts the page.

import { chart } from "report/chart.js";
import { byId, html } from "report/dom.js";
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

byId("copy")?.addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(byId("paragraph"));
  target.textContent = await navigator.clipboard.writeText(byId("paragraph").textContent).then(
    () => "Copied",
    () => "Selected: press Ctrl+C",
  );
});

const { brain, cap, cases, palettes } = JSON.parse(byId("data").textContent);
try {
  if (cases.length) new Viewer(await brainFrom(brain), await unpack(cap), cases, palettes);
} catch (error) {
  byId("viewer").replaceWith(
    html("p", { class: "notice" }, `The brain can't be drawn (${error.message}). Use a browser from 2023 or later.`),
  );
  throw error;
}
