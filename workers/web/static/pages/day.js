// One day: its drives, stops and gaps on a map, how the figure was made, and the ways to correct it.
import { get, post } from "../api.js";
import { overTime } from "../charts.js";
import { METHODS, card, el, figures, fill, grade, heading, km, minute, note, number, row, small, sum, swatch, warning } from "../dom.js";
import { KM, NEEDED_REASON, REASON, TIME, action } from "../forms.js";
import { buttonLink, link, tabs } from "../links.js";
import { chooser, colour, draw, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { checked, daysAfter, ofMonth } from "../period.js";
import { table } from "../tables.js";
import { t } from "../words.js";
import { logLines } from "./log.js";

export async function dayPage(main, parameters, about, signal) {
  const [{ vehicle }, date] = [parameters, checked(parameters.date)];
  if (!vehicle?.trim()) throw Object.assign(new Error(t("The address names no vehicle. Choose one from the list.")), { status: 400 });
  const oneDay = { vehicle, from: date, to: date };
  const { items, notice } = await get("days", oneDay, signal);
  const sources = [...new Set(items.map((each) => each.source))];
  const source = parameters.source?.toLowerCase() ?? sources[0];
  const shown = items.find((each) => each.source === source);
  const key = shown?.vehicle ?? vehicle;
  const merged = sources.length > 1 && (await get("days", { ...oneDay, merged: true }, signal)).items[0];
  const top = [
    heading(link("vehicle", { vehicle: key, source: parameters.source, ...ofMonth(date.slice(0, 7)) }, shown?.plate || key), shown?.plate && key, date, source),
    row(
      [["Previous day", -1], ["Next day", 1]].map(([label, by]) => buttonLink("day", { ...parameters, date: daysAfter(date, by) }, label)),
      sources.some((each) => each !== source) && tabs(sources.map((each) => [each, { source: each }, each === source])),
      corrections(about, key, date, source)),
    merged && note("Merged by priority, as a statement bills it, this day has {} km.", km(merged.distance_km)),
  ];
  if (!shown) return fill(main, top, warning(notice) ?? card(null, note("Nothing was reported on this day.")));
  const { day, features, itinerary, series } = await get("track", { vehicle: key, source, date }, signal);
  const stretches = features.filter((feature) => feature.properties.method !== "rejected");
  const [box, drawn] = [mapBox(), itinerary.filter((feature) => feature.geometry)];
  const span = (feature) => [
    chooser(drawn.length ? feature : {}, timeSpan(feature.properties, date), (...chosen) => highlight(...chosen)),
    about.has_frames && framesLink(key, feature.properties),
  ];
  const gaps = itinerary.map((feature) => feature.properties).filter((spell) => spell.kind === "gap");
  fill(main, top,
    figures([[t("km"), km(day.distance_km)], [t("hours driving"), number(day.driving_hours, 2)], [t("points"), number(day.points, 0)], [t("quality"), grade(day.quality)]]),
    warning(day.reasons.join("; ")),
    gaps.length > 0 && aboutGaps(gaps),
    el("div", { class: "beside" },
      el("div", {},
        card(null, drawn.length ? [legend(), box] : note(whyNoMap(day))),
        !day.sealed && [["Speed, km/h", 1], ["Odometer, km", 2]].map(([title, column]) => card(title, overTime(title, series, column, column === 1, about.timezone)))),
      el("div", {},
        itinerary.length > 0 && card("Drives, stops and gaps", table(spellColumns(span), itinerary), note("Times are in {}.", about.timezone)),
        card("How the figure was made", stretches.length ? table(stretchColumns(span), stretches) : note("No km are billed for this day.")),
        day.jt808.length > 0 && comparison(day))),
    day.corrections.length > 0 && card("Corrections", logLines(day.corrections, about)));
  const highlight = drawn.length && highlighter(drawTrack(makeMap(box, about, signal), drawn, features, date));
}

// The frame at a stretch's last second belongs to it too.
const framesLink = (vehicle, { from, to }) => from !== to &&
  el("small", {}, link("frames", { vehicle, from, until: to.replace(/(?=[+-]\d\d:\d\d$)/, ".999") }, t("Raw frames")));

function aboutGaps(gaps) {
  const read = gaps.filter((gap) => gap.odometer_km && gap.odometer_start_km !== null && gap.odometer_end_km !== null);
  return el("p", {}, t("{} of these km were driven while nothing was reported.", km(sum(gaps, "km"))), " ",
    read.length === gaps.length && t("Meanwhile the odometer rose by {} km.", number(sum(read, "odometer_end_km") - sum(read, "odometer_start_km"))));
}

function whyNoMap(day) {
  if (day.sealed) return "The day is sealed, and its track deleted.";
  return day.positions ? "None of its positions could be trusted." : "This day has no positions.";
}

// Both ends have their date if either lies on another day.
function timeSpan({ from, to }, date) {
  if (from === to) return t("end of the day");
  const end = to.startsWith(`${daysAfter(date, 1)}T00:00`) ? `${date}T24:00` : to;
  return from.startsWith(date) ? `${from.slice(11, 16)}–${end.slice(11, 16)}` : `${minute(from).slice(5)} –\n${minute(end).slice(5)}`;
}

const spellColumns = (span) => [
  ["Time", span, "times"],
  ["What", ({ properties }) => [t(properties.kind), properties.method && properties.kind !== "adjustment" && small(t(properties.method))]],
  ["km", ({ properties }) => km(properties.km), "number"],
  ["Odometer, km", ({ properties: { odometer_start_km: start, odometer_end_km: end } }) =>
    (start ?? end) !== null && [el("div", {}, number(start) || "?"), el("div", {}, `→ ${number(end) || "?"}`)], "number"],
];

const stretchColumns = (span) => [
  ["Time", span, "times"],
  ["km", ({ properties }) => km(properties.km), "number"],
  ["Method", ({ properties }) => [swatch(properties.method), small(t(properties.reason))]],
];

const legend = () => row(METHODS.slice(0, 4).map((method) => swatch(method)), swatch("dashed", "gap"), swatch("stop"), swatch("rejected"));

function drawTrack(map, spells, features, date) {
  frame(map, spells); // a spike may be a continent away, so it does not set the view
  const dot = (name, radius) => ({ radius, color: "#fff", weight: 1, fillColor: colour(name), fillOpacity: 0.9 });
  const style = ({ kind, method }) => (kind === "stop" ? dot("stop", 5) : { color: colour(method ?? "gps"), weight: 3, dashArray: kind === "gap" ? "6 8" : null });
  draw(map, features.filter((feature) => feature.properties.method === "rejected"), () => dot("rejected", 3), (each) => t(each.reason));
  draw(map, spells, style, (spell) => `${timeSpan(spell, date)} · ${t(spell.kind)} · ${km(spell.km)} ${t("km")}`);
  return map;
}

function corrections(about, vehicle, date, source) {
  const time = (value) => ({ ...TIME, required: true, value });
  return [
    action(about, "Enter a reading", t("What the dashboard showed. Alone, it only checks our figure."), [
      ["km", "Reading, km", { ...KM, min: 0 }], ["at", "Time", time(`${date}T12:00`)],
      ["settle", "Bill the difference from the reading before", { type: "checkbox" }], ["new_odometer", "The odometer was changed", { type: "checkbox" }], REASON,
    ], (given) => post("readings", { vehicle, ...given })),
    action(about, "Exclude a period", t("The points of this period no longer count."), [
      ["from", "From", time(`${date}T00:00`)], ["until", "Until", time(`${daysAfter(date, 1)}T00:00`)],
      source && ["source", "Source", { options: [["", t("every source")], [source, source]] }], NEEDED_REASON,
    ], (given) => post("exclusions", { vehicle, ...given })),
    action(about, "Adjust the km", t("Add km to this day, or take some off with a minus sign."), [["km", "km", KM], NEEDED_REASON],
      (given) => post("adjustments", { vehicle, date, source, ...given })),
  ];
}

function comparison(day) {
  const [its, apart] = [sum(day.jt808, "gps_mileage_km"), sum(day.jt808, "gps_mileage_km") - day.distance_km];
  const difference = Math.abs(apart) < 0.0005 ? t("the same as the figure above") : t(apart < 0 ? "{} km less than the figure above" : "{} km more than the figure above", km(Math.abs(apart)));
  const causes = Object.entries({ long_gap_segments: "Long gaps left out: {}", bad_jump_segments: "Jumps left out: {}", out_of_order_points: "Late points ignored: {}" })
    .filter(([name]) => sum(day.jt808, name)).map(([name, text]) => el("li", {}, t(text, number(sum(day.jt808, name), 0))));
  return card("The JT808 table", el("p", {}, el("b", {}, `${km(its)} ${t("km")}`), ` · ${difference}`),
    note("It adds up straight lines between points in the order they arrived, parked drift included. It uses no odometer and nothing between days."),
    causes.length > 0 && el("ul", {}, causes));
}
