// A list of findings, with the ways to accept them. The findings page and a month's review both show it.
import { get, post } from "./api.js";
import { button, card, choice, el, fill, kmWithUnit, labelled, money, note, number, row, small } from "./dom.js";
import { NEEDED_REASON, REASON, action, ask } from "./forms.js";
import { address, buttonLink, downloads, link, remember } from "./links.js";
import { listing } from "./tables.js";
import { t } from "./words.js";

const KINDS = new Map([
  ["poor", t("poor day")],
  ["doubt", t("km in doubt")],
  ["silent", t("silent vehicle")],
  ["odometer_back", t("odometer went back")],
  ["odometer_scale", t("odometer is off")],
  ["unassigned", t("unassigned km")],
  ["sources", t("sources disagree")],
  ["two_vehicles", t("card in two vehicles")],
  ["reading", t("reading disagrees")],
  ["new_terminal", t("new terminal")],
  ["late_change", t("late change")],
  ["unusual_amount", t("unusual amount")],
  ["allowance", t("allowance running out")],
  ["dispute", t("disputed line")],
  ["service", t("service due")],
  ["feed", t("silent feed")],
]);
const AMOUNT = { required: true, inputmode: "decimal" };

export const kindName = (kind) => KINDS.get(kind) ?? kind;

// `reply` is that of `findings`, or with a `month` that of its `review`. The kind that is shown is in the address.
export function findingList(about, reply, month = undefined) {
  const open = reply.items.filter((each) => each.status === "open");
  const accepted = reply.items.filter((each) => each.status === "accepted");
  const node = el("div");

  function draw() {
    const kind = address().parameters.kind || undefined;
    const isShown = (each) => !kind || each.kind === kind;
    const shown = open.filter(isShown);
    const acceptance = { about, month, kind, ticked: new Set() };
    acceptance.tickedButton = tickedButton(acceptance);
    const files = shown.length > 0 && downloads(month ? "review" : "findings", { month, kind });
    fill(
      node,
      open.length > 0 && summary(open.length, reply.at_stake),
      (open.length > 0 || kind) && row(kindChoice(open, kind, showKind), files),
      shown.length > 0 && about.may_correct && bulkActions(acceptance, shown),
      listing(openColumns(acceptance), shown, open.length ? t("None is of this kind.") : t("Nothing needs a person.")),
      acceptedList(accepted.filter(isShown)),
    );
  }

  function showKind(kind) {
    remember({ kind });
    draw();
  }

  draw();
  return node;
}

function summary(count, atStake) {
  const amounts = Object.entries(atStake).map(([currency, amount]) => money(amount, currency));
  return [
    amounts.length > 0 && el("p", {}, el("b", {}, t("At stake: {amounts}", { amounts: amounts.join(" + ") }))),
    note(t("Open findings: {count}. Mend or accept each, the most money first.", { count: number(count, 0) })),
  ];
}

function kindChoice(open, chosen, showKind) {
  const options = [["", t("Every kind")]];
  for (const kind of new Set([...KINDS.keys(), chosen].filter(Boolean))) {
    const count = open.filter((each) => each.kind === kind).length;
    if (count || kind === chosen) options.push([kind, `${kindName(kind)} (${number(count, 0)})`]);
  }
  const onchange = (event) => showKind(event.target.value);
  return labelled(t("Kind"), choice({ name: "kind", onchange }, options, chosen));
}

// The dialog that accepts findings. `which` has the fields of the request that choose them.
const question = ({ month }, text, which, fields = []) => ({
  text,
  fields: [...fields, NEEDED_REASON],
  submit: (given) => post("acceptances", { month, ...which, ...given }),
  verb: t("Accept"),
});

function tickedButton(acceptance) {
  const title = t("Accept the ticked ones");
  function askForReason() {
    const ids = [...acceptance.ticked];
    const text = t("Findings to accept: {count}.", { count: number(ids.length, 0) });
    ask(title, question(acceptance, text, { ids }));
  }
  return button(title, askForReason, { disabled: true });
}

function bulkActions(acceptance, shown) {
  const { about, kind } = acceptance;
  const ofKind = kind && t("Only this kind: {kind}.", { kind: kindName(kind) });
  const howMany = t("Findings to accept: {count}.", { count: number(shown.length, 0) });
  const belowText = [t("This accepts each finding with less money at stake, and none that has no amount."), ofKind];
  const below = question(acceptance, belowText.filter(Boolean).join(" "), { kind }, [["below", t("Amount"), AMOUNT]]);
  return row(
    acceptance.tickedButton,
    kind && action(about, t("Accept all of this kind"), question(acceptance, `${ofKind} ${howMany}`, { kind })),
    shown.some((each) => each.amount !== null) && action(about, t("Accept all below an amount"), below),
  );
}

const COLUMNS = [
  [t("At stake"), stakeCell, "number"],
  [t("Vehicle"), vehicleCell, "name"],
  [t("Customer"), (each) => each.customer, "wide"],
  [t("Finding"), findingCell, "long"],
];

const openColumns = (acceptance) => [
  acceptance.about.may_correct && [t("Tick"), (each) => tickBox(acceptance, each), "tight"],
  ...COLUMNS,
  acceptance.about.may_correct && [t("Actions"), (each) => findingActions(acceptance, each), "actions"],
];

function acceptedList(accepted) {
  if (!accepted.length) return null;
  const title = el("summary", {}, t("Accepted: {count}", { count: number(accepted.length, 0) }));
  return el("details", {}, title, listing(COLUMNS, accepted));
}

function tickBox({ ticked, tickedButton }, { id }) {
  function onchange(event) {
    if (event.target.checked) ticked.add(id);
    else ticked.delete(id);
    tickedButton.disabled = ticked.size === 0;
  }
  const label = t("Finding {id}", { id });
  return el("input", { type: "checkbox", "aria-label": label, checked: ticked.has(id), onchange });
}

function stakeCell(finding) {
  if (finding.amount === null) return kmWithUnit(finding.km);
  return [money(finding.amount, finding.currency), small(kmWithUnit(finding.km))];
}

// A finding about a customer or the feed has no vehicle.
function vehicleCell({ vehicle, plate, customer, date, last_date, link: href }) {
  const isOneDay = date === last_date;
  let dates = isOneDay ? date : `${date} –\n${last_date}`;
  if (vehicle && isOneDay) dates = link("day", { vehicle, date }, date);
  const name = vehicle ? el("a", { href }, plate || vehicle) : customer;
  return [name, small(plate && vehicle), el("small", { class: "times" }, dates)];
}

function findingCell({ kind, detail, status, step, accepted }) {
  return [el("b", {}, kindName(kind)), el("div", {}, detail), small(status === "open" ? step : accepted)];
}

function findingActions(acceptance, finding) {
  const { id, vehicle, plate, customer, date, kind, detail } = finding;
  const text = [plate || vehicle || customer, date, kmWithUnit(finding.km), detail].filter(Boolean).join(" · ");
  return [
    action(acceptance.about, t("Accept"), question(acceptance, text, { ids: [id] })),
    kind === "dispute" && el("a", { href: finding.link, class: "button" }, t("Statement")),
    kind === "unassigned" && buttonLink("customers", { vehicle }, t("Assign")),
  ];
}

// The terminals that wait to be admitted, if any of these findings is about one.
export async function heldTerminalsCard(about, findings, signal) {
  if (!findings.some((each) => each.kind === "new_terminal")) return null;
  const { items } = await get("terminals", { held: true }, signal);
  return items.length > 0 && card(t("Held terminals"), listing(terminalColumns(about), items));
}

const terminalColumns = (about) => [
  [t("Vehicle"), (each) => [each.vehicle, small(`${each.protocol} · ${each.sender}`)], "name"],
  [t("Identity"), (each) => each.identity, "long"],
  [t("Points"), (each) => number(each.held_points, 0), "number wide"],
  about.may_correct && [t("Actions"), (each) => admitAction(about, each), "actions"],
];

function admitAction(about, terminal) {
  return action(about, t("Admit"), {
    text: t("Admit it only if you know it. Its points then count toward {vehicle}.", { vehicle: terminal.vehicle }),
    fields: [REASON],
    submit: (given) => post("admissions", { ids: [terminal.id], ...given }),
    verb: t("Admit"),
  });
}
