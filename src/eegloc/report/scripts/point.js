// The selected point: its place, its region, and its value and time course under each prior.

import { pointAt } from "report/camera.js";
import { chart } from "report/chart.js";
import { byId, html, number, place } from "report/dom.js";
import { unpack } from "report/packing.js";
import { regionOf } from "report/tables.js";

const Z90 = 1.645;

// A source with a posterior of its own has a course that isn't spread over the vertices around it.
async function courseOf(map, source) {
  const layer = map.layers.find((each) => each.kind === "time");
  const own = map.sources.find((each) => each.index === source && each.course);
  if (!layer) return null;
  if (!own) return { y: (await unpack(layer.values)).row(source), yLabel: layer.unit };
  const edge = (sign) => own.course.map((value, t) => value + sign * Z90 * own.courseSd[t]);
  return { y: own.course, low: edge(-1), high: edge(1), yLabel: layer.unit, caption: `Source ${own.rank}, 90% band` };
}

async function fill(box, { map, layer, values, dots }, { shown, frame, picked }) {
  const value = html("b", { class: "value" }, number(values[picked]));
  const course = await courseOf(map, picked);
  const reading = dots ? [map.prior] : [`${map.prior}: `, value, ` ${layer.unit}`];
  box.firstChild.replaceChildren(...reading, html("small", { class: "muted" }, course?.caption ?? ""));
  box.lastChild.hidden = !course;
  if (!course) return;
  const x = shown.times.map((time) => 1000 * time);
  chart(box.lastChild, { series: [{ x, ...course }], xLabel: "ms", yLabel: course.yLabel, fromZero: true }).moveCursor(
    x[frame],
  );
}

export async function showPoint(brain, pictures, state) {
  const { picked } = state,
    courses = byId("courses");
  const count = picked === null ? 0 : pictures.length;
  if (courses.children.length !== count) {
    courses.replaceChildren(
      ...Array.from({ length: count }, () =>
        html("div", { class: "course" }, html("p"), html("div", { class: "chart" })),
      ),
    );
  }
  const name = picked === null ? "Click the brain" : (regionOf(brain, picked) ?? "Selected point");
  if (byId("point-name").textContent !== name) byId("point-name").textContent = name;
  byId("point").dataset.source = picked ?? "";
  if (picked === null) {
    byId("point-place").textContent = "A point's place, region and value show here. Drag to turn the brain.";
    return;
  }
  const native = brain.native ? ` · scanner ${place(pointAt(brain.native, picked))} mm` : "";
  byId("point-place").textContent = `${brain.frame} ${place(pointAt(brain.places, picked))} mm${native}`;
  await Promise.all(pictures.map((picture, i) => fill(courses.children[i], picture, state)));
}
