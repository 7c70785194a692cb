// One day: its drives, stops and gaps on a map, how the figure was made, and the ways to correct it.
import { get, post } from "../api.js";
import { overTime } from "../charts.js";
import {
  METHODS,
  card,
  el,
  figures,
  fill,
  grade,
  heading,
  km,
  kmRange,
  kmWithUnit,
  minute,
  note,
  number,
  odometerEnds,
  row,
  small,
  sum,
  swatch,
  warning,
} from "../dom.js";
import { KM, NEEDED_REASON, REASON, TIME, action } from "../forms.js";
import { buttonLink, link, needVehicle, tabs } from "../links.js";
import { chooser, colour, draw, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { checked, daysAfter, ofMonth } from "../period.js";
import { table } from "../tables.js";
import { t, wordFor } from "../words.js";
import { logLines } from "./log.js";
import { calibrateAction } from "./register.js";

export async function dayPage(main, parameters, about, signal) {
  const { vehicle } = parameters;
  const date = checked(parameters.date);
  needVehicle(vehicle);
  const oneDay = { vehicle, from: date, to: date };
  const { items, notice } = await get("days", oneDay, signal);
  const sources = [...new Set(items.map((each) => each.source))];
  const source = parameters.source?.toLowerCase() ?? sources[0];
  const shown = items.find((each) => each.source === source);
  const key = shown?.vehicle ?? vehicle;
  const merged = sources.length > 1 && (await get("days", { ...oneDay, merged: true }, signal)).items[0];
  const itsMonth = { vehicle: key, source: parameters.source, ...ofMonth(date.slice(0, 7)) };
  const hasOtherSources = sources.some((each) => each !== source);
  const top = [
    heading(link("vehicle", itsMonth, shown?.plate || key), shown?.plate && key, date, source),
    row(
      buttonLink("day", { ...parameters, date: daysAfter(date, -1) }, t("Previous day")),
      buttonLink("day", { ...parameters, date: daysAfter(date, 1) }, t("Next day")),
      hasOtherSources && tabs(sources.map((each) => [each, { source: each }, each === source])),
      corrections(about, key, date, source),
    ),
    merged &&
      note(t("Merged by priority, as a statement bills it, this day has {km} km.", { km: km(merged.distance_km) })),
  ];
  if (!shown) return fill(main, top, warning(notice) ?? card(null, note(t("Nothing was reported on this day."))));
  const track = await get("track", { vehicle: key, source, date }, signal);
  const { day, features, itinerary } = track;
  const box = mapBox();
  const drawn = itinerary.filter((feature) => feature.geometry);
  let highlight; // the map can be made only once its box is on the page
  const timeCell = (feature) => [
    chooser(drawn.length ? feature : {}, timeSpan(feature.properties, date), (...chosen) => highlight(...chosen)),
    about.has_frames && framesLink(key, feature.properties),
  ];
  const gaps = itinerary.map((feature) => feature.properties).filter((part) => part.kind === "gap");
  const mapCard = card(null, drawn.length ? [legend(), box] : note(whyNoMap(day)));
  const left = el("div", {}, mapCard, !day.sealed && chartCards(track.series, about.timezone));
  const right = el("div", {}, tableCards(track, timeCell, about.timezone));
  fill(
    main,
    top,
    figures([
      [t("km"), km(day.distance_km)],
      day.low_km !== null && [t("range, km"), kmRange(day)],
      [t("hours driving"), number(day.driving_hours, 2)],
      [t("points"), number(day.points, 0)],
      [t("quality"), grade(day.quality)],
    ]),
    warning(track.notice),
    warning(day.reasons.join(t("; "))),
    gaps.length > 0 && aboutGaps(gaps),
    el("div", { class: "beside" }, left, right),
    day.corrections.length > 0 && card(t("Corrections"), logLines(day.corrections, about)),
  );
  if (drawn.length) {
    const map = makeMap(box, about, signal);
    drawTrack(map, drawn, features, date);
    highlight = highlighter(map);
  }
}

// Each row of the series is [time, speed, odometer].
function chartCards(series, timeZone) {
  const chart = (title, options) => card(title, overTime(title, series, { ...options, timeZone }));
  return [
    chart(t("Speed, km/h"), { column: 1, fromZero: true }),
    chart(t("Odometer, km"), { column: 2, fromZero: false }),
  ];
}

function tableCards({ day, features, itinerary }, timeCell, timeZone) {
  const stretches = features.filter((feature) => !isRejected(feature));
  const hasReach = stretches.some((feature) => reach(feature.properties));
  const making = stretches.length
    ? table(stretchColumns(timeCell), stretches)
    : note(t("No km are billed for this day."));
  return [
    itinerary.length > 0 &&
      card(
        t("Drives, stops and gaps"),
        table(itineraryColumns(timeCell), itinerary),
        note(t("Times are in {zone}.", { zone: timeZone })),
      ),
    card(
      t("How the figure was made"),
      making,
      hasReach && note(t("The small numbers say how much less, and how much more, each may be.")),
    ),
    day.jt808.length > 0 && comparison(day),
  ];
}

const isRejected = (feature) => feature.properties.method === "rejected";

function framesLink(vehicle, { from, to }) {
  if (from === to) return null;
  const until = to.replace(/(?=[+-]\d\d:\d\d$)/, ".999"); // the frame at a stretch's last second belongs to it too
  return el("small", {}, link("frames", { vehicle, from, until }, t("Raw frames")));
}

function aboutGaps(gaps) {
  const read = gaps.filter((gap) => gap.odometer_km && gap.odometer_start_km !== null && gap.odometer_end_km !== null);
  const riseKm = sum(read, "odometer_end_km") - sum(read, "odometer_start_km");
  const driven = t("{km} of these km were driven while nothing was reported.", { km: km(sum(gaps, "km")) });
  const rose = read.length === gaps.length && t("Meanwhile the odometer rose by {km} km.", { km: number(riseKm) });
  return el("p", {}, driven, " ", rose);
}

function whyNoMap(day) {
  if (day.sealed) return t("The day is sealed, and its track deleted.");
  return day.positions ? t("None of its positions could be trusted.") : t("This day has no positions.");
}

// Both ends have their date if either lies on another day.
function timeSpan({ from, to }, date) {
  if (from === to) return t("end of the day");
  const end = to.startsWith(`${daysAfter(date, 1)}T00:00`) ? `${date}T24:00` : to;
  if (from.startsWith(date)) return `${from.slice(11, 16)}–${end.slice(11, 16)}`;
  return `${minute(from).slice(5)} –\n${minute(end).slice(5)}`;
}

const kindCell = ({ kind, method }) => [wordFor(kind), method && kind !== "adjustment" && small(wordFor(method))];

const itineraryColumns = (timeCell) => [
  [t("Time"), timeCell, "times"],
  [t("What"), ({ properties }) => kindCell(properties)],
  [t("km"), ({ properties }) => km(properties.km), "number"],
  [t("Odometer, km"), ({ properties }) => odometerEnds(properties), "number"],
];

// How far below and above its km a stretch may be.
const reach = ({ below_km, above_km }) => (below_km || above_km ? `−${km(below_km)} +${km(above_km)}` : null);

const stretchColumns = (timeCell) => [
  [t("Time"), timeCell, "times"],
  [t("km"), ({ properties }) => [km(properties.km), small(reach(properties))], "number"],
  [t("Method"), ({ properties }) => [swatch(properties.method), small(properties.reason)]],
];

const legend = () =>
  row(
    METHODS.slice(0, 4).map((method) => swatch(method)),
    swatch("dashed", wordFor("gap")),
    swatch("stop"),
    swatch("rejected"),
  );

function drawTrack(map, itinerary, features, date) {
  const dot = (name, radius) => ({ radius, color: "#fff", weight: 1, fillColor: colour(name), fillOpacity: 0.9 });
  const rejectedStyle = () => dot("rejected", 3);
  function style({ kind, method }) {
    if (kind === "stop") return dot("stop", 5);
    return { color: colour(method ?? "gps"), weight: 3, dashArray: kind === "gap" ? "6 8" : null };
  }
  frame(map, itinerary); // a spike may be a continent away, so it does not set the view
  draw(map, features.filter(isRejected), rejectedStyle, (position) => position.reason);
  draw(map, itinerary, style, (part) => `${timeSpan(part, date)} · ${wordFor(part.kind)} · ${kmWithUnit(part.km)}`);
}

function corrections(about, vehicle, date, source) {
  const time = (value) => ({ ...TIME, required: true, value });
  const sources = [
    ["", t("every source")],
    [source, source],
  ];
  return [
    action(about, t("Enter a reading"), {
      text: t("What the dashboard showed. Alone, it only checks our figure."),
      fields: [
        ["km", t("Reading, km"), { ...KM, min: 0 }],
        ["at", t("Time"), { ...TIME, value: `${date}T12:00`, hint: t("Empty it if you know only the day.") }],
        ["settle", t("Bill the difference from the reading before"), { type: "checkbox" }],
        ["new_odometer", t("The odometer was changed"), { type: "checkbox" }],
        ["force", t("Force it, even if the reports contradict it"), { type: "checkbox" }],
        REASON,
      ],
      submit: (given) => post("readings", { vehicle, ...given, at: given.at || date }),
    }),
    action(about, t("Exclude a period"), {
      text: t("Nothing was driven in this period, as during a tow. It will have no km."),
      fields: [
        ["from", t("From"), time(`${date}T00:00`)],
        ["until", t("Until"), time(`${daysAfter(date, 1)}T00:00`)],
        source && ["source", t("Source"), { options: sources }],
        ["bad_points", t("Only drop its points, and still measure the way across"), { type: "checkbox" }],
        NEEDED_REASON,
      ],
      submit: (given) => post("exclusions", { vehicle, ...given }),
    }),
    action(about, t("Adjust the km"), {
      text: t("Add km to this day, or take some off with a minus sign."),
      fields: [
        ["km", t("km"), KM],
        ["at", t("Time"), { type: "time", step: 1, hint: t("Needed if two customers share the day.") }],
        NEEDED_REASON,
      ],
      submit: (given) => post("adjustments", { vehicle, date, source, ...given }),
    }),
    calibrateAction(about, vehicle, `${date}T00:00`),
  ];
}

const JT808_CAUSES = {
  long_gap_segments: (count) => t("Long gaps left out: {count}", { count }),
  bad_jump_segments: (count) => t("Jumps left out: {count}", { count }),
  out_of_order_points: (count) => t("Late points ignored: {count}", { count }),
};

function difference(apartKm) {
  if (Math.abs(apartKm) < 0.0005) return t("the same as the figure above");
  if (apartKm < 0) return t("{km} km less than the figure above", { km: km(-apartKm) });
  return t("{km} km more than the figure above", { km: km(apartKm) });
}

// The JT808 table's figure for the day, and why it differs from ours.
function comparison(day) {
  const itsKm = sum(day.jt808, "gps_mileage_km");
  const causes = [];
  for (const [name, describe] of Object.entries(JT808_CAUSES)) {
    const count = sum(day.jt808, name);
    if (count) causes.push(el("li", {}, describe(number(count, 0))));
  }
  return card(
    t("The JT808 table"),
    el("p", {}, el("b", {}, kmWithUnit(itsKm)), ` · ${difference(itsKm - day.distance_km)}`),
    note(
      t(
        "It adds up straight lines between points in the order they arrived, parked drift included. " +
          "It uses no odometer and nothing between days.",
      ),
    ),
    causes.length > 0 && el("ul", {}, causes),
  );
}
