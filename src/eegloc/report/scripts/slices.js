// Each source, and the selected point, on three planes of the MRI.

import { pointAt } from "report/camera.js";
import { byId, html, inSentence, place, unbroken } from "report/dom.js";
import { circles, keysOf } from "report/marks.js";
import { regionOf } from "report/tables.js";

// Title, the axes across and up, and the letters at the left and right edges.
const PLANES = [
  ["Sagittal", 1, 2, "PA"],
  ["Coronal", 0, 2, "LR"],
  ["Axial", 0, 1, "LR"],
];
const ZOOM = 3; // pixels per mm
const OPACITY = 0.8;

// One plane through `centre`, with a cell for each voxel, and the top row first.
class Plane {
  constructor(brain, centre, [title, across, up, letters]) {
    const { origin, step, shape } = brain.scan;
    Object.assign(this, { brain, centre, across, up, letters, depth: 3 - across - up });
    [this.columns, this.rows] = [shape[across], shape[up]];
    this.cellOf = (point) => [(point[across] - origin[across]) / step, this.rows - 1 - (point[up] - origin[up]) / step];
    const [width, height] = [this.columns, this.rows].map((count) => Math.round(count * step * ZOOM));
    this.canvas = html("canvas", { width, height, role: "img", "aria-label": `${title} slice` });
    this.canvas.style.flex = `${width} 1 0`;
    this.grey = this.sampled();
    this.source = this.nearestSources();
  }

  sampled() {
    const { origin, step, shape, grey } = this.brain.scan;
    const strides = [shape[1] * shape[2], shape[2], 1];
    const layer = Math.round((this.centre[this.depth] - origin[this.depth]) / step);
    return Uint8Array.from({ length: this.columns * this.rows }, (_, cell) => {
      const [column, row] = [cell % this.columns, this.rows - 1 - Math.floor(cell / this.columns)];
      return grey[layer * strides[this.depth] + column * strides[this.across] + row * strides[this.up]];
    });
  }

  // The source that each cell shows, or -1.
  nearestSources() {
    const { positions, cortical, scan } = this.brain;
    const reach = scan.reach / scan.step;
    const source = new Int32Array(this.grey.length).fill(-1);
    const least = new Float32Array(this.grey.length).fill(reach);
    for (let s = 0; s < cortical.length; s++) {
      const away = (positions[3 * s + this.depth] - this.centre[this.depth]) / scan.step;
      if (!cortical[s] || Math.abs(away) > reach) continue;
      const [x, y] = this.cellOf(pointAt(positions, s));
      for (let row = Math.ceil(y - reach); row <= y + reach; row++) {
        for (let column = Math.ceil(x - reach); column <= x + reach; column++) {
          const [cell, distance] = [row * this.columns + column, Math.hypot(column - x, row - y, away)];
          if (distance < least[cell]) [least[cell], source[cell]] = [distance, s];
        }
      }
    }
    return source;
  }

  pick({ offsetX, offsetY }) {
    const cellsPerPixel = this.columns / this.canvas.clientWidth;
    return this.source[Math.floor(offsetY * cellsPerPixel) * this.columns + Math.floor(offsetX * cellsPerPixel)];
  }

  paint({ values, colouring }, source) {
    const image = new ImageData(this.columns, this.rows);
    this.grey.forEach((grey, cell) => {
      const at = this.source[cell] < 0 ? -1 : colouring.at(values[this.source[cell]]);
      for (let k = 0; k < 3; k++)
        image.data[4 * cell + k] = at < 0 ? grey : OPACITY * colouring.palette[at + k] + (1 - OPACITY) * grey;
      image.data[4 * cell + 3] = 255;
    });
    const small = new OffscreenCanvas(this.columns, this.rows);
    small.getContext("2d").putImageData(image, 0, 0);
    const { width, height } = this.canvas;
    const context = this.canvas.getContext("2d");
    context.drawImage(small, 0, 0, width, height);
    const [x, y] = this.cellOf(this.centre).map((each) => ((each + 0.5) * width) / this.columns);
    circles(context, x, y, source, ZOOM, 4);
    const cross = new Path2D(`M ${x - 13} ${y} h 26 M ${x} ${y - 13} v 26`);
    Object.assign(context, { strokeStyle: "black", lineWidth: 7 }).stroke(cross);
    Object.assign(context, { strokeStyle: "white", lineWidth: 3.5 }).stroke(cross);
    Object.assign(context, { fillStyle: "white", font: "34px sans-serif", textAlign: "center" });
    [24, width - 24].forEach((edge, end) => context.fillText(this.letters[end], edge, 40));
  }
}

export class Slices {
  constructor(brain, select) {
    Object.assign(this, { brain, select });
    byId("slices").hidden = !brain.scan;
  }

  figure(source) {
    const planes = PLANES.map((plane) => new Plane(this.brain, source.position, plane));
    for (const plane of planes) {
      plane.canvas.addEventListener("click", (event) => plane.pick(event) >= 0 && this.select(plane.pick(event)));
    }
    const caption = html("figcaption", {}, html("b", {}, source.title), ...unbroken(` ${source.words}`));
    const root = html("figure", { class: "card" }, caption, html("div", {}, ...planes.map(({ canvas }) => canvas)));
    return { source, planes, root };
  }

  vertex(index) {
    const { positions, places, frame } = this.brain;
    const words = [regionOf(this.brain, index), `${frame} (${place(pointAt(places, index))})`].filter(Boolean);
    return { title: "Selected vertex", position: pointAt(positions, index), words: words.join(", ") };
  }

  show(picture, picked) {
    if (!this.brain.scan) return;
    const { map, layer, values, threshold } = picture;
    const moved = map !== this.shown?.map || picked !== this.shown.picked;
    if (!moved && values === this.shown.values && threshold === this.shown.threshold) return;
    this.shown = { map, picked, values, threshold };
    if (moved) {
      const sources = map.sources.map((source) => ({
        ...source,
        title: `${source.located ? "Source" : "Peak"} ${source.rank}`,
      }));
      if (picked !== null && !sources.some(({ index }) => index === picked)) sources.push(this.vertex(picked));
      this.figures = sources.map((source) => this.figure(source));
      byId("planes").replaceChildren(...this.figures.map(({ root }) => root));
    }
    const keys = keysOf(map.sources).map(({ colour, dashed, meaning }) =>
      html(
        "span",
        { class: "key" },
        html("i", { style: `border-top: 2px ${dashed ? "dashed" : "solid"} ${colour}` }),
        meaning,
      ),
    );
    const what = this.figures.length ? `${map.prior}, ${inSentence(layer.label)}, coloured as above.` : map.empty;
    byId("slices-note").replaceChildren(what, ...keys);
    for (const { source, planes } of this.figures) for (const plane of planes) plane.paint(picture, source);
  }
}
