// Tables. A column is [title, function from a row to its cell, classes], or false to leave it out.
import { button, el, fill, note, number, row } from "./dom.js";
import { t } from "./words.js";

export const PAGE = 100;

export function table(columns, rows, header = (title) => title) {
  const shown = columns.filter(Boolean).map(([title, cell, classes]) => ({ title, cell, classes }));
  function bodyRow(item) {
    const cells = shown.map(({ cell, classes }) => el("td", { class: classes }, cell(item)));
    return el("tr", {}, cells);
  }
  const titles = shown.map(({ title, classes }) => el("th", { class: classes }, header(title)));
  const head = el("thead", {}, el("tr", {}, titles));
  const body = el(
    "tbody",
    {},
    rows.map((item) => bodyRow(item)),
  );
  return el("div", { class: "scroll", tabindex: 0, "data-key": "table" }, el("table", {}, head, body));
}

// Buttons around "101–200 / 350", for a page of `count` rows. `turn` takes the offset of another page.
export function pager({ offset, count, hasMore, total = null, turn }) {
  if (!offset && !hasMore) return null;
  const first = number(offset + Math.min(1, count), 0);
  const last = number(offset + count, 0);
  const ofTotal = total === null ? "" : ` / ${number(total, 0)}`;
  return row(
    button(t("Previous"), () => turn(Math.max(0, offset - PAGE)), { disabled: !offset }),
    `${first}–${last}${ofTotal}`,
    button(t("Next"), () => turn(offset + PAGE), { disabled: !hasMore }),
  );
}

// Rows that are all at hand, drawn a page at a time.
export function listing(columns, rows, empty) {
  const node = el("div");
  function draw(offset) {
    const some = rows.slice(offset, offset + PAGE);
    const hasMore = offset + PAGE < rows.length;
    fill(node, table(columns, some), pager({ offset, count: some.length, hasMore, total: rows.length, turn: draw }));
  }
  if (!rows.length) return note(empty);
  draw(0);
  return node;
}
