// Customers, plans, and who has which vehicle.
import { get, post } from "../api.js";
import { card, el, fill, heading, km, labelled, row, small } from "../dom.js";
import { REASON, TIME, action, writersAction } from "../forms.js";
import { go, link } from "../links.js";
import { filters } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { sheetAction, signInToChange } from "./import.js";
import { naturally } from "./register.js";

export async function customersPage(main, { customer, vehicle }, about, signal) {
  const lists = [get("customers", {}, signal), get("plans", {}, signal), get("assignments", { customer, vehicle }, signal)];
  const [customers, plans, assignments] = (await Promise.all(lists)).map((reply) => reply.items);
  const filter = (name, label, value) => labelled(label, el("input", { name, value, placeholder: t("all"), list: name === "customer" && "customers" }));
  fill(main, heading(t("Customers"), customer, vehicle), signInToChange(about),
    el("datalist", { id: "customers" }, customers.map((each) => el("option", { value: each.customer }))),
    card("Assignments",
      row(filters(go, filter("customer", "Customer", customer), filter("vehicle", "Vehicle", vehicle)), assigning(about, customer, vehicle, plans),
        sheetAction(about, "Upload assignments", "assignments", "vehicle, customer, from, until, plan")),
      listing(assignmentColumns(about), assignments.sort((a, b) => naturally(a.vehicle, b.vehicle)), "No assignments.")),
    card("Customers",
      row(details(about, "Add a customer", {}), sheetAction(about, "Upload customers", "customers", "customer, name, reference, address, language")),
      listing(customerColumns(about), customers.sort((a, b) => naturally(a.customer, b.customer)), "No customers yet.")),
    card("Plans", row(terms(about, "Add a plan", {})), listing(planColumns(about), plans, "No plans yet.")));
}

const moment = (text) => text.replace("T", " ").replace(/(:00)?[+-]\d\d:\d\d$/, "");

const assignmentColumns = (about) => [
  ["Vehicle", (each) => link("vehicle", { vehicle: each.vehicle }, each.vehicle), "name"],
  ["Customer", (each) => [each.customer, small(each.plan)]],
  ["Period", (each) => [el("div", {}, moment(each.from)), each.until && `→ ${moment(each.until)}`]],
  about.may_correct && ["Actions", (each) => action(about, "End", t("From this time on, {} no longer has {}.", each.customer, each.vehicle),
    [["from", "From", { ...TIME, min: `${each.from}T00:00`.slice(0, 16), required: true }], REASON],
    (given) => post("assignments/end", { vehicle: each.vehicle, until: each.until || null, ...given })), "actions"],
];

const assigning = (about, customer, vehicle, plans) => action(about, "Assign a vehicle", null, [
  ["vehicle", "Vehicle", { required: true, value: vehicle }], ["customer", "Customer", { required: true, value: customer, list: "customers" }],
  ["from", "From", { ...TIME, required: true }], ["until", "Until", { ...TIME, hint: "Without it, for good." }],
  ["plan", "Plan", { options: [...[...new Set(plans.map((each) => each.plan))].map((plan) => [plan, plan]), ["", t("none, so its km cost nothing")]], value: plans[0]?.plan }],
  ["replace", "Take the place of whatever it overlaps", { type: "checkbox" }], REASON,
], (given) => post("assignments", given));

const customerColumns = (about) => [
  ["Customer", (each) => [link("statement", { customer: each.customer }, each.customer), small(each.name)], "name"],
  ["Reference", (each) => each.reference],
  ["Address", (each) => each.address, "wide"],
  about.may_correct && ["Actions", (each) => details(about, "Edit", each), "actions"],
];

const details = (about, title, known) => action(about, title, null, [
  ["customer", "Customer", { required: true, value: known.customer, readonly: Boolean(known.customer) }],
  ["name", "Name on its statements", { value: known.name }], ["reference", "Reference", { value: known.reference }], ["address", "Address", { value: known.address }],
  ["language", "Language of its PDFs", { options: [["en", "English"], ["zh", "中文"]], value: known.language }], REASON,
], (given) => post("customers", { ...given, only_new: !known.customer }));

const pairs = (prices = {}) => Object.entries(prices).map(([key, price]) => `${key}=${price}`).join("; ");

function prices(text = "") {
  const found = text.split(/[;；]/).filter((each) => each.trim()).map((each) => /^(.+)=([^=]+)$/.exec(each));
  if (found.includes(null) || new Set(found.map(([, key]) => key.trim())).size < found.length) throw new Error(t("Give each price once, as in {}", "2000=0.30; 5000=0.25"));
  return Object.fromEntries(found.map(([, key, price]) => [key.trim(), price.trim()]));
}

const planColumns = (about) => [
  ["Plan", (each) => [each.plan, small(each.from && t("from {}", moment(each.from)))], "name"],
  ["Included, km", (each) => [km(each.included_km), small(each.pooled && t("pooled"))], "number"],
  ["Price per km", (each) => [`${each.per_km} ${each.currency}`, small(pairs(each.tiers), pairs(each.zones), each.private_free && t("private trips are free"))]],
  about.may_write && ["Actions", (each) => terms(about, "Change", each), "actions"],
];

const terms = (about, title, known) => writersAction(about, title, null, [
  ["name", "Plan", { required: true, value: known.plan, readonly: Boolean(known.plan) }],
  ["included_km", "Included, km", { inputmode: "decimal", required: true, value: known.included_km ?? 0, hint: "For a vehicle and a month, prorated by time." }],
  ["per_km", "Price per km", { inputmode: "decimal", required: true, value: known.per_km }], ["currency", "Currency", { required: true, value: known.currency, placeholder: "CNY" }],
  ["tiers", "Tiers", { value: pairs(known.tiers), hint: "The price from so many km beyond the allowance, such as 2000=0.30." }],
  ["zones", "Prices by zone", { value: pairs(known.zones), hint: "Such as City=0.50." }],
  ["pooled", "A customer's vehicles share their allowances", { type: "checkbox", checked: known.pooled }],
  ["private_free", "Leave out trips marked private", { type: "checkbox", checked: known.private_free }],
  known.plan && ["from", "From", { type: "date", required: true, value: about.today }], REASON,
], (given) => post("plans", { ...given, tiers: prices(given.tiers), zones: prices(given.zones), only_new: !known.plan }));
