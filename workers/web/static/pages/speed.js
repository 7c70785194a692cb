// The speed map, and the passes that stand out from it. Its view is kept in the address.
import { get } from "../api.js";
import { card, choice, el, fill, heading, labelled, minute, note, number, problem, row } from "../dom.js";
import { go, link, remember } from "../links.js";
import { chooser, colour, draw, highlighter, makeMap, mapBox, tip } from "../maps.js";
import { dateInput, filters } from "../period.js";
import { pager, table } from "../tables.js";
import { t } from "../words.js";

const BANDS = [0, 15, 25, 40, 60];
const corners = ([west, south, east, north]) => [[south, west], [north, east]];
const precisionAt = (zoom) => (zoom >= 10.5 ? 7 : zoom >= 8 ? 6 : zoom >= 5.5 ? 5 : 4);
const hours = (first) => Array.from({ length: 24 }, (_, n) => [first + n, `${first + n}:00`]);

export async function speedPage(main, parameters, about, signal) {
  const newest = about.speed_map_date ?? about.today;
  const { from = newest, to = newest, hour, offset = 0, view } = parameters;
  const until_hour = parameters.until_hour ?? (hour ? Number(hour) + 1 : null);
  const period = { from, to, hour, until_hour };
  const [overview, passes] = await Promise.all([get("speed-map", { ...period, precision: 5 }, signal), get("fast-passes", { ...period, limit: 100, offset }, signal)]);
  const fast = passes.items.map(asFeature);
  const legend = BANDS.map((low, n) => el("span", { class: "key" }, el("i", { class: `band${n}` }), BANDS[n + 1] ? `${low}–${BANDS[n + 1]}` : `${low}+ ${t("km/h")}`));
  const [box, message] = [mapBox("tall"), el("div")];
  fill(main, heading(t("Speed map"), from === to ? from : `${from} – ${to}`),
    filters(go, dateInput("from", "From", from), dateInput("to", "To", to),
      labelled("From hour", choice({ name: "hour" }, hours(0), hour ?? 0)), labelled("Until hour", choice({ name: "until_hour" }, hours(1), until_hour ?? 24))),
    note("Times are in {}.", about.timezone),
    el("div", { class: "beside" },
      card(null, row(legend, el("span", { class: "key" }, el("i", { class: "ring" }), t("Far faster than usual"))), message, box),
      card("Far faster than usual", passes.total ? [
        note("Passes: {}", number(passes.total, 0)), table(passColumns((...chosen) => highlight(...chosen)), fast),
        pager(Number(offset), fast.length, passes.next_offset !== null, passes.total, (next) => go({ offset: next || null })),
      ] : note("No pass stands out. A cell needs 20 other passes before one is judged."))));
  const map = makeMap(box, about, signal);
  const [highlight, drawCells] = [highlighter(map), cellDrawer(map, period, message, signal)];
  map.on("moveend", () => {
    if (signal.aborted) return;
    if (overview.items.length || view) remember({ view: [map.getCenter().lat.toFixed(5), map.getCenter().lng.toFixed(5), map.getZoom()].join() });
    drawCells().catch((error) => signal.aborted || fill(message, problem(error)));
  });
  const [lat, lon, zoom] = (view ?? "").split(",").map(Number);
  if ([lat, lon, zoom].every(Number.isFinite)) map.setView([lat, lon], zoom);
  else map.fitBounds(overview.items.length ? busiest(overview.items) : [[-50, -140], [60, 140]], { maxZoom: 14 });
  draw(map, fast, () => ({ radius: 8, color: colour("stop"), weight: 2, fill: false }), (pass) => `${pass.vehicle} · ${number(pass.speed_kmh)} ${t("km/h")}`);
  box.dataset.passes = fast.length;
}

function cellDrawer(map, period, message, signal) {
  const [cells, colours] = [L.layerGroup().addTo(map), BANDS.map((_, n) => colour(`band${n}`))];
  let latest = 0;
  return async () => {
    const [request, bbox] = [++latest, map.getBounds().pad(0.1).toBBoxString().split(",").map((edge) => Number(edge).toFixed(5)).join()];
    const { items, truncated } = await get("speed-map", { ...period, bbox, precision: precisionAt(map.getZoom()) }, signal);
    if (request !== latest) return;
    cells.clearLayers();
    for (const cell of items) {
      const color = colours[BANDS.findLastIndex((low) => cell.mean_kmh >= low)];
      L.rectangle(corners(cell.bounds), { color, weight: 1, fillOpacity: 1 })
        .bindTooltip(tip(`${number(cell.mean_kmh)} ${t("km/h")} · ${t("Passes: {}", cell.passes)}`)).addTo(cells).bringToBack();
    }
    const text = truncated ? "Only the busiest cells are shown: zoom in." : "No passes here in this period. The map is built in the background, within minutes of new points.";
    fill(message, (truncated || !items.length) && note(text));
    map.getContainer().dataset.cells = items.length;
  };
}

// The cells with nearly all of the traffic, so that one stray position does not set the view.
function busiest(cells) {
  let left = cells.reduce((total, cell) => total + cell.passes, 0) * 0.95;
  return L.latLngBounds(cells.filter((cell) => (left -= cell.passes) + cell.passes > 0).flatMap((cell) => corners(cell.bounds)));
}

function asFeature(pass) {
  const [west, south, east, north] = pass.bounds;
  return { type: "Feature", properties: pass, geometry: { type: "Point", coordinates: [(west + east) / 2, (south + north) / 2] } };
}

const passColumns = (highlight) => [
  ["Vehicle", ({ properties: pass }) => link("day", { vehicle: pass.vehicle, source: pass.source, date: pass.time.slice(0, 10) }, pass.vehicle), "name"],
  ["Time", (feature) => chooser(feature, minute(feature.properties.time).slice(5), highlight)],
  ["km/h", ({ properties: pass }) => number(pass.speed_kmh), "number"],
  ["Usual", ({ properties: pass }) => number(pass.usual_kmh), "number"],
];
