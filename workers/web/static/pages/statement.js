// An issued document, or a month's draft. Each line leads to its days, and a statement can be confirmed or disputed.
import { get, post } from "../api.js";
import { contractName, documentName, statusBadge } from "../documents.js";
import { badge, button, card, el, figures, fill, heading, km, minute, money, note, row, small } from "../dom.js";
import { ask } from "../forms.js";
import { downloads, link, remember } from "../links.js";
import { checked, monthPicker } from "../period.js";
import { brief, kindName, lineColumns } from "../statement-lines.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

const DISPUTE_STATUSES = {
  open: ["FAIR", t("disputed")],
  closed: ["GOOD", t("dispute closed")],
  reissued: ["GOOD", t("reissued")],
};
const MAIL_STATUSES = {
  mailed: ["GOOD", t("mailed")],
  waiting: ["FAIR", t("mail waiting")],
  in_doubt: ["FAIR", t("mail in doubt")],
  failed: ["POOR", t("mail failed")],
  withdrawn: ["FAIR", t("mail withdrawn")],
};

export async function statementPage(main, { customer, month, number }, about, signal) {
  const byNumber = number && !month;
  const wanted = byNumber ? { number } : { customer, month: checked(month ?? about.today.slice(0, 7), "month") };
  const statement = await get("statement", wanted, signal);
  const history = await historyOf(statement, about, signal);
  const { closed, currency } = statement;
  // The month picker changes only the month, so the address must name the customer.
  if (byNumber && !about.customer) remember({ customer: statement.customer });

  const lines = statement.lines.map((line, index) => ({ ...line, position: index + 1 }));
  const own = lines.filter((line) => line.kind !== "adjustment");
  const earlier = lines.filter((line) => line.kind === "adjustment");
  const mayAnswer = takesAnswers(history.listed) && Boolean(about.customer || about.may_correct);
  const columns = (some) => lineColumns(statement, some, (line) => disputesOf(statement, line, history, mayAnswer));
  const isRunning = !closed && statement.month >= about.today.slice(0, 7);
  fill(
    main,
    heading(statement.name, title(statement), contractName(statement), statement.month),
    row(
      monthPicker(statement.month),
      history.listed ? statusBadge(history.listed) : monthBadge(closed),
      downloads("statement", wanted, ["pdf", "xlsx", "csv"]),
      mayAnswer && confirmButton(statement, history.listed),
    ),
    !closed && note(t("Not issued: these figures may change.")),
    particulars(statement, history),
    figures([
      [t("km"), km(statement.total_km)],
      [t("km included"), km(statement.included_km)],
      [t("Amount"), money(statement.total_amount, currency)],
      isRunning && [t("km forecast for the month"), km(statement.forecast_km)],
    ]),
    card(t("Items"), listing(columns(own), own, t("No vehicle was assigned in this month."))),
    earlier.length > 0 && card(adjustmentsTitle(statement, earlier), listing(columns(earlier), earlier)),
    mailCard(statement, history, about),
    footnotes(statement),
  );
}

// What has happened around a document: its row in the list, the month's others, its answers and its mails.
async function historyOf({ number, month, customer }, about, signal) {
  const ofMonth = { month, customer: about.customer ? null : customer };
  const [documents, answers, mails] = await Promise.all([
    get("documents", ofMonth, signal),
    number && get("answers", { number }, signal),
    number && !about.customer && get("mails", ofMonth, signal),
  ]);
  return {
    listed: documents.items.find((each) => each.number === number),
    others: documents.items.filter((each) => each.number !== number),
    answers: answers?.items ?? [],
    mails: (mails?.items ?? []).filter((each) => each.number === number),
  };
}

const takesAnswers = (listed) => Boolean(listed) && listed.kind !== "credit_note" && !listed.cancelled_by;
const monthBadge = (closed) => badge(closed ? "GOOD" : "FAIR", closed ? t("closed month") : t("open month"));

function title(statement) {
  if (statement.number) return documentName(statement);
  return statement.closed ? t("Distance statement") : t("Draft distance statement");
}

function adjustmentsTitle(statement, lines) {
  const areAllEarlier = lines.every((line) => line.month < statement.month);
  return areAllEarlier ? t("Adjustments to earlier months") : t("Adjustments to what has been billed");
}

function particulars(statement, { listed, others }) {
  const { issuer, issued, cancels, replaces, reason } = statement;
  const linkTo = (number, text) => number && link("statement", { number }, text);
  const cancelledBy = listed?.cancelled_by;
  const period = statement.from && `${brief(statement.from)} → ${brief(statement.until)}`;
  const contact = issuer && [issuer.name, issuer.address, issuer.phone, issuer.email].filter(Boolean).join(" · ");
  const otherLinks = others.map((each, index) => [index > 0 && " · ", linkTo(each.number, documentName(each))]);
  const facts = [
    [contact && t("From {issuer}", { issuer: contact })],
    [
      period && t("Period: {period}.", { period }),
      issued && t("Issued on {time}.", { time: minute(issued) }),
      listed?.mailed && t("Mailed on {time}.", { time: minute(listed.mailed) }),
      listed?.confirmed && t("Confirmed on {time}.", { time: minute(listed.confirmed) }),
    ],
    [
      linkTo(cancels, t("It cancels statement {number}.", { number: cancels })),
      linkTo(replaces, t("It replaces statement {number}.", { number: replaces })),
      reason && t("Reason: {reason}", { reason }),
    ],
    [linkTo(cancelledBy, t("Credit note {number} has cancelled it.", { number: cancelledBy }))],
    others.length > 0 ? [t("Also of this month:"), otherLinks.flat()] : [],
  ];
  const paragraphs = facts.map((parts) => parts.filter(Boolean)).filter((parts) => parts.length);
  return paragraphs.map((parts) => el("p", { class: "note name" }, parts.flatMap((part) => [part, " "])));
}

function confirmButton({ number, total_amount, currency }, listed) {
  if (listed.status === "confirmed" || listed.status === "disputed") return null;
  const label = t("Confirm this statement");
  const question = {
    text: t("This records that statement {number}, of {amount}, is agreed.", {
      number,
      amount: money(total_amount, currency),
    }),
    submit: async () => ({ ...(await post("confirmations", { number })), said: t("The statement is confirmed.") }),
    verb: t("Confirm"),
  };
  return button(label, () => ask(label, question), { class: "main" });
}

function disputesOf(statement, line, { answers }, mayAnswer) {
  const disputes = answers.filter((each) => each.line === line.position);
  const isOpen = disputes.some((each) => each.status === "open");
  const shown = disputes.map((each) =>
    el("div", {}, badge(...DISPUTE_STATUSES[each.status]), small(minute(each.at), each.text)),
  );
  return [...shown, mayAnswer && !isOpen && el("div", { class: "actions" }, disputeButton(statement, line))];
}

function disputeButton(statement, line) {
  const label = t("Dispute line {line}", { line: line.position });
  const about = [kindName(line, statement), line.plate || line.vehicle, money(line.amount, statement.currency)];
  async function submit({ text }) {
    const reply = await post("disputes", { number: statement.number, line: line.position, text });
    return { ...reply, said: t("The dispute is recorded.") };
  }
  const question = {
    text: about.filter(Boolean).join(" · "),
    fields: [["text", t("What is wrong?"), { maxlength: 500, required: true }]],
    submit,
    verb: t("Dispute"),
  };
  return button(t("Dispute"), () => ask(label, question), { "aria-label": label });
}

// The office's record of a document's mails, and the way to send it.
function mailCard({ number }, { listed, mails }, about) {
  if (!listed || about.customer || !(mails.length || about.may_write)) return null;
  const columns = [
    [t("Mail address"), (each) => [each.address, small(each.problem)], "name"],
    [t("Status"), (each) => badge(...MAIL_STATUSES[each.status])],
    [t("Time"), (each) => [minute(each.at), small(each.who)], "tight"],
  ];
  const hasYetToGo = mails.some((each) => each.status === "waiting" || each.status === "failed");
  const again = !hasYetToGo && mails.some((each) => each.status === "mailed" || each.status === "in_doubt");
  const label = again ? t("Mail it again") : t("Mail it");
  const question = {
    text: t("This mails the PDF to the customer's addresses."),
    submit: async () => ({ said: saidOf(await post("mails", { number, again, wait_s: 10 })) }),
    verb: label,
  };
  const action = about.may_write && row(button(label, () => ask(label, question)));
  return card(t("Mail"), listing(columns, mails, t("It has not been mailed.")), action);
}

function saidOf({ items, is_done }) {
  if (items.some((each) => each.status === "no_address")) return t("The customer has no mail address.");
  if (items.some((each) => each.status === "not_needed")) return t("It was cancelled, and is not mailed.");
  return is_done ? t("It has been mailed.") : t("Not every mail has gone. The list says why.");
}

function footnotes({ kind, lines, timezone, issuer }) {
  const distances = kind === "credit_note" ? [] : lines.filter((line) => line.kind === "distance");
  const texts = [
    distances.some((line) => line.low_km !== null) && t("The range below a distance holds the true km 19 times in 20."),
    distances.some((line) => line.low_km === null) &&
      t("A distance has no range if an earlier release measured a day of it."),
    lines.some((line) => line.shared_km) &&
      t("An odometer measured the km that are shared by time. Only their split between periods is estimated."),
    t("Times are in {zone}. A period includes its start, and not its end.", { zone: timezone }),
    t("Amounts are before tax. This is not an invoice."),
    issuer?.footer,
  ];
  return texts.filter(Boolean).map(note);
}
