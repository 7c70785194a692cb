// The fleet over a period. The server searches, sorts and pages it, and it refreshes itself.
import { get } from "../api.js";
import { badge, card, el, figures, fill, grade, heading, km, minute, note, number, problem, row, small } from "../dom.js";
import { address, buttonLink, downloads, link, remember, vehicleLink } from "../links.js";
import { periodName, periodOf, periodPicker } from "../period.js";
import { pager, table } from "../tables.js";
import { t } from "../words.js";
import { exampleFile } from "./import.js";
import { jobCell } from "./jobs.js";

const REFRESH_MS = 15_000;
const TYPING_MS = 200;
const ORDERS = {
  Vehicle: "vehicle", "Period, km": "-period_km", "Days with data": "-days", "Today, km": "-today_km",
  "Last report": "last_report", Source: "source", "Last day": "-quality", Attention: "-attention",
};

export async function fleetPage(main, parameters, about, signal) {
  const period = periodOf(parameters, about);
  const [trouble, totals, chips, list, files] = [el("div"), el("div"), el("span", { class: "chips" }), el("div"), el("span")];
  let [timer, latest, drawnAt] = [null, 0, null];

  function wanted() {
    const { search, attention, source, group, sort = "vehicle" } = address()[1];
    return { ...period, search, attention, source, group, sort };
  }

  async function load() {
    const request = ++latest;
    const fleet = await get("fleet", { ...wanted(), offset: address()[1].offset, limit: 100 }, signal);
    if (request === latest) draw(fleet);
  }

  async function refresh() {
    clearTimeout(timer);
    await load().catch((error) => {
      if (signal.aborted) return;
      if (error.status === 401) return dispatchEvent(new Event("reload"));
      const since = new Intl.DateTimeFormat("en-GB", { timeZone: about.timezone, timeStyle: "medium" }).format(drawnAt);
      fill(trouble, problem(new Error(`${error.message} ${t("These figures are from {}.", since)}`), refresh));
      for (const node of [totals, list]) node.className = "stale";
    });
    later(REFRESH_MS);
  }

  function later(ms) {
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(refresh, ms);
  }

  const change = (changes, ms = 0) => (remember({ offset: null, ...changes }), ms ? later(ms) : refresh());

  function sorter(title) {
    const [order, now] = [ORDERS[title], wanted().sort];
    if (!order) return t(title);
    const isSorted = now.replace("-", "") === order.replace("-", "");
    const next = isSorted ? (now.startsWith("-") ? now.slice(1) : `-${now}`) : order;
    return el("button", { class: isSorted && (now.startsWith("-") ? "down" : "up"), onclick: () => change({ sort: next }) }, t(title));
  }

  function draw(fleet) {
    const { attention, search, source, group } = wanted();
    const offset = Number(address()[1].offset ?? 0);
    const hasToday = period.from <= fleet.date && fleet.date <= period.to;
    drawnAt = Date.now();
    for (const node of [totals, list]) node.className = "";
    fill(trouble);
    fill(totals, fleet.totals.map((total) => sourceTotal(total, hasToday, fleet.totals.length > 1)));
    fill(chips, Object.entries(fleet.counts).map(([need, count]) =>
      el("button", { "data-key": need, "aria-pressed": `${attention === need}`, onclick: () => change({ attention: attention === need ? null : need }) },
        `${t(need)} `, el("b", {}, number(count, 0)))));
    fill(files, fleet.matched > 0 && downloads("fleet", wanted()));
    if (fleet.matched) {
      fill(list, table(columns(period, hasToday, fleet.vehicles.some((each) => each.job)), fleet.vehicles, sorter),
        pager(offset, fleet.vehicles.length, fleet.next_offset !== null, fleet.matched, (next) => change({ offset: next || null })));
    } else if (attention || search || source || group || about.newest_date) fill(list, note("No vehicle matches."));
    else fill(list, note("No vehicles yet. Upload a file such as this one, or start the gateway."), exampleFile(), row(buttonLink("import", {}, "Upload a file")));
  }

  await load();
  const search = el("input", {
    type: "search", name: "search", value: parameters.search, placeholder: t("Plate, VIN, phone or name"), "aria-label": t("Search"),
    oninput: () => change({ search: search.value }, TYPING_MS),
  });
  fill(main, heading(t("Fleet"), periodName(period), parameters.source, parameters.group), row(periodPicker(period), files), trouble, totals, card(null, row(search, chips), list));
  later(REFRESH_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
}

const columns = (period, hasToday, hasJobs) => [
  ["Vehicle", (each) => [vehicleLink(each, { source: each.source, ...period }), each.bound_to && small(t("now bound to {}", each.bound_to))], "name"],
  ["Period, km", (each) => km(each.period_km), "number"],
  ["Days with data", (each) => `${each.days}`, "number wide"],
  hasToday && ["Today, km", (each) => km(each.today_km), "number wide"],
  ["Last report", (each) => link("day", { vehicle: each.vehicle, source: each.source, date: each.last_date }, minute(each.last_report)), "tight wide"],
  hasJobs && ["Job", (each) => jobCell(each.job), "long"],
  ["Last day", (each) => grade(each.quality), "wide"],
  ["Source", (each) => each.source, "wide"],
  ["Attention", (each) => each.attention.map((need) => (need === "poor_days" ? badge("POOR", t("poor days: {}", each.poor_days)) : badge("FAIR", need)))],
];

// Two sources may have seen the same drive, so each has its own line.
const sourceTotal = (total, hasToday, isNamed) => figures([
  [t("vehicles") + (isNamed ? ` · ${total.source}` : ""), number(total.vehicles, 0)],
  [t("km in the period"), km(total.period_km)],
  [t("poor_days"), number(total.poor_days, 0)],
  hasToday && [t("reported today"), number(total.reported_today, 0)],
  hasToday && [t("km today"), km(total.today_km)],
]);
