// One prior on the brain, with its menus and its colour bar.

import { Colouring } from "report/colours.js";
import { fromTemplate, html, number, setOptions } from "report/dom.js";
import { countOfDraws, layersOf, valuesOf } from "report/layers.js";
import { mark } from "report/marks.js";

export class Pane {
  constructor(prior, palettes, changed) {
    Object.assign(this, { prior, palettes, label: null, draw: 0, thresholds: new Map(), root: fromTemplate("pane") });
    this.canvas = this.find(".brain canvas");
    const on = (selector, type, act) =>
      this.find(selector).addEventListener(type, ({ target }) => {
        act(target.value);
        changed(this);
      });
    on(".prior", "change", (name) => (this.prior = name));
    on(".layer", "change", (label) => (this.label = label));
    on(".next", "click", () => this.draw++);
    on(".threshold", "input", (value) => this.thresholds.set(`${this.prior}/${this.layer.label}`, value / 100));
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  // The user's prior and layer, or where this case lacks them, its first.
  choose(shown) {
    this.priors = shown.maps.map((map) => map.prior);
    this.map = shown.maps.find((map) => map.prior === this.prior) ?? shown.maps[0];
    this.layers = layersOf(this.map);
    this.layer = this.layers.find((layer) => layer.label === this.label) ?? this.layers[0];
  }

  async load(state, count) {
    const { map, layer } = this;
    const draws = countOfDraws(map, layer);
    const draw = draws ? this.draw % draws : 0;
    const key = [state.frame * (layer.kind === "time"), draw, layer.kind === "spread" && state.picked].join();
    const same = this.picture?.map === map && this.picture.layer === layer && this.picture.key === key;
    const values = same ? this.picture.values : await valuesOf(map, layer, { ...state, draw, count });
    const threshold = this.thresholds.get(`${this.prior}/${layer.label}`) ?? layer.scale.threshold;
    const sources = layer.kind === "spread" ? [] : map.sources;
    const dots = layer.kind === "configurations" ? map.configurations[draw].filter((source) => source >= 0) : null;
    const pins = dots ? [] : sources;
    const regions = layer.mask ? [] : sources.filter((source) => source.radius !== null);
    const colouring = new Colouring(this.palettes, layer.scale, threshold);
    this.picture = {
      map,
      layer,
      key,
      values,
      threshold,
      colouring,
      spiky: layer.spiky,
      pins,
      dots,
      regions,
      draw,
      draws,
    };
  }

  show(scene, state, size) {
    const { map, layer, draws, dots, values, threshold } = this.picture;
    this.describe(state, scene);
    const inputs = [values, threshold, size, state.picked];
    if (inputs.every((each, i) => each === this.drawnFrom?.[i])) return;
    this.drawnFrom = inputs;
    setOptions(this.find(".prior"), this.priors, map.prior);
    setOptions(
      this.find(".layer"),
      this.layers.map((each) => each.label),
      layer.label,
    );
    this.find(".next").hidden = !draws;
    this.find(".legend").style.visibility = dots ? "hidden" : "";
    this.legend();
    if (this.canvas.width !== size.width || this.canvas.height !== size.height)
      Object.assign(this.canvas, { width: size.width, height: size.height });
    const context = this.canvas.getContext("2d");
    scene.paint(context, this.picture, size.pixel);
    mark(context, scene, this.picture, state.picked, size.pixel);
  }

  describe({ picked }, scene) {
    const { map, layer, draw, draws, regions } = this.picture;
    const spread = layer.kind === "spread";
    const warning = (spread ? picked === null && "Click the brain." : !map.sources.length && map.empty) || "";
    const notes = [
      draws && `Draw ${draw + 1} of ${draws}.`,
      layer.note,
      layer.spiky && scene.widened && "Points are drawn larger.",
      regions.length && "Blue holds a source's centre, 9 times in 10.",
      !scene.widened && regions.some(({ extent }) => extent) && "Dashed: its extent.",
    ];
    Object.assign(this.picture, { warning, note: notes.filter(Boolean).join(" ") });
    this.find(".note").replaceChildren(html("strong", {}, warning), ` ${this.picture.note}`);
  }

  legend() {
    const { layer, colouring, threshold } = this.picture;
    const context = this.find(".bar canvas").getContext("2d");
    for (let x = 0; x < 256; x++) {
      context.fillStyle = colouring.css(colouring.low + ((x + 0.5) / 256) * (colouring.high - colouring.low));
      context.fillRect(x, 0, 1, 1);
    }
    this.find(".low").textContent = number(colouring.low);
    this.find(".high").textContent = number(colouring.high);
    this.find(".unit").textContent = layer.unit;
    this.find(".threshold").value = Math.round(100 * threshold);
    // In the map's unit: beside a map of probabilities, a share of its maximum would be read as one.
    const cut = threshold * (colouring.high - colouring.zero) + colouring.zero;
    this.find(".cut").textContent = (colouring.low < 0 && colouring.zero === 0 && cut ? "±" : "") + number(cut, 2);
  }

  strongest() {
    const { values, colouring } = this.picture;
    return values.reduce(
      (best, value, source) => (colouring.strength(value) > colouring.strength(values[best]) ? source : best),
      0,
    );
  }
}
