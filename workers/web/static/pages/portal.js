// A customer's own page: its vehicles' km for the time that it had them, and its statements.
import { get } from "../api.js";
import { card, figures, fill, grade, heading, km, kmRange, number, row, warning } from "../dom.js";
import { buttonLink, downloads, vehicleLink } from "../links.js";
import { periodName, periodOf, periodPicker } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

export async function portalPage(main, parameters, about, signal) {
  const months = (await get("closes", {}, signal)).items.toSorted().reverse();
  const period = periodOf(parameters, about);
  const wanted = { ...period, by: "period", merged: true, total: true };
  const { items, notice } = await get("days", { ...wanted, limit: 10_000 }, signal);
  const vehicles = items.filter((each) => each.date);
  const total = items.find((each) => !each.date);
  const statementLinks = months.map((month) => buttonLink("statement", { month }, month));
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
    card(t("Statements"), row(buttonLink("statement", {}, t("This month so far")), statementLinks)),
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
