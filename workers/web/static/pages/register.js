// The register: each vehicle's name, group, plates, aliases and odometer factors.
import { get, post } from "../api.js";
import { card, el, fill, heading, minute, row, small } from "../dom.js";
import { REASON, TIME, action } from "../forms.js";
import { downloads, go, link } from "../links.js";
import { filters, vehicleFilter } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { sheetAction, signInToChange } from "./import.js";

export const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

export async function registerPage(main, { vehicle }, about, signal) {
  const { items } = await get("vehicles", { vehicle }, signal);
  const vehicles = [...Map.groupBy(items, (each) => each.vehicle).values()];
  vehicles.sort(([a], [b]) => naturally(a.vehicle, b.vehicle));
  fill(
    main,
    heading(t("Register"), vehicle),
    row(filters(go, vehicleFilter(vehicle)), items.length > 0 && downloads("vehicles", { vehicle })),
    signInToChange(about) ||
      row(
        vehicleAction(about, t("Add a vehicle"), {}),
        sheetAction(about, t("Upload vehicles"), "vehicles", "vehicle, name, group, plate, alias, from"),
      ),
    card(null, listing(columns(about), vehicles, t("No vehicles yet."))),
  );
}

// Each cell takes all of a vehicle's rows, of which there is one for each plate, alias and odometer factor.
const columns = (about) => [
  [t("Vehicle"), ([{ vehicle, name }]) => [link("vehicle", { vehicle }, vehicle), small(name)], "name"],
  [t("Group"), ([{ group }]) => group && link("", { group }, group), "wide"],
  [t("Plates"), platesCell],
  [t("Aliases"), (rows) => aliasesCell(about, rows), "name actions"],
  [t("Odometer factor"), factorsCell],
  about.may_correct && [t("Actions"), ([first]) => actionsCell(about, first), "actions"],
];

const since = (each) => small(each.from && t("from {time}", { time: minute(each.from) }));

function platesCell(rows) {
  return rows.filter((each) => each.plate).map((each) => el("div", {}, each.plate, since(each)));
}

function aliasesCell(about, rows) {
  const aliases = rows.filter((each) => each.alias);
  return aliases.map((each) => el("div", {}, each.alias, " ", unbindAction(about, each), since(each)));
}

function factorsCell(rows) {
  const factors = rows.filter((each) => each.odometer_factor);
  return factors.map((each) => el("div", {}, `× ${each.odometer_factor}`, since(each)));
}

const actionsCell = (about, first) => [vehicleAction(about, t("Edit"), first), calibrateAction(about, first.vehicle)];

// `from` is the time that the form suggests, if any.
export function calibrateAction(about, vehicle, from) {
  const hint = t("1.05 adds 5%, 1.609344 turns miles into km, and 1 ends an earlier factor.");
  return action(about, t("Calibrate"), {
    text: t("What the odometer of {vehicle} counts is multiplied by this factor.", { vehicle }),
    fields: [
      ["odometer_factor", t("Odometer factor"), { type: "number", step: "any", required: true, hint }],
      ["from", t("From"), { ...TIME, value: from, hint: t("Without it, always.") }],
      REASON,
    ],
    submit: (given) => post("vehicles", { vehicle, ...given, from: given.from || null }),
  });
}

const vehicleAction = (about, title, { vehicle, name, group }) =>
  action(about, title, {
    fields: [
      ["vehicle", t("Vehicle"), { required: true, value: vehicle, readonly: Boolean(vehicle) }],
      ["name", t("Name"), { value: name }],
      ["group", t("Group"), { value: group }],
      ["plate", t("A new plate")],
      ["alias", t("A new alias"), { hint: t("A key whose points are this vehicle's, such as jt808:13900000001.") }],
      ["from", t("From"), { ...TIME, hint: t("For the plate and the alias. Without it, always.") }],
      REASON,
    ],
    submit: ({ alias, ...given }) => post("vehicles", { ...given, aliases: alias ? [alias] : [], only_new: !vehicle }),
  });

const unbindAction = (about, each) =>
  action(about, t("Unbind"), {
    text: t("The points of {alias} are its own again.", { alias: each.alias }),
    fields: [REASON],
    submit: (given) => post("vehicles/unbind", { alias: each.alias, from: each.from || "2000-01-01", ...given }),
    verb: t("Unbind"),
  });
