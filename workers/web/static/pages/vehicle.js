// One vehicle's days in a period: one source's, or all merged as a statement bills them.
import { get } from "../api.js";
import { dayBars } from "../charts.js";
import {
  METHODS,
  badge,
  card,
  el,
  figures,
  fill,
  grade,
  heading,
  km,
  kmRange,
  minute,
  note,
  number,
  row,
  swatch,
  warning,
} from "../dom.js";
import { TIME, field, form } from "../forms.js";
import { buttonLink, downloads, link, needVehicle, pageLink, tabs } from "../links.js";
import { daysAfter, periodName, periodOf, periodPicker } from "../period.js";
import { listing } from "../tables.js";
import { t, wordFor } from "../words.js";

export async function vehiclePage(main, parameters, about, signal) {
  const { vehicle } = parameters;
  const period = periodOf(parameters, about);
  needVehicle(vehicle);
  const overview = await get("days", { vehicle, ...period, by: "period" }, signal);
  const sources = [...new Set(overview.items.map((each) => each.source))];
  const onlySource = sources.length === 1 && !parameters.merged ? sources[0] : null;
  const source = parameters.source?.toLowerCase() ?? onlySource;
  const wanted = { vehicle, ...period, source, merged: source ? null : true, total: true };
  const { items, notice } = await get("days", { ...wanted, limit: 10_000 }, signal);
  const days = items.filter((each) => each.date);
  const total = items.find((each) => !each.date);
  const keys = [...new Set(days.map((day) => day.vehicle))];
  const key = keys.length === 1 ? keys[0] : vehicle;
  const plate = keys.length === 1 ? days.at(-1).plate : null;
  const hasOtherSources = sources.length > 1 || (sources.length > 0 && !days.length);
  const top = [
    heading(plate || key, plate && key, days.length > 0 && (source ?? t("merged")), periodName(period)),
    row(periodPicker(period), days.length > 0 && downloads("days", wanted)),
    warning(
      notice ??
        (keys.length === 1 && key !== vehicle && t("{typed} stands for {vehicle}.", { typed: vehicle, vehicle: key })),
    ),
    hasOtherSources && row(sourceTabs(sources, source)),
  ];
  if (!days.length) return fill(main, top, !notice && card(null, note(t("No days in this period."))));
  const readings = about.customer ? [] : (await get("readings", { vehicle }, signal)).items;
  const reported = days.filter((day) => day.points);
  const toDay = (day) => ({ vehicle: day.vehicle, source, date: day.date });
  function openDay(day) {
    location.hash = pageLink("day", toDay(day));
  }
  const columns = [
    [t("Date"), (day) => link("day", toDay(day), day.date), "tight"],
    keys.length > 1 && [t("Vehicle"), (day) => day.vehicle, "name"],
    [t("km"), (day) => km(day.distance_km), "number"],
    [t("Range, km"), kmRange, "number wide"],
    days.some((day) => day.adjusted_km) && [t("Adjusted, km"), (day) => km(day.adjusted_km || null), "number wide"],
    [t("Hours"), (day) => number(day.driving_hours, 2), "number wide"],
    [t("Quality"), (day) => grade(day.quality)],
    [t("Why"), (day) => day.reasons, "long"],
  ];
  fill(
    main,
    top,
    figures([
      [t("km in the period"), km(total.distance_km)],
      total.low_km !== null && [t("range, km"), kmRange(total)],
      [t("hours driving"), number(total.driving_hours, 2)],
      [t("days with data"), number(reported.length, 0)],
      [t("poor days"), number(reported.filter((day) => day.quality === "POOR").length, 0)],
    ]),
    card(null, row(METHODS.map((method) => swatch(method))), dayBars(days, period, openDay)),
    card(
      null,
      row(
        buttonLink("trips", { vehicle, source, ...period }, t("Trips")),
        !about.customer && buttonLink("log", { vehicle }, t("Log")),
      ),
      listing(columns, days),
    ),
    measuringCard(vehicle, source, period),
    readings.length > 0 && card(t("Dashboard readings"), listing(READINGS, readings)),
  );
}

function sourceTabs(sources, shown) {
  const merged = [t("merged"), { source: null, merged: true }, !shown];
  return tabs([merged, ...sources.map((source) => [source, { source, merged: null }, source === shown])]);
}

const READINGS = [
  [t("Time"), (each) => minute(each.time), "tight"],
  [t("Reading, km"), (each) => km(each.reading_km), "number"],
  [t("Dashboard's rise, km"), (each) => km(each.dashboard_km), "number"],
  [t("Counted, km"), (each) => km(each.counted_km), "number"],
  [t("Source"), (each) => each.source, "wide"],
  [
    t("Result"),
    (each) => badge({ disagrees: "POOR", "not compared": "FAIR" }[each.result] ?? "GOOD", wordFor(each.result)),
  ],
];

function measuringCard(vehicle, source, period) {
  const answer = el("p", { role: "status" });
  async function measure(times) {
    const found = await get("distance", { vehicle, source, ...times });
    const parts = { km: km(found.distance_km), estimated: km(found.estimated_km) };
    const range = found.notice ?? t("The range is {range} km.", { range: kmRange(found) });
    fill(answer, el("b", {}, t("{km} km, of which {estimated} are estimated.", parts)), " ", range);
  }
  const ends = [
    ["from", t("From"), period.from],
    ["until", t("Until"), daysAfter(period.to, 1)],
  ];
  const fields = ends.map(([name, label, date]) =>
    field([name, label, { ...TIME, required: true, value: `${date}T00:00` }]),
  );
  return card(t("Distance between two instants"), form(measure, row(fields), el("button", {}, t("Measure"))), answer);
}
