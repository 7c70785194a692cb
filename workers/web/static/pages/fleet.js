// The fleet over a period. The server searches, sorts and pages it, and it refreshes itself.
import { get } from "../api.js";
import {
  badge,
  card,
  el,
  figures,
  fill,
  grade,
  heading,
  km,
  minute,
  note,
  number,
  problem,
  row,
  small,
} from "../dom.js";
import { kindName } from "../findings.js";
import { address, buttonLink, downloads, link, remember, vehicleLink } from "../links.js";
import { periodName, periodOf, periodPicker } from "../period.js";
import { pager, table } from "../tables.js";
import { t } from "../words.js";
import { exampleFile } from "./import.js";
import { jobCell } from "./jobs.js";

const REFRESH_MS = 15_000;
const TYPING_MS = 200;
// A column's header. `order` is how it sorts at its first click. A minus sign puts the largest first.
const sortable = (title, order) => ({ title, order });

export async function fleetPage(main, parameters, about, signal) {
  const period = periodOf(parameters, about);
  const trouble = el("div");
  const totals = el("div");
  const chips = el("span", { class: "chips" });
  const list = el("div");
  const files = el("span");
  let timer = null;
  let latest = 0;
  let drawnAt = null;

  function wanted() {
    const { search, attention, source, group, sort = "vehicle" } = address().parameters;
    return { ...period, search, attention, source, group, sort };
  }

  async function load() {
    latest += 1;
    const request = latest;
    const fleet = await get("fleet", { ...wanted(), offset: address().parameters.offset, limit: 100 }, signal);
    if (request === latest) draw(fleet);
  }

  async function refresh() {
    clearTimeout(timer);
    await load().catch(showFailure);
    later(REFRESH_MS);
  }

  function showFailure(error) {
    if (signal.aborted) return;
    if (error.status === 401) {
      dispatchEvent(new Event("reload"));
      return;
    }
    const since = new Intl.DateTimeFormat("en-GB", { timeZone: about.timezone, timeStyle: "medium" }).format(drawnAt);
    const age = t("These figures are from {time}.", { time: since });
    fill(trouble, problem(new Error(`${error.message} ${age}`), refresh));
    for (const node of [totals, list]) node.className = "stale";
  }

  function later(ms) {
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(refresh, ms);
  }

  function change(changes, delayMs = 0) {
    remember({ offset: null, ...changes });
    if (delayMs) later(delayMs);
    else refresh();
  }

  function sortButton({ title, order }) {
    if (!order) return title;
    const current = wanted().sort;
    const isSorted = current.replace("-", "") === order.replace("-", "");
    const isDescending = current.startsWith("-");
    const reversed = isDescending ? current.slice(1) : `-${current}`;
    const arrow = isDescending ? "down" : "up";
    const onclick = () => change({ sort: isSorted ? reversed : order });
    return el("button", { class: isSorted && arrow, onclick }, title);
  }

  // A button that shows only the vehicles that need this kind of attention, if any does.
  function chip([need, count]) {
    const isPressed = wanted().attention === need;
    if (!count && !isPressed) return null;
    const onclick = () => change({ attention: isPressed ? null : need });
    const attributes = { "data-key": need, "aria-pressed": `${isPressed}`, onclick };
    return el("button", attributes, `${needName(need)} `, el("b", {}, number(count, 0)));
  }

  function vehicleTable(fleet, hasToday) {
    const hasJobs = fleet.vehicles.some((each) => each.job);
    return [
      table(columns(period, hasToday, hasJobs), fleet.vehicles, sortButton),
      pager({
        offset: Number(address().parameters.offset ?? 0),
        count: fleet.vehicles.length,
        hasMore: fleet.next_offset !== null,
        total: fleet.matched,
        turn: (offset) => change({ offset: offset || null }),
      }),
    ];
  }

  function whyEmpty() {
    const { attention, search, source, group } = wanted();
    if (attention || search || source || group || about.newest_date) return note(t("No vehicle matches."));
    return [
      note(t("No vehicles yet. Upload a file such as this one, or start the gateway.")),
      exampleFile(),
      row(buttonLink("import", {}, t("Upload a file"))),
    ];
  }

  function draw(fleet) {
    const hasToday = period.from <= fleet.date && fleet.date <= period.to;
    const sourceTotals = fleet.totals.map((total) => sourceTotal(total, hasToday, fleet.totals.length > 1));
    drawnAt = Date.now();
    for (const node of [totals, list]) node.className = "";
    fill(trouble);
    fill(totals, sourceTotals);
    fill(chips, Object.entries(fleet.counts).map(chip));
    fill(files, fleet.matched > 0 && downloads("fleet", wanted()));
    fill(list, fleet.matched ? vehicleTable(fleet, hasToday) : whyEmpty());
  }

  await load();
  const search = el("input", {
    type: "search",
    name: "search",
    value: parameters.search,
    placeholder: t("Plate, VIN, phone or name"),
    "aria-label": t("Search"),
    oninput: () => change({ search: search.value }, TYPING_MS),
  });
  fill(
    main,
    heading(t("Fleet"), periodName(period), parameters.source, parameters.group),
    row(periodPicker(period), files),
    trouble,
    totals,
    card(null, row(search, chips), list),
  );
  later(REFRESH_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
}

const vehicleCell = (each, period) => [
  vehicleLink(each, { source: each.source, ...period }),
  each.bound_to && small(t("now bound to {vehicle}", { vehicle: each.bound_to })),
];

const lastReportCell = ({ vehicle, source, last_report }) =>
  link("day", { vehicle, source, date: last_report.slice(0, 10) }, minute(last_report));

const needName = (need) => (need === "no_vin" ? t("no VIN") : kindName(need));
const attentionCell = ({ attention }) =>
  attention.map((need) => badge(need === "poor" ? "POOR" : "FAIR", needName(need)));

const columns = (period, hasToday, hasJobs) => [
  [sortable(t("Vehicle"), "vehicle"), (each) => vehicleCell(each, period), "name"],
  [sortable(t("Period, km"), "-period_km"), (each) => km(each.period_km), "number"],
  [sortable(t("Days with data"), "-days"), (each) => `${each.days}`, "number wide"],
  hasToday && [sortable(t("Today, km"), "-today_km"), (each) => km(each.today_km), "number wide"],
  [sortable(t("Last report"), "last_report"), lastReportCell, "tight wide"],
  hasJobs && [{ title: t("Job") }, (each) => jobCell(each.job), "long"],
  [sortable(t("Last day"), "-quality"), (each) => grade(each.quality), "wide"],
  [sortable(t("Source"), "source"), (each) => each.source, "wide"],
  [sortable(t("Attention"), "-attention"), attentionCell],
];

// Two sources may have seen the same drive, so each has its own line.
const sourceTotal = (total, hasToday, isNamed) =>
  figures([
    [t("vehicles") + (isNamed ? ` · ${total.source}` : ""), number(total.vehicles, 0)],
    [t("km in the period"), km(total.period_km)],
    [t("poor days"), number(total.poor_days, 0)],
    hasToday && [t("reported today"), number(total.reported_today, 0)],
    hasToday && [t("km today"), km(total.today_km)],
  ]);
