// A map that is readable without tiles: it always has a scale, and a grid of coordinates when there are none.
import { el } from "./dom.js";
import { t } from "./words.js";

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export const mapBox = (kind = "") => el("div", { class: `map ${kind}`, role: "group", "aria-label": t("Map") });
export const tip = (text) => () => el("span", {}, text);
const FRAME = { padding: [24, 24], maxZoom: 16, animate: false };
const GRID_STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30]; // in degrees
const LEAST_GRID_PX = 110;
const withShapes = (features) => features.filter((feature) => feature.geometry);

export function makeMap(node, about, signal) {
  const map = L.map(node, {
    preferCanvas: true,
    attributionControl: false,
    zoomControl: false,
    maxZoom: 18,
    zoomSnap: 0.25,
    zoomAnimation: false,
  });
  L.control.zoom({ zoomInTitle: t("Zoom in"), zoomOutTitle: t("Zoom out") }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  if (about.tile_url) {
    L.tileLayer(about.tile_url).addTo(map);
    node.append(el("small", { class: "credit" }, about.tile_credit));
  } else {
    const grid = L.layerGroup().addTo(map);
    map.on("moveend", () => drawGrid(map, grid));
  }
  const removeAfterAnyPendingFrame = () => setTimeout(() => map.off("moveend").remove());
  signal.addEventListener("abort", removeAfterAnyPendingFrame);
  return map;
}

// Draws the features that have a shape. `style` and `text` take a feature's properties.
export function draw(map, features, style, text) {
  const layer = L.geoJSON(withShapes(features), {
    style: ({ properties }) => style(properties),
    pointToLayer: (_, place) => L.circleMarker(place, { radius: 4 }),
    onEachFeature: ({ properties }, shape) => text && shape.bindTooltip(tip(text(properties)), { sticky: true }),
  });
  return layer.addTo(map);
}

// Moves the map so that it shows these features.
export const frame = (map, features) => map.fitBounds(L.geoJSON(withShapes(features)).getBounds(), FRAME);

export function drawZones(map, zones) {
  const style = () => ({ color: colour("zone"), weight: 1.5, fillOpacity: 0.08 });
  return draw(map, zones, style, (zone) => zone.name);
}

// Gives a function that highlights one feature at a time, with the button that chose it.
export function highlighter(map) {
  let layer, pressed;
  return (feature, control) => {
    layer?.remove();
    pressed?.setAttribute("aria-pressed", "false");
    pressed = control;
    pressed.setAttribute("aria-pressed", "true");
    frame(map, [feature]);
    layer = draw(map, [feature], () => ({
      color: colour("chosen"),
      weight: 9,
      opacity: 0.6,
      fillOpacity: 0.3,
      interactive: false,
    }));
    map.getContainer().dataset.highlighted = control.textContent;
    map.getContainer().scrollIntoView({ block: "nearest" });
  };
}

// A feature's label, as a button if there is a shape to highlight.
export function chooser(feature, label, highlight) {
  if (!feature.geometry) return label;
  const onclick = ({ currentTarget }) => highlight(feature, currentTarget);
  return el("button", { class: "link", "aria-pressed": "false", onclick }, label);
}

function drawGrid(map, grid) {
  const box = map.getBounds();
  const west = box.getWest();
  const south = box.getSouth();
  const east = box.getEast();
  const north = box.getNorth();
  const leastStep = ((east - west) * LEAST_GRID_PX) / map.getSize().x;
  const step = GRID_STEPS.find((size) => size >= leastStep) ?? 90;
  grid.clearLayers();
  for (const lon of multiples(step, west + leastStep / 2.4, east)) {
    drawGridLine(grid, { from: [north, lon], to: [south, lon], degrees: lon, iconAnchor: [-3, -2] });
  }
  for (const lat of multiples(step, south, north)) {
    drawGridLine(grid, { from: [lat, east], to: [lat, west], degrees: lat, iconAnchor: [46, 15] });
  }
}

// The multiples of `step` above `low`, and up to `high`.
function multiples(step, low, high) {
  const first = Math.floor(low / step) + 1;
  const last = Math.floor(high / step);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

function drawGridLine(grid, { from, to, degrees, iconAnchor }) {
  L.polyline([from, to], { color: "#dde2e8", weight: 1, interactive: false }).addTo(grid).bringToBack();
  const html = el("span", {}, `${Number(degrees.toFixed(3))}°`);
  const icon = L.divIcon({ className: "degrees", html, iconSize: [60, 14], iconAnchor });
  L.marker(from, { icon, interactive: false, keyboard: false }).addTo(grid);
}
