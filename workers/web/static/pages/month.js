// Month end: the review, accepting what it lists, closing, and the statements.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, money, note, number, problem, row, small } from "../dom.js";
import { NEEDED_REASON, REASON, action, writersAction } from "../forms.js";
import { buttonLink, downloads, link, vehicleLink } from "../links.js";
import { checked, monthPicker, monthsAfter, newestMonth, ofMonth } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

const FINDINGS = {
  poor: "poor day",
  silent: "silent vehicle",
  unassigned: "unassigned km",
  sources: "sources disagree",
  reading: "reading disagrees",
  new_terminal: "new terminal",
};

export async function monthPage(main, parameters, about, signal) {
  const lastClosed = (await get("closes", {}, signal)).items.at(-1);
  const ended = monthsAfter(about.today.slice(0, 7), -1);
  const due = lastClosed ? monthsAfter(lastClosed, 1) : [ended, newestMonth(about)].sort()[0];
  const month = checked(parameters.month ?? due, "month");
  const isClosed = month <= (lastClosed ?? "");
  const statements = el("div", {}, note("Loading…"));
  const findings = isClosed ? [] : (await get("review", { month, accepted: true }, signal)).items;
  const hasNewTerminals = findings.some((each) => each.kind === "new_terminal");
  const held = hasNewTerminals ? (await get("terminals", { held: true }, signal)).items : [];
  const open = findings.filter((each) => each.accepted === null);
  const accepted = findings.filter((each) => each.accepted !== null);
  fill(
    main,
    heading(t("Month end"), month),
    row(
      monthPicker(month),
      badge(isClosed ? "GOOD" : "FAIR", isClosed ? "closed month" : "open month"),
      !isClosed && month <= ended && closeAction(about, month, open.length),
    ),
    isClosed
      ? note("Its statements never change. Whatever moves its km now becomes an adjustment on the next one.")
      : signInToChange(about),
    month > ended && note("It can be closed once it has ended."),
    !isClosed && reviewCard(about, open, accepted),
    held.length > 0 && card("Held terminals", listing(terminalColumns(about), held)),
    card(isClosed ? "Statements" : "Draft statements", statements),
  );
  // A large fleet's drafts take a while, and the review can be worked on meanwhile.
  get("statements", { month }, signal).then(
    ({ items }) => fill(statements, summaries(month, items)),
    (error) => fill(statements, problem(error)),
  );
}

function reviewCard(about, open, accepted) {
  const columns = findingColumns(about);
  const acceptedSummary = el("summary", {}, t("Accepted: {}", accepted.length));
  return card(
    "Review",
    open.length > 0 && note("Open findings: {}. Mend or accept each, the largest km first.", number(open.length, 0)),
    listing(columns, open, "Nothing needs a person."),
    accepted.length > 0 && el("details", {}, acceptedSummary, listing(columns, accepted)),
  );
}

const findingColumns = (about) => [
  ["km", (each) => km(each.km), "number"],
  ["Vehicle", vehicleCell, "name"],
  ["Customer", (each) => each.customer, "wide"],
  ["Finding", (each) => [el("b", {}, t(FINDINGS[each.kind])), small(t(each.detail)), each.accepted], "long"],
  about.may_correct && ["Actions", (each) => findingActions(about, each), "actions"],
];

function vehicleCell(finding) {
  const { date, last_date } = finding;
  const dates = (text) => el("small", { class: "times" }, text);
  if (date === last_date) return [vehicleLink(finding, { date }, "day"), dates(date)];
  return [vehicleLink(finding, { from: date, to: last_date }), dates(`${date} –\n${last_date}`)];
}

function findingActions(about, finding) {
  if (finding.accepted !== null) return null;
  const { vehicle, date, kind } = finding;
  const accept = action(about, "Accept", {
    text: `${finding.plate || vehicle} · ${date} · ${km(finding.km)} ${t("km")} · ${t(finding.detail)}`,
    fields: [NEEDED_REASON],
    submit: (given) => post("acceptances", { vehicle, date, kind, ...given }),
    verb: "Accept",
  });
  return [accept, kind === "unassigned" && buttonLink("customers", { vehicle }, "Assign")];
}

const terminalColumns = (about) => [
  ["Vehicle", (each) => [each.vehicle, small(`${each.protocol} · ${each.sender}`)], "name"],
  ["Identity", (each) => each.identity, "long"],
  ["Points", (each) => number(each.held_points, 0), "number wide"],
  about.may_correct && ["Actions", (each) => admitAction(about, each), "actions"],
];

function admitAction(about, terminal) {
  return action(about, "Admit", {
    text: t("Admit it only if you know it. Its points then count toward {}.", terminal.vehicle),
    fields: [REASON],
    submit: (given) => post("admissions", { ids: [terminal.id], ...given }),
    verb: "Admit",
  });
}

const closeAction = (about, month, open) =>
  writersAction(about, "Close the month", {
    text: t("This issues the statements of {}. It cannot be undone.", month),
    fields: [
      open > 0 && ["force", t("Close although findings are open: {}", open), { type: "checkbox", required: true }],
      REASON,
    ],
    submit: async (given) => {
      const closed = await post("closes", { month, ...given });
      history.replaceState(null, "", `#/month?month=${month}`); // and not the next month that is due
      if (!closed.id) return { said: t("{} was closed already.", month) };
      return { said: t("{} is closed. Statements issued: {}.", month, closed.statements) };
    },
    verb: "Issue the statements",
  });

function summaries(month, items) {
  if (!items.length) {
    return [
      note("Nobody was assigned a vehicle in this month."),
      row(buttonLink("customers", {}, "Customers"), buttonLink("", ofMonth(month), "Fleet")),
    ];
  }
  const expectsMoreKm = items.some((each) => each.forecast_km > each.total_km - each.adjustment_km + 0.001);
  const columns = [
    ["Customer", (each) => link("statement", { month, customer: each.customer }, each.customer), "name"],
    ["Vehicles", (each) => number(each.vehicles, 0), "number wide"],
    ["km", (each) => km(each.total_km), "number"],
    ["Included, km", (each) => km(each.included_km), "number wide"],
    ["Of earlier months, km", (each) => km(each.adjustment_km || null), "number wide"],
    expectsMoreKm && ["Forecast, km", (each) => km(each.forecast_km), "number wide"],
    ["Amount", (each) => money(each.total_amount, each.currency), "number"],
  ];
  return [row(downloads("statements", { month }, ["pdf", "xlsx", "csv"])), listing(columns, items)];
}
