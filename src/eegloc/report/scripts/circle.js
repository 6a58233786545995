// Links between regions, on a circle: the front is at the top and the left side on the left.

import { html, number, percent, svg, unbroken } from "report/dom.js";

const RADIUS = 190;
const LISTED = 5;

function summary({ significant, pairs, links }) {
  if (significant === null) return `Not tested. The ${links.length} largest of ${pairs} pairs are drawn.`;
  if (!significant) return `None of ${pairs} pairs has p < 0.05, corrected over the pairs.`;
  const drawn = significant > links.length ? ` The ${links.length} strongest are drawn.` : "";
  return `${significant} of ${pairs} pairs ${significant > 1 ? "have" : "has"} p < 0.05, corrected over the pairs.${drawn}`;
}

function worded([a, b, value, probability]) {
  const place = probability === null ? "" : ` (probability of this very pair: ${percent(probability)})`;
  return `${a} and ${b}: ${number(value, 2)}${place}`;
}

export function circle(network, regions, selected, select) {
  const degrees = new Map(regions.map(({ name }, i) => [name, (360 * (i + 0.5)) / regions.length]));
  const point = (name) => {
    const angle = (degrees.get(name) * Math.PI) / 180;
    return `${RADIUS * Math.sin(angle)} ${-RADIUS * Math.cos(angle)}`;
  };
  const links = network.links.filter(([a, b]) => degrees.has(a) && degrees.has(b));
  const largest = Math.abs(network.links[0]?.[2]);
  const arcs = links.toReversed().map(([a, b, value, probability]) =>
    svg(
      "path",
      {
        d: `M ${point(a)} Q 0 0 ${point(b)}`,
        class: `${value < 0 ? "negative" : "positive"} ${[a, b].includes(selected) ? "selected" : ""}`,
        "stroke-width": 0.5 + 3 * (value / largest) ** 2,
      },
      svg("title", {}, worded([a, b, value, probability])),
    ),
  );
  const linked = new Set(links.flatMap(([a, b]) => [a, b]));
  const labels = regions.map(({ name, source }) => {
    const left = degrees.get(name) > 180;
    const text = svg(
      "text",
      {
        transform: `rotate(${degrees.get(name) + (left ? 90 : -90)}) translate(${(left ? -1 : 1) * (RADIUS + 5)} 4)`,
        "text-anchor": left ? "end" : "start",
        class: name === selected ? "selected" : linked.has(name) ? "linked" : "",
        style: `font-size: ${Math.min(12, 1000 / regions.length)}px`,
      },
      name,
    );
    text.addEventListener("click", () => select(source));
    return text;
  });
  const title = [network.measure, network.unit].filter(Boolean).join(", ");
  const listed = network.links.slice(0, LISTED).map((link) => html("li", {}, ...unbroken(worded(link))));
  return html(
    "figure",
    { class: "card" },
    html("figcaption", {}, html("b", {}, `${title}.`), ` ${summary(network)}`),
    arcs.length
      ? svg("svg", { viewBox: "-360 -360 720 720", role: "img", "aria-label": title }, ...arcs, ...labels)
      : "",
    html("ol", {}, ...listed),
  );
}
