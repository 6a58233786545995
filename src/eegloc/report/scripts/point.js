// The selection: a source with its own strength and time course, or else a vertex with the map's.

import { pointAt } from "report/camera.js";
import { chart } from "report/chart.js";
import { byId, html, inSentence, milliseconds, number, place } from "report/dom.js";
import { unpack } from "report/packing.js";
import { regionOf } from "report/tables.js";

const Z90 = 1.645;

// A source that was fitted as a whole. Its current is spread over many vertices, none of which has its values.
const sourceAt = (map, index) => map.sources.find((each) => each.index === index && each.course);

function sourceReading({ map }, { rank, course, courseSd }, { shown, frame }) {
  const { unit } = map.layers.find((each) => each.kind === "time") ?? { unit: "nAm" };
  const edge = (sign) => courseSd && course.map((value, t) => value + sign * Z90 * courseSd[t]);
  return {
    subject: `${map.prior}, source ${rank}`,
    value: course[frame],
    detail: `${unit} at ${milliseconds(shown.times[frame])}`,
    curve: { y: course, low: edge(-1), high: edge(1), unit },
  };
}

// The layer whose time course goes with this one's value. An SD or a draw is no point on the estimate's curve.
function curveFor(map, layer) {
  if (layer.kind === "time" && !layer.mask) return layer;
  if (layer.kind === "draws" || layer.isSpread) return null;
  return map.layers.find((each) => each.kind === "time" && each.unit === layer.unit);
}

async function vertexReading({ map, layer, values, dots }, { shown, frame, picked }) {
  const overTime = curveFor(map, layer);
  const isMasked = layer.mask && values[picked] === 0;
  const when = layer.kind === "time" ? ` at ${milliseconds(shown.times[frame])}` : `, ${inSentence(layer.label)}`;
  return {
    subject: `${map.prior}, this vertex`,
    value: dots || isMasked ? null : values[picked],
    detail: dots ? "" : (isMasked ? "Outside the clusters" : layer.unit) + when,
    curve: overTime && { y: (await unpack(overTime.values)).row(picked), unit: layer.unit },
  };
}

async function fill(box, picture, state) {
  const source = sourceAt(picture.map, state.picked);
  const { subject, value, detail, curve } = source
    ? sourceReading(picture, source, state)
    : await vertexReading(picture, state);
  const reading = value === null ? [detail] : [html("b", { class: "value" }, number(value)), ` ${detail}`];
  box.firstChild.replaceChildren(html("small", { class: "muted" }, subject), ...reading);
  box.lastChild.hidden = !curve;
  if (!curve) return;
  const x = state.shown.times.map((time) => 1000 * time);
  const yLabel = curve.low ? `${curve.unit}, 90% band` : curve.unit;
  chart(box.lastChild, { series: [{ x, ...curve }], xLabel: "ms", yLabel, fromZero: true }).moveCursor(x[state.frame]);
}

function heading(brain, pictures, picked) {
  if (picked === null) return ["Click the brain", "A vertex's place and value show here. Drag to turn the brain."];
  const source = pictures.map(({ map }) => sourceAt(map, picked)).find(Boolean);
  if (source) return [`Source ${source.rank}`, `Centre at ${brain.frame} ${place(source.place)} mm`];
  const peak = pictures.flatMap(({ map }) => map.sources).find(({ index, located }) => index === picked && !located);
  if (peak) return [`Peak ${peak.rank}, not located`, `${brain.frame} ${place(peak.place)} mm`];
  const native = brain.native ? ` · scanner RAS ${place(pointAt(brain.native, picked))} mm` : "";
  return [
    regionOf(brain, picked) ?? "Selected vertex",
    `${brain.frame} ${place(pointAt(brain.places, picked))} mm${native}`,
  ];
}

export async function showPoint(brain, pictures, state) {
  const courses = byId("courses");
  const count = state.picked === null ? 0 : pictures.length;
  if (courses.children.length !== count) {
    courses.replaceChildren(
      ...Array.from({ length: count }, () =>
        html("div", { class: "course" }, html("p"), html("div", { class: "chart" })),
      ),
    );
  }
  const [name, where] = heading(brain, pictures, state.picked);
  if (byId("point-name").textContent !== name) byId("point-name").textContent = name;
  byId("point-place").textContent = where;
  byId("point").dataset.source = state.picked ?? "";
  if (state.picked === null) return;
  await Promise.all(pictures.map((picture, i) => fill(courses.children[i], picture, state)));
}
