// Month end: the review, accepting what it lists, closing, and the statements.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, money, note, number, problem, row } from "../dom.js";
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
  const review = isClosed ? { items: [] } : await get("review", { month, accepted: true }, signal);
  const held = await heldTerminalsCard(about, review.items, signal);
  const open = review.items.filter((each) => each.status === "open");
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
    !isClosed && card(t("Review"), findingList(about, review, month)),
    held,
    card(isClosed ? t("Statements") : t("Draft statements"), statements),
  );
  // A large fleet's drafts take a while, and the review can be worked on meanwhile.
  get("statements", { month }, signal).then(
    ({ items }) => fill(statements, summaries(month, items)),
    (error) => fill(statements, problem(error)),
  );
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
