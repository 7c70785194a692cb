// Km and driving time by driver, organisation and country; and one driver's activities.
import { get, post } from "../api.js";
import { badge, card, el, fill, heading, km, minute, number, row, small, warning } from "../dom.js";
import { writersAction } from "../forms.js";
import { downloads, link, tabs } from "../links.js";
import { periodName, periodOf, periodPicker, vehicleFilter } from "../period.js";
import { listing } from "../tables.js";
import { t, wordFor } from "../words.js";

const CUTS = { driver: t("Driver"), organisation: t("Organisation"), country: t("Country") };

export async function driversPage(main, parameters, about, signal) {
  const { vehicle } = parameters;
  const period = periodOf(parameters, about);
  const by = Object.hasOwn(CUTS, parameters.by ?? "") ? parameters.by : "driver";
  const wanted = { ...period, vehicle, by, merged: true, total: true };
  const { items, notice } = await get("days", { ...wanted, limit: 10_000 }, signal, { isSlow: true });
  function who(each) {
    if (!each.date) return el("b", {}, t("total"));
    if (!each[by]) return t("not known");
    const label = each.name || each[by];
    return [
      by === "driver" ? link("driver", { driver: each.driver, ...period }, label) : label,
      small(each.name && each[by], each.parent && t("under {parent}", { parent: each.parent })),
    ];
  }
  const columns = [
    [CUTS[by], who, "name"],
    [t("km"), (each) => km(each.distance_km), "number"],
    [t("Estimated"), (each) => km(each.estimated_km), "number wide"],
    by === "organisation" && [t("With those under it, km"), (each) => km(each.subtree_km), "number"],
    [t("Driving, h"), (each) => number(each.driving_hours, 2), "number"],
  ];
  fill(
    main,
    heading(t("Drivers"), by !== "driver" && CUTS[by], vehicle, periodName(period)),
    row(periodPicker(period, vehicleFilter(vehicle)), items.length > 0 && downloads("days", wanted)),
    row(tabs(Object.entries(CUTS).map(([name, label]) => [label, { by: name }, name === by]))),
    warning(notice),
    card(null, listing(columns, items, t("Nothing was driven in this period."))),
  );
}

export async function driverPage(main, parameters, about, signal) {
  const { driver } = parameters;
  const period = periodOf(parameters, about);
  const { items } = await get("activities", { ...period, driver }, signal);
  const drivers = (await get("drivers", {}, signal)).items;
  const known = drivers.find((each) => each.driver === (items[0]?.driver ?? driver));
  const erase = writersAction(about, t("Erase"), {
    text: t("The driver goes from the register and from every event, for good. The km stay."),
    fields: [["reason", t("Reason"), { maxlength: 500, hint: t("The log keeps it, so name nobody.") }]],
    submit: async (given) => {
      const reply = await post("drivers/erase", { driver, ...given });
      location.hash = "#/drivers";
      return { ...reply, undo: null };
    },
    verb: t("Erase"),
  });
  fill(
    main,
    heading(known?.name || driver, known?.cards, periodName(period)),
    row(periodPicker(period), items.length > 0 && downloads("activities", { ...period, driver }), erase),
    card(null, listing(ACTIVITY_COLUMNS, items, t("No activities in this period."))),
  );
}

const timeCell = (time) => (time ? minute(time) : badge("FAIR", t("not known")));
const vehicleCell = ({ vehicle, start, end }) =>
  vehicle && link("day", { vehicle, date: (start ?? end).slice(0, 10) }, vehicle);

const ACTIVITY_COLUMNS = [
  [t("Activity"), (each) => [wordFor(each.activity), small(each.source)]],
  [t("Start"), (each) => timeCell(each.start)],
  [t("End"), (each) => timeCell(each.end)],
  [t("Minutes"), (each) => number(each.duration_minutes, 0), "number wide"],
  [t("Vehicle"), vehicleCell, "name wide"],
];
