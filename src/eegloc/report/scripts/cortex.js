// The brain as a surface. Both panes share one, as they share a camera. glass.js has the same methods.

import { boundsOf, Cell, dot, facing, freeCell, pointAt, VIEWS } from "report/camera.js";
import { REGION } from "report/colours.js";
import { normalsOf, Raster } from "report/raster.js";

const LIGHT = [-0.25, 0.35, 0.9];
const OVERVIEW = [
  ["Left", "left", VIEWS.left],
  ["Right", "right", VIEWS.right],
  ["Left medial", "left", VIEWS.right],
  ["Right medial", "right", VIEWS.left],
];

export class CortexScene {
  constructor({ cortex, positions }) {
    Object.assign(this, cortex);
    this.count = this.source.length;
    this.ranges = { left: [0, this.nLeft], right: [this.nLeft, this.count], both: [0, this.count] };
    this.vertexOf = new Int32Array(positions.length / 3).fill(-1);
    this.source.forEach((source, vertex) => (this.vertexOf[source] = vertex));
    this.vertexOf = this.vertexOf.map((vertex, source) => (vertex < 0 ? this.nearest(positions, source) : vertex));
    this.greyOf = Float32Array.from(this.depth, (depth) => 178 - 34 * Math.tanh(depth / 18));
    this.normalsOf = new Map(
      [this.folded, this.inflated].filter(Boolean).map((points) => [points, normalsOf(points, this.triangles)]),
    );
  }

  // For a source that is off the mesh.
  nearest(positions, source) {
    const [x, y, z] = pointAt(positions, source);
    const { folded } = this;
    const apart = new Float32Array(this.count).map(
      (_, v) => (folded[3 * v] - x) ** 2 + (folded[3 * v + 1] - y) ** 2 + (folded[3 * v + 2] - z) ** 2,
    );
    return apart.reduce((best, each, v) => (each < apart[best] ? v : best), 0);
  }

  overview(width, height, pixel) {
    const [gap, sizes] = [16 * pixel, boundsOf(this.points, ...this.ranges.left).size];
    const fit = (columns) =>
      Math.min((0.96 * width) / columns / sizes[1], ((0.98 * height * columns) / 4 - gap) / sizes[2]);
    const columns = fit(4) > fit(2) ? 4 : 2;
    const scale = fit(columns);
    const [w, h] = [
      Math.min(width / columns, 1.2 * scale * sizes[1]),
      Math.min((height * columns) / 4, 1.15 * scale * sizes[2] + gap),
    ];
    return OVERVIEW.map(([title, hemisphere, camera], i) => {
      const [column, row] = columns === 4 ? [[0, 3, 1, 2][i], 0] : [i % 2, i >> 1];
      const box = [width / 2 + (column - columns / 2) * w, height / 2 + (row - 2 / columns) * h + gap, w, h - gap];
      return new Cell({
        title,
        hemisphere,
        camera,
        box,
        scale,
        centre: boundsOf(this.points, ...this.ranges[hemisphere]).centre,
      });
    });
  }

  arrange(state, width, height, pixel) {
    this.points = this[state.surface] ?? this.folded;
    this.normals = this.normalsOf.get(this.points);
    const focus = state.focus === null ? null : pointAt(this.points, this.vertexOf[state.focus]);
    const bounds = boundsOf(this.points, ...this.ranges[state.hemisphere]);
    this.cells =
      state.view === "overview" ? this.overview(width, height, pixel) : [freeCell(state, bounds, focus, width, height)];
    if (this.raster?.width !== width || this.raster.height !== height) {
      this.raster = new Raster(width, height);
      this.image = new ImageData(width, height);
      this.bare = new Uint8ClampedArray(4 * width * height);
      this.light = new Float32Array(width * height);
      this.scratch = new Float32Array(width * height);
    }
    this.raster.clear();
    const screen = new Float32Array(3 * this.count);
    for (const cell of this.cells) {
      const [from, to] = this.ranges[cell.hemisphere];
      for (let vertex = from; vertex < to; vertex++) screen.set(cell.project(this.points, vertex), 3 * vertex);
      this.raster.draw(screen, this.triangles, from, to);
    }
    this.illuminate();
    this.paintBare();
  }

  paintBare() {
    const grey = this.raster.sample(this.triangles, this.greyOf, this.scratch);
    const { light, bare } = this;
    bare.fill(0);
    for (let p = 0; p < grey.length; p++) {
      if (Number.isNaN(grey[p])) continue;
      const level = light[p] * grey[p];
      bare[4 * p] = level;
      bare[4 * p + 1] = level + 2;
      bare[4 * p + 2] = level + 5;
      bare[4 * p + 3] = 255;
    }
  }

  // In the overview a vertex is seen from the side that it faces, so one light per vertex serves all cells.
  illuminate() {
    const light = new Float32Array(this.count);
    for (const cell of this.cells) {
      const lamp = [0, 1, 2].map((k) => LIGHT[0] * cell.right[k] + LIGHT[1] * cell.up[k] + LIGHT[2] * cell.eye[k]);
      const [from, to] = this.ranges[cell.hemisphere];
      for (let v = from; v < to; v++)
        light[v] = Math.max(light[v], 0.4 + 0.6 * Math.max(0, dot(lamp, this.normals, v)));
    }
    this.raster.sample(this.triangles, light, this.light);
  }

  // Each vertex takes the value of its strongest neighbour, so that a single one can be seen.
  widened(values) {
    const wide = values.slice();
    for (let t = 0; t < this.triangles.length; t++) {
      const [vertex, next] = [this.triangles[t], this.triangles[t - (t % 3) + ((t + 1) % 3)]];
      if (Math.abs(values[next]) > Math.abs(wide[vertex])) wide[vertex] = values[next];
    }
    return wide;
  }

  paint(context, { values, colouring, spiky, regions }, pixel) {
    const onMesh = new Float32Array(this.source).map((source) => (source < 0 ? colouring.zero : values[source]));
    const sampled = this.raster.sample(this.triangles, spiky ? this.widened(onMesh) : onMesh, this.scratch);
    const { light } = this;
    const { palette, zero, least } = colouring;
    const bytes = this.image.data;
    bytes.set(this.bare);
    for (let p = 0; p < sampled.length; p++) {
      if (!(Math.abs(sampled[p] - zero) >= least)) continue;
      const at = colouring.at(sampled[p]);
      for (let k = 0; k < 3; k++) bytes[4 * p + k] = (0.5 + 0.5 * light[p]) * palette[at + k];
    }
    if (regions.length) this.outline(regions, Math.round(1.2 * pixel));
    context.putImageData(this.image, 0, 0);
  }

  // The cortex within each source's radius, measured in the real, folded brain.
  outline(regions, thickness) {
    const { folded } = this,
      beyond = new Float32Array(this.count).fill(1000);
    for (const { position, radius } of regions) {
      const [x, y, z] = position;
      for (let v = 0; v < this.count; v++) {
        const distance = Math.sqrt(
          (folded[3 * v] - x) ** 2 + (folded[3 * v + 1] - y) ** 2 + (folded[3 * v + 2] - z) ** 2,
        );
        beyond[v] = Math.min(beyond[v], distance - radius);
      }
    }
    const field = this.raster.sample(this.triangles, beyond, this.scratch);
    const bytes = this.image.data,
      row = thickness * this.raster.width;
    for (let p = 0; p < field.length; p++) {
      if (!(field[p] <= 0)) continue;
      const edge = field[p - thickness] > 0 || field[p + thickness] > 0 || field[p - row] > 0 || field[p + row] > 0;
      const tint = edge ? 1 : bytes[4 * p] === this.bare[4 * p] ? 0.25 : 0;
      for (let k = 0; k < 3; k++) bytes[4 * p + k] += tint * (REGION[k] - bytes[4 * p + k]);
    }
  }

  pick(x, y) {
    return this.source[this.raster.vertexAt(this.triangles, x, y)] ?? -1;
  }

  // Where a source is on the canvas. If it is hidden everywhere, that is where it would be seen.
  locate(source) {
    const vertex = this.vertexOf[source];
    const spots = this.cells
      .filter(({ hemisphere }) => vertex >= this.ranges[hemisphere][0] && vertex < this.ranges[hemisphere][1])
      .map((cell) => {
        const [x, y, z] = cell.project(this.points, vertex);
        return { x, y, z, hidden: !this.raster.shows([x, y, z]) };
      });
    const seen = spots.filter((spot) => !spot.hidden);
    return seen.length ? seen : spots.sort((a, b) => b.z - a.z).slice(0, 1);
  }

  // A view in which a source can be seen.
  towards(source) {
    const vertex = this.vertexOf[source];
    return { camera: facing(pointAt(this.normals, vertex)), hemisphere: vertex < this.nLeft ? "left" : "right" };
  }
}
