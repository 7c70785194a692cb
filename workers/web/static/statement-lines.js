// The cells of a document's lines, for each kind of line.
import { contractName } from "./documents.js";
import { el, km, kmRange, minute, money, number, odometerEnds, small } from "./dom.js";
import { link } from "./links.js";
import { t } from "./words.js";

const KINDS = {
  waiver: t("Waived time"),
  fee: t("Monthly fee"),
  minimum: t("Top-up to the minimum"),
  true_up: t("True-up of the term"),
};
const ADJUSTED = { fee: t("Adjusted fee"), minimum: t("Adjusted minimum") };

export const brief = (time) => minute(time).replace(" 00:00", "");
const signedKm = (value) => (value > 0 ? `+${km(value)}` : km(value));
const hasKm = (line) => line.kind === "distance" || (line.kind === "adjustment" && !ADJUSTED[line.adjusts]);

// What a line is, unless it is simply a vehicle's km. A credit note's amounts are negated, so it turns a credit round.
export function kindName(line, statement) {
  if (line.kind !== "credit") return KINDS[line.kind] ?? ADJUSTED[line.adjusts];
  const lowersTheTotal = line.amount.startsWith("-");
  return lowersTheTotal === (statement.kind === "credit_note") ? t("Extra charge") : t("Credit granted");
}

// Each line has its `position` in the document. `more` gives what stands under a line's description.
export const lineColumns = (statement, lines, more) => [
  [t("Line no."), (line) => String(line.position), "tight wide"],
  [t("Item"), (line) => [...descriptionCell(line, statement), more(line)], "name"],
  [t("Period"), periodCell, "tight wide"],
  lines.some(odometerEnds) && [t("Odometer, km"), odometerCell, "number wide"],
  [t("km"), (line) => kmCell(line, statement), "number"],
  lines.some((line) => line.included_km || line.carried_km) && [t("Included, km"), includedCell, "number wide"],
  [t("Quantity × price"), priceCell, "number wide"],
  [t("Amount"), (line) => line.kind !== "waiver" && money(line.amount, statement.currency), "number"],
];

function descriptionCell(line, statement) {
  const kind = kindName(line, statement);
  const name = line.plate || line.vehicle;
  // A link begins with the address under which customers reach the server, and this page may have come from another.
  const vehicle = line.link ? el("a", { href: line.link.slice(line.link.indexOf("#")) }, name) : name;
  const isOfAnotherMonth = line.cause || line.month !== statement.month;
  const billedOn = line.billed_on && t("Billed on document {number}", { number: line.billed_on });
  return [
    kind ? el("div", {}, kind) : vehicle,
    small(kind && name, line.plate && line.vehicle, contractName(line), line.plan),
    small(isOfAnotherMonth && line.month, line.cause),
    line.reason && small(line.reason),
    billedOn && el("small", {}, link("statement", { number: line.billed_on }, billedOn)),
    reconciliation(line),
    jobLinks(line.jobs),
  ];
}

// From the odometer's rise to the km that are billed, if they differ.
function reconciliation(line) {
  if (!line.differences.length) return null;
  const steps = [
    [km(line.odometer_end_km - line.odometer_start_km), t("the odometer's rise")],
    ...line.differences.map((each) => [signedKm(each.km), each.reason]),
    [`= ${km(line.km)}`, t("km billed")],
  ];
  const cells = steps.flatMap(([figure, reason]) => [el("span", { class: "number" }, figure), el("span", {}, reason)]);
  return el("small", { class: "sum" }, cells);
}

function jobLinks(jobs) {
  if (!jobs.length) return null;
  const links = jobs.map((job, index) => [index > 0 && "; ", link("job", { id: job.id }, job.id), ` (${km(job.km)})`]);
  return el("small", {}, t("Jobs, with their km:"), " ", links);
}

const periodCell = (line) =>
  line.kind !== "credit" && [el("div", {}, brief(line.from)), el("div", {}, `→ ${brief(line.until)}`)];

const odometerCell = (line) => [
  odometerEnds(line),
  line.odometer_start_estimated && small(t("start estimated")),
  line.odometer_end_estimated && small(t("end estimated")),
];

function kmCell(line, statement) {
  const parts = [
    [t("Estimated"), Math.round(1000 * (line.estimated_km - line.shared_km)) / 1000],
    [t("Shared by time"), line.shared_km],
    [t("Adjusted"), line.adjusted_km],
    [t("Private"), line.private_km],
    [t("Waived"), line.waived_km],
    [t("Whole term"), line.term_km],
  ];
  const hasRange = line.kind === "distance" && statement.kind !== "credit_note";
  return [
    hasKm(line) && km(line.km),
    hasRange && small(kmRange(line)),
    parts.map(([label, part]) => part !== 0 && small(`${label} ${km(part)}`)),
  ];
}

const includedCell = (line) => [
  (hasKm(line) || line.kind === "true_up") && km(line.included_km),
  line.carried_km !== 0 && small(t("Carried over {km}", { km: signedKm(line.carried_km) })),
];

function priceCell(line) {
  if (line.per_month !== null) {
    const product = `${number(line.months, 3)} × ${money(line.per_month, "").trim()}`;
    return [product, small(line.kind === "minimum" ? t("months, less what they cost") : t("months"))];
  }
  if (line.kind === "distance" && line.allowance === "term") return small(t("at the term's end"));
  return line.charges.map((charge) => el("div", {}, `${km(charge.km)} × ${charge.per_km}`, small(charge.zone)));
}
