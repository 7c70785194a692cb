// Month end: the review, accepting what it lists, closing, and the statements.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, money, note, number, problem, row, small } from "../dom.js";
import { NEEDED_REASON, REASON, action, writersAction } from "../forms.js";
import { buttonLink, downloads, link, vehicleLink } from "../links.js";
import { checked, monthPicker, monthsAfter, newestMonth, ofMonth } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

const FINDINGS = { poor: "poor day", silent: "silent vehicle", unassigned: "unassigned km", sources: "sources disagree", reading: "reading disagrees", new_terminal: "new terminal" };

export async function monthPage(main, parameters, about, signal) {
  const lastClosed = (await get("closes", {}, signal)).items.at(-1);
  const ended = monthsAfter(about.today.slice(0, 7), -1);
  const due = lastClosed ? monthsAfter(lastClosed, 1) : [ended, newestMonth(about)].sort()[0];
  const month = checked(parameters.month ?? due, "month");
  const isClosed = month <= (lastClosed ?? "");
  const statements = el("div", {}, note("Loading…"));
  const findings = isClosed ? [] : (await get("review", { month, accepted: true }, signal)).items;
  const held = findings.some((each) => each.kind === "new_terminal") ? (await get("terminals", { held: true }, signal)).items : [];
  const open = findings.filter((each) => each.accepted === null);
  const accepted = findings.filter((each) => each.accepted !== null);
  fill(main, heading(t("Month end"), month),
    row(monthPicker(month), badge(isClosed ? "GOOD" : "FAIR", isClosed ? "closed month" : "open month"), !isClosed && month <= ended && closing(about, month, open.length)),
    isClosed ? note("Its statements never change. Whatever moves its km now becomes an adjustment on the next one.") : signInToChange(about),
    month > ended && note("It can be closed once it has ended."),
    !isClosed && card("Review",
      open.length > 0 && note("Open findings: {}. Mend or accept each, the largest km first.", number(open.length, 0)),
      listing(findingColumns(about), open, "Nothing needs a person."),
      accepted.length > 0 && el("details", {}, el("summary", {}, t("Accepted: {}", accepted.length)), listing(findingColumns(about), accepted))),
    held.length > 0 && card("Held terminals", listing(terminalColumns(about), held)),
    card(isClosed ? "Statements" : "Draft statements", statements));
  // A large fleet's drafts take a while, and the review can be worked on meanwhile.
  get("statements", { month }, signal).then(({ items }) => fill(statements, summaries(month, items)), (error) => fill(statements, problem(error)));
}

const findingColumns = (about) => [
  ["km", (each) => km(each.km), "number"],
  ["Vehicle", (each) => [
    each.date === each.last_date ? vehicleLink(each, { date: each.date }, "day") : vehicleLink(each, { from: each.date, to: each.last_date }),
    el("small", { class: "times" }, each.date + (each.date === each.last_date ? "" : ` –\n${each.last_date}`)),
  ], "name"],
  ["Customer", (each) => each.customer, "wide"],
  ["Finding", (each) => [el("b", {}, t(FINDINGS[each.kind])), small(t(each.detail)), each.accepted], "long"],
  about.may_correct && ["Actions", (each) => each.accepted === null && [
    action(about, "Accept", `${each.plate || each.vehicle} · ${each.date} · ${km(each.km)} ${t("km")} · ${t(each.detail)}`, [NEEDED_REASON],
      (given) => post("acceptances", { vehicle: each.vehicle, date: each.date, kind: each.kind, ...given }), "Accept"),
    each.kind === "unassigned" && buttonLink("customers", { vehicle: each.vehicle }, "Assign"),
  ], "actions"],
];

const terminalColumns = (about) => [
  ["Vehicle", (each) => [each.vehicle, small(`${each.protocol} · ${each.sender}`)], "name"],
  ["Identity", (each) => each.identity, "long"],
  ["Points", (each) => number(each.held_points, 0), "number wide"],
  about.may_correct && ["Actions", (each) => admitting(about, each), "actions"],
];

function admitting(about, terminal) {
  const warning = t("Admit it only if you know it. Its points then count toward {}.", terminal.vehicle);
  return action(about, "Admit", warning, [REASON], (given) => post("admissions", { ids: [terminal.id], ...given }), "Admit");
}

const closing = (about, month, open) => writersAction(about, "Close the month", t("This issues the statements of {}. It cannot be undone.", month),
  [open > 0 && ["force", t("Close although findings are open: {}", open), { type: "checkbox", required: true }], REASON],
  async (given) => {
    const closed = await post("closes", { month, ...given });
    history.replaceState(null, "", `#/month?month=${month}`); // and not the next month that is due
    return { said: closed.id ? t("{} is closed. Statements issued: {}.", month, closed.statements) : t("{} was closed already.", month) };
  }, "Issue the statements");

function summaries(month, items) {
  if (!items.length) return [note("Nobody was assigned a vehicle in this month."), row(buttonLink("customers", {}, "Customers"), buttonLink("", ofMonth(month), "Fleet"))];
  return [row(downloads("statements", { month }, ["pdf", "xlsx", "csv"])), listing([
    ["Customer", (each) => link("statement", { month, customer: each.customer }, each.customer), "name"],
    ["Vehicles", (each) => number(each.vehicles, 0), "number wide"],
    ["km", (each) => km(each.total_km), "number"],
    ["Included, km", (each) => km(each.included_km), "number wide"],
    ["Of earlier months, km", (each) => km(each.adjustment_km || null), "number wide"],
    items.some((each) => each.forecast_km > each.total_km - each.adjustment_km + 0.001) && ["Forecast, km", (each) => km(each.forecast_km), "number wide"],
    ["Amount", (each) => money(each.total_amount, each.currency), "number"],
  ], items)];
}
