// The log, newest first: who changed what, the days that it moved, and undoing it.
import { get, post } from "../api.js";
import { badge, button, card, el, fill, heading, km, labelled, minute, row, small } from "../dom.js";
import { REASON, action, changedDays, dialog } from "../forms.js";
import { go, link } from "../links.js";
import { filters } from "../period.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

const MOST = 10_000;

export async function logPage(main, { vehicle, limit = 500 }, about, signal) {
  const { items } = await get("log", { vehicle, limit, newest: true }, signal);
  fill(main, heading(t("Log"), vehicle),
    filters(go, labelled("Vehicle", el("input", { name: "vehicle", value: vehicle }))),
    card(null, logLines(items, about), items.length === Number(limit) && row(
      t("These are the newest {} lines.", items.length), limit < MOST && button("Show more", () => go({ limit: Math.min(MOST, limit * 4) })))));
}

function isUndoable(line, about) {
  if (line.undoes || ["close", "erase", "timezone", "accept_loss", "hold"].includes(line.action)) return false;
  return about.undoable?.includes(line.action) ?? true;
}

// The lines must include every later one about the same days, or an undo would be missed.
export function logLines(lines, about) {
  const undone = new Set(lines.map((line) => line.undoes));
  const undo = (line) => action(about, "Undo", `${line.id} · ${t(line.action)} · ${t(line.what)}`, [REASON],
    async (given) => ({ ...(await post("undo", { correction: line.id, ...given })), said: t("Undone."), undo: null }), "Undo");
  return listing([
    ["Line", (line) => `${line.id}`, "number wide"],
    ["Time", (line) => [minute(line.time), small(line.who)], "when"],
    ["What", (line) => [el("b", {}, t(line.action)), " ", line.vehicle && link("vehicle", { vehicle: line.vehicle }, line.vehicle), el("div", {}, t(line.what)), small(line.reason)], "name"],
    ["Before, km", (line) => km(line.before_km === line.after_km ? null : line.before_km), "number wide"],
    ["After, km", (line) => km(line.before_km === line.after_km ? null : line.after_km), "number wide"],
    ["Actions", (line) => [
      line.before_km + line.after_km > 0 && button("Show days", () => showDays(line)),
      undone.has(line.id) ? badge("FAIR", "undone") : isUndoable(line, about) && undo(line),
    ], "actions"],
  ], lines, "The log is empty.");
}

async function showDays(line) {
  const content = await get("log/days", { id: line.id }).then(({ items }) => changedDays(items), (error) => el("p", {}, error.message));
  dialog("The days that changed", (close) => [content, row(button("Close", close))]);
}
