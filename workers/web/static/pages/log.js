// The log, newest first: who changed what, the days that it moved, and undoing it.
import { get } from "../api.js";
import { badge, button, card, el, fill, heading, km, labelled, minute, row, small } from "../dom.js";
import { changedDays, dialog, undoAction } from "../forms.js";
import { go, link } from "../links.js";
import { filters } from "../period.js";
import { listing } from "../tables.js";
import { t, wordFor } from "../words.js";

const MOST = 10_000;

export async function logPage(main, { vehicle, limit = 500 }, about, signal) {
  const { items } = await get("log", { vehicle, limit, newest: true }, signal);
  const mayHaveMore = items.length === Number(limit);
  const extent = t("These are the newest {count} lines.", { count: items.length });
  const showMore = limit < MOST && button(t("Show more"), () => go({ limit: Math.min(MOST, limit * 4) }));
  fill(
    main,
    heading(t("Log"), vehicle),
    filters(go, labelled(t("Vehicle"), el("input", { name: "vehicle", value: vehicle }))),
    card(null, logLines(items, about), mayHaveMore && row(extent, showMore)),
  );
}

const FOR_GOOD = ["close", "reissue", "erase", "timezone", "accept_loss", "hold"];

function isUndoable(line, about) {
  if (line.undoes || FOR_GOOD.includes(line.action)) return false;
  return about.undoable?.includes(line.action) ?? true;
}

// Lines of the log as a table. They must include every later one about the same days, or an undo would be missed.
export function logLines(lines, about) {
  const undone = new Set(lines.map((line) => line.undoes));
  function undo(line) {
    if (undone.has(line.id)) return badge("FAIR", wordFor("undone"));
    if (!isUndoable(line, about)) return null;
    return undoAction(about, `${line.id} · ${wordFor(line.action)} · ${line.what}`, { correction: line.id });
  }
  const columns = [
    [t("Line"), (line) => `${line.id}`, "number wide"],
    [t("Time"), (line) => [minute(line.time), small(line.who)], "when"],
    [t("What"), whatCell, "name"],
    [t("Before, km"), (line) => hasMovedKm(line) && km(line.before_km), "number wide"],
    [t("After, km"), (line) => hasMovedKm(line) && km(line.after_km), "number wide"],
    [t("Actions"), (line) => [daysButton(line), undo(line)], "actions"],
  ];
  return listing(columns, lines, t("The log is empty."));
}

const hasMovedKm = (line) => line.before_km !== line.after_km;
const daysButton = (line) => line.before_km + line.after_km > 0 && button(t("Show days"), () => showDays(line));

const whatCell = (line) => [
  el("b", {}, wordFor(line.action)),
  " ",
  line.vehicle && link("vehicle", { vehicle: line.vehicle }, line.vehicle),
  el("div", {}, line.what),
  small(line.reason),
];

async function showDays(line) {
  const content = await get("log/days", { id: line.id }).then(
    ({ items }) => changedDays(items),
    (error) => el("p", {}, error.message),
  );
  dialog(t("The days that changed"), (close) => [content, row(button(t("Close"), close))]);
}
