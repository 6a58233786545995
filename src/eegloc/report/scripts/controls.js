// The toolbar and the clock: what they do to the viewer, and how they show its state.

import { VIEWS } from "report/camera.js";
import { byId, html, milliseconds, setOptions } from "report/dom.js";

const SECONDS_PER_PLAY = 4;

// The case with this value that is most like the present one.
function closest(cases, present, key, value) {
  const likeness = (each) => Object.keys(present.key).filter((name) => each.key[name] === present.key[name]).length;
  return cases
    .filter((each) => each.key[key] === value)
    .reduce((best, each) => (likeness(each) > likeness(best) ? each : best));
}

function addMenus(viewer) {
  for (const key of Object.keys(viewer.cases[0].key)) {
    const names = [...new Set(viewer.cases.map((each) => each.key[key]))].filter((name) => name !== null);
    if (!names.length) continue;
    const select = html("select", { name: key, "aria-label": key });
    setOptions(select, names, names[0]);
    select.addEventListener("change", () => viewer.open(closest(viewer.cases, viewer.state.shown, key, select.value)));
    byId("menus").append(html("label", {}, key, select));
  }
}

function addPlay(viewer) {
  let timer = null;
  const pause = () => {
    clearInterval(timer);
    timer = null;
    byId("play").textContent = "Play";
  };
  const step = () => {
    const { frame, shown } = viewer.state;
    if (shown.times) viewer.setFrame((frame + 1) % shown.times.length);
    else pause();
  };
  byId("play").addEventListener("click", () => {
    if (timer !== null) return pause();
    timer = setInterval(step, Math.max(35, Math.min(150, (1000 * SECONDS_PER_PLAY) / viewer.state.shown.times.length)));
    byId("play").textContent = "Pause";
  });
  // The next step would replace a still layer that was just chosen.
  byId("stage").addEventListener("change", ({ target }) => target.matches(".layer") && pause());
}

export function connectControls(viewer) {
  const on = (id, type, act) => byId(id).addEventListener(type, ({ target }) => act(target));
  addMenus(viewer);
  addPlay(viewer);
  on("views", "click", ({ value }) => {
    const hemisphere = value === "overview" ? "both" : viewer.state.hemisphere;
    if (value) viewer.change({ view: value, camera: VIEWS[value], zoom: 1, hemisphere });
  });
  on("hemisphere", "change", ({ value }) => {
    const view = viewer.state.view === "overview" && value !== "both" ? { view: value, camera: VIEWS[value] } : {};
    viewer.change({ hemisphere: value, ...view });
  });
  on("surface", "change", ({ value }) => viewer.change({ surface: value }));
  on("compare", "change", ({ checked }) => viewer.change({ compare: checked }));
  on("time", "input", ({ value }) => viewer.setFrame(Number(value)));
  byId("surface").hidden = !viewer.brain.cortex?.inflated;
}

export function showControls({ shown, frame, view, hemisphere, surface, compare, active }) {
  for (const select of byId("menus").querySelectorAll("select")) select.value = shown.key[select.name];
  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.value === view);
  for (const row of document.querySelectorAll("tr[data-case]")) {
    row.hidden = Object.entries(JSON.parse(row.dataset.case)).some(([key, value]) => shown.key[key] !== value);
  }
  byId("case-note").textContent = shown.note;
  byId("hemisphere").value = hemisphere;
  byId("surface").value = surface;
  byId("compare").checked = compare;
  byId("clock").hidden = !shown.times;
  byId("traces").hidden = !shown.traces;
  byId("scalps").hidden = !shown.measured || !active.map.fitted;
  byId("timeline").hidden = !shown.times && byId("scalps").hidden;
  if (!shown.times) return;
  Object.assign(byId("time"), {
    max: shown.times.length - 1,
    value: frame,
    ariaValueText: milliseconds(shown.times[frame]),
  });
  byId("now").textContent = milliseconds(shown.times[frame]);
}
