// Building elements and calling the API. Text only ever becomes text nodes, never markup.
import { t } from "./words.js";

export const METHODS = ["odometer", "gps", "guessed", "carried", "adjusted"];

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== false));
  return node;
}

export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const query = (parameters) => new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));
export const pageLink = (page, parameters) => `#/${page}?${query(parameters)}`;
export const apiLink = (path, parameters) => `api/v1/${path}?${query(parameters)}`;

export async function get(path, parameters, signal) {
  const response = await fetch(apiLink(path, parameters), { signal }).catch(() => {
    throw new Error(t("The server does not answer."));
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(t(body.error ?? `HTTP ${response.status}`));
  return body;
}

const formats = [0, 1, 2, 3].map((n) => new Intl.NumberFormat("en", { minimumFractionDigits: n, maximumFractionDigits: n }));
export const number = (value, digits = 1) => formats[digits].format(value);
export const sum = (items, name) => items.reduce((total, item) => total + item[name], 0);
export const problem = (error) => el("p", { class: "problem", role: "alert" }, error.message);
export const note = (text) => el("p", { class: "note" }, t(text));
export const card = (title, ...children) => el("section", {}, title && el("h2", {}, t(title)), ...children);
export const grade = (quality) => el("span", { class: `badge ${quality}` }, t(quality));
export const swatch = (kind, label = kind) => el("span", { class: "key" }, el("i", { class: kind }), t(label));
export const figures = (pairs) =>
  el("div", { class: "figures" }, pairs.map(([label, value]) => el("div", {}, el("b", {}, value), label)));

// A column is [title, function from a row to its cell, classes].
export function table(columns, rows, heading = (title) => t(title)) {
  const line = (tag, content) => el("tr", {}, columns.map((column) => el(tag, { class: column[2] ?? null }, content(column))));
  const head = el("thead", {}, line("th", ([title]) => heading(title)));
  return el("div", { class: "scroll" }, el("table", {}, head, el("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row))))));
}

// A round number at or above a chart's largest value.
export function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= value);
}
