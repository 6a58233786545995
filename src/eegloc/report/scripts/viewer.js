// The viewer's state. Every change goes through `change`, and the page is drawn from the state alone.

import { VIEWS } from "report/camera.js";
import { nearest } from "report/chart.js";
import { connectControls, showControls } from "report/controls.js";
import { CortexScene } from "report/cortex.js";
import { byId } from "report/dom.js";
import { listen } from "report/gestures.js";
import { GlassScene } from "report/glass.js";
import { recall, remember } from "report/memory.js";
import { Pane } from "report/pane.js";
import { showPoint } from "report/point.js";
import { Rhythms } from "report/rhythms.js";
import { Sensors } from "report/sensors.js";
import { Slices } from "report/slices.js";
import { saveSnapshot } from "report/snapshot.js";
import { sourceTable } from "report/tables.js";

const MOST_PIXELS = 1.2e6; // of a pane. Up to that it is drawn at twice its size, for smooth edges
const WHOLE_BRAIN = { view: "overview", camera: VIEWS.overview, zoom: 1, focus: null, hemisphere: "both" };

const leading = (maps) => maps.find((map) => map.counts) ?? maps[0];

// A contrast that found nothing is still the answer, and one condition's map must not be taken for it.
function openingCase(cases) {
  const asked = cases.some((each) => each.isContrast) ? cases.filter((each) => each.isContrast) : cases;
  return asked.find((each) => leading(each.maps).sources.length) ?? asked[0];
}

// A prior that says how sure it is opens first, beside the first of the others that finds a source.
function openingPriors(maps) {
  const first = leading(maps);
  const others = maps.filter((map) => map !== first);
  return [first, others.find((map) => map.sources.length) ?? others[0] ?? first].map((map) => map.prior);
}

export class Viewer {
  constructor(brain, cap, cases, palettes, fail) {
    Object.assign(this, { brain, cases, fail, drawing: false, stale: false });
    const shown = openingCase(cases);
    this.scene = brain.cortex ? new CortexScene(brain) : new GlassScene(brain);
    this.sensors = new Sensors(cap, palettes, (time) => this.setFrame(nearest(this.state.shown.times, time)));
    this.panes = openingPriors(shown.maps).map(
      (prior) => new Pane(prior, palettes, (active) => this.change({ active })),
    );
    this.slices = new Slices(brain, (picked) => this.change({ picked }));
    this.rhythms = new Rhythms(brain, palettes, (picked) => this.change({ picked }));
    const compare = shown.maps.length > 1 && !matchMedia("(max-width: 640px)").matches;
    this.state = { ...WHOLE_BRAIN, surface: "inflated", compare, active: this.panes[0], picked: null, frame: 0 };
    for (const pane of this.panes) {
      byId("stage").append(pane.root);
      listen(pane, this);
      pane.find(".save").addEventListener("click", () => saveSnapshot(pane, this.state, this.size.pixel));
    }
    connectControls(this);
    for (const link of document.querySelectorAll("[data-goes-to]"))
      link.addEventListener("click", () => this.follow(...JSON.parse(link.dataset.goesTo)));
    const recalled = recall(this);
    if (recalled) this.change(recalled);
    else this.open(shown);
    new ResizeObserver(() => this.change({})).observe(this.panes[0].canvas);
  }

  get visible() {
    return this.panes.slice(0, this.state.compare ? 2 : 1);
  }

  // Shows a case at its best source. A view of part of the brain might hold none of its sources, so that ends.
  open(shown) {
    if (this.state.hemisphere !== "both" || this.state.zoom > 1) Object.assign(this.state, WHOLE_BRAIN);
    for (const pane of this.panes) pane.choose(shown);
    const [best] = this.visible.flatMap((pane) => pane.map.sources);
    const times = shown.times ?? [0];
    this.change({ shown, frame: nearest(times, best?.time ?? times[times.length >> 1]), picked: best?.index ?? null });
  }

  // If neither pane follows time, the one in use starts to.
  setFrame(frame) {
    const { active } = this.state;
    const overTime = active.layers.find((layer) => layer.kind === "time");
    if (overTime && !this.visible.some((pane) => pane.layer.kind === "time")) active.label = overTime.label;
    this.change({ frame });
  }

  goTo(pane, { index, time }) {
    const seen = this.scene.locate(index).some((spot) => !spot.hidden);
    const frame = time === null ? this.state.frame : nearest(this.state.shown.times, time);
    this.change({
      picked: index,
      frame,
      active: pane,
      ...(seen ? {} : { view: null, zoom: 1, ...this.scene.towards(index) }),
    });
  }

  // From a row of a table under the viewer. A case that there was no room for can't be shown.
  follow(key, prior, rank) {
    const shown = this.cases.find((each) => Object.keys(key).every((part) => each.key[part] === key[part]));
    if (!shown) return;
    const pane = this.visible.find((each) => each.prior === prior) ?? this.panes[0];
    pane.prior = prior;
    this.open(shown);
    pane.label = pane.layers.find((layer) => layer.mask)?.label ?? pane.label;
    const source = pane.map.sources.find((each) => each.rank === rank);
    if (source) this.goTo(pane, source);
    byId("viewer").scrollIntoView();
  }

  // Changes that arrive while it draws are drawn together afterwards.
  async change(changes) {
    Object.assign(this.state, changes);
    this.stale = true;
    if (this.drawing) return;
    this.drawing = true;
    byId("viewer").ariaBusy = true;
    try {
      while (this.stale) {
        await new Promise(requestAnimationFrame);
        this.stale = false;
        await this.draw();
      }
    } catch (error) {
      return this.fail(error); // it stays `drawing`, so nothing more is drawn
    }
    this.drawing = false;
    byId("viewer").ariaBusy = false;
  }

  async draw() {
    if (!this.visible.includes(this.state.active)) this.state.active = this.panes[0];
    const state = { ...this.state },
      panes = this.visible;
    for (const pane of this.panes) pane.choose(state.shown);
    await Promise.all(panes.map((pane) => pane.load(state, this.brain.region.length)));
    if (this.state.shown !== state.shown) return;
    this.panes[1].root.hidden = !state.compare;
    showControls(state);
    this.showTables(panes, state);
    await showPoint(
      this.brain,
      panes.map((pane) => pane.picture),
      state,
    );
    await Promise.all([
      this.sensors.showScalps(state.shown, state.active.map, state.frame),
      this.sensors.showTraces(state.shown, state.frame),
    ]);
    this.arrange(state);
    for (const pane of panes) pane.show(this.scene, state, this.size);
    this.slices.show(state.active.picture, state.picked);
    await this.rhythms.show(state.shown, state.active.map.prior, state.picked);
    remember(this);
  }

  arrange(state) {
    const [width, height] = [this.panes[0].canvas.clientWidth, this.panes[0].canvas.clientHeight].map((each) =>
      Math.max(each, 50),
    );
    const pixel = state.dragging ? 1 : Math.max(1, Math.min(2, Math.sqrt(MOST_PIXELS / (width * height))));
    const { view, camera, zoom, focus, hemisphere, surface } = state;
    const key = JSON.stringify([width, height, pixel, view, camera, zoom, focus, hemisphere, surface]);
    if (key === this.arranged) return;
    this.arranged = key;
    this.size = { width: Math.round(pixel * width), height: Math.round(pixel * height), pixel }; // new: panes repaint
    this.scene.arrange(state, this.size.width, this.size.height, pixel);
  }

  // Tables are kept while their maps stay, so that a row keeps the keyboard's focus.
  showTables(panes, { shown, picked }) {
    const listed = panes.filter((pane, i) => i === 0 || pane.map !== panes[0].map);
    if (listed.length !== this.listed?.length || listed.some((pane, i) => pane.map !== this.listed[i])) {
      this.listed = listed.map((pane) => pane.map);
      byId("tables").replaceChildren(
        ...listed.map((pane) =>
          sourceTable(this.brain, pane.map, shown.times !== null, (source) => this.goTo(pane, source)),
        ),
      );
    }
    for (const row of byId("tables").querySelectorAll("[data-source]"))
      row.ariaCurrent = Number(row.dataset.source) === picked;
  }
}
