// Making elements and wording numbers. Strings become text nodes, never markup.

export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// An open menu closes when its options are replaced, so they are kept while they are the same.
export function setOptions(select, names, chosen) {
  if (JSON.stringify(names) !== JSON.stringify([...select.options].map((option) => option.value))) {
    select.replaceChildren(...names.map((name) => new Option(name, name)));
  }
  select.value = chosen;
}

// "Posterior SD" becomes "posterior SD", and "Cohen's d" stays.
export const inSentence = (label) => label.replace(/^[A-Z][a-z]+(?= |$)/, (word) => word.toLowerCase());

// Text whose lines don't break at a hyphen, as in "insula-lh" or "-40".
export const unbroken = (text) =>
  text.split(/(\S*-\S*)/).map((part, i) => (i % 2 ? html("span", { class: "unbroken" }, part) : part));

const withMinus = (text) => text.replace(/^-/, "−");

export function number(value, digits = 3) {
  const rounded = Number(value.toPrecision(digits));
  const extreme = rounded !== 0 && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e6);
  return withMinus(extreme ? rounded.toExponential() : String(rounded));
}

export const milliseconds = (seconds) => `${withMinus(String(Math.round(1000 * seconds)))} ms`;
export const place = (xyz) => [...xyz].map((each) => withMinus(String(Math.round(each)))).join(", ");

// A sampler can't show that anything is certain.
export function percent(probability) {
  const whole = Math.round(100 * probability);
  return probability > 0.99 ? ">99%" : whole < 1 ? "<1%" : `${whole}%`;
}
