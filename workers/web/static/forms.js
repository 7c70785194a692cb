// Asking for a change in a dialog, and telling what it did, with a way to undo it.
import { post } from "./api.js";
import { button, choice, el, fill, km, problem, row, small } from "./dom.js";
import { listing } from "./tables.js";
import { t } from "./words.js";

export const REASON = ["reason", "Reason", { maxlength: 500 }];
export const NEEDED_REASON = ["reason", "Reason", { maxlength: 500, required: true }];
export const TIME = { type: "datetime-local", step: 1, min: "2000-01-01T00:00", max: "2099-12-31T23:59" };
export const KM = { type: "number", step: 0.001, required: true };
const reload = () => dispatchEvent(new Event("reload"));

// A field is [name, label, attributes]. `options` makes it a choice, and `hint` goes under it.
export function field([name, label, { options, hint, ...attributes } = {}]) {
  const control = options ? choice({ name, ...attributes }, options, attributes.value) : el("input", { name, autocomplete: "off", ...attributes });
  return attributes.type === "checkbox" ? el("label", { class: "check" }, control, t(label)) : el("label", { class: "field" }, t(label), control, hint && small(t(hint)));
}

// An empty field is left out, unless it was emptied: that takes its value away.
export function values(form) {
  const given = [...form.elements].filter((each) => each.name && each.type !== "file" && (each.value || each.defaultValue));
  const value = (each) => (each.type === "checkbox" ? each.checked : each.type === "number" ? each.valueAsNumber : each.value);
  return Object.fromEntries(given.map((each) => [each.name, value(each)]));
}

// A form that is sent once at a time, and shows its failure above its buttons.
export function form(submit, children, buttons) {
  const trouble = el("div");
  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    fill(trouble);
    await (async () => submit(values(node), node))().catch((error) => fill(trouble, problem(error)));
    node.ariaBusy = null;
  }
  const node = el("form", { onsubmit }, children, trouble, row(buttons));
  return node;
}

export function dialog(title, content) {
  const node = el("dialog", { "aria-label": t(title), onclose: () => node.remove() }, el("h2", {}, t(title)), content(() => node.close()));
  addEventListener("hashchange", () => node.close(), { once: true });
  document.body.append(node);
  node.showModal();
}

// `submit` takes the fields' values, and gives the server's reply. `text` has been translated.
export function ask(title, text, fields, submit, verb = "Save") {
  dialog(title, (close) => form(
    async (given, node) => {
      const reply = await submit(given, node);
      close();
      tell(reply);
    },
    [text && el("p", {}, text), fields.filter(Boolean).map(field)],
    [el("button", { class: "main" }, t(verb)), button("Cancel", close)],
  ));
}

// A button that asks, for those who may correct. The arguments after `title` are those of `ask`.
export const action = (about, title, ...rest) => about.may_correct && button(title, () => ask(title, ...rest));

// The same, for what a clerk may not do: pricing and closing.
export const writersAction = (about, ...rest) => about.may_write && action(about, ...rest);

export const changedDays = (changes) => listing([
  ["Date", (day) => day.date, "tight"],
  ["Vehicle", (day) => [day.vehicle, small(day.source)], "name"],
  ["Before, km", (day) => km(day.before_km), "number"],
  ["After, km", (day) => km(day.after_km), "number"],
], changes, "No day's km change.");

// `undo` is the body that undoes it: by default, its line in the log.
export function tell({ id, changes = [], notes = [], said, undo = id && { correction: id } }) {
  const node = document.querySelector("#outcome");
  const [first] = changes;
  const moved = changes.length > 1 ? t("{} days changed.", changes.length) : first && t("{} went from {} to {} km.", first.date, km(first.before_km), km(first.after_km));
  const undone = (reply) => tell({ ...reply, said: t("Undone."), undo: null });
  fill(node, el("div", {},
    el("p", {}, [said ?? t(id ? "Saved." : "Nothing changed."), moved, ...notes.slice(0, 5).map((each) => t(each))].filter(Boolean).join(" ")),
    undo && button("Undo", () => post("undo", undo).then(undone, (error) => fill(node, el("div", {}, problem(error), button("Close", () => fill(node)))))),
    button("Close", () => fill(node))));
  reload();
}
