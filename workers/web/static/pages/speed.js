// The speed map, and the passes that stand out from it. Its view is kept in the address.
import { get } from "../api.js";
import { card, choice, el, fill, heading, labelled, minute, note, number, problem, row, sum } from "../dom.js";
import { go, goToOffset, link, remember } from "../links.js";
import { chooser, colour, draw, highlighter, makeMap, mapBox, tip } from "../maps.js";
import { dateInput, filters } from "../period.js";
import { pager, table } from "../tables.js";
import { t } from "../words.js";

const BANDS = [0, 15, 25, 40, 60]; // the least km/h of each colour
const WORLD = [
  [-50, -140],
  [60, 140],
];
const corners = ([west, south, east, north]) => [
  [south, west],
  [north, east],
];
const kmh = (speed) => t("{speed} km/h", { speed });
const passCount = (count) => t("Passes: {count}", { count });
const hours = (first) => Array.from({ length: 24 }, (_, n) => [first + n, `${first + n}:00`]);

// How many characters of a geohash make a cell at this zoom.
function precisionAt(zoom) {
  if (zoom >= 10.5) return 7;
  if (zoom >= 8) return 6;
  if (zoom >= 5.5) return 5;
  return 4;
}

export async function speedPage(main, parameters, about, signal) {
  const newest = about.speed_map_date ?? about.today;
  const { from = newest, to = newest, hour, offset = 0, view } = parameters;
  const until_hour = parameters.until_hour ?? (hour ? Number(hour) + 1 : null);
  const period = { from, to, hour, until_hour };
  const [overview, passes] = await Promise.all([
    get("speed-map", { ...period, precision: 5 }, signal),
    get("fast-passes", { ...period, limit: 100, offset }, signal),
  ]);
  const fast = passes.items.map(asFeature);
  const box = mapBox("tall");
  const message = el("div");
  const mapCard = card(null, legend(), message, box);
  const fastCard = passesCard(passes, fast, Number(offset), (...chosen) => highlight(...chosen));
  fill(
    main,
    heading(t("Speed map"), from === to ? from : `${from} – ${to}`),
    filters(
      go,
      dateInput("from", t("From"), from),
      dateInput("to", t("To"), to),
      labelled(t("From hour"), choice({ name: "hour" }, hours(0), hour ?? 0)),
      labelled(t("Until hour"), choice({ name: "until_hour" }, hours(1), until_hour ?? 24)),
    ),
    note(t("Times are in {zone}.", { zone: about.timezone })),
    el("div", { class: "beside" }, mapCard, fastCard),
  );
  const map = makeMap(box, about, signal);
  const highlight = highlighter(map);
  const drawCells = cellDrawer(map, period, message, signal);
  map.on("moveend", () => {
    if (signal.aborted) return;
    if (overview.items.length || view) remember({ view: viewOf(map) });
    drawCells().catch((error) => signal.aborted || fill(message, problem(error)));
  });
  const [lat, lon, zoom] = (view ?? "").split(",").map(Number);
  if ([lat, lon, zoom].every(Number.isFinite)) map.setView([lat, lon], zoom);
  else map.fitBounds(overview.items.length ? busiest(overview.items) : WORLD, { maxZoom: 14 });
  const ring = () => ({ radius: 8, color: colour("stop"), weight: 2, fill: false });
  draw(map, fast, ring, (pass) => `${pass.vehicle} · ${kmh(number(pass.speed_kmh))}`);
  box.dataset.passes = fast.length;
}

function legend() {
  const key = (kind, text) => el("span", { class: "key" }, el("i", { class: kind }), text);
  const bands = BANDS.map((low, index) => {
    const high = BANDS[index + 1];
    return key(`band${index}`, high ? `${low}–${high}` : kmh(`${low}+`));
  });
  return row(bands, key("ring", t("Far faster than usual")));
}

function passesCard({ total, next_offset }, features, offset, highlight) {
  if (!total) {
    return card(
      t("Far faster than usual"),
      note(t("No pass stands out. A cell needs 20 other passes before one is judged.")),
    );
  }
  return card(
    t("Far faster than usual"),
    note(passCount(number(total, 0))),
    table(passColumns(highlight), features),
    pager({ offset, count: features.length, hasMore: next_offset !== null, total, turn: goToOffset }),
  );
}

// The map's place as "latitude,longitude,zoom", for the address.
function viewOf(map) {
  const { lat, lng } = map.getCenter();
  return [lat.toFixed(5), lng.toFixed(5), map.getZoom()].join();
}

// What the map shows, and a tenth more on each side, as "west,south,east,north".
function boxAround(map) {
  const edges = map.getBounds().pad(0.1).toBBoxString().split(",");
  return edges.map((edge) => Number(edge).toFixed(5)).join();
}

// Gives a function that fetches and draws the cells in view. Of several calls under way, only the last draws.
function cellDrawer(map, period, message, signal) {
  const cells = L.layerGroup().addTo(map);
  const colours = BANDS.map((_, index) => colour(`band${index}`));
  let latest = 0;
  return async () => {
    latest += 1;
    const request = latest;
    const wanted = { ...period, bbox: boxAround(map), precision: precisionAt(map.getZoom()) };
    const { items, truncated } = await get("speed-map", wanted, signal);
    if (request !== latest) return;
    cells.clearLayers();
    for (const cell of items) {
      const color = colours[BANDS.findLastIndex((low) => cell.mean_kmh >= low)];
      L.rectangle(corners(cell.bounds), { color, weight: 1, fillOpacity: 1 })
        .bindTooltip(tip(`${kmh(number(cell.mean_kmh))} · ${passCount(cell.passes)}`))
        .addTo(cells)
        .bringToBack();
    }
    const text = truncated
      ? t("Only the busiest cells are shown: zoom in.")
      : t("No passes here in this period. The map is built in the background, within minutes of new points.");
    fill(message, (truncated || !items.length) && note(text));
    map.getContainer().dataset.cells = items.length;
  };
}

// The cells with nearly all of the traffic, so that one stray position does not set the view.
function busiest(cells) {
  let passesLeft = sum(cells, "passes") * 0.95;
  const places = [];
  for (const cell of cells) {
    if (passesLeft <= 0) break;
    places.push(...corners(cell.bounds));
    passesLeft -= cell.passes;
  }
  return L.latLngBounds(places);
}

function asFeature(pass) {
  const [west, south, east, north] = pass.bounds;
  return {
    type: "Feature",
    properties: pass,
    geometry: { type: "Point", coordinates: [(west + east) / 2, (south + north) / 2] },
  };
}

const dayLink = ({ vehicle, source, time }) => link("day", { vehicle, source, date: time.slice(0, 10) }, vehicle);

const passColumns = (highlight) => [
  [t("Vehicle"), ({ properties: pass }) => dayLink(pass), "name"],
  [t("Time"), (feature) => chooser(feature, minute(feature.properties.time).slice(5), highlight)],
  [t("km/h"), ({ properties: pass }) => number(pass.speed_kmh), "number"],
  [t("Usual"), ({ properties: pass }) => number(pass.usual_kmh), "number"],
];
