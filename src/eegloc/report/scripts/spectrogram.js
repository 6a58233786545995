// One region's time-frequency map, with its axes and colour bar. Frequencies are evenly spaced in their logarithm.

import { Colouring } from "report/colours.js";
import { html, number, svg } from "report/dom.js";
import { unpack } from "report/packing.js";

const [WIDTH, HEIGHT, LEFT, TOP] = [400, 170, 38, 6];
const MISSING = -128;

// `valueAt` gives null where there is no value. Row 0 is drawn at the bottom.
function image(columns, rows, valueAt, colouring, box) {
  const pixels = new ImageData(columns, rows);
  for (let cell = 0; cell < columns * rows; cell++) {
    const value = valueAt(rows - 1 - Math.floor(cell / columns), cell % columns);
    const at = value === null ? -1 : colouring.at(value || 1e-6);
    pixels.data.set(at < 0 ? [221, 225, 232, 255] : [...colouring.palette.slice(at, at + 3), 255], 4 * cell);
  }
  const canvas = html("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return svg("image", { href: canvas.toDataURL(), preserveAspectRatio: "none", ...box });
}

function timeTicks(times) {
  const step = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10].find((each) => (times.at(-1) - times[0]) / each < 9);
  const first = Math.ceil(times[0] / step);
  return Array.from({ length: Math.floor(times.at(-1) / step) - first + 1 }, (_, i) => (first + i) * step);
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

export async function spectrogram(plot, kind, region, palettes) {
  const { times, frequencies } = plot;
  const { codes, step, scale } = await unpack(plot[kind]);
  const start = plot.regions.indexOf(region) * frequencies.length * times.length;
  const valueAt = (row, column) => {
    const code = codes[start + row * times.length + column];
    return code === MISSING ? null : step * code;
  };
  const along = (share, count) => (share * (count - 1) + 0.5) / count;
  const x = (time) => LEFT + WIDTH * along((time - times[0]) / (times.at(-1) - times[0]), times.length);
  const octaves = (frequency) => Math.log2(frequency / frequencies[0]);
  const y = (frequency) =>
    TOP + HEIGHT * (1 - along(octaves(frequency) / octaves(frequencies.at(-1)), frequencies.length));
  const ticks = [1, 2, 4, 8, 13, 20, 30, 50, 80, 150].filter((f) => f >= frequencies[0] && f <= frequencies.at(-1));
  const colouring = new Colouring(palettes, scale, 0);
  const [right, bottom] = [LEFT + WIDTH, TOP + HEIGHT];
  const bar = (row) => scale.low + ((scale.high - scale.low) * row) / 63;
  const title = `${plot.condition}: ${kind === "power" ? "power, log10 of its ratio to the baseline" : "phase locking"}`;
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${right + 54} ${bottom + 32}`, role: "img", "aria-label": title },
    image(times.length, frequencies.length, valueAt, colouring, { x: LEFT, y: TOP, width: WIDTH, height: HEIGHT }),
    image(1, 64, bar, colouring, { x: right + 8, y: TOP, width: 10, height: HEIGHT }),
    ...(times[0] < 0 && times.at(-1) > 0 ? [svg("path", { class: "event", d: `M ${x(0)} ${TOP} V ${bottom}` })] : []),
    ...timeTicks(times).map((time) => label(x(time), bottom + 14, "middle", number(time))),
    ...(ticks.length > 1 ? ticks : [frequencies[0], frequencies.at(-1)]).map((f) =>
      label(LEFT - 4, y(f) + 4, "end", f),
    ),
    label(LEFT + WIDTH / 2, bottom + 30, "middle", "s"),
    label(LEFT - 22, TOP + HEIGHT / 2, "end", "Hz"),
    label(right + 22, TOP + 8, "start", number(scale.high)),
    label(right + 22, bottom, "start", number(scale.low)),
  );
  return html("figure", { class: "card", "data-kind": kind }, html("figcaption", {}, title), drawing);
}
