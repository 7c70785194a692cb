// Addresses of pages, and links to them and to files. A page's filters all live in its address.
import { fileLink, query, save } from "./api.js";
import { el, fill, problem, small } from "./dom.js";
import { t } from "./words.js";

export const pageLink = (page, parameters = {}) => `#/${page}?${query(parameters)}`.replace(/\?$/, "");
export const link = (page, parameters, label, attributes = {}) => el("a", { href: pageLink(page, parameters), ...attributes }, label);
export const buttonLink = (page, parameters, label) => link(page, parameters, t(label), { class: "button" });
export const vehicleLink = (each, parameters, page = "vehicle") =>
  [link(page, { vehicle: each.vehicle, ...parameters }, each.plate || each.vehicle), small(each.plate && each.vehicle, each.name)];

export function address() {
  const [, page, rest] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return [page, Object.fromEntries(new URLSearchParams(rest))];
}

const changed = (changes) => pageLink(address()[0], { ...address()[1], ...changes });
export const go = (changes) => (location.hash = changed({ offset: null, ...changes }));
// For a page that redraws itself.
export const remember = (changes) => history.replaceState(null, "", location.pathname + changed(changes));

// One link for each of several views of the same page, each [label, changes, whether it is shown now].
export const tabs = (views) => el("span", { class: "tabs" }, views.map(([label, changes, isShown]) =>
  el("a", { href: changed(changes), class: "button", "aria-current": isShown ? "true" : null }, label)));

export function downloads(path, parameters, formats = ["csv", "xlsx"]) {
  const trouble = el("div");
  const links = formats.map((format) => {
    const href = fileLink(path, { ...(format === "pdf" && { language: null }), ...parameters, format });
    async function onclick(event) {
      event.preventDefault();
      const { currentTarget } = event;
      currentTarget.ariaBusy = "true";
      await save(href).then(() => fill(trouble), (error) => fill(trouble, problem(error)));
      currentTarget.ariaBusy = null;
    }
    return el("a", { class: "button", href, onclick }, t("Download {}", format === "xlsx" ? format : format.toUpperCase()));
  });
  return el("span", { class: "downloads" }, links, trouble);
}
