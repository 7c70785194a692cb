// Month end: the review, accepting what it lists, closing, and the statements.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, money, note, number, problem, row, small } from "../dom.js";
import { findingList, heldTerminalsCard } from "../findings.js";
import { REASON, writersAction } from "../forms.js";
import { buttonLink, downloads, link } from "../links.js";
import { checked, monthPicker, monthsAfter, newestMonth, ofMonth } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { signInToChange } from "./import.js";

export async function monthPage(main, parameters, about, signal) {
  const lastClosed = (await get("closes", {}, signal)).items.at(-1);
  const ended = monthsAfter(about.today.slice(0, 7), -1);
  const due = lastClosed ? monthsAfter(lastClosed, 1) : [ended, newestMonth(about)].sort()[0];
  const month = checked(parameters.month ?? due, "month");
  const isClosed = month <= (lastClosed ?? "");
  const statements = el("div", {}, note(t("Loading…")));
  const documents = (await get("documents", { month }, signal)).items;
  const isPartlyClosed = !isClosed && documents.some((each) => each.kind === "statement");
  const canClose = !isClosed && (month <= ended || (await hasABillingDayCome(about, month, signal)));
  const review = isClosed ? { items: [] } : await get("review", { month, accepted: true }, signal);
  const held = await heldTerminalsCard(about, review.items, signal);
  const open = review.items.filter((each) => each.status === "open");
  fill(
    main,
    heading(t("Month end"), month),
    row(
      monthPicker(month),
      isClosed ? badge("GOOD", t("closed month")) : badge("FAIR", t("open month")),
      isPartlyClosed && badge("GOOD", t("closed for some customers")),
      canClose && closeAction(about, month, open.length, month <= ended),
    ),
    isClosed
      ? note(t("Its statements never change. Whatever moves its km now becomes an adjustment on the next one."))
      : signInToChange(about),
    month > ended && !canClose && note(t("It can be closed once it has ended.")),
    !isClosed && card(t("Review"), findingList(about, review, month)),
    held,
    card(statementsTitle(isClosed, isPartlyClosed), statements),
    otherDocumentsCard(documents),
  );
  // A large fleet's drafts take a while, and the review can be worked on meanwhile.
  get("statements", { month }, signal).then(
    ({ items }) => fill(statements, summaries(month, items, isPartlyClosed, documents)),
    (error) => fill(statements, problem(error)),
  );
}

// Whether a customer's period of that name has ended, although the calendar's month has not.
async function hasABillingDayCome({ today }, month, signal) {
  if (month !== today.slice(0, 7)) return false;
  const last = ofMonth(month).to;
  const { items } = await get("customers", {}, signal);
  return items.some(({ billing_day }) => billing_day > 1 && (billing_day <= Number(today.slice(8)) || today === last));
}

function statementsTitle(isClosed, isPartlyClosed) {
  if (isClosed) return t("Statements");
  return isPartlyClosed ? t("Statements and drafts") : t("Draft statements");
}

// Final statements, credit notes and what those cancel are not among the month's statements.
function otherDocumentsCard(documents) {
  const others = documents.filter((each) => each.kind !== "statement" || each.cancelled_by);
  const kinds = {
    statement: t("cancelled statement"),
    final: t("final statement"),
    credit_note: t("credit note"),
  };
  const columns = [
    [t("No."), (each) => `${each.number}`, "number"],
    [t("Customer"), (each) => [each.customer, small(kinds[each.kind], each.contract)], "name"],
    [t("Amount"), (each) => money(each.total_amount, each.currency), "number"],
    [t("Actions"), (each) => downloads("statement", { number: each.number }, ["pdf"]), "actions"],
  ];
  return others.length > 0 && card(t("Other documents"), listing(columns, others));
}

const closeAction = (about, month, open, isForAll) =>
  writersAction(about, t("Close the month"), {
    text: isForAll
      ? t("This issues the statements of {month}. It cannot be undone.", { month })
      : t("This issues the statements of {month} for those whose billing day has come. It cannot be undone.", { month }),
    fields: [
      open > 0 && [
        "force",
        t("Close although findings are open: {count}", { count: open }),
        { type: "checkbox", required: isForAll }, // or they may all be other customers'
      ],
      REASON,
    ],
    submit: async (given) => {
      const closed = await post("closes", { month, ...given });
      history.replaceState(null, "", `#/month?month=${month}`); // and not the next month that is due
      if (!closed.is_for_all) {
        const count = closed.statements;
        return { said: t("Those whose billing day has come are closed. Statements issued: {count}.", { count }) };
      }
      if (!closed.id) return { said: t("{month} was closed already.", { month }) };
      return { said: t("{month} is closed. Statements issued: {count}.", { month, count: closed.statements }) };
    },
    verb: t("Issue the statements"),
  });

function summaries(month, items, isPartlyClosed, documents) {
  if (!items.length && documents.length) return note(t("Nothing else is to be billed in this month."));
  if (!items.length) {
    return [
      note(t("Nobody was assigned a vehicle in this month.")),
      row(buttonLink("customers", {}, t("Customers")), buttonLink("", ofMonth(month), t("Fleet"))),
    ];
  }
  const expectsMoreKm = items.some((each) => each.forecast_km > each.total_km - each.adjustment_km + 0.001);
  const columns = [
    [t("Customer"), (each) => link("statement", { month, customer: each.customer }, each.customer), "name"],
    isPartlyClosed && [t("Status"), (each) => (each.closed ? badge("GOOD", t("issued")) : badge("FAIR", t("draft")))],
    [t("Vehicles"), (each) => number(each.vehicles, 0), "number wide"],
    [t("km"), (each) => km(each.total_km), "number"],
    [t("Included, km"), (each) => km(each.included_km), "number wide"],
    [t("Of earlier months, km"), (each) => km(each.adjustment_km || null), "number wide"],
    expectsMoreKm && [t("Forecast, km"), (each) => km(each.forecast_km), "number wide"],
    [t("Amount"), (each) => money(each.total_amount, each.currency), "number"],
  ];
  return [row(downloads("statements", { month }, ["pdf", "xlsx", "csv"])), listing(columns, items)];
}
