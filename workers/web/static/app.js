// Chooses the page from the address. A page gets its parameters, and a signal that fires when it is left.
import { dayPage } from "./day.js";
import { el, get, problem } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { referencePage } from "./reference.js";
import { speedPage } from "./speed.js";
import { vehiclePage } from "./vehicle.js";
import { language, switchLanguage, t } from "./words.js";

const PAGES = { "": fleetPage, vehicle: vehiclePage, day: dayPage, speed: speedPage, api: referencePage };
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  const tab = (page, label) => el("a", { href: `#/${page}`, "aria-current": page === name ? "page" : null }, t(label));
  const other = el("button", { onclick: () => (switchLanguage(), show()) }, language() === "zh" ? "English" : "中文");
  const main = el("main", {}, el("p", { class: "note" }, t("Loading…")));
  document.documentElement.lang = language();
  document.querySelector("header").replaceChildren(
    el("strong", {}, "mileage"),
    el("nav", {}, tab("", "Fleet"), tab("speed", "Speed map"), tab("api", "API")),
    other,
  );
  document.querySelector("main").replaceWith(main);
  try {
    if (!Object.hasOwn(PAGES, name)) throw new Error(t("There is no such page."));
    await PAGES[name](main, Object.fromEntries(new URLSearchParams(query)), await get("about", {}, signal), signal);
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(problem(error));
  }
}

addEventListener("hashchange", show);
show();
