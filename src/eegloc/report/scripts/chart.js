// Small charts in SVG. A spec has `series`, each with `x` and `y` and perhaps `low` and `high` (a band), `dots`,
// `names`, `filled`, `thin`, `tone`, `label` or `mark` (an x). It may have `title`, `xLabel`, `yLabel`, `logX`,
// `logY`, `levels`, `span`, `fromZero`, and `picture` for equal scales and no axes.

import { number, svg } from "report/dom.js";

class Axis {
  constructor(lists, log, from, to) {
    this.forward = log ? Math.log10 : (value) => value;
    Object.assign(this, { log, from, to, low: Infinity, high: -Infinity });
    for (const list of lists) {
      for (const value of list ?? []) {
        this.low = Math.min(this.low, this.forward(value));
        this.high = Math.max(this.high, this.forward(value));
      }
    }
    if (this.low === this.high) this.high = this.low + (Math.abs(this.low) || 1);
  }

  get unitsPerPixel() {
    return (this.high - this.low) / Math.abs(this.to - this.from);
  }

  widen(unitsPerPixel) {
    const margin = (unitsPerPixel * Math.abs(this.to - this.from) - (this.high - this.low)) / 2;
    [this.low, this.high] = [this.low - margin, this.high + margin];
  }

  at(value) {
    return this.from + ((this.forward(value) - this.low) / (this.high - this.low)) * (this.to - this.from);
  }

  valueAt(pixel) {
    return this.low + ((pixel - this.from) / (this.to - this.from)) * (this.high - this.low);
  }

  // The least round step that leaves `pixelsApart` between ticks.
  step(pixelsApart) {
    const least = pixelsApart * this.unitsPerPixel;
    const decade = 10 ** Math.floor(Math.log10(least));
    return [1, 2, 2.5, 5, 10].map((each) => each * decade).find((each) => each >= least);
  }

  // A tick at each end, so that every value can be read off.
  roundOut(pixelsApart) {
    const step = (this.fixedStep = this.step(pixelsApart));
    [this.low, this.high] = [step * Math.floor(this.low / step + 0.02), step * Math.ceil(this.high / step - 0.02)];
  }

  ticks(pixelsApart) {
    const round = this.fixedStep ?? this.step(pixelsApart);
    const step = this.log ? Math.ceil(round) : round;
    const ticks = [];
    for (let k = Math.ceil(this.low / step - 1e-9); k <= this.high / step + 1e-9; k++)
      ticks.push(this.log ? 10 ** (k * step) : k * step);
    return this.log && ticks.length < 2
      ? [10 ** this.low, 10 ** this.high].map((each) => Number(each.toPrecision(2)))
      : ticks;
  }
}

function frame(spec, x, y, height) {
  const text = (left, top, anchor, words, more = {}) =>
    svg("text", { x: left, y: top, "text-anchor": anchor, ...more }, words);
  const across = (value, kind) => svg("line", { class: kind, x1: x.from, x2: x.to, y1: y.at(value), y2: y.at(value) });
  if (spec.picture) return [text((x.from + x.to) / 2, height - 2, "middle", spec.title)];
  const span = spec.span?.map((edge) => x.at(edge));
  const unitInline = spec.xLabel === "ms";
  const xTicks = x.ticks(unitInline && x.to > 300 ? 50 : 28);
  return [
    ...(span
      ? [svg("rect", { class: "span", x: span[0], y: y.to, width: span[1] - span[0], height: y.from - y.to })]
      : []),
    ...y.ticks(22).flatMap((tick) => [across(tick, "grid"), text(x.from - 4, y.at(tick) + 4, "end", number(tick))]),
    ...xTicks.flatMap((tick) => [
      svg("line", { class: "tick", x1: x.at(tick), x2: x.at(tick), y1: y.from, y2: y.from + 3 }),
      text(x.at(tick), y.from + 14, "middle", number(tick, 5)),
    ]),
    ...(spec.levels ?? []).map((level) => across(level, "level")),
    unitInline ? text(0, y.from + 14, "start", "ms") : text((x.from + x.to) / 2, height - 3, "middle", spec.xLabel),
    text(-(y.from + y.to) / 2, 10, "middle", spec.yLabel ?? "", { transform: "rotate(-90)" }),
  ];
}

function drawn(series, order, x, y) {
  const points = (values) =>
    Array.from(values, (value, i) => `${x.at(series.x[i]).toFixed(1)},${y.at(value).toFixed(1)}`);
  const dot = (i, r) =>
    svg("circle", { cx: x.at(series.x[i]), cy: y.at(series.y[i]), r }, svg("title", {}, series.names?.[i] ?? ""));
  const group = svg("g", { class: `tone-${series.tone ?? order}` });
  if (series.low)
    group.append(
      svg("polygon", { class: "band", points: [...points(series.low), ...points(series.high).reverse()].join(" ") }),
    );
  if (series.dots) group.append(...series.x.map((_, i) => dot(i, series.tone === "bad" ? 4.5 : 2.3)));
  else
    group.append(
      svg("polyline", {
        class: series.filled ? "band" : series.thin ? "line thin" : "line",
        points: points(series.y).join(" "),
      }),
    );
  if (series.mark) group.append(dot(nearest(series.x.map(x.forward), x.forward(series.mark)), 4));
  if (series.label) group.append(svg("text", { class: "key", x: x.from + 8, y: y.to + 9 + 12 * order }, series.label));
  return group;
}

export function nearest(values, wanted) {
  return values.reduce((best, value, i) => (Math.abs(value - wanted) < Math.abs(values[best] - wanted) ? i : best), 0);
}

// Draws into `box`, and returns the x axis and a function that moves the cursor.
export function chart(box, spec) {
  const { clientWidth: width, clientHeight: height } = box;
  const [left, right, bottom] = spec.picture ? [6, 6, 20] : [spec.yLabel ? 50 : 34, 10, spec.xLabel === "ms" ? 20 : 32];
  const heights = spec.series.flatMap((series) => [series.y, series.low, series.high]);
  const x = new Axis(
    spec.series.map((series) => series.x),
    spec.logX,
    left,
    Math.max(width - right, left + 1),
  );
  const y = new Axis([...heights, spec.levels, spec.fromZero ? [0] : []], spec.logY, Math.max(height - bottom, 7), 6);
  if (spec.picture) {
    const coarser = Math.max(x.unitsPerPixel, y.unitsPerPixel);
    for (const axis of [x, y]) axis.widen(coarser);
  } else if (spec.fromZero) y.roundOut(20);
  const cursor = svg("line", { class: "cursor", y1: y.from, y2: y.to, visibility: "hidden" });
  const name = spec.title ?? `${spec.yLabel ?? "Value"} against ${spec.xLabel}`;
  const parts = [
    ...frame(spec, x, y, height),
    ...spec.series.map((series, order) => drawn(series, order, x, y)),
    cursor,
  ];
  box.replaceChildren(svg("svg", { width, height, role: "img", "aria-label": name }, ...parts));
  const moveCursor = (value) =>
    Object.entries({ x1: x.at(value), x2: x.at(value), visibility: "visible" }).forEach((pair) =>
      cursor.setAttribute(...pair),
    );
  return { x, moveCursor };
}
