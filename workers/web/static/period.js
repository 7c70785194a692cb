// Choosing a month or any other period. Dates are text, in the database's zone.
import { el, labelled } from "./dom.js";
import { go } from "./links.js";
import { t } from "./words.js";

const iso = (year, month, day) => new Date(Date.UTC(year, month - 1, day)).toISOString().slice(0, 10);
const parts = (text) => text.split("-").map(Number);
const monthOf = (date) => date.slice(0, 7);

export const daysBetween = (first, last) => (Date.parse(last) - Date.parse(first)) / 86_400_000;

export function daysAfter(date, days) {
  const [year, month, day] = parts(date);
  return iso(year, month, day + days);
}

export function monthsAfter(month, months) {
  const [year, number] = parts(month);
  return monthOf(iso(year, number + months, 1));
}

// A month as a period. Both of a period's dates are included.
export function ofMonth(month) {
  const [year, number] = parts(month);
  return { from: `${month}-01`, to: iso(year, number + 1, 0) };
}

const isWholeMonth = ({ from, to }) => ofMonth(monthOf(from)).to === to && from.endsWith("-01");
export const periodName = (period) => (isWholeMonth(period) ? monthOf(period.from) : `${period.from} – ${period.to}`);

export function newestMonth({ newest_date, today }) {
  return monthOf(newest_date && newest_date < today ? newest_date : today);
}

// Gives back a "date" or a "month" from the address, and throws if there is no such one.
export function checked(text, what = "date") {
  const date = what === "month" ? `${text}-01` : text;
  const exists = /^(19|2\d)\d\d-\d\d-\d\d$/.test(date) && iso(...parts(date)) === date;
  if (exists) return text;
  if (what === "month") throw new Error(t("The address has no month such as 2026-06."));
  throw new Error(t("The address has no date such as 2026-06-02."));
}

// The period in the address. An end that it leaves out is its month's, which by default is the newest that has days.
export function periodOf(parameters, about) {
  const whole = ofMonth(monthIn(parameters, about));
  return { from: checked(parameters.from ?? whole.from), to: checked(parameters.to ?? whole.to) };
}

function monthIn({ from, to, month }, about) {
  if (month) return checked(month, "month");
  const date = from ?? to;
  return date ? monthOf(checked(date)) : newestMonth(about);
}

const step = (label, sign, onclick) => el("button", { type: "button", "aria-label": label, onclick }, sign);

// What is picked takes effect at once, but what is typed waits for Enter: a half-typed date is a date too.
export function filters(apply, ...children) {
  let isTyping = false;
  const attributes = {
    class: "row",
    onkeydown() {
      isTyping = true;
    },
    onpointerdown() {
      isTyping = false;
    },
    onchange({ target }) {
      if (!isTyping || target.tagName === "SELECT") target.form.requestSubmit();
    },
    onsubmit(event) {
      event.preventDefault();
      apply(Object.fromEntries(new FormData(event.target)));
    },
  };
  return el("form", attributes, children, el("button", {}, t("Show")));
}

export const vehicleFilter = (vehicle) =>
  labelled(t("Vehicle"), el("input", { name: "vehicle", value: vehicle, placeholder: t("all") }));

export const dateInput = (name, label, value) =>
  labelled(label, el("input", { type: "date", name, value, min: "2000-01-01", max: "2099-12-31", required: true }));

function monthInput(month, choose, attributes) {
  return el(
    "span",
    { class: "steps" },
    step(t("Previous month"), "‹", () => choose(monthsAfter(month, -1))),
    el("input", {
      type: "month",
      name: "month",
      "aria-label": t("Month"),
      pattern: "\\d{4}-\\d\\d",
      placeholder: "YYYY-MM",
      min: "2000-01",
      max: "2099-12",
      ...attributes,
    }),
    step(t("Next month"), "›", () => choose(monthsAfter(month, 1))),
  );
}

export function monthPicker(month) {
  const choose = (other) => go({ month: other });
  return filters(go, monthInput(month, choose, { value: month, required: true }));
}

// `more` are further controls, whose values go to the address under their names.
export function periodPicker(period, ...more) {
  const shown = isWholeMonth(period) ? monthOf(period.from) : "";
  function choose({ month, ...rest }) {
    const newDates = month && month !== shown ? ofMonth(month) : {};
    go({ ...rest, ...newDates, month: null });
  }
  return filters(
    choose,
    monthInput(monthOf(period.from), (month) => choose({ month }), { value: shown }),
    dateInput("from", t("From"), period.from),
    dateInput("to", t("To"), period.to),
    more,
  );
}
