// The electrodes' traces with the time cursor, and the measured, fitted and residual scalp maps.

import { chart } from "report/chart.js";
import { Colouring } from "report/colours.js";
import { byId, number } from "report/dom.js";
import { unpack } from "report/packing.js";

const squares = (values) => values.reduce((sum, value) => sum + value * value, 0);
const total = (values) => values.reduce((sum, value) => sum + value, 0);

function largest(matrix) {
  let top = 0;
  for (let r = 0; r < matrix.rows; r++) top = Math.max(top, ...matrix.row(r).map(Math.abs));
  return top || 1;
}

function drawScalp(canvas, cap, values, colouring) {
  const image = new ImageData(cap.grid, cap.grid);
  const [least, most] = [Math.min(...values), Math.max(...values)]; // the spline runs wild past the last electrode
  cap.interpolation.times(values).forEach((value, p) => {
    const at = colouring.at(Math.max(least, Math.min(most, value)));
    image.data.set([...colouring.palette.slice(at, at + 3), 255], 4 * p);
  });
  const small = new OffscreenCanvas(cap.grid, cap.grid);
  small.getContext("2d").putImageData(image, 0, 0);
  const context = canvas.getContext("2d"),
    radius = canvas.width / 2 - 4;
  const head = new Path2D("M -1 0 A 1 1 0 0 1 1 0 A 1 1 0 0 1 -1 0");
  context.reset();
  context.setTransform(radius, 0, 0, radius, canvas.width / 2, canvas.height - radius - 3);
  context.save();
  context.clip(head);
  context.drawImage(small, -1, -1, 2, 2);
  context.restore();
  Object.assign(context, { lineWidth: 0.025, strokeStyle: "#39445a", fillStyle: "#1b223088" });
  context.stroke(head);
  context.stroke(new Path2D("M -0.13 -0.99 L 0 -1.13 L 0.13 -0.99"));
  cap.x.forEach((x, i) => context.fillRect(x - 0.016, -cap.y[i] - 0.016, 0.032, 0.032));
}

export class Sensors {
  constructor(cap, palettes, seek) {
    Object.assign(this, { cap, palettes });
    const drag = (event) =>
      event.buttons === 1 &&
      seek(this.chart.x.valueAt(event.clientX - event.currentTarget.getBoundingClientRect().left) / 1000);
    for (const type of ["pointerdown", "pointermove"]) byId("traces").addEventListener(type, drag);
  }

  async showTraces(shown, frame) {
    const box = byId("traces");
    if (!shown.traces) return;
    const size = `${box.clientWidth} ${box.clientHeight}`;
    if (this.drawn?.shown !== shown || this.drawn.size !== size) {
      const { times, data } = await unpack(shown.traces);
      const x = times.map((time) => 1000 * time);
      const trace = (channel) => Float32Array.from(x, (_, t) => data.step * data.codes[channel * x.length + t]);
      const series = this.cap.x.map((_, channel) => ({ x, y: trace(channel), thin: true, tone: "ink" }));
      this.chart = chart(box, {
        series,
        xLabel: "ms",
        yLabel: "µV",
        span: [1000 * shown.times[0], 1000 * shown.times.at(-1)],
      });
      this.drawn = { shown, size };
    }
    this.chart.moveCursor(1000 * shown.times[frame]);
  }

  async showScalps(shown, map, frame) {
    if (!shown.measured || !map.fitted) return;
    const [data, fit] = await Promise.all([shown.measured, map.fitted].map(unpack));
    const [measured, fitted] = [data.column(frame), fit.column(frame)];
    const power = shown.times === null;
    const residual = power ? fit.column(1) : measured.map((value, channel) => value - fitted[channel]);
    const high = largest(data);
    const colouring = new Colouring(
      this.palettes,
      { low: power ? 0 : -high, high, colours: power ? "inferno" : "coolwarm" },
      0,
    );
    colouring.least = 0; // a scalp has no clear parts
    byId("scalps")
      .querySelectorAll("canvas")
      .forEach((canvas, i) => drawScalp(canvas, this.cap, [measured, fitted, residual][i], colouring));
    const left = power ? total(residual) / total(measured) : squares(residual) / squares(measured);
    const range = power ? `0 to ${number(high, 2)} µV²` : `±${number(high, 2)} µV`;
    byId("scalp-note").textContent = `${range} · ${Math.round(100 * left) || 0}% unexplained by ${map.prior}`;
    byId("scalp-note").title = "The range of the colours, and the residual's share of the measured power.";
  }
}
