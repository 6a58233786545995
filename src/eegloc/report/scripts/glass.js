// The brain as glass, for sources with no mesh: the strongest source along each line of sight shows.

import { boundsOf, Cell, freeCell, pointAt, VIEWS } from "report/camera.js";
import { circles } from "report/marks.js";

const OVERVIEW = [
  ["From the left", VIEWS.left],
  ["From behind", VIEWS.back],
  ["From above", VIEWS.top],
];

export class GlassScene {
  constructor({ positions }) {
    this.points = positions;
    this.count = positions.length / 3;
    this.bounds = boundsOf(positions, 0, this.count);
    const [x, y, z] = this.bounds.size.map((each) => Math.max(each, 40));
    this.radius = Math.min(9, 0.8 * Math.cbrt((0.5 * x * y * z) / this.count)); // mm: dots of a grid overlap
    this.bounds.size = [x, y, z].map((each) => each + 2 * this.radius);
  }

  overview(width, height, pixel) {
    const [gap, longest] = [16 * pixel, Math.max(...this.bounds.size)];
    const side = (columns) => Math.min(width / columns, height / Math.ceil(3 / columns) - gap);
    const columns = side(3) > side(2) ? 3 : 2;
    const [s, rows] = [side(columns), Math.ceil(3 / columns)];
    return OVERVIEW.map(([title, camera], i) => {
      const box = [
        width / 2 + ((i % columns) - columns / 2) * s,
        height / 2 + (Math.floor(i / columns) - rows / 2) * (s + gap) + gap,
        s,
        s,
      ];
      return new Cell({
        title,
        camera,
        box,
        hemisphere: "both",
        centre: this.bounds.centre,
        scale: (0.86 * s) / longest,
        lettered: true,
      });
    });
  }

  arrange(state, width, height, pixel) {
    const focus = state.focus === null ? null : pointAt(this.points, state.focus);
    this.cells =
      state.view === "overview"
        ? this.overview(width, height, pixel)
        : [freeCell(state, this.bounds, focus, width, height)];
    const side = { left: -1, right: 1, both: 0 }[this.cells[0].hemisphere];
    this.sources = [...Array(this.count).keys()].filter((source) => side * this.points[3 * source] >= 0);
    this.ground = new OffscreenCanvas(width, height);
    const context = this.ground.getContext("2d");
    context.fillStyle = `rgb(170 180 200 / ${Math.min(0.5, 0.7 / Math.cbrt(this.count))})`;
    for (const source of this.sources) this.dots(context, source);
  }

  dots(context, source) {
    for (const cell of this.cells) {
      const [x, y] = cell.project(this.points, source);
      context.beginPath();
      context.arc(x, y, this.radius * cell.scale, 0, 2 * Math.PI);
      context.fill();
    }
  }

  paint(context, { values, colouring, regions }, pixel) {
    context.clearRect(0, 0, this.ground.width, this.ground.height);
    context.drawImage(this.ground, 0, 0);
    const shown = this.sources.filter((source) => colouring.at(values[source]) >= 0);
    for (const source of shown.sort((a, b) => colouring.strength(values[a]) - colouring.strength(values[b]))) {
      context.fillStyle = colouring.css(values[source]);
      this.dots(context, source);
    }
    for (const cell of this.cells) {
      for (const source of regions)
        circles(context, ...cell.project(source.position).slice(0, 2), source, cell.scale, 1.3 * pixel);
    }
  }

  // The source that is drawn on top there.
  pick(x, y, { values, colouring }) {
    const cell = this.cells.find((each) => each.contains(x, y));
    let best = -1;
    for (const source of cell ? this.sources : []) {
      const [sx, sy] = cell.project(this.points, source);
      const near = Math.hypot(sx - x, sy - y) <= 1.1 * this.radius * cell.scale;
      if (near && (best < 0 || colouring.strength(values[source]) > colouring.strength(values[best]))) best = source;
    }
    return best;
  }

  locate(source) {
    if (!this.sources.includes(source)) return [];
    return this.cells.map((cell) => cell.project(this.points, source)).map(([x, y]) => ({ x, y, hidden: false }));
  }

  towards() {
    return { hemisphere: "both" };
  }
}
