// The raw frames behind a stretch, in the order in which they were received.
import { get } from "../api.js";
import { badge, button, card, el, fill, heading, minute, note, row, small } from "../dom.js";
import { go } from "../links.js";
import { table } from "../tables.js";
import { t, wordFor } from "../words.js";

const second = (time) => time.slice(0, 19).replace("T", " ");

const timeCell = ({ first, last }) => [second(first), small(last !== first && `→ ${second(last)}`)];

function frameCell(frame) {
  const summary = el("summary", {}, el("code", {}, frame.text ?? frame.hex));
  const parsed = el("pre", { tabindex: 0 }, JSON.stringify(frame.parsed, null, 2));
  return el("details", {}, summary, parsed);
}

const COLUMNS = [
  [t("Time"), timeCell, "when"],
  [t("Received"), (frame) => [second(frame.received), small(frame.sender)], "when wide"],
  [t("Status"), (frame) => badge(frame.parse_status === "ok" ? "GOOD" : "FAIR", wordFor(frame.parse_status)), "wide"],
  [t("Frame"), frameCell, "name"],
];

export async function framesPage(main, { vehicle, from = "", until = "", cursor }, about, signal) {
  const { items, next_cursor } = await get("frames", { vehicle, from, until, cursor }, signal);
  fill(
    main,
    heading(t("Raw frames"), vehicle, `${minute(from)} – ${minute(until)}`),
    card(
      null,
      items.length
        ? table(COLUMNS, items)
        : note(t("No frames are kept for this time. Only those that came through the gateway are.")),
      row(next_cursor && button(t("Next"), () => go({ cursor: next_cursor }))),
    ),
    note(t("Times are in {zone}.", { zone: about.timezone })),
  );
}
