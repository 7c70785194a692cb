// Customers, plans, and who has which vehicle.
import { get, post } from "../api.js";
import { card, el, fill, heading, km, labelled, money, row, small } from "../dom.js";
import { REASON, TIME, action, writersAction } from "../forms.js";
import { go, link } from "../links.js";
import { filters, vehicleFilter } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";
import { assignmentsSheetAction, customersSheetAction, signInToChange } from "./import.js";
import { naturally } from "./register.js";

export async function customersPage(main, { customer, vehicle }, about, signal) {
  const replies = await Promise.all([
    get("customers", {}, signal),
    get("plans", {}, signal),
    get("assignments", { customer, vehicle }, signal),
    get("contracts", {}, signal),
  ]);
  const [customers, plans, assignments, contracts] = replies.map((reply) => reply.items);
  const suggestions = customers.map((each) => el("option", { value: each.customer }));
  fill(
    main,
    heading(t("Customers"), customer, vehicle),
    signInToChange(about),
    el("datalist", { id: "customers" }, suggestions),
    assignmentsCard(about, assignments, { customer, vehicle, plans, contracts }),
    customersCard(about, customers),
    card(
      t("Plans"),
      row(planAction(about, t("Add a plan"), {})),
      listing(planColumns(about), plans, t("No plans yet.")),
    ),
  );
}

function assignmentsCard(about, assignments, { customer, vehicle, plans, contracts }) {
  const customerInput = el("input", { name: "customer", value: customer, placeholder: t("all"), list: "customers" });
  const controls = row(
    filters(go, labelled(t("Customer"), customerInput), vehicleFilter(vehicle)),
    assignAction(about, { customer, vehicle, plans, contracts }),
    assignmentsSheetAction(about),
  );
  assignments.sort((a, b) => naturally(a.vehicle, b.vehicle));
  return card(t("Assignments"), controls, listing(assignmentColumns(about), assignments, t("No assignments.")));
}

function customersCard(about, customers) {
  const controls = row(customerAction(about, t("Add a customer"), {}), customersSheetAction(about));
  customers.sort((a, b) => naturally(a.customer, b.customer));
  return card(t("Customers"), controls, listing(customerColumns(about), customers, t("No customers yet.")));
}

// Shortens "2026-06-02T08:30:00+08:00" to "2026-06-02 08:30". Seconds that are not 0 stay.
const moment = (text) => text.replace("T", " ").replace(/(:00)?[+-]\d\d:\d\d$/, "");

const assignmentColumns = (about) => [
  [t("Vehicle"), (each) => link("vehicle", { vehicle: each.vehicle }, each.vehicle), "name"],
  [t("Customer"), (each) => [each.customer, small(each.plan, each.contract)]],
  [t("Period"), (each) => [el("div", {}, moment(each.from)), each.until && `→ ${moment(each.until)}`]],
  about.may_correct && [t("Actions"), (each) => endAction(about, each), "actions"],
];

function endAction(about, { vehicle, customer, from, until }) {
  const earliest = `${from}T00:00`.slice(0, 16);
  return action(about, t("End"), {
    text: t("From this time on, {customer} no longer has {vehicle}.", { customer, vehicle }),
    fields: [["from", t("From"), { ...TIME, min: earliest, required: true }], REASON],
    submit: (given) => post("assignments/end", { vehicle, until: until || null, ...given }),
  });
}

function assignAction(about, { customer, vehicle, plans, contracts }) {
  const names = [...new Set(plans.map((each) => each.plan))];
  const noPlan = ["", t("its contract's, or else none, so its km cost nothing")];
  const options = [...names.map((name) => [name, name]), noPlan];
  // A vehicle that joins a contract must not get the list's first plan unnoticed.
  function onchange({ target }) {
    const typed = target.value.trim().toUpperCase();
    const isOnAPlan = contracts.some((each) => each.contract.toUpperCase() === typed && each.plans.length);
    if (isOnAPlan) target.form.elements.plan.value = "";
  }
  return action(about, t("Assign a vehicle"), {
    fields: [
      ["vehicle", t("Vehicle"), { required: true, value: vehicle }],
      ["customer", t("Customer"), { required: true, value: customer, list: "customers" }],
      ["from", t("From"), { ...TIME, required: true }],
      ["until", t("Until"), { ...TIME, hint: t("Without it, for good.") }],
      [
        "contract",
        t("Contract"),
        { onchange, hint: t("Vehicles with one contract number share an allowance and a fee.") },
      ],
      ["plan", t("Plan"), { options, value: names[0] }],
      ["replace", t("Take the place of whatever it overlaps"), { type: "checkbox" }],
      REASON,
    ],
    submit: (given) => post("assignments", given),
  });
}

const customerColumns = (about) => [
  [t("Customer"), (each) => [link("statement", { customer: each.customer }, each.customer), small(each.name)], "name"],
  [t("Reference"), (each) => each.reference],
  [t("Address"), (each) => [each.address, small(each.email)], "wide"],
  [t("Billing day"), (each) => `${each.billing_day}`, "number wide"],
  about.may_correct && [t("Actions"), (each) => customerAction(about, t("Edit"), each), "actions"],
];

const LANGUAGES = [
  ["en", "English"],
  ["zh", "中文"],
];

const customerAction = (about, title, known) =>
  action(about, title, {
    fields: [
      ["customer", t("Customer"), { required: true, value: known.customer, readonly: Boolean(known.customer) }],
      ["name", t("Name on its statements"), { value: known.name }],
      ["reference", t("Reference"), { value: known.reference }],
      ["address", t("Address"), { value: known.address }],
      ["language", t("Language of its PDFs"), { options: LANGUAGES, value: known.language }],
      ["email", t("Email"), { value: known.email, hint: t("Put commas between several addresses.") }],
      about.may_write && [
        "billing_day",
        t("Billing day"),
        {
          type: "number",
          min: 1,
          max: 31,
          required: true,
          value: known.billing_day ?? 1,
          hint: t("Its periods start on this day of the month."),
        },
      ],
      REASON,
    ],
    submit: (given) => post("customers", { ...given, only_new: !known.customer }),
  });

// Writes { 2000: "0.30", 5000: "0.25" } as "2000=0.30; 5000=0.25".
const pricesAsText = (prices = {}) =>
  Object.entries(prices)
    .map(([key, price]) => `${key}=${price}`)
    .join("; ");

function readPrices(text = "") {
  const prices = new Map();
  for (const pair of text.split(/[;；]/).filter((each) => each.trim())) {
    const [, key, price] = /^(.+)=([^=]+)$/.exec(pair) ?? [];
    if (key === undefined || prices.has(key.trim())) {
      throw new Error(t("Give each price once, as in 2000=0.30; 5000=0.25"));
    }
    prices.set(key.trim(), price.trim());
  }
  return Object.fromEntries(prices);
}

const priceCell = (plan) => [
  `${plan.per_km} ${plan.currency}`,
  small(pricesAsText(plan.tiers), pricesAsText(plan.zones), plan.private_free && t("private trips are free")),
];

const ALLOWANCES = {
  monthly: t("lapse at the end of the month"),
  rollover: t("roll over to later months"),
  term: t("count over the whole term"),
};

const includedCell = (plan) => [
  km(plan.included_km),
  small(plan.pooled && t("pooled"), plan.allowance !== "monthly" && ALLOWANCES[plan.allowance]),
];

const feeCell = ({ fee, minimum, currency }) => [
  Number(fee) > 0 && money(fee, currency),
  small(Number(minimum) > 0 && t("at least {amount} a month", { amount: money(minimum, currency) })),
];

const planColumns = (about) => [
  [t("Plan"), (each) => [each.plan, small(each.from && t("from {time}", { time: moment(each.from) }))], "name"],
  [t("Included, km"), includedCell, "number"],
  [t("Price per km"), priceCell],
  [t("Monthly fee"), feeCell, "number wide"],
  about.may_write && [t("Actions"), (each) => planAction(about, t("Change"), each), "actions"],
];

// A known plan is asked why it changes. Only a new price takes a date.
function whyFields(about) {
  const options = [
    ["", t("Choose one")],
    ["mistake", t("A typing mistake: earlier days are priced anew")],
    ["new_price", t("A new price from a date")],
  ];
  function onchange({ target }) {
    const { from } = target.form.elements;
    from.disabled = target.value !== "new_price";
    from.value = from.disabled ? "" : about.today;
  }
  return [
    ["why", t("This change is"), { options, required: true, onchange }],
    ["from", t("The new price holds from"), { type: "date", required: true, disabled: true }],
  ];
}

// A plan's first terms have no start. With no date at all, a mistake would replace its last terms instead.
const BEFORE_ANY_CHANGE = "2000-01-02";

function sendPlan(known, { why, from, ...given }) {
  const when = why === "mistake" ? { mistake: true, from: known.from || BEFORE_ANY_CHANGE } : { from };
  return post("plans", {
    ...given,
    ...when,
    tiers: readPrices(given.tiers),
    zones: readPrices(given.zones),
    fee: given.fee || 0,
    minimum: given.minimum || 0,
    only_new: !known.plan,
  });
}

const planAction = (about, title, known) =>
  writersAction(about, title, {
    fields: [
      ["name", t("Plan"), { required: true, value: known.plan, readonly: Boolean(known.plan) }],
      [
        "included_km",
        t("Included, km"),
        {
          inputmode: "decimal",
          required: true,
          value: known.included_km ?? 0,
          hint: t("For a contract and a month, prorated by time."),
        },
      ],
      ["allowance", t("Unused km"), { options: Object.entries(ALLOWANCES), value: known.allowance }],
      ["per_km", t("Price per km"), { inputmode: "decimal", required: true, value: known.per_km }],
      ["currency", t("Currency"), { required: true, value: known.currency, placeholder: "CNY" }],
      ["fee", t("Monthly fee"), { inputmode: "decimal", value: known.fee }],
      ["minimum", t("Monthly minimum"), { inputmode: "decimal", value: known.minimum }],
      [
        "tiers",
        t("Tiers"),
        {
          value: pricesAsText(known.tiers),
          hint: t("The price from so many km beyond the allowance, such as 2000=0.30."),
        },
      ],
      ["zones", t("Prices by zone"), { value: pricesAsText(known.zones), hint: t("Such as City=0.50.") }],
      ["pooled", t("A customer's contracts share their allowances"), { type: "checkbox", checked: known.pooled }],
      ["private_free", t("Leave out trips marked private"), { type: "checkbox", checked: known.private_free }],
      ...(known.plan ? whyFields(about) : []),
      REASON,
    ],
    submit: (given) => sendPlan(known, given),
  });
