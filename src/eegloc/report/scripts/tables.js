// Beside the brain: where each source is, when it peaks and how sure it is.

import { fromTemplate, html, milliseconds, percent, place } from "report/dom.js";

export const regionOf = (brain, source) => brain.regionNames[brain.region[source]];

function sureness({ probability, radius, remark }) {
  const within = radius === null ? "" : `within ${Math.round(radius)} mm`;
  if (probability !== null)
    return [`${percent(probability)} likely`, html("small", { title: "9 times in 10, if it exists" }, within)];
  return remark ? [remark] : ["above noise", html("small", {}, within || "radius n/a")];
}

function row(brain, source, timed, go) {
  const region = regionOf(brain, source.index);
  const cells = [
    [html("button", { type: "button", "aria-label": `Go to source ${source.rank}` }, source.rank)],
    region ? [region, html("small", {}, place(source.place))] : [place(source.place)],
    ...(timed ? [[source.time === null ? "n/a" : milliseconds(source.time)]] : []),
    [...sureness(source), ...(source.caveat ? [html("small", { class: "caveat" }, source.caveat)] : [])],
  ];
  const line = html("tr", { "data-source": source.index }, ...cells.map((content) => html("td", {}, ...content)));
  line.addEventListener("click", () => go(source));
  return line;
}

function counts(probabilities) {
  const bar = (p, n) => html("div", {}, percent(p), html("i", { style: `height: ${1 + 20 * p}px` }), html("b", {}, n));
  return [html("span", {}, "How many sources are there?"), ...probabilities.map(bar)];
}

export function sourceTable(brain, map, timed, go) {
  const root = fromTemplate("table");
  const find = (selector) => root.querySelector(selector);
  find("h2").textContent = map.prior;
  find(".where").textContent = `Where (${brain.frame}, mm)`;
  find(".when").hidden = !timed;
  find("table").hidden = !map.sources.length;
  find("tbody").append(...map.sources.map((source) => row(brain, source, timed, go)));
  Object.assign(find(".empty"), { textContent: map.empty, hidden: map.sources.length > 0 });
  if (map.counts) find(".counts").append(...counts(map.counts));
  for (const { name, verdict, detail } of map.warnings) {
    find(".warnings").append(html("p", {}, html("span", { class: `verdict ${verdict}` }, name), ` ${detail}`));
  }
  return root;
}
