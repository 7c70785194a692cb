// The trips of a period on a map, among the zones, and what each was for.
import { get, post } from "../api.js";
import { card, choice, el, fill, heading, km, labelled, minute, note, row, small, warning } from "../dom.js";
import { action } from "../forms.js";
import { downloads, go, link } from "../links.js";
import { chooser, colour, draw, drawZones, frame, highlighter, makeMap, mapBox } from "../maps.js";
import { periodName, periodOf, periodPicker } from "../period.js";
import { listing, pager, table } from "../tables.js";
import { t } from "../words.js";

const purposes = () => [["business", t("business")], ["private", t("private")], ["none", t("not marked")]];

export async function tripsPage(main, parameters, about, signal) {
  const [{ vehicle, source, purpose, offset = 0 }, period] = [parameters, periodOf(parameters, about)];
  const wanted = { ...period, vehicle, source, purpose };
  const { features, next_offset, notice } = await get("trips", { ...wanted, format: "geojson", limit: 100, offset }, signal);
  const zones = about.customer ? [] : (await get("zones", { format: "geojson" }, signal)).features;
  const byZone = zones.length && vehicle && (await get("days", { ...period, vehicle, source, merged: source ? null : true, by: "zone" }, signal)).items;
  const [box, isDrawn] = [mapBox("tall"), features.some((feature) => feature.geometry)];
  const start = (feature) => chooser(feature, minute(feature.properties.start), (...chosen) => highlight(...chosen));
  fill(main, heading(t("Trips"), vehicle, source, periodName(period)),
    row(periodPicker(period,
      labelled("Vehicle", el("input", { name: "vehicle", value: vehicle, placeholder: t("all") })),
      labelled("Purpose", choice({ name: "purpose" }, [["", t("all")], ...purposes()], purpose))),
    features.length > 0 && downloads("trips", wanted)),
    warning(notice),
    features.length ? el("div", { class: "beside even" },
      el("div", {}, card(null, isDrawn ? box : note("These trips have no positions.")), byZone?.length > 0 && card("Km by zone", listing(ZONE_COLUMNS, byZone))),
      card(null, table(columns(about, start, vehicle), features), pager(Number(offset), features.length, next_offset !== null, null, (next) => go({ offset: next || null }))))
      : !notice && card(null, note("No trips start in this period.")));
  if (!isDrawn) return;
  const map = makeMap(box, about, signal);
  const highlight = highlighter(map);
  frame(map, features);
  drawZones(map, zones);
  const style = (trip) => ({ color: colour(trip.purpose === "private" ? "carried" : "odometer"), weight: 2.5, dashArray: trip.estimated_km > trip.distance_km / 2 ? "6 8" : null });
  draw(map, features, style, (trip) => `${trip.plate || trip.vehicle} · ${minute(trip.start)} · ${km(trip.distance_km)} ${t("km")}`);
  Object.assign(box.dataset, { trips: features.length, zones: zones.length });
}

const ZONE_COLUMNS = [
  ["Zone", (each) => each.zone || t("outside all zones"), "name"],
  ["km", (each) => km(each.distance_km), "number"],
  ["Estimated", (each) => km(each.estimated_km), "number"],
];

const columns = (about, start, vehicle) => [
  ["Start", (feature) => [start(feature), details(feature.properties)]],
  [vehicle ? "Day" : "Vehicle", ({ properties: trip }) =>
    link("day", { vehicle: trip.vehicle, date: trip.start.slice(0, 10) }, vehicle ? trip.start.slice(5, 10) : trip.plate || trip.vehicle), vehicle ? "tight" : "name"],
  ["km", ({ properties: trip }) => [km(trip.distance_km), trip.estimated_km > 0 && small(`${t("Estimated")} ${km(trip.estimated_km)}`)], "number"],
  ["Purpose", ({ properties: trip }) => [trip.purpose && el("div", {}, t(trip.purpose)), small(trip.note), trip.id && trip.kind !== "adjustment" && mark(about, trip)], "actions"],
];

const details = (trip) => small(
  trip.kind === "adjustment" ? t("adjustment") : `→ ${minute(trip.end).replace(trip.start.slice(0, 11).replace("T", " "), "")}`,
  trip.kind === "short" && t("short moves"), (trip.start_zone || trip.end_zone) && `${trip.start_zone || "–"} → ${trip.end_zone || "–"}`);

const mark = (about, trip) => action(about, "Mark", `${minute(trip.start)} · ${km(trip.distance_km)} ${t("km")}`,
  [["purpose", "Purpose", { options: purposes(), value: trip.purpose }], ["note", "Note", { value: trip.note, maxlength: 500 }]],
  (given) => post("marks", { trip: trip.id, ...given }));
