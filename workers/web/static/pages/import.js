// Uploading a file: how it is read and what it would change, and then storing it or not.
import { get, saveAs, upload } from "../api.js";
import { badge, button, card, el, figures, fill, heading, km, minute, note, number, row, small, sum } from "../dom.js";
import { REASON, action, changedDays, chosenFile, field, form, showOutcome, undoAction } from "../forms.js";
import { buttonLink } from "../links.js";
import { listing } from "../tables.js";
import { t, wordFor } from "../words.js";

const EXAMPLE = `vehicle,time,lat,lon,speed_kmh,odometer_km
truck-1,2026-06-02 08:00:00,30.2500,120.1500,60,81250.0
truck-1,2026-06-02 08:01:00,30.2590,120.1500,60,81251.0
truck-1,2026-06-02 08:02:00,30.2680,120.1500,60,81252.0
`;
const oneOf = (...names) => [["", t("as the file says")], ...names.map((name) => [name, name])];

export const exampleFile = () => [
  el("pre", { tabindex: 0 }, EXAMPLE),
  row(button(t("Download this example"), () => saveAs("example.csv", new Blob([EXAMPLE], { type: "text/csv" })))),
];

export const signInToChange = (about) =>
  !about.may_correct && row(note(t("Changes need a clerk's token.")), buttonLink("sign-in", {}, t("Sign in")));

// A button that loads a hand-kept sheet. It can be undone, so it needs no preview.
export const sheetAction = (about, title, kind, columns) =>
  action(about, title, {
    text: t("A CSV file or a workbook with the columns {columns}.", { columns }),
    fields: [
      ["file", t("File"), { type: "file", required: true }],
      ["encoding", t("Encoding"), { hint: t("Only if it is not UTF-8, such as gb18030.") }],
      ["date_order", t("Date order"), { options: oneOf("dmy", "mdy", "ymd") }],
      kind === "readings" && ["force", t("Force it, even if the reports contradict it"), { type: "checkbox" }],
      REASON,
    ],
    submit: (given, node) => {
      const file = chosenFile(node);
      return upload("uploads", file, { name: file.name, kind, ...given });
    },
    verb: t("Upload"),
  });

const CUSTOMER_COLUMNS = "customer, name, reference, address, language, billing_day, email";
export const customersSheetAction = (about) => sheetAction(about, t("Upload customers"), "customers", CUSTOMER_COLUMNS);
export const assignmentsSheetAction = (about) =>
  sheetAction(about, t("Upload assignments"), "assignments", "vehicle, customer, from, until, plan, contract");

export async function importPage(main, _, about, signal) {
  const { items } = await get("imports", {}, signal);
  const preview = el("div", { role: "status" });
  const example = el(
    "details",
    { open: !items.length },
    el("summary", {}, t("An example file")),
    note(t("CSV, xlsx, JSON, GPX, KML, TCX, NMEA and Parquet are read, also gzipped.")),
    exampleFile(),
  );
  const sheets = row(
    sheetAction(about, t("Upload readings"), "readings", "vehicle, time, km"),
    sheetAction(about, t("Upload vehicles"), "vehicles", "vehicle, name, group, plate, alias, from"),
    customersSheetAction(about),
    assignmentsSheetAction(about),
    sheetAction(about, t("Upload master data"), "master-data", "driver, card, nation, organisation / vin, plate, nation"),
    sheetAction(about, t("Upload jobs"), "jobs", "id, vehicle, started_at, name, lat, lon"),
  );
  fill(
    main,
    heading(t("Import")),
    card(t("Points"), signInToChange(about) || uploadForm(items, preview), preview, example),
    about.may_correct && card(t("Lists"), sheets),
    card(t("The latest imports"), listing(importColumns(about), items, t("Nothing has been imported."))),
  );
}

const stands = (each) => !["undone", "replaced", "failed"].includes(each.status);

const inputCell = ({ input, started, source }) => [input, small(minute(started), source)];

const undoCell = (about, each) => stands(each) && undoAction(about, each.input, { import: each.id });

const importColumns = (about) => [
  [t("Import"), (each) => `${each.id}`, "number"],
  [t("File"), inputCell, "name"],
  [t("New points"), (each) => number(each.new, 0), "number"],
  [t("Rejected"), (each) => number(each.rejected, 0), "number wide"],
  [t("Status"), (each) => badge(each.status === "done" ? "GOOD" : "FAIR", wordFor(each.status))],
  about.may_correct && [t("Actions"), (each) => undoCell(about, each), "actions"],
];

function uploadForm(imports, preview) {
  const replaced = [
    ["", t("nothing")],
    ...imports.filter(stands).map((each) => [each.id, `${each.id} · ${each.input}`]),
  ];
  const options = [
    ["source", t("Source"), { placeholder: "file", hint: t("Sources are never added together.") }],
    ["tz", t("Time zone"), { hint: t("For times without one.") }],
    ["vehicle", t("Vehicle"), { hint: t("If the file names none.") }],
    ["encoding", t("Encoding"), { hint: t("Only if it is not UTF-8, such as gb18030.") }],
    ["odometer_unit", t("Odometer unit"), { options: oneOf("km", "m", "miles") }],
    ["speed_unit", t("Speed unit"), { options: oneOf("km/h", "mph", "knots", "m/s") }],
    ["position_unit", t("Position unit"), { options: oneOf("degrees", "ddmm", "e5", "e6", "e7") }],
    ["date_order", t("Date order"), { options: oneOf("dmy", "mdy", "ymd") }],
    ["decimal", t("Decimal mark"), { options: oneOf(".", ",") }],
    ["format", t("Format"), { options: oneOf("csv", "xlsx", "json", "gpx", "kml", "tcx", "nmea", "parquet", "gtfs") }],
    ["column", t("Column names"), { hint: t("Such as time=GPS time; lat=Y.") }],
    ["columns", t("Header"), { hint: t("For a file without one: vehicle,time,lat,lon.") }],
    ["start_date", t("Date of the first row"), { type: "date" }],
    ["time_format", t("Time format"), { placeholder: "%d%m%y%H%M%S" }],
  ];
  async function read({ column, ...given }, node) {
    const file = chosenFile(node);
    fill(preview, note(t("Reading…")));
    const wanted = { name: file.name, column: column?.split(";").filter((each) => each.trim()), ...given };
    const found = await upload("uploads", file, { ...wanted, dry_run: true }).finally(() => fill(preview));
    const store = () => upload("uploads", file, wanted);
    const cancel = () => fill(preview);
    fill(preview, previewOf(found, store, cancel));
  }
  const mainFields = [
    ["file", t("File"), { type: "file", required: true }],
    ["replace", t("In place of import"), { options: replaced }],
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
    const said = t("Import {id} stored {count} new points.", { id: stored.id, count: number(stored.new, 0) });
    showOutcome({ said, undo: { import: stored.id } });
  }
  const warnings = new Set(found.warnings);
  const notes = found.notes.map((text) => el("li", { class: warnings.has(text) && "troubled" }, text));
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
    form(confirm, note(t("Nothing is stored yet.")), [
      el("button", { class: "main" }, t("Confirm the import")),
      button(t("Cancel"), cancel),
    ]),
  ];
}
