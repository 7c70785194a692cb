// A customer's own page: its vehicles' km for the time that it had them, and its documents.
import { get } from "../api.js";
import { contractName, documentName, statusBadge } from "../documents.js";
import { card, el, figures, fill, grade, heading, km, kmRange, money, number, row, small, warning } from "../dom.js";
import { buttonLink, downloads, link, vehicleLink } from "../links.js";
import { periodName, periodOf, periodPicker } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

const NEWEST_DOCUMENTS = 6;

export async function portalPage(main, parameters, about, signal) {
  const documents = (await get("documents", {}, signal)).items.toReversed();
  const period = periodOf(parameters, about);
  const wanted = { ...period, by: "period", merged: true, total: true };
  const { items, notice } = await get("days", { ...wanted, limit: 10_000 }, signal);
  const vehicles = items.filter((each) => each.date);
  const total = items.find((each) => !each.date);
  const columns = [
    [t("Vehicle"), (each) => vehicleLink(each, { ...period, merged: true }), "name"],
    [t("km"), (each) => km(each.distance_km), "number"],
    [t("Range, km"), kmRange, "number wide"],
    [t("Days with data"), (each) => number(each.days, 0), "number"],
    [t("Quality"), (each) => grade(each.quality)],
  ];
  fill(
    main,
    heading(about.customer, periodName(period)),
    documentsCard(documents),
    row(periodPicker(period), total && downloads("days", wanted)),
    total &&
      figures([
        [t("vehicles"), number(vehicles.length, 0)],
        [t("km in the period"), km(total.distance_km)],
        total.low_km !== null && [t("range, km"), kmRange(total)],
      ]),
    warning(notice),
    card(t("Your vehicles"), listing(columns, vehicles, t("None of your vehicles reported in this period."))),
  );
}

const DOCUMENT_COLUMNS = [
  [t("Month"), (each) => link("statement", { number: each.number }, each.month), "tight"],
  [t("Document"), documentCell, "name"],
  [t("Issued"), (each) => each.issued.slice(0, 10), "tight wide"],
  [t("Amount"), (each) => money(each.total_amount, each.currency), "number"],
  [t("Status"), statusBadge, "tight"],
];

function documentCell(listed) {
  return [link("statement", { number: listed.number }, documentName(listed)), small(contractName(listed))];
}

// The newest come first. Years of older ones would push the vehicles off the screen, so they are folded away.
function documentsCard(documents) {
  const older = documents.slice(NEWEST_DOCUMENTS);
  const olderTitle = el("summary", {}, t("Earlier documents: {count}", { count: number(older.length, 0) }));
  return card(
    t("Statements"),
    row(buttonLink("statement", {}, t("This month so far"))),
    listing(DOCUMENT_COLUMNS, documents.slice(0, NEWEST_DOCUMENTS), t("Nothing has been issued to you yet.")),
    older.length > 0 && el("details", {}, olderTitle, listing(DOCUMENT_COLUMNS, older)),
  );
}
