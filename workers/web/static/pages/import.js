// Uploading a file: how it is read and what it would change, and then storing it or not.
import { get, saveAs, upload } from "../api.js";
import { badge, button, card, el, figures, fill, heading, km, minute, note, number, row, small, sum } from "../dom.js";
import { REASON, action, changedDays, chosenFile, field, form, showOutcome, undoAction } from "../forms.js";
import { buttonLink } from "../links.js";
import { listing } from "../tables.js";
import { t } from "../words.js";

const EXAMPLE = `vehicle,time,lat,lon,speed_kmh,odometer_km
truck-1,2026-06-02 08:00:00,30.2500,120.1500,60,81250.0
truck-1,2026-06-02 08:01:00,30.2590,120.1500,60,81251.0
truck-1,2026-06-02 08:02:00,30.2680,120.1500,60,81252.0
`;
const oneOf = (...names) => [["", t("as the file says")], ...names.map((name) => [name, name])];

export const exampleFile = () => [
  el("pre", { tabindex: 0 }, EXAMPLE),
  row(button("Download this example", () => saveAs("example.csv", new Blob([EXAMPLE], { type: "text/csv" })))),
];

export const signInToChange = (about) =>
  !about.may_correct && row(note("Changes need a clerk's token."), buttonLink("sign-in", {}, "Sign in"));

// A button that loads a hand-kept sheet. It can be undone, so it needs no preview.
export const sheetAction = (about, title, kind, columns) =>
  action(about, title, {
    text: t("A CSV file or a workbook with the columns {}.", columns),
    fields: [
      ["file", "File", { type: "file", required: true }],
      ["encoding", "Encoding", { hint: "Only if it is not UTF-8, such as gb18030." }],
      REASON,
    ],
    submit: (given, node) => {
      const file = chosenFile(node);
      return upload("uploads", file, { name: file.name, kind, ...given });
    },
    verb: "Upload",
  });

export async function importPage(main, _, about, signal) {
  const { items } = await get("imports", {}, signal);
  const preview = el("div", { role: "status" });
  const example = el(
    "details",
    { open: !items.length },
    el("summary", {}, t("An example file")),
    note("CSV, xlsx, JSON, GPX, KML, TCX, NMEA and Parquet are read, also gzipped."),
    exampleFile(),
  );
  const sheets = row(
    sheetAction(about, "Upload readings", "readings", "vehicle, time, km"),
    sheetAction(about, "Upload vehicles", "vehicles", "vehicle, name, group, plate, alias, from"),
    sheetAction(about, "Upload customers", "customers", "customer, name, reference, address, language"),
    sheetAction(about, "Upload assignments", "assignments", "vehicle, customer, from, until, plan"),
  );
  fill(
    main,
    heading(t("Import")),
    card("Points", signInToChange(about) || uploadForm(items, preview), preview, example),
    about.may_correct && card("Lists", sheets),
    card("The latest imports", listing(importColumns(about), items, "Nothing has been imported.")),
  );
}

const stands = (each) => !["undone", "replaced", "failed"].includes(each.status);

function inputCell({ input, started, source }) {
  const isOurOwnText = /^([\d,]+ posted points?$|a package of |tachograph run \d)/.test(input);
  return [isOurOwnText ? t(input) : input, small(minute(started), source)];
}

const undoCell = (about, each) => stands(each) && undoAction(about, each.input, { import: each.id });

const importColumns = (about) => [
  ["Import", (each) => `${each.id}`, "number"],
  ["File", inputCell, "name"],
  ["New points", (each) => number(each.new, 0), "number"],
  ["Rejected", (each) => number(each.rejected, 0), "number wide"],
  ["Status", (each) => badge(each.status === "done" ? "GOOD" : "FAIR", each.status)],
  about.may_correct && ["Actions", (each) => undoCell(about, each), "actions"],
];

function uploadForm(imports, preview) {
  const replaced = [
    ["", t("nothing")],
    ...imports.filter(stands).map((each) => [each.id, `${each.id} · ${each.input}`]),
  ];
  const options = [
    ["source", "Source", { placeholder: "file", hint: "Sources are never added together." }],
    ["tz", "Time zone", { hint: "For times without one (--tz)." }],
    ["vehicle", "Vehicle", { hint: "If the file names none (--vehicle)." }],
    ["encoding", "Encoding", { hint: "Only if it is not UTF-8, such as gb18030." }],
    ["odometer_unit", "Odometer unit", { options: oneOf("km", "m", "miles") }],
    ["speed_unit", "Speed unit", { options: oneOf("km/h", "mph", "knots", "m/s") }],
    ["position_unit", "Position unit", { options: oneOf("degrees", "ddmm", "e5", "e6", "e7") }],
    ["date_order", "Date order", { options: oneOf("dmy", "mdy", "ymd") }],
    ["decimal", "Decimal mark", { options: oneOf(".", ",") }],
    ["format", "Format", { options: oneOf("csv", "xlsx", "json", "gpx", "kml", "tcx", "nmea", "parquet", "gtfs") }],
    ["column", "Column names", { hint: "Such as time=GPS time; lat=Y (--column)." }],
    ["columns", "Header", { hint: "For a file without one: vehicle,time,lat,lon (--columns)." }],
    ["start_date", "Date of the first row", { type: "date" }],
    ["time_format", "Time format", { placeholder: "%d%m%y%H%M%S" }],
  ];
  async function read({ column, ...given }, node) {
    const file = chosenFile(node);
    fill(preview, note("Reading…"));
    const wanted = { name: file.name, column: column?.split(";").filter((each) => each.trim()), ...given };
    const found = await upload("uploads", file, { ...wanted, dry_run: true }).finally(() => fill(preview));
    const store = () => upload("uploads", file, wanted);
    const cancel = () => fill(preview);
    fill(preview, previewOf(found, store, cancel));
  }
  const mainFields = [
    ["file", "File", { type: "file", required: true }],
    ["replace", "In place of import", { options: replaced }],
    REASON,
  ];
  const moreFields = el("div", { class: "fields" }, options.map(field));
  const content = [row(mainFields.map(field)), el("details", {}, el("summary", {}, t("How to read it")), moreFields)];
  const node = form(read, content, el("button", { class: "main" }, t("Preview")));
  node.addEventListener("input", () => fill(preview)); // only what was previewed may be confirmed
  return node;
}

function previewOf(found, store, cancel) {
  async function confirm() {
    const stored = await store();
    const said = t("Import {} stored {} new points.", stored.id, number(stored.new, 0));
    showOutcome({ said, undo: { import: stored.id } });
  }
  const isTroubled = (text) => /warning: |^Error: |, (line|row) \d+: |^Refused /.test(text);
  const notes = found.notes.map((text) => el("li", { class: isTroubled(text) && "troubled" }, t(text)));
  return [
    el("h2", {}, t("How it was read")),
    el("ul", {}, notes),
    figures([
      [t("new points"), number(found.new, 0)],
      [t("already stored"), number(found.repeated, 0)],
      [t("rows rejected"), number(found.rejected, 0)],
      [t("km more"), km(sum(found.changes, "after_km") - sum(found.changes, "before_km"))],
    ]),
    el("h2", {}, t("What it would change")),
    changedDays(found.changes),
    form(confirm, note("Nothing is stored yet."), [
      el("button", { class: "main" }, t("Confirm the import")),
      button("Cancel", cancel),
    ]),
  ];
}
