// Tables. A column is [title, function from a row to its cell, classes], or false to leave it out.
import { button, el, fill, note, number, row } from "./dom.js";
import { t } from "./words.js";

const PAGE = 100;

export function table(columns, rows, header = (title) => t(title)) {
  const line = (tag, content) => el("tr", {}, columns.filter(Boolean).map((column) => el(tag, { class: column[2] }, content(column))));
  const head = el("thead", {}, line("th", ([title]) => header(title)));
  const body = el("tbody", {}, rows.map((each) => line("td", ([, cell]) => cell(each))));
  return el("div", { class: "scroll", tabindex: 0, "data-key": "table" }, el("table", {}, head, body));
}

// `total` may be unknown. `turn` takes the offset of another page.
export function pager(offset, count, hasMore, total, turn, size = PAGE) {
  if (!offset && !hasMore) return null;
  return row(
    button("Previous", () => turn(Math.max(0, offset - size)), { disabled: !offset }),
    `${number(offset + Math.min(1, count), 0)}–${number(offset + count, 0)}${total === null ? "" : ` / ${number(total, 0)}`}`,
    button("Next", () => turn(offset + size), { disabled: !hasMore }),
  );
}

// Rows that are all at hand, drawn a page at a time.
export function listing(columns, rows, empty) {
  const node = el("div");
  const draw = (offset) => {
    const some = rows.slice(offset, offset + PAGE);
    fill(node, table(columns, some), pager(offset, some.length, offset + PAGE < rows.length, rows.length, draw));
  };
  if (!rows.length) return note(empty);
  draw(0);
  return node;
}
