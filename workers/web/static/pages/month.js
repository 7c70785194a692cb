// Month end: the review, accepting what it lists, closing, and the statements.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, kmWithUnit, money, note, number, problem, row, small } from "../dom.js";
import { NEEDED_REASON, REASON, action, writersAction } from "../forms.js";
import { buttonLink, downloads, link, vehicleLink } from "../links.js";
import { checked, monthPicker, monthsAfter, newestMonth, ofMonth } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

const FINDINGS = {
  poor: t("poor day"),
  silent: t("silent vehicle"),
  unassigned: t("unassigned km"),
  sources: t("sources disagree"),
  reading: t("reading disagrees"),
  new_terminal: t("new terminal"),
};

export async function monthPage(main, parameters, about, signal) {
  const lastClosed = (await get("closes", {}, signal)).items.at(-1);
  const ended = monthsAfter(about.today.slice(0, 7), -1);
  const due = lastClosed ? monthsAfter(lastClosed, 1) : [ended, newestMonth(about)].sort()[0];
  const month = checked(parameters.month ?? due, "month");
  const isClosed = month <= (lastClosed ?? "");
  const statements = el("div", {}, note(t("Loading…")));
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
      badge(isClosed ? "GOOD" : "FAIR", isClosed ? t("closed month") : t("open month")),
      !isClosed && month <= ended && closeAction(about, month, open.length),
    ),
    isClosed
      ? note(t("Its statements never change. Whatever moves its km now becomes an adjustment on the next one."))
      : signInToChange(about),
    month > ended && note(t("It can be closed once it has ended.")),
    !isClosed && reviewCard(about, open, accepted),
    held.length > 0 && card(t("Held terminals"), listing(terminalColumns(about), held)),
    card(isClosed ? t("Statements") : t("Draft statements"), statements),
  );
  // A large fleet's drafts take a while, and the review can be worked on meanwhile.
  get("statements", { month }, signal).then(
    ({ items }) => fill(statements, summaries(month, items)),
    (error) => fill(statements, problem(error)),
  );
}

function reviewCard(about, open, accepted) {
  const columns = findingColumns(about);
  const acceptedSummary = el("summary", {}, t("Accepted: {count}", { count: accepted.length }));
  return card(
    t("Review"),
    open.length > 0 &&
      note(t("Open findings: {count}. Mend or accept each, the largest km first.", { count: number(open.length, 0) })),
    listing(columns, open, t("Nothing needs a person.")),
    accepted.length > 0 && el("details", {}, acceptedSummary, listing(columns, accepted)),
  );
}

const findingColumns = (about) => [
  [t("km"), (each) => km(each.km), "number"],
  [t("Vehicle"), vehicleCell, "name"],
  [t("Customer"), (each) => each.customer, "wide"],
  [t("Finding"), (each) => [el("b", {}, FINDINGS[each.kind]), small(each.detail), each.accepted], "long"],
  about.may_correct && [t("Actions"), (each) => findingActions(about, each), "actions"],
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
  const accept = action(about, t("Accept"), {
    text: `${finding.plate || vehicle} · ${date} · ${kmWithUnit(finding.km)} · ${finding.detail}`,
    fields: [NEEDED_REASON],
    submit: (given) => post("acceptances", { vehicle, date, kind, ...given }),
    verb: t("Accept"),
  });
  return [accept, kind === "unassigned" && buttonLink("customers", { vehicle }, t("Assign"))];
}

const terminalColumns = (about) => [
  [t("Vehicle"), (each) => [each.vehicle, small(`${each.protocol} · ${each.sender}`)], "name"],
  [t("Identity"), (each) => each.identity, "long"],
  [t("Points"), (each) => number(each.held_points, 0), "number wide"],
  about.may_correct && [t("Actions"), (each) => admitAction(about, each), "actions"],
];

function admitAction(about, terminal) {
  return action(about, t("Admit"), {
    text: t("Admit it only if you know it. Its points then count toward {vehicle}.", { vehicle: terminal.vehicle }),
    fields: [REASON],
    submit: (given) => post("admissions", { ids: [terminal.id], ...given }),
    verb: t("Admit"),
  });
}

const closeAction = (about, month, open) =>
  writersAction(about, t("Close the month"), {
    text: t("This issues the statements of {month}. It cannot be undone.", { month }),
    fields: [
      open > 0 && [
        "force",
        t("Close although findings are open: {count}", { count: open }),
        { type: "checkbox", required: true },
      ],
      REASON,
    ],
    submit: async (given) => {
      const closed = await post("closes", { month, ...given });
      history.replaceState(null, "", `#/month?month=${month}`); // and not the next month that is due
      if (!closed.id) return { said: t("{month} was closed already.", { month }) };
      return { said: t("{month} is closed. Statements issued: {count}.", { month, count: closed.statements }) };
    },
    verb: t("Issue the statements"),
  });

function summaries(month, items) {
  if (!items.length) {
    return [
      note(t("Nobody was assigned a vehicle in this month.")),
      row(buttonLink("customers", {}, t("Customers")), buttonLink("", ofMonth(month), t("Fleet"))),
    ];
  }
  const expectsMoreKm = items.some((each) => each.forecast_km > each.total_km - each.adjustment_km + 0.001);
  const columns = [
    [t("Customer"), (each) => link("statement", { month, customer: each.customer }, each.customer), "name"],
    [t("Vehicles"), (each) => number(each.vehicles, 0), "number wide"],
    [t("km"), (each) => km(each.total_km), "number"],
    [t("Included, km"), (each) => km(each.included_km), "number wide"],
    [t("Of earlier months, km"), (each) => km(each.adjustment_km || null), "number wide"],
    expectsMoreKm && [t("Forecast, km"), (each) => km(each.forecast_km), "number wide"],
    [t("Amount"), (each) => money(each.total_amount, each.currency), "number"],
  ];
  return [row(downloads("statements", { month }, ["pdf", "xlsx", "csv"])), listing(columns, items)];
}
