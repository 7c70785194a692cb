// Building elements. Text only ever becomes text nodes, never markup.
// Every label and text that is given here has been worded.
import { t, wordFor } from "./words.js";

export const METHODS = ["odometer", "gps", "guessed", "carried", "adjusted"];
const FOCUSABLE = "a[href], button, input, select, summary, [tabindex]";

// A child or an attribute that is null, undefined or false is left out, so `condition && child` works.
const isAbsent = (value) => value === null || value === undefined || value === false;
const shown = (children) => children.flat(3).filter((child) => !isAbsent(child) && child !== "");

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    // As a listener, since a handler property that happens to return false cancels the click or the key.
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...shown(children));
  return node;
}

export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces a node's children. The keyboard's focus goes to whatever takes the place of what had it.
export function fill(node, ...children) {
  const identity = (each) => `${each.tagName} ${each.dataset.key || each.name || each.ariaLabel || each.textContent}`;
  const focused = node.contains(document.activeElement) && document.activeElement;
  const alike = () => [...node.querySelectorAll(FOCUSABLE)].filter((each) => identity(each) === identity(focused));
  const index = focused && alike().indexOf(focused);
  node.replaceChildren(...shown(children));
  if (!focused || focused === document.activeElement) return;
  const next = alike()[index] ?? alike().at(-1);
  const target = next && !next.disabled ? next : document.querySelector("h1");
  target?.focus({ preventScroll: true });
}

const formats = [0, 1, 2, 3].map(
  (n) => new Intl.NumberFormat("en", { minimumFractionDigits: n, maximumFractionDigits: n }),
);
export const number = (value, digits = 1) =>
  value === null || value === undefined ? "" : formats[digits].format(value);
export const km = (value) => number(value, 3);
export const kmWithUnit = (value) => t("{km} km", { km: km(value) });
// The range of a row that has `low_km` and `high_km`.
export const kmRange = ({ low_km, high_km }) => (low_km === null ? t("no range") : `${km(low_km)} – ${km(high_km)}`);
export const money = (amount, currency) => `${amount.replace(/\B(?<!\.\d*)(?=(\d{3})+(\.|$))/g, ",")} ${currency}`;
export const minute = (time) => time.slice(0, 16).replace("T", " ");
export const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);

export const row = (...children) => el("div", { class: "row" }, children);
export const small = (...parts) => (parts.some(Boolean) ? el("small", {}, parts.filter(Boolean).join(" · ")) : null);
export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, label);
export const note = (text) => el("p", { class: "note" }, text);
export const warning = (text) => (text ? el("p", { class: "reasons" }, text) : null);
export const problem = (error, retry) =>
  el("p", { class: "problem" }, el("span", { role: "alert" }, error.message), retry && button(t("Try again"), retry));
export const card = (title, ...children) => el("section", {}, title && el("h2", {}, title), children);
export const badge = (kind, label) => el("span", { class: `badge ${kind}` }, label);
export const grade = (quality) => badge(quality, wordFor(quality));
export const swatch = (kind, label = wordFor(kind)) => el("span", { class: "key" }, el("i", { class: kind }), label);
export const labelled = (label, control) => el("label", {}, label, control);

// Large numbers side by side. Each pair is [label, value], or false to leave it out.
export function figures(pairs) {
  const boxes = pairs.filter(Boolean).map(([label, value]) => el("div", {}, el("b", {}, value), label));
  return el("div", { class: "figures" }, boxes);
}

// A drop-down list. Each option is [value, label].
export function choice(attributes, options, chosen) {
  const isChosen = (value) => `${value}` === `${chosen ?? ""}`;
  const nodes = options.map(([value, label]) => el("option", { value, selected: isChosen(value) }, label));
  return el("select", attributes, nodes);
}

// The odometer at both ends of something, on two lines. It is nothing if neither is known.
export function odometerEnds({ odometer_start_km: start, odometer_end_km: end }) {
  if ((start ?? end) === null) return null;
  return [el("div", {}, number(start) || "?"), el("div", {}, `→ ${number(end) || "?"}`)];
}

// The page's heading, which is also its tab's title.
export function heading(title, ...details) {
  document.title = [title.textContent ?? title, ...details, "mileage"].filter(Boolean).join(" · ");
  return el("h1", { tabindex: -1 }, title, small(...details));
}
