// The fleet. All vehicles are held and searched here, and only one page of them is drawn.
import { card, el, figures, get, grade, note, number, pageLink, problem, sum, table } from "./dom.js";
import { t } from "./words.js";

const PAGE = 100;
const REFRESH_MS = 15_000;
const NEEDS = ["silent", "odometer_disagrees", "no_vin", "much_guessed"];
const SORT_KEYS = {
  Vehicle: (row) => row.plate || row.vehicle,
  "Today, km": (row) => -row.today_km,
  "Month, km": (row) => -row.month_km,
  "Last report": (row) => row.last_report,
  "That day, km": (row) => -row.last_day_km,
  Source: (row) => row.source,
  Quality: (row) => ["POOR", "FAIR", "GOOD"].indexOf(row.quality),
  Attention: (row) => -row.attention.length,
};
const COLUMNS = [
  ["Vehicle", (row) => [
    el("a", { href: pageLink("vehicle", { vehicle: row.vehicle, source: row.source, month: row.last_date.slice(0, 7) }) }, row.plate || row.vehicle),
    row.plate ? el("small", {}, row.vehicle) : null,
  ], "name"],
  ["Today, km", (row) => number(row.today_km), "number"],
  ["Month, km", (row) => number(row.month_km), "number wide"],
  ["Last report", (row) => el("a", { href: pageLink("day", { vehicle: row.vehicle, source: row.source, date: row.last_date }) },
    row.last_report.slice(0, 16).replace("T", " ")), "wide"],
  ["That day, km", (row) => number(row.last_day_km), "number wide"],
  ["Source", (row) => row.source, "wide"],
  ["Quality", (row) => grade(row.quality), "wide"],
  ["Attention", (row) => row.attention.map((need) => el("span", { class: "badge FAIR" }, t(need)))],
];
const view = { search: "", need: null, sort: "Vehicle", direction: 1, page: 0 };

export async function fleetPage(main, _, __, signal) {
  let fleet = await get("fleet", {}, signal);
  const [trouble, totals, chips, list] = [el("div"), el("div"), el("div", { class: "row" }), el("div")];
  const change = (changes) => (Object.assign(view, { page: 0 }, changes), draw());
  const search = el("input", {
    type: "search", value: view.search, placeholder: t("Search plate or VIN"), "aria-label": t("Search plate or VIN"),
    oninput: () => change({ search: search.value }),
  });

  function heading(title) {
    const direction = view.sort === title ? -view.direction : 1;
    return el("button", { class: view.sort === title ? `sorted${view.direction}` : null, onclick: () => change({ sort: title, direction }) }, t(title));
  }

  function draw() {
    const all = fleet.vehicles;
    totals.replaceChildren(...sourceTotals(fleet));
    chips.replaceChildren(...NEEDS.map((need) => el("button",
      { "aria-pressed": `${view.need === need}`, onclick: () => change({ need: view.need === need ? null : need }) },
      `${t(need)} `, el("b", {}, number(all.filter((row) => row.attention.includes(need)).length, 0)))));
    const rows = chosen(all);
    view.page = Math.max(0, Math.min(view.page, Math.ceil(rows.length / PAGE) - 1));
    const [start, end] = [view.page * PAGE, Math.min(rows.length, (view.page + 1) * PAGE)];
    const turn = (label, by, disabled) => el("button", { disabled, onclick: () => change({ page: view.page + by }) }, t(label));
    const pager = el("div", { class: "row" }, turn("Previous", -1, !start), `${start + 1}–${end} / ${number(rows.length, 0)}`, turn("Next", 1, end === rows.length));
    const empty = all.length ? "No vehicle matches." : "No vehicles yet. Load points with mileage import, or start the gateway.";
    list.replaceChildren(rows.length ? table(COLUMNS, rows.slice(start, end), heading) : note(empty), rows.length > PAGE ? pager : "");
  }

  main.replaceChildren(el("h1", {}, t("Fleet")), trouble, totals, card(null, el("div", { class: "row" }, search, chips), list));
  draw();
  const timer = setInterval(async () => {
    try {
      fleet = await get("fleet", {}, signal);
      trouble.replaceChildren();
      draw();
    } catch (error) {
      trouble.replaceChildren(problem(error));
    }
  }, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

function chosen(all) {
  const [search, key] = [view.search.trim().toLowerCase(), SORT_KEYS[view.sort]];
  return all
    .filter((row) => `${row.plate} ${row.vehicle}`.toLowerCase().includes(search) && (!view.need || row.attention.includes(view.need)))
    .sort((a, b) => view.direction * ((key(a) > key(b)) - (key(a) < key(b))));
}

// One line of totals for each source, since two sources may have seen the same drive.
function sourceTotals({ date, vehicles }) {
  const sources = [...new Set(vehicles.map((row) => row.source))].sort();
  return sources.map((source) => {
    const rows = vehicles.filter((row) => row.source === source);
    return figures([
      [t("vehicles") + (sources.length > 1 ? ` · ${source}` : ""), number(rows.length, 0)],
      [t("reported today"), number(rows.filter((row) => row.last_date >= date).length, 0)],
      [t("km today"), number(sum(rows, "today_km"), 0)],
      [t("km this month"), number(sum(rows, "month_km"), 0)],
    ]);
  });
}
