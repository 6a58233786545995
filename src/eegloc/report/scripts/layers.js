// The layers that a map offers, and the values that each puts on the brain.

import { unpack } from "report/packing.js";

const POINT_SPREAD = {
  kind: "spread",
  label: "Point spread",
  unit: "of its maximum",
  note: "This prior's map of one noiseless source at the selected point.",
  scale: { low: 0, high: 1, colours: "inferno", threshold: 0.4 },
};
const CONFIGURATIONS = {
  kind: "configurations",
  label: "Posterior draws",
  unit: "",
  note: "Other sets of sources that fit equally well.",
  scale: { low: 0, high: 1, colours: "inferno", threshold: 0.4 },
};

export function layersOf(map) {
  return [...map.layers, ...(map.configurations ? [CONFIGURATIONS] : []), ...(map.pointSpread ? [POINT_SPREAD] : [])];
}

export function countOfDraws(map, layer) {
  return { draws: layer.values?.columns, configurations: map.configurations?.length }[layer.kind] ?? 0;
}

async function pointSpread(map, source) {
  const { sources, mixing, kernel, logScale, scaleSteps } = await unpack(map.pointSpread);
  const topography = sources.row(source);
  const currents = kernel.times(mixing?.times(topography) ?? topography);
  const components = currents.length / logScale.length;
  const sizes = Float32Array.from(
    logScale,
    (code, v) => Math.exp(code / scaleSteps) * Math.hypot(...currents.subarray(components * v, components * (v + 1))),
  );
  const top = sizes.reduce((a, b) => Math.max(a, b)) || 1;
  return sizes.map((size) => size / top);
}

export async function valuesOf(map, layer, { frame, draw, picked, count }) {
  if (layer.kind === "spread") return picked === null ? new Float32Array(count) : pointSpread(map, picked);
  if (layer.kind === "configurations") return new Float32Array(count); // they are drawn as dots
  const column = { time: frame, draws: draw, still: 0 }[layer.kind];
  const [matrix, mask] = await Promise.all([layer.values, layer.mask].map(unpack));
  const least = layer.scale.low < 0 ? -Infinity : 0;
  return matrix.column(column).map((value, v) => (mask?.[column * count + v] === 0 ? 0 : Math.max(value, least)));
}
