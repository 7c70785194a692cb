// One customer's statement, or its draft. Each line leads to its days.
import { get } from "../api.js";
import {
  badge,
  card,
  el,
  figures,
  fill,
  heading,
  km,
  kmRange,
  minute,
  money,
  note,
  odometerEnds,
  row,
  small,
} from "../dom.js";
import { downloads, link } from "../links.js";
import { checked, monthPicker } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

export async function statementPage(main, { customer, month }, about, signal) {
  const wanted = { customer, month: checked(month ?? about.today.slice(0, 7), "month") };
  const statement = await get("statement", wanted, signal);
  const { closed, currency, lines } = statement;
  const own = lines.filter((line) => line.kind === "distance");
  const earlier = lines.filter((line) => line.kind === "adjustment");
  const isRunning = !closed && wanted.month >= about.today.slice(0, 7);
  fill(
    main,
    heading(statement.name, closed ? t("Distance statement") : t("Draft distance statement"), statement.month),
    row(
      monthPicker(statement.month),
      badge(closed ? "GOOD" : "FAIR", closed ? t("closed month") : t("open month")),
      downloads("statement", wanted, ["pdf", "xlsx", "csv"]),
    ),
    !closed && note(t("Not issued: these figures may change.")),
    closed && statement.issued && note(t("Issued on {time}.", { time: minute(statement.issued) })),
    figures([
      [t("km"), km(statement.total_km)],
      [t("km included"), km(statement.included_km)],
      [t("Amount"), money(statement.total_amount, currency)],
      isRunning && [t("km forecast for the month"), km(statement.forecast_km)],
    ]),
    card(t("Distance"), listing(columns(own, currency), own, t("No vehicle was assigned in this month."))),
    earlier.length > 0 && card(t("Adjustments to earlier months"), listing(columns(earlier, currency), earlier)),
    own.some((line) => line.low_km !== null) && note(t("The range below a distance holds the true km 19 times in 20.")),
    own.some((line) => line.low_km === null) &&
      note(t("A distance has no range if an earlier release measured a day of it.")),
    note(t("Times are in {zone}. A period includes its start, and not its end.", { zone: statement.timezone })),
    note(t("Amounts are before tax. This is not an invoice.")),
  );
}

const brief = (time) => minute(time).replace(" 00:00", "");

function jobLinks(jobs) {
  if (!jobs.length) return null;
  const links = jobs.map((job, index) => [index > 0 && "; ", link("job", { id: job.id }, job.id), ` (${km(job.km)})`]);
  return el("small", {}, t("Jobs, with their km:"), " ", links);
}

const vehicleCell = (line) => [
  el("a", { href: line.link.slice(line.link.indexOf("#")) }, line.plate || line.vehicle),
  small(line.plate && line.vehicle, line.plan),
  small(line.cause && line.month, line.cause),
  jobLinks(line.jobs),
];

function kmCell(line) {
  const parts = [
    [t("Estimated"), line.estimated_km],
    [t("Adjusted"), line.adjusted_km],
    [t("Private"), line.private_km],
  ];
  const range = line.kind === "distance" && small(kmRange(line));
  return [km(line.km), range, parts.map(([label, part]) => part !== 0 && small(`${label} ${km(part)}`))];
}

const chargesCell = (line) =>
  line.charges.map((charge) => el("div", {}, `${km(charge.km)} × ${charge.per_km}`, small(charge.zone)));

const columns = (lines, currency) => [
  [t("Vehicle"), vehicleCell, "name"],
  [t("Period"), (line) => [el("div", {}, brief(line.from)), el("div", {}, `→ ${brief(line.until)}`)], "tight wide"],
  [t("Odometer, km"), odometerEnds, "number wide"],
  [t("km"), kmCell, "number"],
  lines.some((line) => line.included_km) && [t("Included, km"), (line) => km(line.included_km), "number wide"],
  [t("Km × price"), chargesCell, "number wide"],
  [t("Amount"), (line) => money(line.amount, currency), "number"],
];
