// Choosing a month or any other period. Dates are text, in the database's zone.
import { el, labelled } from "./dom.js";
import { go } from "./links.js";
import { t } from "./words.js";

const iso = (year, month, day) => new Date(Date.UTC(year, month - 1, day)).toISOString().slice(0, 10);
const parts = (text) => text.split("-").map(Number);
export const daysAfter = (date, days) => iso(...parts(date).slice(0, 2), parts(date)[2] + days);
export const daysBetween = (first, last) => (Date.parse(last) - Date.parse(first)) / 86_400_000;
export const monthsAfter = (month, months) => iso(parts(month)[0], parts(month)[1] + months, 1).slice(0, 7);
export const ofMonth = (month) => ({ from: `${month}-01`, to: iso(parts(month)[0], parts(month)[1] + 1, 0) });
export const periodName = ({ from, to }) => (ofMonth(from.slice(0, 7)).to === to && from.endsWith("-01") ? from.slice(0, 7) : `${from} – ${to}`);
export const newestMonth = (about) => (about.newest_date && about.newest_date < about.today ? about.newest_date : about.today).slice(0, 7);

export function checked(text, what = "date") {
  const date = what === "month" ? `${text}-01` : text;
  if (!/^(19|2\d)\d\d-\d\d-\d\d$/.test(date) || iso(...parts(date)) !== date) throw new Error(t(`The address has no ${what} such as {}.`, what === "month" ? "2026-06" : "2026-06-02"));
  return text;
}

// Without one in the address, it is the newest month that has days.
export function periodOf({ from, to, month }, about) {
  const whole = ofMonth(month ? checked(month, "month") : (from ?? to) ? checked(from ?? to).slice(0, 7) : newestMonth(about));
  return { from: checked(from ?? whole.from), to: checked(to ?? whole.to) };
}

const step = (label, sign, onclick) => el("button", { type: "button", "aria-label": t(label), onclick }, sign);

// What is picked takes effect at once, but what is typed waits for Enter: a half-typed date is a date too.
export function filters(onsubmit, ...children) {
  let isTyping = false;
  return el("form", {
    class: "row",
    onkeydown: () => (isTyping = true),
    onpointerdown: () => (isTyping = false),
    onchange: ({ target }) => (!isTyping || target.tagName === "SELECT") && target.form.requestSubmit(),
    onsubmit: (event) => (event.preventDefault(), onsubmit(Object.fromEntries(new FormData(event.target)))),
  }, children, el("button", {}, t("Show")));
}

export const dateInput = (name, label, value) => labelled(label, el("input", { type: "date", name, value, min: "2000-01-01", max: "2099-12-31", required: true }));

function monthInput(month, choose, attributes) {
  return el("span", { class: "steps" },
    step("Previous month", "‹", () => choose(monthsAfter(month, -1))),
    el("input", { type: "month", name: "month", "aria-label": t("Month"), pattern: "\\d{4}-\\d\\d", placeholder: "YYYY-MM", min: "2000-01", max: "2099-12", ...attributes }),
    step("Next month", "›", () => choose(monthsAfter(month, 1))));
}

export const monthPicker = (month) => filters(go, monthInput(month, (other) => go({ month: other }), { value: month, required: true }));

// `more` are further controls, whose values go to the address under their names.
export function periodPicker(period, ...more) {
  const shown = periodName(period).length === 7 ? periodName(period) : "";
  const choose = ({ month, ...rest }) => go({ ...rest, ...(month && month !== shown && ofMonth(month)), month: null });
  return filters(choose,
    monthInput(period.from.slice(0, 7), (month) => choose({ month }), { value: shown }),
    dateInput("from", "From", period.from), dateInput("to", "To", period.to), more);
}
