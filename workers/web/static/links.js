// Addresses of pages, and links to them and to files. A page's filters all live in its address.
import { failure, fileLink, query, save } from "./api.js";
import { el, fill, problem, small } from "./dom.js";
import { t } from "./words.js";

export const pageLink = (page, parameters = {}) => `#/${page}?${query(parameters)}`.replace(/\?$/, "");
export const link = (page, parameters, label, attributes = {}) =>
  el("a", { href: pageLink(page, parameters), ...attributes }, label);
export const buttonLink = (page, parameters, label) => link(page, parameters, label, { class: "button" });
export const vehicleLink = (each, parameters, page = "vehicle") => [
  link(page, { vehicle: each.vehicle, ...parameters }, each.plate || each.vehicle),
  small(each.plate && each.vehicle, each.name),
];

// Reads the address: "#/day?date=2026-06-02" has the page "day", and the parameter `date`.
export function address() {
  const [, page, rest] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return { page, parameters: Object.fromEntries(new URLSearchParams(rest)) };
}

// Refuses a page about one vehicle whose address names none.
export function needVehicle(vehicle) {
  if (!vehicle?.trim()) throw failure(t("The address names no vehicle. Choose one from the list."), 400);
}

function changed(changes) {
  const { page, parameters } = address();
  return pageLink(page, { ...parameters, ...changes });
}

// Shows the same page with other parameters, from its first row unless they say otherwise.
export function go(changes) {
  location.hash = changed({ offset: null, ...changes });
}

export const goToOffset = (offset) => go({ offset: offset || null });

// Changes the address without drawing, for a page that redraws itself.
export const remember = (changes) => history.replaceState(null, "", location.pathname + changed(changes));

// One link for each of several views of the same page, each [label, changes, whether it is shown now].
export function tabs(views) {
  const links = views.map(([label, changes, isShown]) =>
    el("a", { href: changed(changes), class: "button", "aria-current": isShown ? "true" : null }, label),
  );
  return el("span", { class: "tabs" }, links);
}

// A button for each format in which a route's reply can be saved.
export function downloads(path, parameters, formats = ["csv", "xlsx"]) {
  const trouble = el("div");
  const links = formats.map((format) => {
    const inItsOwnLanguage = format === "pdf" && { language: null };
    const href = fileLink(path, { ...inItsOwnLanguage, ...parameters, format });
    async function onclick(event) {
      event.preventDefault();
      const { currentTarget } = event;
      currentTarget.ariaBusy = "true";
      try {
        await save(href);
        fill(trouble);
      } catch (error) {
        fill(trouble, problem(error));
      }
      currentTarget.ariaBusy = null;
    }
    const name = format === "xlsx" ? format : format.toUpperCase();
    return el("a", { class: "button", href, onclick }, t("Download {format}", { format: name }));
  });
  return el("span", { class: "downloads" }, links, trouble);
}
