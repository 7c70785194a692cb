// The register: each vehicle's name, group, plates and aliases.
import { get, post } from "../api.js";
import { card, el, fill, heading, labelled, minute, row, small } from "../dom.js";
import { REASON, TIME, action } from "../forms.js";
import { downloads, go, link } from "../links.js";
import { filters } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { sheetAction, signInToChange } from "./import.js";

export const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

export async function registerPage(main, { vehicle }, about, signal) {
  const { items } = await get("vehicles", { vehicle }, signal);
  const vehicles = [...Map.groupBy(items, (each) => each.vehicle).values()].sort(([a], [b]) => naturally(a.vehicle, b.vehicle));
  const since = (each) => small(each.from && t("from {}", minute(each.from)));
  fill(main, heading(t("Register"), vehicle),
    row(filters(go, labelled("Vehicle", el("input", { name: "vehicle", value: vehicle, placeholder: t("all") }))), items.length > 0 && downloads("vehicles", { vehicle })),
    signInToChange(about) || row(entry(about, "Add a vehicle", {}), sheetAction(about, "Upload vehicles", "vehicles", "vehicle, name, group, plate, alias, from")),
    card(null, listing([
      ["Vehicle", ([first]) => [link("vehicle", { vehicle: first.vehicle }, first.vehicle), small(first.name)], "name"],
      ["Group", ([{ group }]) => group && link("", { group }, group), "wide"],
      ["Plates", (rows) => rows.filter((each) => each.plate).map((each) => el("div", {}, each.plate, since(each)))],
      ["Aliases", (rows) => rows.filter((each) => each.alias).map((each) => el("div", {}, each.alias, " ", unbinding(about, each), since(each))), "name actions"],
      about.may_correct && ["Actions", ([first]) => entry(about, "Edit", first), "actions"],
    ], vehicles, "No vehicles yet.")));
}

const entry = (about, title, { vehicle, name, group }) => action(about, title, null, [
  ["vehicle", "Vehicle", { required: true, value: vehicle, readonly: Boolean(vehicle) }], ["name", "Name", { value: name }], ["group", "Group", { value: group }],
  ["plate", "A new plate"], ["alias", "A new alias", { hint: "A key whose points are this vehicle's, such as jt808:13900000001." }],
  ["from", "From", { ...TIME, hint: "For the plate and the alias. Without it, always." }], REASON,
], ({ alias, ...given }) => post("vehicles", { ...given, aliases: alias ? [alias] : [], only_new: !vehicle }));

const unbinding = (about, each) => action(about, "Unbind", t("The points of {} are its own again.", each.alias), [REASON],
  (given) => post("vehicles/unbind", { alias: each.alias, from: each.from || "2000-01-01", ...given }), "Unbind");
