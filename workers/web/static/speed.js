// The speed map, and the passes that stand out from it.
import { card, el, get, note, number, pageLink, problem, table } from "./dom.js";
import { colour, makeMap } from "./maps.js";
import { t } from "./words.js";

const BANDS = [0, 15, 25, 40, 60];
const corners = ([west, south, east, north]) => [[south, west], [north, east]];
const precisionAt = (zoom) => (zoom >= 10.5 ? 7 : zoom >= 8 ? 6 : zoom >= 5.5 ? 5 : 4);

export async function speedPage(main, chosen, about, signal) {
  const newest = about.speed_map_date ?? about.today;
  const period = { from: newest, to: newest, hour: "", ...chosen };
  const choose = (name) => (event) => event.target.validity.valid && (location.hash = pageLink("speed", { ...period, [name]: event.target.value }));
  const date = (name, label) => el("label", {}, t(label), el("input", { type: "date", min: "2000-01-01", required: "", value: period[name], onchange: choose(name) }));
  const hours = ["", ...Array(24).keys()].map((hour) =>
    el("option", { value: hour, selected: `${hour}` === period.hour }, hour === "" ? t("All day") : `${hour}:00–${hour + 1}:00`));
  const legend = BANDS.map((from, n) => el("span", { class: "key" }, el("i", { class: `band${n}` }), BANDS[n + 1] ? `${from}–${BANDS[n + 1]}` : `${from}+ ${t("km/h")}`));
  const [mapNode, message, fast] = [el("div", { class: "map tall" }), el("div"), card("Far faster than usual")];
  main.replaceChildren(
    el("h1", {}, t("Speed map")),
    el("div", { class: "row" }, date("from", "From"), date("to", "To"), el("label", {}, t("Hour"), el("select", { onchange: choose("hour") }, hours))),
    el("div", { class: "beside" }, card(null, el("div", { class: "row" }, legend), message, mapNode), fast),
  );
  const map = makeMap(mapNode, about, signal);
  const cells = L.layerGroup().addTo(map);
  let latest = 0;

  async function draw() {
    const [request, bbox] = [++latest, map.getBounds().pad(0.1).toBBoxString().split(",").map((edge) => Number(edge).toFixed(5)).join()];
    const { items, truncated } = await get("speed-map", { ...period, bbox, precision: precisionAt(map.getZoom()) }, signal);
    if (request !== latest) return;
    const colours = BANDS.map((_, n) => colour(`band${n}`));
    cells.clearLayers();
    for (const cell of items) {
      const color = colours[BANDS.findLastIndex((from) => cell.mean_kmh >= from)];
      L.rectangle(corners(cell.bounds), { color, weight: 1, fillOpacity: 1 })
        .bindTooltip(() => el("span", {}, `${number(cell.mean_kmh)} ${t("km/h")} · ${cell.passes} ${t("passes")}`)).addTo(cells);
    }
    const text = truncated ? "Only the busiest cells are shown: zoom in." : "No passes here in this period. The map is built in the background, within minutes of new points.";
    message.replaceChildren(truncated || !items.length ? note(text) : "");
    mapNode.dataset.cells = items.length;
  }

  const fail = (error) => signal.aborted || message.replaceChildren(problem(error));
  try {
    const [overview, passes] = await Promise.all([get("speed-map", { ...period, precision: 5 }, signal), get("fast-passes", { from: period.from, to: period.to, limit: 30 }, signal)]);
    map.on("moveend", () => draw().catch(fail));
    map.fitBounds(overview.items.length ? busiest(overview.items) : [[-50, -140], [60, 140]], { maxZoom: 14 });
    fast.append(passes.items.length ? passTable(passes.items, map) : note("No pass stands out. A cell needs 20 other passes before one is judged."));
  } catch (error) {
    fail(error);
  }
}

// The cells with nearly all of the traffic, so that one stray position does not set the view.
function busiest(cells) {
  let left = cells.reduce((total, cell) => total + cell.passes, 0) * 0.95;
  return L.latLngBounds(cells.filter((cell) => (left -= cell.passes) + cell.passes > 0).flatMap((cell) => corners(cell.bounds)));
}

function passTable(passes, map) {
  return table([
    ["Vehicle", (pass) => el("a", { href: pageLink("day", { vehicle: pass.vehicle, source: pass.source, date: pass.time.slice(0, 10) }) }, pass.vehicle), "name"],
    ["Time", (pass) => el("button", { class: "link", onclick: () => map.fitBounds(corners(pass.bounds), { maxZoom: 16 }) }, pass.time.slice(5, 16).replace("T", " "))],
    ["km/h", (pass) => number(pass.speed_kmh, 0), "number"],
    ["Usual", (pass) => number(pass.usual_kmh, 0), "number"],
  ], passes);
}
