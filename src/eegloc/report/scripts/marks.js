// What is drawn over the brain: titles, directions, numbered sources and the selected point.

import { EXTENT, REGION } from "report/colours.js";

const RINGS = [
  { field: "radius", colour: `rgb(${REGION})`, dashed: false, meaning: "holds the centre, 9 times in 10" },
  { field: "extent", colour: `rgb(${EXTENT})`, dashed: true, meaning: "extent: how large it is (RMS)" },
];
const DIRECTIONS = [
  ["L", "R"],
  ["P", "A"],
  ["I", "S"],
];

function circle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

export const keysOf = (sources) => RINGS.filter(({ field }) => sources.some((source) => source[field] > 0));

// A source's radius and extent around (x, y), at `scale` pixels per mm.
export function circles(context, x, y, source, scale, lineWidth) {
  for (const { field, colour, dashed } of keysOf([source])) {
    Object.assign(context, { strokeStyle: colour, lineWidth }).setLineDash(
      dashed ? [4 * lineWidth, 2 * lineWidth] : [],
    );
    circle(context, x, y, source[field] * scale);
    context.stroke();
  }
  context.setLineDash([]);
}

// Where a source's number goes: up and to the right of it, unless the canvas ends there. Null off the canvas.
export function pinHead({ x, y }, { width, height }, pixel) {
  if (x < 0 || x > width || y < 0 || y > height) return null;
  const across = x + 22 * pixel > width ? -13 : 13;
  const down = y < 24 * pixel ? 15 : -15;
  return [x + across * pixel, y + down * pixel];
}

function letter(context, cell, pixel) {
  const [left, top, width, height] = cell.box;
  const reach = cell.lettered
    ? [width / 2 - 6 * pixel, 0]
    : [Math.min(width / 2 - 8 * pixel, 0.58 * height), height / 2 - 8 * pixel];
  DIRECTIONS.forEach((names, axis) => {
    const [across, up] = [cell.right[axis], cell.up[axis]];
    if (Math.hypot(across, cell.lettered ? 0 : up) < 0.75) return;
    const [x, y] = [across * reach[0], -up * reach[1]].map((each) => each / Math.hypot(across, up));
    names.forEach((name, end) =>
      context.fillText(name, left + width / 2 + (2 * end - 1) * x, top + height / 2 + (2 * end - 1) * y),
    );
  });
}

function pin(context, { x, y, hidden }, text, pixel) {
  const head = pinHead({ x, y }, context.canvas, pixel);
  if (!head) return;
  const [px, py] = head;
  Object.assign(context, {
    globalAlpha: hidden ? 0.45 : 1,
    strokeStyle: "white",
    fillStyle: "white",
    lineWidth: 1.2 * pixel,
  });
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(px, py);
  context.stroke();
  circle(context, px, py, 8 * pixel);
  context.fill();
  context.fillStyle = context.strokeStyle = "#10141d";
  context.stroke();
  context.fillText(text, px, py + 0.5 * pixel);
  context.globalAlpha = 1;
}

function dipole(context, { x, y, hidden }, pixel) {
  Object.assign(context, { fillStyle: hidden ? "#ffb02e88" : "#ffb02e", strokeStyle: "#10141d", lineWidth: pixel });
  circle(context, x, y, 5.5 * pixel);
  context.fill();
  context.stroke();
}

function ring(context, { x, y }, pixel) {
  circle(context, x, y, 5 * pixel);
  for (const [strokeStyle, width] of [
    ["#10141d", 3.2],
    ["#7dff9b", 1.6],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth: width * pixel });
    context.stroke();
  }
}

export function mark(context, scene, { pins, dots }, picked, pixel) {
  const family = getComputedStyle(document.body).fontFamily;
  Object.assign(context, {
    font: `${11.5 * pixel}px ${family}`,
    textAlign: "center",
    textBaseline: "middle",
    fillStyle: "#8f99ad",
  });
  for (const cell of scene.cells) {
    if (cell.title) context.fillText(cell.title, cell.box[0] + cell.box[2] / 2, cell.box[1] - 6 * pixel);
    if (!cell.title || cell.lettered) letter(context, cell, pixel);
  }
  for (const spot of picked === null ? [] : scene.locate(picked)) if (!spot.hidden) ring(context, spot, pixel);
  context.font = `bold ${context.font}`;
  for (const { index, rank } of pins.toReversed()) {
    for (const spot of scene.locate(index)) pin(context, spot, rank, pixel);
  }
  for (const spot of (dots ?? []).flatMap((source) => scene.locate(source))) dipole(context, spot, pixel);
}
