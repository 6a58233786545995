// Beside the brain: where each source is, when it peaks and how sure it is.

import { fromTemplate, html, milliseconds, percent, place } from "report/dom.js";

export const regionOf = (brain, source) => brain.regionNames[brain.region[source]];

const MOST_REGIONS = 3;

// A line breaks between phrases, and within one only where it must.
function phrases(attributes, parts) {
  const spans = parts.filter(Boolean).map((part) => (part instanceof Node ? part : html("span", {}, part)));
  return html("div", attributes, ...spans.flatMap((span, i) => (i ? [" ", span] : [span])));
}

function regions(brain, { index, regions, located }) {
  if (!located) return phrases({ class: "regions" }, ["Not located"]);
  const named = regions.slice(0, MOST_REGIONS).map(([name, share]) => `${name} ${percent(share)}`);
  const hint = named.length ? { title: "The regions that may hold its centre" } : {};
  return phrases({ class: "regions", ...hint }, named.length ? named : [regionOf(brain, index)]);
}

// Three separate questions: whether it exists, how sure its centre is, and how large it is.
function facts({ probability, likely, radius, extent, remark, halves, caveat, place: centre }) {
  const exists = probability === null ? remark || "above the noise" : `${likely} likely`;
  const found = halves && html("span", { class: halves.count < 2 ? "caveat" : "" }, `found ${halves.words}`);
  const within = radius === null ? "radius n/a" : `within ${Math.round(radius)} mm, 9 times in 10`;
  return [
    [probability === null ? "Peak" : "Exists", [exists, found, caveat && html("span", { class: "caveat" }, caveat)]],
    [radius === null ? "Place" : "Centre", [place(centre), within]],
    ...(extent === null ? [] : [["Size", [`extent ${Math.round(extent)} mm (RMS)`]]]),
  ].flatMap(([term, parts]) => [html("dt", {}, term), html("dd", {}, phrases({}, parts))]);
}

function row(brain, source, timed, go) {
  const when = source.time === null ? "n/a" : milliseconds(source.time);
  const cells = [
    [html("button", { type: "button", "aria-label": `Go to source ${source.rank}` }, source.rank)],
    [
      ...(timed ? [html("span", { class: "when" }, when)] : []),
      regions(brain, source),
      html("dl", {}, ...facts(source)),
    ],
  ];
  const line = html("tr", { "data-source": source.index }, ...cells.map((content) => html("td", {}, ...content)));
  line.addEventListener("click", () => go(source));
  return line;
}

function counts(probabilities) {
  const last = probabilities.findLastIndex((p) => p >= 0.005);
  const bar = (p, n) => html("div", {}, percent(p), html("i", { style: `height: ${1 + 20 * p}px` }), html("b", {}, n));
  return [html("span", {}, "How many sources are there?"), ...probabilities.slice(0, last + 2).map(bar)];
}

export function sourceTable(brain, map, timed, go) {
  const root = fromTemplate("table");
  const find = (selector) => root.querySelector(selector);
  find("h2").textContent = map.prior;
  find("h2").append(html("small", { class: "muted" }, ` places in ${brain.frame}, mm`));
  find("table").hidden = !map.sources.length;
  find("tbody").append(...map.sources.map((source) => row(brain, source, timed, go)));
  Object.assign(find(".empty"), { textContent: map.empty, hidden: map.sources.length > 0 });
  if (map.counts) find(".counts").append(...counts(map.counts));
  for (const { name, verdict, detail } of map.warnings) {
    find(".warnings").append(html("p", {}, html("span", { class: `verdict ${verdict}` }, name), ` ${detail}`));
  }
  return root;
}
