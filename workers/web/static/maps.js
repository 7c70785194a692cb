// A map that is readable without tiles: it always has a scale, and a grid of coordinates when there are none.
import { el } from "./dom.js";

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export function makeMap(node, about, signal) {
  const map = L.map(node, { preferCanvas: true, attributionControl: false, maxZoom: 18, zoomSnap: 0.25, zoomAnimation: false });
  L.control.scale({ imperial: false }).addTo(map);
  if (about.tile_url) {
    L.tileLayer(about.tile_url).addTo(map);
    node.append(el("small", { class: "credit" }, about.tile_credit));
  } else {
    const grid = L.layerGroup().addTo(map);
    map.on("moveend", () => drawGrid(map, grid));
  }
  signal.addEventListener("abort", () => map.remove());
  return map;
}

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
