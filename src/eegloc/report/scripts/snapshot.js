// A pane as a PNG that stands on its own: it says all that the page says around it.

import { html, milliseconds, number } from "report/dom.js";

const [INK, MUTED, WARNING] = ["#e9ecf2", "#aeb7c8", "#ffd479"];
const [LINE, MARGIN, BAR] = [17, 12, 42]; // CSS pixels

// The words above the brain and below it, as lines with a colour each.
export function captionOf({ map, layer, note, warning, pins, dots }, { shown, frame, picked }) {
  const recording = document.querySelector("h1").textContent;
  const span = shown.times && ` from ${milliseconds(shown.times[0])} to ${milliseconds(shown.times.at(-1))}`;
  const when = { time: shown.times && ` at ${milliseconds(shown.times[frame])}`, still: span }[layer.kind] ?? "";
  const title = [recording, ...Object.values(shown.key), map.prior, layer.label + when].filter(Boolean).join(", ");
  const verdict = document.querySelector("nav .verdict:not(.good)")?.textContent.trim();
  const marks = [
    pins.length && "Numbers: sources, faint where hidden from this side.",
    dots && "Orange dots: this draw's sources.",
    picked !== null && "Green ring: the selected vertex.",
  ];
  const lines = (colour, texts) => texts.filter(Boolean).map((text) => ({ text, colour }));
  return {
    title,
    above: [...lines(INK, [title]), ...lines(MUTED, [shown.note]), ...lines(WARNING, [warning])],
    below: [
      ...lines(MUTED, [[note, ...marks].filter(Boolean).join(" ")]),
      ...lines(
        INK,
        pins.map(({ rank, words, remark }) => `${rank}  ${[words, remark].filter(Boolean).join(", ")}`),
      ),
      ...lines(WARNING, [
        ...map.warnings.map(({ name, detail }) => `${name}: ${detail}`),
        verdict && `${verdict}: see the report.`,
      ]),
    ],
  };
}

function wrapped(context, lines, width) {
  return lines.flatMap(({ text, colour }) => {
    const rows = [];
    for (const word of text.split(" ")) {
      const longer = `${rows.at(-1)} ${word}`;
      if (rows.length && context.measureText(longer).width <= width) rows[rows.length - 1] = longer;
      else rows.push(word);
    }
    return rows.map((row) => ({ text: row, colour }));
  });
}

export function saveSnapshot(pane, state, pixel) {
  const [width, height] = [pane.canvas.width / pixel, pane.canvas.height / pixel];
  const { layer, dots, threshold } = pane.picture;
  const caption = captionOf(pane.picture, state);
  const canvas = html("canvas");
  const context = canvas.getContext("2d");
  const font = "12px sans-serif";
  context.font = font;
  const [above, below] = [caption.above, caption.below].map((lines) => wrapped(context, lines, width - 2 * MARGIN));
  const top = MARGIN + LINE * above.length;
  const bottom = top + height + (dots ? 0 : BAR);
  Object.assign(canvas, { width: pixel * width, height: pixel * (bottom + LINE * below.length + MARGIN) });
  Object.assign(context, { font, fillStyle: "#10141d" }).fillRect(0, 0, canvas.width, canvas.height);
  context.scale(pixel, pixel);
  context.drawImage(pane.canvas, 0, top, width, height);
  const write = (lines, from) =>
    lines.forEach(({ text, colour }, row) => {
      context.fillStyle = colour;
      context.fillText(text, MARGIN, from + LINE * row + 12, width - 2 * MARGIN);
    });
  write(above, MARGIN);
  write(below, bottom);
  if (!dots) {
    const cut = threshold ? `; grey is under ${pane.find(".cut").textContent}` : "";
    context.drawImage(pane.find(".bar canvas"), width / 5, top + height + 6, 0.6 * width, 10);
    Object.assign(context, { fillStyle: INK, textAlign: "center" });
    [number(layer.scale.low), layer.unit + cut, number(layer.scale.high)].forEach((text, i) =>
      context.fillText(text, (0.2 + 0.3 * i) * width, top + height + 31),
    );
  }
  html("a", { href: canvas.toDataURL(), download: `${caption.title}.png` }).click();
}
