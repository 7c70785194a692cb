// Asking for a change in a dialog, and showing what it did, with a way to undo it.
import { post } from "./api.js";
import { button, choice, el, fill, km, problem, row, small } from "./dom.js";
import { listing } from "./tables.js";
import { t } from "./words.js";

export const REASON = ["reason", t("Reason"), { maxlength: 500 }];
export const NEEDED_REASON = ["reason", t("Reason"), { maxlength: 500, required: true }];
export const TIME = { type: "datetime-local", step: 1, min: "2000-01-01T00:00", max: "2099-12-31T23:59" };
export const KM = { type: "number", step: 0.001, required: true };
const reload = () => dispatchEvent(new Event("reload"));

// A field is [name, label, attributes]. `options` makes it a choice, and `hint` goes under it.
export function field([name, label, { options, hint, ...attributes } = {}]) {
  const control = options
    ? choice({ name, ...attributes }, options, attributes.value)
    : el("input", { name, autocomplete: "off", ...attributes });
  if (attributes.type === "checkbox") return el("label", { class: "check" }, control, label);
  return el("label", { class: "field" }, label, control, hint && small(hint));
}

// A form's values by name. An empty field is left out, unless it was emptied: that takes its value away.
export function values(form) {
  const isGiven = (control) => control.name && control.type !== "file" && (control.value || control.defaultValue);
  const given = [...form.elements].filter(isGiven);
  return Object.fromEntries(given.map((control) => [control.name, valueOf(control)]));
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number") return control.valueAsNumber;
  return control.value;
}

// The file that was chosen in a form's field named "file".
export const chosenFile = (form) => form.file.files[0];

// A form that is sent once at a time, and shows its failure above its buttons.
export function form(submit, children, buttons) {
  const trouble = el("div");
  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    fill(trouble);
    try {
      await submit(values(node), node);
    } catch (error) {
      fill(trouble, problem(error));
    }
    node.ariaBusy = null;
  }
  const node = el("form", { onsubmit }, children, trouble, row(buttons));
  return node;
}

// `content` takes a function that closes the dialog, and gives what stands under its title.
export function dialog(title, content) {
  const close = () => node.close();
  const attributes = { "aria-label": title, onclose: () => node.remove() };
  const node = el("dialog", attributes, el("h2", {}, title), content(close));
  addEventListener("hashchange", close, { once: true });
  document.body.append(node);
  node.showModal();
}

// Opens a dialog with a form. `text` stands above its fields, and `verb` labels the main button.
// `submit` takes the fields' values and the form, and gives the server's reply.
export function ask(title, { text, fields = [], submit, verb = t("Save") }) {
  dialog(title, (close) => {
    async function submitAndClose(given, node) {
      const reply = await submit(given, node);
      close();
      showOutcome(reply);
    }
    const content = [text && el("p", {}, text), fields.filter(Boolean).map(field)];
    const buttons = [el("button", { class: "main" }, verb), button(t("Cancel"), close)];
    return form(submitAndClose, content, buttons);
  });
}

// A button that asks, for those who may correct. `question` is as for `ask`.
export const action = (about, title, question) => about.may_correct && button(title, () => ask(title, question));

// The same, for what a clerk may not do: pricing and closing.
export const writersAction = (about, title, question) => about.may_write && action(about, title, question);

// A button that undoes `target`, which is { import: id } or { correction: id }.
export function undoAction(about, text, target) {
  async function submit(given) {
    return asUndone(await post("undo", { ...target, ...given }));
  }
  return action(about, t("Undo"), { text, fields: [REASON], submit, verb: t("Undo") });
}

function asUndone(reply) {
  const said = reply.held_by?.length ? t("Undone, but points that others also brought still count.") : t("Undone.");
  return { ...reply, said, undo: null };
}

// A button that also undoes an import which still holds the points of an undone one.
function undoTooButton(id) {
  const title = t("Undo import {id} too", { id });
  const text = t("This takes out all the points of import {id}.", { id });
  const submit = async (given) => asUndone(await post("undo", { import: id, ...given }));
  return button(title, () => ask(title, { text, fields: [REASON], submit, verb: t("Undo") }));
}

const CHANGE_COLUMNS = [
  [t("Date"), (day) => day.date, "tight"],
  [t("Vehicle"), (day) => [day.vehicle, small(day.source)], "name"],
  [t("Before, km"), (day) => km(day.before_km), "number"],
  [t("After, km"), (day) => km(day.after_km), "number"],
];

export const changedDays = (changes) => listing(CHANGE_COLUMNS, changes, t("No day's km change."));

// Says what a change did, and draws the page again. `undo` is the body that undoes it: by default, its line in the log.
export function showOutcome({ id, changes = [], notes = [], held_by = [], said, undo = id && { correction: id } }) {
  const node = document.querySelector("#outcome");
  function showBox(...children) {
    const close = button(t("Close"), () => fill(node));
    fill(node, el("div", {}, ...children, close));
  }
  function undoIt() {
    post("undo", undo).then(
      (reply) => showOutcome(asUndone(reply)),
      (error) => showBox(problem(error)),
    );
  }
  const headline = said ?? (id ? t("Saved.") : t("Nothing changed."));
  const firstNotes = notes.slice(0, 5);
  const text = [headline, whatMoved(changes), ...firstNotes].filter(Boolean).join(" ");
  const holdingImports = held_by.slice(0, 5).map((holder) => holder.import).filter(Boolean);
  showBox(el("p", {}, text), undo && button(t("Undo"), undoIt), ...holdingImports.map(undoTooButton));
  reload();
}

function whatMoved(changes) {
  if (!changes.length) return null;
  if (changes.length > 1) return t("{count} days changed.", { count: changes.length });
  const [day] = changes;
  return t("{date} went from {before} to {after} km.", {
    date: day.date,
    before: km(day.before_km),
    after: km(day.after_km),
  });
}
