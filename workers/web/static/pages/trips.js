// The trips of a period on a map, among the zones, and what each was for.
import { get, post } from "../api.js";
import {
  card,
  choice,
  el,
  fill,
  heading,
  km,
  kmRange,
  kmWithUnit,
  labelled,
  minute,
  note,
  row,
  small,
  warning,
} from "../dom.js";
import { action } from "../forms.js";
import { downloads, go, link } from "../links.js";
import { chooser, colour, draw, drawZones, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { periodName, periodOf, periodPicker, vehicleFilter } from "../period.js";
import { PAGE, listing, pager, table } from "../tables.js";
import { t, wordFor } from "../words.js";

const purposes = () => [
  ["business", wordFor("business")],
  ["private", wordFor("private")],
  ["none", t("not marked")],
];

export async function tripsPage(main, parameters, about, signal) {
  const { vehicle, source, purpose } = parameters;
  const cursors = parameters.offset?.split(",") ?? [];
  const period = periodOf(parameters, about);
  const wanted = { ...period, vehicle, source, purpose };
  const asked = { ...wanted, format: "geojson", limit: PAGE, offset: cursors.at(-1) };
  const { features, next_offset, notice } = await get("trips", asked, signal);
  const zones = about.customer ? [] : (await get("zones", { format: "geojson" }, signal)).features;
  let byZone = [];
  if (zones.length && vehicle) {
    const merged = source ? null : true;
    byZone = (await get("days", { ...period, vehicle, source, merged, by: "zone" }, signal)).items;
  }
  const box = mapBox("tall");
  const isDrawn = features.some((feature) => feature.geometry);
  const start = (feature) => chooser(feature, minute(feature.properties.start), (...chosen) => highlight(...chosen));
  function content() {
    if (!features.length) return !notice && card(null, note(t("No trips in this period.")));
    const mapCard = card(null, isDrawn ? box : note(t("These trips have no positions.")));
    const zonesCard = byZone.length > 0 && card(t("Km by zone"), listing(ZONE_COLUMNS, byZone));
    const tripsCard = card(
      null,
      table(columns(about, start, vehicle), features),
      cursorPager(cursors, next_offset, features.length),
    );
    return el("div", { class: "beside even" }, el("div", {}, mapCard, zonesCard), tripsCard);
  }
  fill(
    main,
    heading(t("Trips"), vehicle, source, periodName(period)),
    row(
      periodPicker(
        period,
        vehicleFilter(vehicle),
        labelled(t("Purpose"), choice({ name: "purpose" }, [["", t("all")], ...purposes()], purpose)),
      ),
      features.length > 0 && downloads("trips", wanted),
    ),
    warning(notice),
    content(),
  );
  if (!isDrawn) return;
  const map = makeMap(box, about, signal);
  const highlight = highlighter(map);
  frame(map, features);
  drawZones(map, zones);
  draw(map, features, tripStyle, tripTip);
  Object.assign(box.dataset, { trips: features.length, zones: zones.length });
}

// A cursor only leads forward, so the address keeps one for each page that was passed, and "Previous" drops the last.
function cursorPager(cursors, nextCursor, count) {
  const offset = cursors.length * PAGE;
  function turn(newOffset) {
    const newCursors = newOffset > offset ? [...cursors, nextCursor] : cursors.slice(0, -1);
    go({ offset: newCursors.join(",") });
  }
  return pager({ offset, count, hasMore: nextCursor !== null, turn });
}

const tripTip = (trip) => `${trip.plate || trip.vehicle} · ${minute(trip.start)} · ${kmWithUnit(trip.distance_km)}`;

function tripStyle(trip) {
  const isMostlyEstimated = trip.estimated_km > trip.distance_km / 2;
  return {
    color: colour(trip.purpose === "private" ? "carried" : "odometer"),
    weight: 2.5,
    dashArray: isMostlyEstimated ? "6 8" : null,
  };
}

const ZONE_COLUMNS = [
  [t("Zone"), (each) => each.zone || t("outside all zones"), "name"],
  [t("km"), (each) => km(each.distance_km), "number"],
  [t("Estimated"), (each) => km(each.estimated_km), "number"],
];

const columns = (about, start, vehicle) => [
  [t("Start"), (feature) => [start(feature), details(feature.properties)]],
  vehicle && [t("Day"), ({ properties: trip }) => dayLink(trip, trip.start.slice(5, 10)), "tight"],
  !vehicle && [t("Vehicle"), ({ properties: trip }) => dayLink(trip, trip.plate || trip.vehicle), "name"],
  [t("km"), ({ properties: trip }) => kmCell(trip), "number"],
  [t("Purpose"), ({ properties: trip }) => purposeCell(about, trip), "actions"],
];

const dayLink = (trip, label) => link("day", { vehicle: trip.vehicle, date: trip.start.slice(0, 10) }, label);

const kmCell = (trip) => [
  km(trip.distance_km),
  trip.kind !== "adjustment" && small(kmRange(trip)),
  trip.estimated_km > 0 && small(t("Estimated {km}", { km: km(trip.estimated_km) })),
  small(odometers(trip)),
];

function odometers({ odometer_start_km: start, odometer_end_km: end }) {
  return start !== null && end !== null && t("Odometer {start} → {end}", { start: km(start), end: km(end) });
}

const purposeCell = (about, trip) => [
  trip.purpose && el("div", {}, wordFor(trip.purpose)),
  small(trip.note),
  trip.id && trip.kind !== "adjustment" && markAction(about, trip),
];

// A trip's end, with its date only if that is not the date of its start.
function endOf(trip) {
  const startDate = trip.start.slice(0, 10);
  return minute(trip.end).replace(`${startDate} `, "");
}

const details = (trip) =>
  small(
    trip.end !== trip.start && `→ ${endOf(trip)}`,
    trip.kind === "adjustment" && wordFor("adjustment"),
    trip.kind === "short" && t("short moves"),
    (trip.start_zone || trip.end_zone) && `${trip.start_zone || "–"} → ${trip.end_zone || "–"}`,
  );

const markAction = (about, trip) =>
  action(about, t("Mark"), {
    text: `${minute(trip.start)} · ${kmWithUnit(trip.distance_km)}`,
    fields: [
      ["purpose", t("Purpose"), { options: purposes(), value: trip.purpose }],
      ["note", t("Note"), { value: trip.note, maxlength: 500 }],
    ],
    submit: (given) => post("marks", { trip: trip.id, ...given }),
  });
