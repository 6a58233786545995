// The panels under the brain that follow its case, its prior and the region that was clicked.

import { circle } from "report/circle.js";
import { byId, number, setOptions } from "report/dom.js";
import { spectrogram } from "report/spectrogram.js";
import { regionOf } from "report/tables.js";

const MOST_CONDITIONS = 4; // of a contrast

// Not every prior has these results. Then another's are shown, under its name.
function ofPrior(results, prior) {
  const own = results.filter((each) => each.prior === prior);
  return own.length ? own : results.filter((each) => each.prior === results[0].prior);
}

export class Rhythms {
  constructor(brain, palettes, select) {
    const { regions = [], plots = [], networks = [] } = JSON.parse(byId("rhythms-data").textContent);
    Object.assign(this, { brain, palettes, select, regions, plots, networks });
    byId("region").addEventListener("change", ({ target }) => {
      if (target.value) select(regions.find(({ name }) => name === target.value).source);
    });
  }

  async show({ key }, prior, picked) {
    const region = (picked === null ? null : regionOf(this.brain, picked)) ?? "";
    const wanted = JSON.stringify([key, prior, region]);
    if (wanted === this.shown) return;
    this.shown = wanted;
    const sameCase = (each) => Object.keys(key).every((part) => each.key[part] === key[part]);
    this.showNetworks(ofPrior(this.networks.filter(sameCase), prior), region);
    const plots = this.plots.filter(({ cases }) => cases.includes(key.condition));
    await this.showPlots(ofPrior(plots, prior).slice(0, MOST_CONDITIONS), region);
  }

  showNetworks(networks, region) {
    byId("connectivity").hidden = !networks.length;
    byId("networks-prior").textContent = networks[0]?.prior ?? "";
    byId("networks").replaceChildren(...networks.map((each) => circle(each, this.regions, region, this.select)));
  }

  async showPlots(plots, region) {
    byId("time-frequency").hidden = !plots.length;
    if (!plots.length) return;
    const [{ prior, baseline, regions }] = plots;
    const known = regions.includes(region);
    setOptions(byId("region"), ["", ...regions.toSorted()], known ? region : "");
    byId("plots-note").textContent = known
      ? `${prior}. The baseline is ${number(baseline[0])} to ${number(baseline[1])} s. Grey is too near the epoch's ends.`
      : "Click a region on the brain, or choose one.";
    const figures = (known ? plots : []).flatMap((plot) =>
      ["power", "locking"].map((kind) => spectrogram(plot, kind, region, this.palettes)),
    );
    byId("plots").replaceChildren(...(await Promise.all(figures)));
  }
}
