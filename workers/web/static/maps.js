// A map that is readable without tiles: it always has a scale, and a grid of coordinates when there are none.
import { el } from "./dom.js";
import { t } from "./words.js";

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export const mapBox = (kind = "") => el("div", { class: `map ${kind}`, role: "group", "aria-label": t("Map") });
export const tip = (text) => () => el("span", {}, text);
const FRAME = { padding: [24, 24], maxZoom: 16, animate: false };

export function makeMap(node, about, signal) {
  const map = L.map(node, { preferCanvas: true, attributionControl: false, zoomControl: false, maxZoom: 18, zoomSnap: 0.25, zoomAnimation: false });
  L.control.zoom({ zoomInTitle: t("Zoom in"), zoomOutTitle: t("Zoom out") }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  if (about.tile_url) {
    L.tileLayer(about.tile_url).addTo(map);
    node.append(el("small", { class: "credit" }, about.tile_credit));
  } else {
    const grid = L.layerGroup().addTo(map);
    map.on("moveend", () => drawGrid(map, grid));
  }
  signal.addEventListener("abort", () => setTimeout(() => map.off("moveend").remove())); // after any frame that it has asked for
  return map;
}

// Draws the features that have a shape. `style` and `text` take a feature's properties.
export function draw(map, features, style, text) {
  return L.geoJSON(features.filter((feature) => feature.geometry), {
    style: ({ properties }) => style(properties),
    pointToLayer: (_, place) => L.circleMarker(place, { radius: 4 }),
    onEachFeature: ({ properties }, layer) => text && layer.bindTooltip(tip(text(properties)), { sticky: true }),
  }).addTo(map);
}

export const frame = (map, features) => map.fitBounds(L.geoJSON(features.filter((feature) => feature.geometry)).getBounds(), FRAME);
export const drawZones = (map, zones) => draw(map, zones, () => ({ color: colour("zone"), weight: 1.5, fillOpacity: 0.08 }), (zone) => zone.name);

// Gives a function that highlights one feature at a time, with the button that chose it.
export function highlighter(map) {
  let layer, pressed;
  return (feature, control) => {
    layer?.remove();
    pressed?.setAttribute("aria-pressed", "false");
    (pressed = control).setAttribute("aria-pressed", "true");
    frame(map, [feature]);
    layer = draw(map, [feature], () => ({ color: colour("chosen"), weight: 9, opacity: 0.6, fillOpacity: 0.3, interactive: false }));
    map.getContainer().dataset.highlighted = control.textContent;
    map.getContainer().scrollIntoView({ block: "nearest" });
  };
}

// A feature's label, as a button if there is a shape to highlight.
export const chooser = (feature, label, highlight) =>
  feature.geometry ? el("button", { class: "link", "aria-pressed": "false", onclick: ({ currentTarget }) => highlight(feature, currentTarget) }, label) : label;

function drawGrid(map, grid) {
  const box = map.getBounds();
  const [west, south, east, north] = [box.getWest(), box.getSouth(), box.getEast(), box.getNorth()];
  const wanted = ((east - west) * 110) / map.getSize().x;
  const step = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30].find((size) => size >= wanted) ?? 90;
  const multiples = (low, high) =>
    Array.from({ length: Math.floor(high / step) - Math.floor(low / step) }, (_, n) => (Math.floor(low / step) + n + 1) * step);
  const line = (ends, value, iconAnchor) => {
    L.polyline(ends, { color: "#dde2e8", weight: 1, interactive: false }).addTo(grid).bringToBack();
    const icon = L.divIcon({ className: "degrees", html: el("span", {}, `${Number(value.toFixed(3))}°`), iconSize: [60, 14], iconAnchor });
    L.marker(ends[0], { icon, interactive: false, keyboard: false }).addTo(grid);
  };
  grid.clearLayers();
  for (const lon of multiples(west + wanted / 2.4, east)) line([[north, lon], [south, lon]], lon, [-3, -2]);
  for (const lat of multiples(south, north)) line([[lat, east], [lat, west]], lat, [46, 15]);
}
